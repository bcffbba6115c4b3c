//! The settings of a running pool, and their defaults.

use std::env;
use std::io::{self, Write};
use std::num::{IntErrorKind, NonZero};
use std::time::Duration;

use crate::platform::affinity::CpuSet;
use crate::sync::thread;
use crate::unwind::{self, Payload};

/// The most threads that a growable pool injects. More would replace more blocked threads, and let
/// them use more memory for stacks.
const DEFAULT_MAX_INJECTED: usize = 512;
/// Eight times std's default, since a level of nested loops uses several times the stack of a nested
/// `join`. It costs only address space, which 32-bit targets cannot spare.
const DEFAULT_STACK_SIZE: usize = 16 << 20;
/// A longer timeout saves starting threads again for the next burst, and holds their stacks longer.
const DEFAULT_IDLE_TIMEOUT: Duration = Duration::from_secs(2);

/// Whether an external thread works on its own parallel call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CallerParticipation {
    /// It does, without a slot if none is free.
    Always,
    /// It does if a slot is free. Otherwise it queues the call and waits.
    WithSlot,
    /// It queues the call and waits.
    Never,
}

pub(crate) struct Config {
    pub(crate) num_threads: usize,
    /// The most threads that may be injected besides the workers.
    pub(crate) max_injected: usize,
    pub(crate) idle_timeout: Duration,
    pub(crate) caller_participation: CallerParticipation,
    pub(crate) stack_size: Option<usize>,
    /// Whether the thread that built the pool is its worker 0.
    pub(crate) uses_current_thread: bool,
    /// The first worker's name, from which the names of auxiliary threads are derived.
    pub(crate) name_prefix: Option<String>,
    pub(crate) handlers: Handlers,
    /// The available parallelism of the thread that built the pool.
    pub(crate) cpu_count: usize,
    /// That thread's affinity mask. Auxiliary threads are spawned by arbitrary callers, and adopt
    /// this mask in place of the one that they inherit.
    pub(crate) cpu_set: CpuSet,
}

impl Config {
    /// Returns the default settings for this thread's CPUs. Without `num_threads`, it reads that
    /// from the environment.
    pub(crate) fn detect(num_threads: Option<usize>) -> Self {
        let cpu_count = std::thread::available_parallelism().map_or(1, NonZero::get);
        let variables = ["PARLIN_NUM_THREADS", "RAYON_NUM_THREADS"];
        let num_threads = num_threads.or_else(|| variables.into_iter().find_map(read_thread_count));
        Self { cpu_count, ..Self::new(num_threads.unwrap_or(cpu_count).min(max_num_threads())) }
    }

    /// Returns the default settings for `num_threads` threads, assuming a CPU for each.
    pub(crate) fn new(num_threads: usize) -> Self {
        Self {
            num_threads,
            max_injected: DEFAULT_MAX_INJECTED,
            idle_timeout: DEFAULT_IDLE_TIMEOUT,
            caller_participation: CallerParticipation::Always,
            stack_size: None,
            uses_current_thread: false,
            name_prefix: None,
            handlers: Handlers::default(),
            cpu_count: num_threads,
            cpu_set: CpuSet::for_current_thread(),
        }
    }

    pub(crate) fn thread_builder(&self, name: Option<String>) -> thread::Builder {
        let mut builder = thread::Builder::new();
        if let Some(name) = name {
            builder = builder.name(name);
        }
        let std_has_size =
            cfg!(not(target_pointer_width = "64")) || env::var_os("RUST_MIN_STACK").is_some();
        if let Some(stack_size) = self.stack_size.or((!std_has_size).then_some(DEFAULT_STACK_SIZE))
        {
            builder = builder.stack_size(stack_size);
        }
        builder
    }

    /// Returns the builder of a thread that is not a worker. Its name ends in `role`.
    pub(crate) fn auxiliary_thread_builder(&self, role: &str) -> thread::Builder {
        let prefix = self.name_prefix.as_deref().unwrap_or("parlin");
        self.thread_builder(Some(format!("{prefix}-{role}")))
    }

    /// Runs `body` as the auxiliary thread `index`: with the pool's affinity mask, and between its
    /// start and exit handlers.
    pub(crate) fn run_auxiliary_thread(&self, index: usize, body: impl FnOnce()) {
        self.cpu_set.apply_to_current_thread();
        if let Some(start_handler) = &self.handlers.start {
            self.handlers.run_and_report(|| start_handler(index));
        }
        body();
        if let Some(exit_handler) = &self.handlers.exit {
            self.handlers.run_and_report(|| exit_handler(index));
        }
    }
}

/// Returns the most threads that one pool can have.
///
/// # Examples
///
/// ```
/// assert!(parlin::current_num_threads() <= parlin::max_num_threads());
/// ```
pub fn max_num_threads() -> usize {
    1024
}

/// Returns `None` if the environment variable `name` is unset, empty, zero or not a number.
fn read_thread_count(name: &str) -> Option<usize> {
    let value = env::var_os(name)?;
    let value = value.to_string_lossy();
    match value.trim().parse::<usize>().map_err(|error| *error.kind()) {
        Ok(0) | Err(IntErrorKind::Empty) => None,
        Ok(count) => Some(count),
        Err(IntErrorKind::PosOverflow) => Some(usize::MAX),
        Err(_) => {
            // `eprintln!` panics if standard error is closed, and any parallel call can get here.
            let _ = writeln!(
                io::stderr(),
                "parlin: ignoring {name}={value:?}, which is not a number of threads"
            );
            None
        }
    }
}

type Handler<T> = Option<Box<dyn Fn(T) + Send + Sync>>;

/// The user's callbacks. None of the methods unwinds.
#[derive(Default)]
pub(crate) struct Handlers {
    pub(crate) panic: Handler<Payload>,
    pub(crate) start: Handler<usize>,
    pub(crate) exit: Handler<usize>,
}

impl Handlers {
    pub(crate) fn has_thread_handler(&self) -> bool {
        self.start.is_some() || self.exit.is_some()
    }

    /// Handles a panic that has no waiter. The panic hook has already printed its message.
    pub(crate) fn report_panic(&self, payload: Payload) {
        match &self.panic {
            Some(handler) => unwind::discard(unwind::catch(|| handler(payload))),
            None => unwind::discard(payload),
        }
    }

    /// Runs `f`, and reports its panic.
    #[inline]
    pub(crate) fn run_and_report(&self, f: impl FnOnce()) {
        if let Err(payload) = unwind::catch(f) {
            self.report_panic(payload);
        }
    }
}

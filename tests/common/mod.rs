//! Utilities that the test programs share.
#![allow(dead_code, reason = "each test program uses a part")]

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};
use std::process::{Command, Output};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Duration;
use std::{env, thread};

use parlin::{ThreadPool, ThreadPoolBuilder};
use proptest::test_runner::{Config, RngSeed};

/// Far longer than any test takes on a loaded machine: only a hang reaches it.
const TEST_TIMEOUT: Duration = match option_env!("PARLIN_SLOW_TESTS") {
    None => Duration::from_secs(120),
    Some(_) => Duration::from_secs(1200),
};

pub fn build_pool(threads: usize) -> ThreadPool {
    ThreadPoolBuilder::new().num_threads(threads).build().unwrap()
}

/// Runs `test`, and fails if it hangs.
pub fn run_with_timeout<R: Send + 'static>(test: impl FnOnce() -> R + Send + 'static) -> R {
    let result = Arc::new(Mutex::new(None));
    let result_slot = Arc::clone(&result);
    run_boxed_with_timeout(Box::new(move || *result_slot.lock().unwrap() = Some(test())));
    result.lock().unwrap().take().expect("the test has returned")
}

/// It is not generic, so that each test does not compile its own copy of `thread::spawn`.
fn run_boxed_with_timeout(test: Box<dyn FnOnce() + Send>) {
    let (sender, ended) = mpsc::channel::<()>();
    let runner = thread::spawn(move || {
        let _disconnect_on_exit = sender;
        test();
    });
    assert_ne!(ended.recv_timeout(TEST_TIMEOUT), Err(RecvTimeoutError::Timeout), "the test hangs");
    runner.join().unwrap_or_else(|payload| panic::resume_unwind(payload));
}

/// Polls `predicate` until it returns true. The test's timeout catches a hang.
pub fn wait_until(predicate: impl Fn() -> bool) {
    while !predicate() {
        thread::sleep(Duration::from_micros(200));
    }
}

/// Runs `scenario` with a timeout inside new pools of 1, 2 and 16 threads, given that number.
pub fn on_each_pool(scenario: impl Fn(usize) + Send + Sync + 'static) {
    run_on_each_pool(Box::new(scenario));
}

fn run_on_each_pool(scenario: Box<dyn Fn(usize) + Send + Sync>) {
    run_with_timeout(move || {
        for threads in [1, 2, 16] {
            build_pool(threads).install(|| scenario(threads));
        }
    });
}

/// Runs `property` inside shared pools of 1, 2 and 7 threads.
pub fn at_each_thread_count(property: impl Fn() + Sync) {
    static POOLS: LazyLock<[ThreadPool; 3]> = LazyLock::new(|| [1, 2, 7].map(build_pool));
    let property: &(dyn Fn() + Sync) = &property;
    for pool in &*POOLS {
        pool.install(property);
    }
}

/// A seeded configuration for `proptest!`. `PROPTEST_RNG_SEED` picks another seed.
pub fn create_seeded_config(cases: u32) -> Config {
    let config = Config { cases, failure_persistence: None, ..Config::default() };
    match config.rng_seed {
        RngSeed::Random => Config { rng_seed: RngSeed::Fixed(1), ..config },
        RngSeed::Fixed(_) => config,
    }
}

/// Runs this program's tests whose names contain `filter` in a new process, and checks that some
/// ran and all passed.
pub fn run_tests(filter: &[&str], variables: &[(&str, &str)]) -> Output {
    // An emulated program must be started through its emulator.
    let runner = env::var_os("PARLIN_TEST_RUNNER");
    let mut words = runner.into_iter().chain([env::current_exe().unwrap().into()]);
    let output = Command::new(words.next().unwrap())
        .args(words)
        .args(filter)
        .arg("--nocapture")
        .env_remove("PARLIN_NUM_THREADS")
        .env_remove("RAYON_NUM_THREADS")
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    let (stdout, stderr) =
        (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success() && !stdout.contains(" 0 passed"), "{stdout}\n{stderr}");
    output
}

/// For tests of what a process has only one of, such as the default pool. The calling test runs
/// again in a new process for each set of `variables`, and there runs `test` with the set's index.
/// Returns what each process printed to standard error, or nothing within those processes.
pub fn in_new_processes(
    variables: &[&[(&str, &str)]],
    test: impl FnOnce(usize) + Send + 'static,
) -> Vec<String> {
    const INDEX: &str = "PARLIN_TEST_PROCESS";
    if let Ok(index) = env::var(INDEX) {
        run_with_timeout(move || test(index.parse().unwrap()));
        return Vec::new();
    }
    let name = thread::current().name().expect("the harness names a test's thread").to_owned();
    let run = |(index, variables): (usize, &&[(&str, &str)])| {
        let index = index.to_string();
        let output = run_tests(&[&name, "--exact"], &[variables, &[(INDEX, &*index)][..]].concat());
        String::from_utf8_lossy(&output.stderr).into_owned()
    };
    variables.iter().enumerate().map(run).collect()
}

/// Runs `scenario` in new processes whose default pools have 1, 2 and 16 threads.
pub fn on_each_default_pool(scenario: impl FnOnce(usize) + Send + 'static) {
    let variables = ["1", "2", "16"].map(|threads| [("PARLIN_NUM_THREADS", threads)]);
    in_new_processes(&variables.each_ref().map(|set| &set[..]), |_| {
        scenario(parlin::current_num_threads())
    });
}

/// The message that `f` panics with.
pub fn catch_panic_message<R>(f: impl FnOnce() -> R) -> String {
    let Err(payload) = panic::catch_unwind(AssertUnwindSafe(f)) else { panic!("it did not panic") };
    get_panic_message(&*payload)
}

pub fn get_panic_message(payload: &(dyn Any + Send)) -> String {
    let literal = payload.downcast_ref::<&str>().map(|text| text.to_string());
    literal.or_else(|| payload.downcast_ref::<String>().cloned()).expect("the payload is text")
}

/// Counts the items that it has created and that have not been dropped.
#[derive(Clone, Debug, Default)]
pub struct DropTracker(Arc<AtomicUsize>);

/// An item that a [`DropTracker`] counts. Dropping more than were made fails the test.
#[derive(Debug)]
pub struct Tracked<T> {
    pub value: T,
    tracker: DropTracker,
}

impl DropTracker {
    pub fn item<T>(&self, value: T) -> Tracked<T> {
        self.0.fetch_add(1, Ordering::SeqCst);
        Tracked { value, tracker: self.clone() }
    }

    pub fn items(&self, len: usize) -> Vec<Tracked<usize>> {
        (0..len).map(|value| self.item(value)).collect()
    }

    pub fn live_count(&self) -> usize {
        self.0.load(Ordering::SeqCst)
    }
}

impl<T: Clone> Clone for Tracked<T> {
    fn clone(&self) -> Self {
        self.tracker.item(self.value.clone())
    }
}

impl<T> Drop for Tracked<T> {
    fn drop(&mut self) {
        assert_ne!(self.tracker.0.fetch_sub(1, Ordering::SeqCst), 0, "an item was dropped twice");
    }
}

/// Records the peak number of concurrent calls of [`Gauge::during`].
#[derive(Debug, Default)]
pub struct Gauge {
    inside: AtomicUsize,
    peak: AtomicUsize,
}

impl Gauge {
    pub fn during<R>(&self, f: impl FnOnce() -> R) -> R {
        self.peak.fetch_max(self.inside.fetch_add(1, Ordering::SeqCst) + 1, Ordering::SeqCst);
        let result = f();
        self.inside.fetch_sub(1, Ordering::SeqCst);
        result
    }

    pub fn peak(&self) -> usize {
        self.peak.load(Ordering::SeqCst)
    }
}

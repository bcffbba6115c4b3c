//! Ends a run that fails or hangs, and names its seed.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;
use std::{panic, process, thread};

use crate::step::TOTALS;

const TICK: Duration = Duration::from_millis(100);
/// A run hangs if no operation finishes for this many ticks. Unlike a clock, ticks do not advance
/// while the process is suspended.
const TIMEOUT_TICKS: u32 = 1200;

pub struct Watchdog {
    seed: Arc<AtomicU64>,
}

impl Watchdog {
    pub fn start() -> Self {
        let seed = Arc::new(AtomicU64::new(0));
        // Injected panics bypass the hook. Any other is a failure, even if a step would catch it.
        let print = panic::take_hook();
        let hook_seed = Arc::clone(&seed);
        panic::set_hook(Box::new(move |info| {
            print(info);
            fail(&info.to_string(), hook_seed.load(Relaxed));
        }));
        let thread_seed = Arc::clone(&seed);
        thread::spawn(move || {
            let mut previous_count = 0;
            let mut idle_ticks = 0;
            loop {
                thread::sleep(TICK);
                let operation_count = TOTALS.operations.load(Relaxed);
                (previous_count, idle_ticks) = (
                    operation_count,
                    if operation_count == previous_count { idle_ticks + 1 } else { 0 },
                );
                if idle_ticks == TIMEOUT_TICKS {
                    fail(
                        "an operation hangs, or a thread or item has leaked",
                        thread_seed.load(Relaxed),
                    );
                }
            }
        });
        Self { seed }
    }

    pub fn begin_epoch(&self, seed: u64) {
        self.seed.store(seed, Relaxed);
    }
}

/// Aborts, which leaves every thread's stack to a debugger.
fn fail(message: &str, seed: u64) -> ! {
    // The test harness would buffer what `eprintln!` prints until the test ends.
    let _ = writeln!(io::stderr(), "{message}\nrepeat with PARLIN_STRESS_SEED={seed}");
    process::abort()
}

//! Tasks, their handles and their schedulers.

#[path = "../common/mod.rs"]
mod common;

mod allocations;
mod cancellation;
mod continuations;
mod deadlocks;
mod handles;
mod injection;
mod priorities;
mod queues;
mod schedulers;
mod scoped;

use std::sync::{Arc, Mutex, mpsc};

use parlin::ThreadPool;
use parlin::task::{Builder, Task};

/// Runs `f` as a task of `pool`, and returns its result.
fn run_in_task<T: Send + 'static>(pool: &ThreadPool, f: impl FnOnce() -> T + Send + 'static) -> T {
    Builder::new().pool(pool).spawn(f).wait().unwrap_or_else(|error| error.resume_unwind())
}

/// Runs `future` on an executor that has no timer.
fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(future)
}

/// Keeps one thread of `pool` blocked until the sender is dropped.
fn occupy_thread(pool: &ThreadPool) -> (mpsc::Sender<()>, Task<()>) {
    let (release, released) = mpsc::channel();
    let (started, has_started) = mpsc::channel();
    let task = Builder::new().pool(pool).spawn(move || {
        started.send(()).unwrap();
        let _ = released.recv();
    });
    has_started.recv().unwrap();
    (release, task)
}

/// Records the order of events, as one letter for each.
#[derive(Clone, Default)]
struct EventLog(Arc<Mutex<String>>);

impl EventLog {
    fn entry(&self, name: char) -> impl FnOnce() + Send + use<> {
        let log = self.clone();
        move || log.0.lock().unwrap().push(name)
    }

    fn read(&self) -> String {
        self.0.lock().unwrap().clone()
    }
}

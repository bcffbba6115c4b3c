//! Threads and processes that are exiting.

use std::cell::Cell;
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::Duration;

use parlin::prelude::*;
use parlin::task::{self, Builder};

use crate::common::{build_pool, in_new_processes, on_each_default_pool};
use crate::smoke;

/// Runs the smoke test when it is dropped, and then sends a message.
struct RunOnDrop(Sender<()>);

impl Drop for RunOnDrop {
    fn drop(&mut self) {
        smoke::run_all();
        self.0.send(()).unwrap();
    }
}

thread_local! {
    static FIRST: Cell<Option<RunOnDrop>> = const { Cell::new(None) };
    static SECOND: Cell<Option<RunOnDrop>> = const { Cell::new(None) };
}

/// One of the two destructors runs before the library's own, and the other after them.
fn set_thread_locals(sender: &Sender<()>) {
    FIRST.set(Some(RunOnDrop(sender.clone())));
    smoke::run_all();
    SECOND.set(Some(RunOnDrop(sender.clone())));
}

#[test]
fn a_thread_locals_destructor_may_call_the_library() {
    on_each_default_pool(|_| {
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || set_thread_locals(&sender)).join().unwrap();
        assert_eq!(receiver.iter().count(), 2);
    });
}

#[test]
fn a_thread_locals_destructor_on_a_worker_may_call_the_library() {
    on_each_default_pool(|_| {
        let (sender, receiver) = mpsc::channel();
        let pool = build_pool(1);
        pool.spawn(move || set_thread_locals(&sender));
        pool.shutdown();
        assert_eq!(receiver.iter().count(), 2);
    });
}

/// The check is that the new process exits successfully and prints no error.
#[test]
fn a_process_may_exit_while_tasks_run() {
    let error_outputs = in_new_processes(&[&[("PARLIN_NUM_THREADS", "3")]], |_| {
        let (started, has_started) = mpsc::channel();
        let endless: [(Builder, fn()); 3] = [
            (Builder::new(), || (0..u64::MAX).into_par_iter().for_each(|_| thread::yield_now())),
            (Builder::new().long_running(), || thread::sleep(Duration::MAX)),
            (Builder::new(), respawn),
        ];
        for (builder, body) in endless {
            let started = started.clone();
            builder.spawn(move || (started.send(()), body()));
            has_started.recv().unwrap();
        }
    });
    assert!(error_outputs.iter().all(String::is_empty), "{error_outputs:?}");

    fn respawn() {
        task::spawn(respawn);
    }
}

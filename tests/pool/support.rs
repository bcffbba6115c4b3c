//! Helpers of this test program.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Barrier, Mutex, mpsc};
use std::thread;
use std::time::Duration;

use parlin::prelude::*;
use parlin::{ThreadPool, ThreadPoolBuilder};

use crate::common::wait_until;

/// Builds a limited pool in which callers take part.
pub fn build_participating_pool(num_threads: usize) -> ThreadPool {
    ThreadPoolBuilder::new().num_threads(num_threads).caller_participates(true).build().unwrap()
}

/// Blocks one worker of `pool` until the result is dropped.
pub fn block_worker(pool: &ThreadPool) -> mpsc::Sender<()> {
    let (release_sender, release_receiver) = mpsc::channel();
    let (started_sender, started_receiver) = mpsc::channel();
    pool.spawn(move || {
        started_sender.send(()).unwrap();
        _ = release_receiver.recv();
    });
    started_receiver.recv().unwrap();
    release_sender
}

/// Blocks every worker of the global pool until the result is dropped.
pub fn block_global_workers() -> Vec<mpsc::Sender<()>> {
    let num_threads = parlin::current_num_threads();
    let all_started = Arc::new(Barrier::new(num_threads + 1));
    let spawn_blocked = |_| {
        let (release_sender, release_receiver) = mpsc::channel();
        let all_started = Arc::clone(&all_started);
        parlin::spawn(move || {
            all_started.wait();
            _ = release_receiver.recv();
        });
        release_sender
    };
    let release_senders = (0..num_threads).map(spawn_blocked).collect();
    all_started.wait();
    release_senders
}

/// A parallel loop that runs until it is stopped, and records the threads that run its items.
#[derive(Default)]
pub struct EndlessLoop {
    is_stopped: AtomicBool,
    item_count: AtomicUsize,
    threads: Mutex<Vec<thread::ThreadId>>,
}

impl EndlessLoop {
    pub fn run(&self) {
        (0..u32::MAX).into_par_iter().any(|_| self.run_item());
    }

    /// Returns whether the loop is stopped.
    pub fn run_item(&self) -> bool {
        let mut threads = self.threads.lock().unwrap();
        if !threads.contains(&thread::current().id()) {
            threads.push(thread::current().id());
        }
        drop(threads);
        thread::sleep(Duration::from_micros(100));
        self.item_count.fetch_add(1, Ordering::SeqCst);
        self.is_stopped.load(Ordering::SeqCst)
    }

    /// Waits until `thread_count` different threads have started an item since this call.
    pub fn wait_for_threads(&self, thread_count: usize) {
        self.threads.lock().unwrap().clear();
        wait_until(|| self.threads.lock().unwrap().len() >= thread_count);
    }

    /// Waits for `item_count` more items, and returns how many threads have started one meanwhile.
    pub fn count_threads_during(&self, item_count: usize) -> usize {
        self.threads.lock().unwrap().clear();
        let end_count = self.item_count.load(Ordering::SeqCst) + item_count;
        wait_until(|| self.item_count.load(Ordering::SeqCst) >= end_count);
        self.threads.lock().unwrap().len()
    }

    pub fn stop(&self) {
        self.is_stopped.store(true, Ordering::SeqCst);
    }
}

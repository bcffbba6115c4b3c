//! A custom scheduler: any number of readers at once, or one writer, in order of arrival.
//!
//! Unlike a lock, it blocks no thread: a task reaches the pool only when it may run.
//!
//! `cargo run --example readers_writers`

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, RwLock};

use parlin::scheduler::{Runnable, Scheduler};
use parlin::task::{self, Builder};

#[derive(Clone, Copy, PartialEq)]
enum Access {
    Read,
    Write,
}

#[derive(Default)]
struct AccessQueue {
    waiting: VecDeque<(Access, Runnable)>,
    running_count: usize,
    is_writing: bool,
}

/// The readers' or the writers' handle on one shared queue.
#[derive(Clone)]
struct AccessScheduler {
    access: Access,
    queue: Arc<Mutex<AccessQueue>>,
}

impl AccessQueue {
    fn admit_next(&mut self) -> Option<Runnable> {
        let may_join = |access| access == Access::Read && !self.is_writing;
        let (access, task) = self
            .waiting
            .pop_front_if(|(access, _)| self.running_count == 0 || may_join(*access))?;
        self.running_count += 1;
        self.is_writing = access == Access::Write;
        Some(task)
    }
}

impl AccessScheduler {
    fn lock(&self) -> MutexGuard<'_, AccessQueue> {
        self.queue.lock().expect("nothing panics under this lock")
    }

    /// Spawns the waiting tasks that may run.
    fn spawn_admitted(&self) {
        let mut queue = self.lock();
        let admitted = Vec::from_iter(std::iter::from_fn(|| queue.admit_next()));
        drop(queue);
        for task in admitted {
            let scheduler = self.clone();
            parlin::spawn(move || {
                task.run();
                scheduler.lock().running_count -= 1;
                scheduler.spawn_admitted();
            });
        }
    }
}

impl Scheduler for AccessScheduler {
    fn schedule(&self, task: Runnable) {
        self.lock().waiting.push_back((self.access, task));
        self.spawn_admitted();
    }

    fn max_concurrency(&self) -> usize {
        if self.access == Access::Write { 1 } else { usize::MAX }
    }
}

fn main() -> Result<(), task::Error> {
    let queue = Arc::default();
    let [read, write] = [Access::Read, Access::Write].map(|access| {
        Builder::new().scheduler(AccessScheduler { access, queue: Arc::clone(&queue) })
    });

    // The lock only satisfies the compiler: the scheduler ensures that it is never contended.
    let balance = Arc::new(RwLock::new(0));
    let mut readings = Vec::new();
    for _ in 0..4 {
        let writer_balance = Arc::clone(&balance);
        write
            .clone()
            .spawn(move || *writer_balance.try_write().expect("a writer runs alone") += 100);
        for balance in vec![Arc::clone(&balance); 3] {
            readings.push(
                read.clone().spawn(move || *balance.try_read().expect("no writer is running")),
            );
        }
    }

    let readings = task::when_all(readings).wait()?;
    assert!(readings.chunks(3).eq([[100; 3], [200; 3], [300; 3], [400; 3]]));
    println!("Each reader saw exactly the writes that came before it: {readings:?}");
    Ok(())
}

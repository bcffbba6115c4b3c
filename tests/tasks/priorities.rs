//! The priority of a task: its effect on the start order, and its inheritance.

use std::sync::{Barrier, mpsc};

use parlin::scheduler::{Limited, Runnable, Scheduler};
use parlin::task::{self, Builder, Priority};

use crate::common::{build_pool, run_with_timeout};
use crate::{EventLog, occupy_thread};

/// The priority that a task would inherit from the calling code.
fn get_current_priority() -> Priority {
    struct HintReporter(mpsc::Sender<Priority>);

    impl Scheduler for HintReporter {
        fn schedule(&self, task: Runnable) {
            self.0.send(task.hints().priority).unwrap();
            task.run();
        }
    }

    let (sender, receiver) = mpsc::channel();
    Builder::new().scheduler(HintReporter(sender)).spawn(|| ());
    receiver.recv().unwrap()
}

#[test]
fn queued_tasks_start_in_order_of_priority() {
    run_with_timeout(|| {
        let pool = build_pool(1);
        let log = EventLog::default();
        let (release, _) = occupy_thread(&pool);
        let tasks = [(Priority::Background, 'b'), (Priority::Normal, 'n'), (Priority::High, 'h')]
            .map(|(priority, name)| {
                Builder::new().pool(&pool).priority(priority).spawn(log.entry(name))
            });
        drop(release);
        task::when_all(tasks).wait().unwrap();
        assert_eq!(log.read(), "hnb");
    });
}

#[test]
fn nested_work_inherits_the_priority_unless_it_sets_its_own() {
    for priority in [Priority::Background, Priority::High] {
        run_with_timeout(move || {
            let pool = build_pool(3);
            let task = Builder::new().pool(&pool).priority(priority).spawn(move || {
                let barrier = Barrier::new(2);
                parlin::parallel_for(0..2, |_| {
                    barrier.wait();
                    assert_eq!(get_current_priority(), priority);
                });
                for builder in [
                    Builder::new(),
                    Builder::new().prefer_fairness(),
                    Builder::new().long_running(),
                    Builder::new().scheduler(Limited::new(1)),
                ] {
                    let normal = builder.clone().priority(Priority::Normal);
                    let first = normal.clone().spawn(get_current_priority);
                    let both = builder
                        .spawn_after(first, |first| (first.unwrap(), get_current_priority()));
                    assert_eq!(both.wait().unwrap(), (Priority::Normal, priority));
                    parlin::scope(|scope| {
                        normal.spawn_in(scope, |_| {
                            assert_eq!(get_current_priority(), Priority::Normal)
                        });
                    });
                }
                get_current_priority()
            });
            assert_eq!(task.wait().unwrap(), priority);
            assert_eq!(pool.install(get_current_priority), Priority::Normal);
        });
    }
}

#[test]
fn background_tasks_may_wait_for_each_other_under_any_limit() {
    fn spawn_chain(depth: usize) -> usize {
        if depth == 0 {
            return 0;
        }
        Builder::new().prefer_fairness().spawn(move || spawn_chain(depth - 1)).wait().unwrap() + 1
    }
    for (thread_count, limit) in [(1, 1), (2, 1), (2, 2), (4, 2), (4, 4)] {
        run_with_timeout(move || {
            let pool = build_pool(thread_count);
            pool.set_concurrency_limit(limit);
            let background = Builder::new().pool(&pool).priority(Priority::Background);
            assert_eq!(background.spawn(|| spawn_chain(8)).wait().unwrap(), 8);
        });
    }
}

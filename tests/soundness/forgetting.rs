//! Nothing relies on a destructor of a value that the user holds.

use std::collections::{BinaryHeap, HashMap, HashSet, VecDeque};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;

use parlin::prelude::*;
use parlin::scheduler::{Context, Runnable, Scheduler};
use parlin::task::{self, Builder};
use parlin::{CancellationToken, Cancelled};

use crate::common::{DropTracker, build_pool, on_each_pool, run_with_timeout};

/// `mem::forget`, except that the leak checker can still reach the value.
fn forget<T>(value: T) {
    static FORGOTTEN: Mutex<Vec<usize>> = Mutex::new(Vec::new());
    FORGOTTEN.lock().unwrap().push(Box::into_raw(Box::new(value)).expose_provenance());
}

#[test]
fn a_forgotten_drain_leaves_a_collection_that_works() {
    let tracker = DropTracker::default();
    let (mut vec, mut queue) = (tracker.items(9), VecDeque::from(tracker.items(9)));
    let mut map: HashMap<_, _> = (0..9).zip(tracker.items(9)).collect();
    let mut set: HashSet<_> = (0..9).map(Box::new).collect();
    let mut heap: BinaryHeap<_> = (0..9).map(Box::new).collect();
    forget(vec.par_drain(2..5).zip(queue.par_drain(..)).rev());
    forget((map.par_drain(), set.par_drain(), heap.par_drain()));

    // What is left of each may be all or nothing, but it must be alive.
    let left = vec.len() + queue.len() + map.len();
    let live_count = tracker.live_count();
    assert!(vec.into_iter().chain(queue).chain(map.into_values()).all(|item| item.value < 9));
    assert!(set.into_iter().chain(heap).all(|item| *item < 9));
    assert_eq!(tracker.live_count(), live_count - left);
}

#[test]
fn a_forgotten_task_or_pool_still_runs() {
    run_with_timeout(|| {
        let (pool, (ran, has_run)) = (build_pool(1), mpsc::channel());
        let first = Builder::new().pool(&pool).spawn(|| 7);
        forget(task::when_any([first.then(move |n| ran.send(n.unwrap()))]));
        forget(pool);
        assert_eq!(has_run.recv(), Ok(7));
    });
}

#[test]
fn a_forgotten_stream_leaves_its_pool_working() {
    on_each_pool(|_| {
        let mut stream = (0..u64::MAX).into_par_iter().with_window(4).into_seq();
        assert_eq!(stream.next(), Some(0));
        forget(stream);
        assert_eq!((0..100).into_par_iter().sum::<u64>(), 4950);
    });
}

#[test]
fn a_forgotten_contexts_tasks_stay_on_its_thread() {
    run_with_timeout(|| {
        // The thread never ends, or the leak checker would miss what it keeps for the context.
        let home = build_pool(1);
        let (ran, has_run) = mpsc::channel();
        home.spawn(move || {
            let context = Context::new();
            let builder = Builder::new().scheduler(context.scheduler());
            forget(context);
            let there = builder.spawn(|| thread::current().id()).wait().unwrap();
            ran.send(there == thread::current().id()).unwrap();
        });
        forget(home);
        assert_eq!(has_run.recv(), Ok(true));
    });
}

/// Runs the first `to_run` tasks, and retains the others.
#[derive(Default)]
struct LeakingScheduler {
    to_run: Mutex<usize>,
    retained_tasks: Mutex<Vec<Runnable>>,
}

impl Scheduler for LeakingScheduler {
    fn schedule(&self, task: Runnable) {
        let mut to_run = self.to_run.lock().unwrap();
        if *to_run == 0 {
            return self.retained_tasks.lock().unwrap().push(task);
        }
        *to_run -= 1;
        thread::spawn(|| task.run());
    }
}

#[test]
fn retained_tasks_cannot_reach_the_borrows_of_a_finished_query() {
    on_each_pool(|_| {
        let scheduler =
            Arc::new(LeakingScheduler { to_run: Mutex::new(1), ..LeakingScheduler::default() });
        let calls = AtomicUsize::new(0);
        let borrowed = vec![1; 100];
        let query = borrowed.par_iter().with_scheduler(Arc::clone(&scheduler));
        query.for_each(|one| _ = calls.fetch_add(*one, Relaxed));
        drop(borrowed);
        scheduler.retained_tasks.lock().unwrap().drain(..).for_each(Runnable::run);
        assert_eq!(calls.into_inner(), 100);
    });
}

#[test]
fn a_query_that_its_scheduler_forgets_can_be_cancelled() {
    struct ForgettingScheduler(CancellationToken);

    impl Scheduler for ForgettingScheduler {
        fn schedule(&self, task: Runnable) {
            forget(task);
            self.0.cancel();
        }
    }

    run_with_timeout(|| {
        let (tracker, token) = (DropTracker::default(), CancellationToken::new());
        let task =
            Builder::new().cancellation(&token).scheduler(ForgettingScheduler(token.clone()));
        assert!(task.spawn(|| ()).wait().unwrap_err().is_cancelled());

        let token = CancellationToken::new();
        let query =
            tracker.items(100).into_par_iter().with_scheduler(ForgettingScheduler(token.clone()));
        assert_eq!(query.with_cancellation(&token).for_each(drop), Err(Cancelled));
        assert_eq!(tracker.live_count(), 0);
    });
}

//! Cancellation tokens: deadlines, guards, futures, and the token of the enclosing code.

use std::pin::Pin;
use std::sync::{Arc, Barrier, mpsc};
use std::task::{self, Wake, Waker};
use std::time::{Duration, Instant};

use parlin::prelude::*;
use parlin::scheduler::Context;
use parlin::task::Builder;
use parlin::{CancellationToken, Cancelled};

use crate::common::{build_pool, on_each_pool, run_with_timeout};
use crate::{block_on, occupy_thread, run_in_task};

const SHORT_TIMEOUT: Duration = Duration::from_millis(5);

/// A token that is identified by its distant deadline.
fn create_distant_token(hours: u64) -> CancellationToken {
    CancellationToken::new().with_timeout(Duration::from_hours(hours))
}

fn get_current_deadline() -> Option<Instant> {
    CancellationToken::current()?.deadline()
}

struct ChannelWaker(mpsc::Sender<()>);

impl Wake for ChannelWaker {
    fn wake(self: Arc<Self>) {
        let _ = self.0.send(());
    }
}

/// Polls `future`, which must be pending, and returns the channel that receives its wake-ups.
fn poll_pending(future: &mut (impl Future + Unpin)) -> mpsc::Receiver<()> {
    let (sender, receiver) = mpsc::channel();
    let waker = Waker::from(Arc::new(ChannelWaker(sender)));
    assert!(Pin::new(future).poll(&mut task::Context::from_waker(&waker)).is_pending());
    receiver
}

#[test]
fn a_token_has_the_earliest_deadline_of_its_ancestors() {
    let parent = create_distant_token(2);
    assert_eq!(parent.with_timeout(Duration::from_hours(3)).deadline(), parent.deadline());
    assert!(parent.with_timeout(Duration::from_hours(1)).deadline() < parent.deadline());
    assert_eq!(CancellationToken::new().with_timeout(Duration::MAX).deadline(), None);
}

#[test]
fn dropping_a_future_that_holds_a_guard_cancels_its_token() {
    let token = CancellationToken::new();
    let mut request = Box::pin(async {
        let _guard = token.drop_guard();
        std::future::pending::<()>().await;
    });
    poll_pending(&mut request);
    assert!(!token.is_cancelled());
    drop(request);
    assert!(token.is_cancelled());
}

#[test]
fn cancelling_an_ancestor_wakes_only_the_latest_waker() {
    let root = create_distant_token(1);
    let mut future = root.child_token().child_token().cancelled();
    let replaced = poll_pending(&mut future);
    let latest = poll_pending(&mut future);
    assert_eq!(replaced.try_recv(), Err(mpsc::TryRecvError::Disconnected));
    root.cancel();
    assert_eq!(latest.try_recv(), Ok(()));
    block_on(future);
}

#[test]
fn a_dropped_future_releases_its_waker() {
    let token = create_distant_token(1);
    let wake_ups = poll_pending(&mut token.cancelled());
    assert_eq!(wake_ups.try_recv(), Err(mpsc::TryRecvError::Disconnected));
}

#[test]
fn a_deadline_completes_the_future_without_a_timer_in_the_executor() {
    run_with_timeout(|| {
        let mut distant = create_distant_token(1).cancelled();
        let distant_wake_ups = poll_pending(&mut distant);
        let token = CancellationToken::new().with_timeout(SHORT_TIMEOUT);
        block_on(token.cancelled());
        assert!(token.is_cancelled() && distant_wake_ups.try_recv().is_err());
    });
}

#[test]
fn awaiting_a_queued_task_ends_when_its_token_is_cancelled() {
    run_with_timeout(|| {
        let pool = build_pool(1);
        let (_release, _) = occupy_thread(&pool);
        let spawn = |token| Builder::new().pool(&pool).cancellation(token).spawn(|| ());
        let token = CancellationToken::new();
        let mut task = spawn(&token);
        let wake_ups = poll_pending(&mut task);
        token.cancel();
        assert_eq!(wake_ups.try_recv(), Ok(()));
        assert!(block_on(task).unwrap_err().is_cancelled());

        let expiring = CancellationToken::new().with_timeout(SHORT_TIMEOUT);
        assert!(block_on(spawn(&expiring)).unwrap_err().is_cancelled());
    });
}

#[test]
fn a_waiter_in_a_pool_notices_the_cancellation_of_an_antecedent() {
    run_with_timeout(|| {
        let idle_context = Context::new();
        let token = CancellationToken::new().with_timeout(SHORT_TIMEOUT);
        let builder = Builder::new().scheduler(idle_context.scheduler()).cancellation(&token);
        let task = builder.spawn(|| ()).then(|outcome| outcome.unwrap_err().is_cancelled());
        assert!(run_in_task(&build_pool(2), || task.wait().unwrap()));
    });
}

#[test]
fn either_of_two_tokens_ends_a_query_on_a_context_that_never_runs() {
    for (index, uses_deadline) in [(0, false), (1, false), (0, true), (1, true)] {
        run_with_timeout(move || {
            let mut tokens = [CancellationToken::new(), CancellationToken::new()];
            let idle_context = Context::new();
            if uses_deadline {
                tokens[index] = tokens[index].with_timeout(SHORT_TIMEOUT);
            } else {
                let token = tokens[index].clone();
                idle_context.on_pending(move || token.cancel());
            }
            let scheduler = idle_context.scheduler();
            let query = std::thread::spawn(move || {
                let options = parlin::parallel::Options::new().scheduler(scheduler);
                options.cancellation(&tokens[0]).cancellation(&tokens[1]).for_range(0..100, |_| ())
            });
            assert_eq!(query.join().unwrap(), Err(Cancelled));
        });
    }
}

#[test]
fn the_current_token_is_that_of_the_innermost_task_or_query() {
    on_each_pool(|_| {
        let task_token = create_distant_token(1);
        let expected = task_token.deadline();
        let task = Builder::new().cancellation(&task_token).spawn(move || {
            assert!((0..100).into_par_iter().all(|_| get_current_deadline() == expected));
            assert_eq!(parlin::task::spawn(get_current_deadline).wait().unwrap(), None);

            let inner = create_distant_token(2);
            let query = (0..100).into_par_iter().with_cancellation(&inner);
            assert_eq!(query.all(|_| get_current_deadline() == inner.deadline()), Ok(true));
            parlin::scope(|scope| {
                let check = |_: &_| assert_eq!(get_current_deadline(), inner.deadline());
                Builder::new().cancellation(&inner).spawn_in(scope, check);
            });
            get_current_deadline()
        });
        assert_eq!(task.wait().unwrap(), expected);
        assert_eq!(get_current_deadline(), None);
    });
}

#[test]
fn every_helper_of_a_query_sees_its_token_and_its_parent_task() {
    run_with_timeout(|| {
        let pool = build_pool(4);
        let parent = Builder::new().pool(&pool).spawn(|| {
            let token = create_distant_token(1);
            let barrier = Barrier::new(4);
            let outcome = (0..4).into_par_iter().with_cancellation(&token).for_each(|_| {
                barrier.wait();
                let deadlines = parlin::join(get_current_deadline, get_current_deadline);
                assert_eq!(deadlines, (token.deadline(), token.deadline()));
                Builder::new().attached_to_parent().spawn(|| panic!("child"));
            });
            assert_eq!(outcome, Ok(()));
        });
        assert_eq!(parent.wait().unwrap_err().children().len(), 4);
    });
}

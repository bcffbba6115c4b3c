//! Loom models of the driver's shared state. `.ci/loom` runs them.

use super::cost::call_site::CallSite;
use super::erased_source::with_source_type;
use super::invocation::Invocation;
use super::partitioner::{LocalRange, Partitioner};
use super::promotable_range::PromotableRange;
use super::source_range::SourceRange;
use super::split_policy::SplitPolicy;
use super::team::{Team, TeamWork, run_team};
use crate::iter::pipeline::{Options, Stop, StopState};
use crate::iter::sources::range::RangeSource;
use crate::pool::models::{PoolShape, RaceDetector, Signal, check};
use crate::pool::{Context, CostHint};
use crate::sync::{AtomicBool, Ordering, thread};

/// Takes one span, and increments the counter of each position. Returns false if none is left.
fn run_span<'s>(
    partitioner: &Partitioner<'_, 's>,
    local: &LocalRange<'s>,
    run_counts: &[RaceDetector],
) -> bool {
    let span = &mut SourceRange::default();
    let has_span = partitioner.take_span(local, 1, span)
        || partitioner.acquire_range(local, 1, span, &mut || {});
    for run_count in &run_counts[span.start..][..span.len] {
        run_count.increment();
    }
    has_span
}

fn create_invocation<'a>(stop_state: &'a StopState<'a>, stop: Stop) -> Invocation<'a> {
    Invocation {
        stop_state,
        site: CallSite::enter(0).0,
        stop,
        has_thread_state: false,
        first_position: 0,
        whole_len: None,
        team_size: 2,
    }
}

/// The owner and one helper share three positions, which are divided in advance if `share_len` is
/// not 0. The helper leaves after its first span if `helper_yields`.
fn share_positions(stop: Stop, share_len: usize, helper_yields: bool) {
    let options = Options::DEFAULT;
    let stop_state = &StopState::new(&options);
    let invocation = create_invocation(stop_state, stop);
    let run_counts = <[RaceDetector; 3]>::default();
    with_source_type(|source_type| {
        let range = &mut SourceRange::new(source_type.erase(RangeSource::from(0..3_usize)), 0);
        let policy = SplitPolicy::new(range, &invocation, share_len);
        let mut partitioner = Partitioner::new(0, policy, stop_state);
        if policy.is_divisible() {
            partitioner.divide(range, share_len);
        } else {
            partitioner.assign(range, stop);
        }
        thread::scope(|scope| {
            scope.spawn(|| {
                let local = partitioner.occupy_helper_range(0);
                while run_span(&partitioner, &local, &run_counts) && !helper_yields {}
            });
            while run_span(&partitioner, partitioner.owner_range(), &run_counts) {}
        });
        assert!(!partitioner.has_work());
    });
    assert_eq!(run_counts.map(|run_count| run_count.get()), [1, 1, 1]);
}

#[test]
fn each_position_is_taken_once_by_stealing() {
    check(2, || share_positions(Stop::Never, 0, false));
}

#[test]
fn each_position_is_taken_once_from_the_front() {
    check(2, || share_positions(Stop::Later, 0, false));
}

#[test]
fn each_position_is_taken_once_from_a_divided_source() {
    check(2, || share_positions(Stop::Never, 1, false));
}

#[test]
fn the_range_of_a_helper_that_has_left_is_stolen() {
    check(2, || share_positions(Stop::Never, 0, true));
    check(2, || share_positions(Stop::Never, 1, true));
}

/// The owner of a short call takes at most `max_span_count` of three positions before it promotes
/// the range. A helper may promote it at any moment.
fn promote_range(max_span_count: usize) {
    let options = Options::DEFAULT;
    let stop_state = &StopState::new(&options);
    let invocation = create_invocation(stop_state, Stop::Never);
    let run_counts = <[RaceDetector; 3]>::default();
    with_source_type(|source_type| {
        let range = &mut SourceRange::new(source_type.erase(RangeSource::from(0..3_usize)), 0);
        let unstarted = PromotableRange::new(range, 1);
        let promote = || {
            unstarted.promote(|range| {
                let policy = SplitPolicy::new(range, &invocation, 0);
                let mut partitioner = Box::new(Partitioner::new(0, policy, stop_state));
                partitioner.assign(range, Stop::Never);
                partitioner
            })
        };
        thread::scope(|scope| {
            scope.spawn(|| {
                let partitioner = promote();
                let local = partitioner.occupy_helper_range(0);
                while run_span(partitioner, &local, &run_counts) {}
            });
            for _ in 0..max_span_count {
                let span = &mut SourceRange::default();
                if !unstarted.take_span(1, span) {
                    break;
                }
                run_counts[span.start].increment();
            }
            let partitioner = promote();
            assert!(unstarted.split_flag().is_set());
            while run_span(partitioner, partitioner.owner_range(), &run_counts) {}
        });
        assert!(unstarted.get_promoted().is_some_and(|partitioner| !partitioner.has_work()));
    });
    assert_eq!(run_counts.map(|run_count| run_count.get()), [1, 1, 1]);
}

#[test]
fn each_position_is_taken_once_before_or_after_a_promotion() {
    check(2, || promote_range(1));
    check(2, || promote_range(3));
}

#[test]
fn one_free_permit_admits_one_helper_at_a_time() {
    check(3, || {
        let options = Options::DEFAULT.with_degree(2);
        let stop_state = StopState::new(&options);
        let limit = stop_state.thread_limit().unwrap();
        let run_count = RaceDetector::default();
        let help = || {
            if let Some(_permit) = limit.try_enter() {
                run_count.increment();
            }
        };
        thread::scope(|scope| {
            scope.spawn(help);
            help();
        });
        assert!(run_count.get() >= 1 && limit.has_free_permit());
    });
}

/// Work that only a helper can finish.
#[derive(Default)]
struct HelperSignal {
    is_taken: AtomicBool,
    signal: Signal,
}

impl TeamWork for HelperSignal {
    fn has_work(&self) -> bool {
        !self.is_taken.load(Ordering::Relaxed)
    }

    fn help(&self, _: &Team<'_>, _: &Context<'_>) {
        self.is_taken.store(true, Ordering::Relaxed);
        self.signal.raise();
    }
}

/// The worker may take the team's request before or after the other thread releases the permit.
#[test]
fn a_team_gets_a_helper_once_a_permit_is_released() {
    check(2, || {
        PoolShape::new(2, 1).run(|pool| {
            let options = Options::DEFAULT.with_degree(2);
            let stop_state = &StopState::new(&options);
            let permit = stop_state.thread_limit().unwrap().try_enter();
            let work = &HelperSignal::default();
            thread::scope(|scope| {
                scope.spawn(|| {
                    let owner_part = &mut |_: &Team<'_>| work.signal.wait();
                    run_team(
                        pool.registry(),
                        None,
                        stop_state,
                        work,
                        Some(CostHint::Long),
                        owner_part,
                    );
                });
                drop(permit);
            });
        });
    });
}

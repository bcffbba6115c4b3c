//! The loops of `parallel`.

use std::ops::ControlFlow;
use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread;

use parlin::parallel::{self, Options};
use parlin::{CancellationToken, Cancelled};

use crate::common::{Gauge, catch_panic_message, on_each_pool};

#[test]
fn a_break_comes_from_the_lowest_index_and_all_below_it_have_run() {
    on_each_pool(|_| {
        for k in [0, 1, 63, 64, 5000, 19_999] {
            let ran: Vec<_> = (0..20_000).map(|_| AtomicBool::new(false)).collect();
            let body = |i: usize| {
                ran[i].store(true, Ordering::Relaxed);
                if i >= k { ControlFlow::Break(i) } else { ControlFlow::Continue(()) }
            };
            assert_eq!(parallel::try_for_range(0..ran.len(), body), ControlFlow::Break(k));
            assert!(ran[..=k].iter().all(|ran| ran.load(Ordering::Relaxed)));
        }
        assert_eq!(parallel::try_for_range(0..100, |_| Ok::<_, ()>(())), Ok(()));
    });
}

#[test]
fn a_stop_does_not_wait_for_lower_indices() {
    on_each_pool(|threads| {
        // Only a second thread, starting in the middle, can ever get this far.
        let first_failure = if threads == 1 { 1000 } else { 1 << 50 };
        let body = |i: u64| {
            thread::yield_now();
            if i >= first_failure { Err(i) } else { Ok(()) }
        };
        let outcome = Options::new().stop_at_once().try_for_range(0..1_u64 << 60, body);
        assert!(matches!(outcome, Ok(Err(i)) if i >= first_failure));
    });
}

#[test]
fn each_thread_has_one_state_and_hands_it_back() {
    on_each_pool(|threads| {
        let add = |sum: &mut u64, i: u64| {
            *sum += i;
            thread::yield_now();
        };
        let sums = Options::new().for_each_with_state(0..2000, || 0, add).unwrap();
        assert!((1..=threads).contains(&sums.len()));
        assert_eq!(sums.iter().sum::<u64>(), 1_999_000);

        let count = |seen: &mut u32, i| (*seen += 1, if i == 700 { Err(i) } else { Ok(()) }).1;
        let (outcome, counts) =
            Options::new().try_for_each_with_state(0..2000, || 0, count).unwrap();
        assert_eq!(outcome, Err(700));
        assert!(counts.iter().sum::<u32>() > 700);
    });
}

#[test]
fn invoke_all_overlaps_its_closures_and_keeps_their_order() {
    on_each_pool(|threads| {
        let barrier = &Barrier::new(threads);
        let closures = || (0..threads).map(|i| move || (barrier.wait(), i).1);
        assert_eq!(parallel::invoke_all(closures()), Vec::from_iter(0..threads));
        assert_eq!(Options::new().invoke_all(closures()), Ok(Vec::from_iter(0..threads)));
        assert_eq!(parallel::invoke_all(closures().take(0)), []);
    });
}

#[test]
fn options_apply_to_loops_and_invokes() {
    on_each_pool(|_| {
        let (gauge, two) = (Gauge::default(), Options::new().degree_of_parallelism(2));
        let item = || gauge.during(thread::yield_now);
        assert_eq!(two.for_range(0..300, |_| item()), Ok(()));
        assert_eq!(two.invoke((item, item, item, || 4)), Ok(((), (), (), 4)));
        assert!(gauge.peak() <= 2);

        let (token, ran) = (CancellationToken::new(), AtomicUsize::new(0));
        let run = || _ = ran.fetch_add(1, Ordering::SeqCst);
        assert_eq!(catch_panic_message(|| two.invoke((run, || panic!("second"), run))), "second");
        let in_turn = Options::new().degree_of_parallelism(1).cancellation(&token);
        assert_eq!(in_turn.invoke((run, || token.cancel(), run)), Err(Cancelled));
        assert_eq!(in_turn.for_each([1, 2], |_| run()), Err(Cancelled));
        assert_eq!(ran.into_inner(), 3);
    });
}

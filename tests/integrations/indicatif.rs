use std::sync::{Mutex, mpsc};

use indicatif::{ProgressBar, ProgressDrawTarget};
use parlin::parallel::Options;
use parlin::prelude::*;
use proptest::prelude::*;

use crate::{check, common};

fn create_hidden_bar(len: Option<u64>) -> ProgressBar {
    ProgressBar::with_draw_target(len, ProgressDrawTarget::hidden())
}

/// The position and length that `run` leaves a new bar with.
fn get_final_state<R>(run: impl FnOnce(ProgressBar) -> R) -> (u64, Option<u64>) {
    let bar = create_hidden_bar(None);
    run(bar.clone());
    (bar.position(), bar.length())
}

proptest! {
    #![proptest_config(common::create_seeded_config(24))]

    #[test]
    fn an_indexed_pipeline_ends_at_its_length(len in prop_oneof![0..4_u32, 0..9000_u32]) {
        let items = |bar| (0..len).into_par_iter().progress_with(bar);
        let full = (len.into(), Some(len.into()));
        check(|| items(create_hidden_bar(None)), 0..len);
        common::at_each_thread_count(|| {
            assert_eq!(get_final_state(|bar| items(bar).for_each(drop)), full);
            assert_eq!(get_final_state(|bar| items(bar).count()), full);
            assert_eq!(get_final_state(|bar| items(bar).map(f64::from).sum::<f64>()), full);
            assert_eq!(get_final_state(|bar| items(bar).rev().collect::<Vec<_>>()), full);
            assert_eq!(get_final_state(|bar| items(bar).zip(0..len).max()), full);
            assert_eq!(get_final_state(|bar| items(bar).chunks(7).count()), full);
            assert_eq!(get_final_state(|bar| items(bar).flat_map(|i| 0..i % 3).count()), full);
            assert_eq!(get_final_state(|bar| items(bar).filter(|i| i % 2 == 0).enumerate().count()), full);
            assert_eq!(get_final_state(|bar| items(bar).count_by(|i| i % 9).count()), full);
            assert_eq!(get_final_state(|bar| items(bar).for_each_ordered(drop)), full);
            assert_eq!(get_final_state(|bar| items(bar).into_seq().count()), full);
        });
    }

    #[test]
    fn other_pipelines_count_the_items_that_reach_the_bar(len in prop_oneof![0..4_u64, 0..9000_u64]) {
        let (items, text) = (|| (0..len).into_par_iter(), "one\n".repeat(len as usize));
        common::at_each_thread_count(|| {
            let evens = || items().filter(|i| i % 2 == 0);
            assert_eq!(get_final_state(|bar| evens().progress_with(bar).count()), (len.div_ceil(2), None));
            assert_eq!(get_final_state(|bar| (0..len).par_bridge().progress_with(bar).count()), (len, None));
            assert_eq!(get_final_state(|bar| text.par_lines().progress_with(bar).count()), (len, None));
            let nested = (0..3).into_par_iter().flat_map(|_| items());
            assert_eq!(get_final_state(|bar| nested.progress_with(bar).count()), (3 * len, None));
            let prefix = items().take_while(|i| *i < len / 2);
            assert_eq!(get_final_state(|bar| prefix.progress_with(bar).count()), (len / 2, None));

            let bar = create_hidden_bar(Some(1));
            let runs = items().fold(|| 0, |sum, i| sum + i).progress_with(bar.clone()).count();
            assert_eq!((bar.position(), bar.length()), (runs as u64, Some(1)));
            let bar = create_hidden_bar(Some(1));
            (0..3).into_par_iter().flat_map(|_| items().progress_with(bar.clone())).count();
            assert_eq!(bar.position(), 3 * len);
        });
    }
}

#[test]
fn a_bar_does_not_change_the_bits_of_a_float_sum() {
    let mut random = fastrand::Rng::with_seed(1);
    let values = Vec::from_iter((0..50_001).map(|_| random.f32() * 10_f32.powi(random.i32(-6..6))));
    let positive = || values.par_iter().filter(|value| **value > 0.01);
    common::at_each_thread_count(|| {
        let (plain, run_with_timeout) =
            (values.par_iter(), values.par_iter().progress_with(create_hidden_bar(None)));
        assert_eq!(run_with_timeout.sum::<f32>().to_bits(), plain.sum::<f32>().to_bits());
        let run_with_timeout = positive().progress_with(create_hidden_bar(None));
        assert_eq!(run_with_timeout.sum::<f32>().to_bits(), positive().sum::<f32>().to_bits());
    });
}

#[test]
fn terminals_that_split_finely_update_the_bar_rarely() {
    const LEN: u32 = 1 << 20;
    type Watch<'a> = &'a (dyn Fn(&u32) + Sync);
    let updates = |run: fn(ProgressBar, Watch<'_>)| {
        let (bar, seen) = (create_hidden_bar(None), Mutex::new((0, 0)));
        let watch = |_: &u32| {
            let (last, changes) = &mut *seen.lock().unwrap();
            *changes += u32::from(std::mem::replace(last, bar.position()) != *last);
        };
        common::build_pool(1).install(|| run(bar.clone(), &watch));
        seen.into_inner().unwrap().1
    };
    // A float sum's parts have 32 items, and those of `rev` one.
    let of_floats = updates(|bar, watch| {
        (0..LEN).into_par_iter().progress_with(bar).inspect(watch).map(f64::from).sum::<f64>();
    });
    let of_rev = updates(|bar, watch| {
        (0..LEN).into_par_iter().progress_with(bar).rev().inspect(watch).count();
    });
    assert!((2..LEN / 64).contains(&of_floats), "{of_floats} updates");
    assert!((2..LEN / 8).contains(&of_rev), "{of_rev} updates");
}

#[test]
fn a_short_bar_shows_each_block_at_once() {
    let bar = create_hidden_bar(None);
    let items = (0..100).into_par_iter().with_max_len(1).progress_with(bar.clone());
    common::build_pool(1).install(|| items.for_each(|i| assert_eq!(bar.position(), i)));
}

#[test]
fn an_item_is_shown_while_its_stream_blocks() {
    common::on_each_pool(|_| {
        let (bar, (sender, receiver)) = (create_hidden_bar(Some(3)), mpsc::channel());
        let items = receiver.into_iter().par_bridge().progress_with(bar.clone());
        std::thread::scope(|scope| {
            scope.spawn(move || {
                for sent in 1..=3 {
                    sender.send(()).unwrap();
                    while bar.position() < sent {
                        std::thread::sleep(std::time::Duration::from_millis(1));
                    }
                }
            });
            assert_eq!(items.count(), 3);
        });
    });
}

#[test]
fn a_panic_leaves_the_count_of_what_was_done() {
    let bar = create_hidden_bar(None);
    let items = (0..100_000).into_par_iter().with_degree_of_parallelism(1);
    let run = || items.progress_with(bar.clone()).for_each(|i| assert!(i < 77_777, "too far"));
    assert_eq!(common::catch_panic_message(run), "too far");
    assert_eq!(bar.position(), 77_777);
}

#[test]
fn loops_add_up_on_one_bar() {
    common::at_each_thread_count(|| {
        let bar = create_hidden_bar(None);
        let options = Options::new().progress_with(bar.clone()).degree_of_parallelism(3);
        options.for_range(0..5000, drop).unwrap();
        assert_eq!((bar.position(), bar.length()), (5000, Some(5000)));
        assert_eq!(options.try_for_range(0..100, |_| Some(())), Ok(Some(())));
        options.for_each_with_state(0..10, || (), |(), _| {}).unwrap();
        assert_eq!(options.invoke((|| 1, || 2)), Ok((1, 2)));
        assert_eq!((bar.position(), bar.length()), (5112, Some(5112)));
        assert!(!bar.is_finished());
    });
}

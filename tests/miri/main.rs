//! Exercises the `unsafe` modules on inputs that are small enough for Miri. It spawns no process and
//! reads no file, which Miri cannot do. `.ci/miri` runs it there, and `cargo test` runs it natively.

use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Barrier};

use parlin::prelude::*;
use parlin::scheduler::Limited;
use parlin::task::{self, Builder};
use parlin::{CancellationToken, ThreadPoolBuilder};

const LEN: usize = 200;

/// Items that own memory, so that a leak or a double drop is an error.
#[expect(clippy::vec_box, reason = "each item must be an allocation")]
fn create_boxes(len: usize) -> Vec<Box<usize>> {
    (0..len).map(|index| Box::new(index * 7919 % len)).collect()
}

/// Runs `test` in a pool of three threads, and joins them.
fn run_in_pool(test: impl FnOnce() + Send) {
    let pool = ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    pool.install(test);
    pool.shutdown();
}

#[test]
fn the_global_pool_runs_a_loop_and_a_task() {
    assert_eq!((0..LEN).into_par_iter().sum::<usize>(), LEN * (LEN - 1) / 2);
    assert_eq!(task::spawn(|| 6).then(|six| six.unwrap() * 7).wait().unwrap(), 42);
}

#[test]
fn stolen_closures_borrow_from_the_owners_stack() {
    run_in_pool(|| {
        let barrier = Barrier::new(2);
        let mut values = [0; 6];
        let [left, right, lifo, fifo, dedicated, limited] = &mut values;
        let write_with_peer = |value: &mut i32| {
            barrier.wait();
            *value = 1;
        };
        parlin::join(|| write_with_peer(left), || write_with_peer(right));
        parlin::scope_fifo(|scope| scope.spawn_fifo(|_| *fifo = 1));
        parlin::scope(|scope| {
            scope.spawn(|_| *lifo = 1);
            Builder::new().long_running().spawn_in(scope, |_| *dedicated = 1);
            Builder::new().scheduler(Limited::new(1)).spawn_in(scope, |_| *limited = 1);
        });
        assert_eq!(parlin::broadcast(|worker| values[worker.index()]), [1; 3]);
        assert_eq!(values, [1; 6]);
    });
}

#[test]
fn helpers_read_the_current_token() {
    run_in_pool(|| {
        let query = (0..LEN).into_par_iter().with_scheduler(Limited::new(2));
        let query = query.with_cancellation(&CancellationToken::new());
        assert_eq!(query.all(|_| CancellationToken::current().is_some()), Ok(true));
    });
}

#[test]
fn owned_items_move_into_their_targets() {
    run_in_pool(|| {
        let expected = create_boxes(LEN);
        assert_eq!(create_boxes(LEN).into_par_iter().collect::<Vec<_>>(), expected);
        assert_eq!(create_boxes(LEN).into_iter().par_bridge().collect::<Vec<_>>(), expected);

        let even: Vec<_> = create_boxes(LEN).into_par_iter().filter(|n| **n % 2 == 0).collect();
        assert!(even.iter().eq(expected.iter().filter(|n| ***n % 2 == 0)));

        let mut remaining = create_boxes(LEN);
        assert_eq!(remaining.par_drain(10..).collect::<Vec<_>>(), expected[10..]);
        assert_eq!(remaining, expected[..10]);

        let text: String = expected.par_iter().map(|n| format!("{n}é")).collect();
        assert_eq!(text, expected.iter().map(|n| format!("{n}é")).collect::<String>());

        let groups: Vec<_> = create_boxes(LEN).into_par_iter().group_by(|n| **n % 4).collect();
        assert!(groups.iter().map(|group| group.1.len()).eq([LEN / 4; 4]));
    });
}

#[test]
fn a_panic_drops_each_item_once() {
    run_in_pool(|| {
        let item = Arc::new(());
        let items = vec![Arc::clone(&item); LEN].into_par_iter().enumerate();
        let failing = items.map(|(index, item)| if index == LEN / 2 { panic!() } else { item });
        assert!(panic::catch_unwind(AssertUnwindSafe(|| failing.collect::<Vec<_>>())).is_err());
        assert_eq!(Arc::strong_count(&item), 1);
    });
}

#[test]
fn sorts_permute_owned_items() {
    // Long enough for the parallel sorts, which shorter slices bypass.
    const SORT_LEN: usize = 10_000;
    run_in_pool(|| {
        let sorts: [fn(&mut [Box<usize>]); 3] = [
            |items| items.par_sort(),
            |items| items.par_sort_unstable(),
            |items| items.par_sort_by_key(|item| **item),
        ];
        for sort in sorts {
            let mut items = create_boxes(SORT_LEN);
            sort(&mut items);
            assert!(items.into_iter().map(|item| *item).eq(0..SORT_LEN));
        }
    });
}

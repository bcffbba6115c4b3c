//! `join`, `scope`, `spawn`, `install` and `broadcast`.

use std::hint::black_box;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{LazyLock, mpsc};
use std::thread;

use parlin_benches::{Suite, format_case_name};

use super::iterate_hash;

/// The steps of [`iterate_hash`] that take about 1 µs and 30 µs.
const SHORT_STEPS: u32 = 800;
const LONG_STEPS: u32 = 24_000;

pub(super) fn run_cases(suite: &Suite<'_>) {
    run_recursions(suite);
    run_single_calls(suite);
    run_scopes(suite);
    run_spawns(suite);
    run_installs(suite);
}

/// A binary tree of boxes.
#[derive(Clone)]
struct Tree(u64, Option<Box<[Tree; 2]>>);

impl Tree {
    fn new(leaves: usize) -> Self {
        let halves = || Box::new([leaves / 2, leaves.div_ceil(2)].map(Self::new));
        Self(leaves as u64, (leaves > 1).then(halves))
    }
}

/// Defines a module of the same recursions for each implementation of `join`. `cx` is chili's scope.
macro_rules! define_recursions {
    ($($module:ident: $Cx:ty => |$cx:pat_param, $a:ident, $b:ident| $join:expr;)*) => {$(
        mod $module {
            use super::*;

            #[inline(always)]
            fn join($cx: &mut $Cx, $a: impl Fn(&mut $Cx) -> u64 + Send, $b: impl Fn(&mut $Cx) -> u64 + Send) -> u64 {
                let (a, b): (u64, u64) = $join;
                a.wrapping_add(b)
            }

            pub(super) fn fib(cx: &mut $Cx, n: u32) -> u64 {
                if n < 2 { black_box(n.into()) } else { join(cx, |cx| fib(cx, n - 1), |cx| fib(cx, n - 2)) }
            }

            pub(super) fn sum(cx: &mut $Cx, tree: &Tree) -> u64 {
                let Some([left, right]) = tree.1.as_deref() else { return tree.0 };
                tree.0 + join(cx, |cx| sum(cx, left), |cx| sum(cx, right))
            }

            /// The left subtree has `eighths / 8` of the leaves.
            pub(super) fn run_skewed_tree(cx: &mut $Cx, leaves: usize, eighths: usize) -> u64 {
                let left = (leaves * eighths / 8).max(1);
                if leaves == 1 {
                    return iterate_hash(1, SHORT_STEPS / 8);
                }
                join(cx, |cx| run_skewed_tree(cx, left, eighths), |cx| run_skewed_tree(cx, leaves - left, eighths))
            }
        }
    )*};
}

define_recursions! {
    sequential: () => |_, a, b| (a(&mut ()), b(&mut ()));
    with_rayon: () => |_, a, b| rayon::join(move || a(&mut ()), move || b(&mut ()));
    with_parlin: () => |_, a, b| parlin::join(move || a(&mut ()), move || b(&mut ()));
    with_chili: chili::Scope<'_> => |cx, a, b| cx.join(a, b);
}

fn run_recursions(suite: &Suite<'_>) {
    macro_rules! add_variants {
        ($case:expr, |$input:ident| $function:ident($($argument:expr),*)) => {
            $case
                .sequential(move |$input| sequential::$function(&mut (), $($argument),*))
                .rayon(move |$input| with_rayon::$function(&mut (), $($argument),*))
                .peer("chili", move |$input| {
                    with_chili::$function(&mut chili::Scope::global(), $($argument),*)
                })
                .parlin(move |$input| with_parlin::$function(&mut (), $($argument),*))
        };
    }
    for n in [15, 20, 30] {
        let case = add_variants!(suite.case(format!("join, fib({n})"), |_| n), |n| fib(*n));
        case.headline(n == 30).run();
    }
    for leaves in [1000, 30_000] {
        let case = suite.case(format_case_name("join, tree sum", leaves), |_| Tree::new(leaves));
        add_variants!(case, |tree| sum(tree)).run();
    }
    for (side, eighths) in [("right", 1), ("left", 7)] {
        let case = suite.case(format!("join, skewed {side}/10000"), |_| 10_000);
        add_variants!(case, |leaves| run_skewed_tree(*leaves, eighths)).run();
    }
}

/// The context of a short call.
#[derive(Clone, Copy)]
enum Caller {
    External,
    InPool,
    InLoop,
    FourThreads,
}

/// The number of calls in a case, except for `Caller::External`, which makes one.
const CALL_COUNT: u64 = 1000;

impl Caller {
    const ALL: [(Self, &str); 4] = [
        (Self::External, ""),
        (Self::InPool, ", in the pool/1000"),
        (Self::InLoop, ", in a loop/1000"),
        (Self::FourThreads, ", from 4 threads/1000"),
    ];
}

fn sum_calls(call_count: u64, call: impl Fn(u64) -> u64) -> u64 {
    (0..call_count).map(call).fold(0, u64::wrapping_add)
}

fn sum_on_four_threads(call: impl Fn(u64) -> u64 + Sync) -> u64 {
    thread::scope(|s| {
        let threads = [(); 4].map(|()| s.spawn(|| sum_calls(CALL_COUNT / 4, &call)));
        threads
            .into_iter()
            .fold(0, |sum: u64, thread| sum.wrapping_add(thread.join().expect("no call fails")))
    })
}

/// A case for each [`Caller`]. `sequential` gives the same result as `call`, in which `lib` is the crate.
macro_rules! for_each_caller {
    ($suite:expr, $name:expr, $sequential:expr, $call:expr) => {
        for (caller, suffix) in Caller::ALL {
            let case = $suite.case(format!("{}{suffix}", $name), |rng| rng.u64(..));
            let case = case.sequential(move |&mut seed| match caller {
                Caller::External => $sequential(seed),
                Caller::InPool | Caller::InLoop => sum_calls(CALL_COUNT, $sequential),
                Caller::FourThreads => sum_on_four_threads($sequential),
            });
            add_rayon_and_parlin!(case, move |&mut seed| match caller {
                Caller::External => $call(seed),
                Caller::InPool => lib::scope(|_| sum_calls(CALL_COUNT, $call)),
                Caller::InLoop =>
                    (0..CALL_COUNT).into_par_iter().map($call).reduce(|| 0, u64::wrapping_add),
                Caller::FourThreads => sum_on_four_threads($call),
            })
            .run();
        }
    };
}

fn run_single_calls(suite: &Suite<'_>) {
    let run_both = |x: u64| iterate_hash(x, 10) ^ iterate_hash(!x, 10);
    for_each_caller!(suite, "join, 2 tiny closures", run_both, |x: u64| {
        let (a, b) = lib::join(|| iterate_hash(x, 10), || iterate_hash(!x, 10));
        a ^ b
    });
    for_each_caller!(suite, "scope, 2 tiny spawns", run_both, |x: u64| {
        let (mut a, mut b) = (0, 0);
        lib::scope(|s| {
            s.spawn(|_| a = iterate_hash(x, 10));
            s.spawn(|_| b = iterate_hash(!x, 10));
        });
        a ^ b
    });

    for (name, steps) in [("4 tiny closures", 10), ("4 closures of 30 µs", LONG_STEPS)] {
        let work = move |seed: u64| move || iterate_hash(seed, steps);
        (suite.case(format!("invoke, {name}"), |rng| rng.u64(..)))
            .sequential(move |&mut x| (work(x)(), work(x ^ 2)(), work(x ^ 4)(), work(x ^ 6)()))
            .rayon(move |&mut x| {
                let pair = |x| move || rayon::join(work(x), work(x ^ 2));
                let ((a, b), (c, d)) = rayon::join(pair(x), pair(x ^ 4));
                (a, b, c, d)
            })
            .parlin(move |&mut x| parlin::invoke((work(x), work(x ^ 2), work(x ^ 4), work(x ^ 6))))
            .run();
    }
}

/// Returns the sum of `count` task outputs. `run` must call its argument with each index in `0..count`.
fn sum_task_outputs(count: usize, steps: u32, run: impl FnOnce(&(dyn Fn(usize) + Sync))) -> u64 {
    let outputs: Vec<_> = (0..count).map(|_| AtomicU64::new(0)).collect();
    run(&|i| outputs[i].store(iterate_hash(i as u64, steps), Ordering::Relaxed));
    outputs.into_iter().map(AtomicU64::into_inner).fold(0, u64::wrapping_add)
}

fn run_scopes(suite: &Suite<'_>) {
    let case = |name: &str, count: usize, steps: u32| {
        let cost = match steps {
            0 => "empty",
            SHORT_STEPS => "1 µs",
            _ => "30 µs",
        };
        (suite.case(format_case_name(&format!("{name}, {cost} spawns"), count), |_| ()))
            .sequential(move |()| sum_task_outputs(count, steps, |task| (0..count).for_each(task)))
    };
    macro_rules! flat_scope {
        ($scope:ident, $spawn:ident, $count:expr, $steps:expr) => {
            add_rayon_and_parlin!(case(stringify!($scope), $count, $steps), move |()| {
                sum_task_outputs($count, $steps, |task| {
                    lib::$scope(|s| (0..$count).for_each(|i| s.$spawn(move |_| task(i))));
                })
            })
        };
    }
    macro_rules! recursive_scope {
        ($Scope:ident, $scope:ident, $spawn:ident, $count:expr, $steps:expr) => {
            add_rayon_and_parlin!(
                case(concat!(stringify!($scope), ", recursive"), $count, $steps),
                move |()| {
                    fn spawn_subtree<'s>(
                        s: &lib::$Scope<'s>,
                        i: usize,
                        count: usize,
                        task: &'s (dyn Fn(usize) + Sync),
                    ) {
                        for child in 2 * i + 1..count.min(2 * i + 3) {
                            s.$spawn(move |s| spawn_subtree(s, child, count, task));
                        }
                        task(i);
                    }
                    sum_task_outputs($count, $steps, |task| {
                        lib::$scope(|s| spawn_subtree(s, 0, $count, task))
                    })
                }
            )
        };
    }

    for (count, steps) in
        [(1, 0), (10, 0), (1000, 0), (100_000, 0), (10, LONG_STEPS), (1000, SHORT_STEPS)]
    {
        let case = flat_scope!(scope, spawn, count, steps);
        case.headline(count == 100_000).run();
        flat_scope!(scope_fifo, spawn_fifo, count, steps).run();
        flat_scope!(in_place_scope, spawn, count, steps).run();
    }
    for (count, steps) in [(10, 0), (1000, 0), (100_000, 0), (1000, SHORT_STEPS)] {
        recursive_scope!(Scope, scope, spawn, count, steps).run();
        recursive_scope!(ScopeFifo, scope_fifo, spawn_fifo, count, steps).run();
    }
}

fn run_spawns(suite: &Suite<'_>) {
    /// Spawns `count` closures, and returns the receiver of their results.
    macro_rules! spawn_senders {
        ($spawn:expr, $count:expr, $steps:expr) => {{
            let (sender, receiver) = mpsc::channel();
            for i in 0..$count {
                let sender = sender.clone();
                $spawn(move || {
                    sender.send(iterate_hash(i, $steps)).expect("the receiver is waiting")
                });
            }
            receiver
        }};
    }
    fn call(task: impl FnOnce()) {
        task();
    }
    fn sum(results: mpsc::Receiver<u64>) -> u64 {
        results.into_iter().fold(0, u64::wrapping_add)
    }

    let sizes = [("", 1, 0), ("", 1000, 0), ("", 100_000, 0), (" of 1 µs", 1000, SHORT_STEPS)];
    for (cost, count, steps) in sizes {
        let case = |name: &str| {
            (suite.case(format!("{name}{cost}, with a channel/{count}"), |_| ()))
                .sequential(move |()| sum(spawn_senders!(call, count, steps)))
        };
        add_rayon_and_parlin!(case("spawn"), move |()| sum(spawn_senders!(
            lib::spawn,
            count,
            steps
        )))
        .run();
        add_rayon_and_parlin!(case("spawn_fifo, in the pool"), move |()| {
            sum(lib::scope(|_| spawn_senders!(lib::spawn_fifo, count, steps)))
        })
        .run();
        add_rayon_and_parlin!(case("spawn, in the pool"), move |()| {
            sum(lib::scope(|_| spawn_senders!(lib::spawn, count, steps)))
        })
        .run();
    }
}

fn run_installs(suite: &Suite<'_>) {
    let case = suite.case("install, a tiny closure", |rng| rng.u64(..));
    add_rayon_and_parlin!(case.sequential(|&mut x| iterate_hash(x, 10)), |&mut x| {
        static POOL: LazyLock<lib::ThreadPool> =
            LazyLock::new(|| lib::ThreadPoolBuilder::new().build().expect("threads can start"));
        POOL.install(|| iterate_hash(x, 10))
    })
    .run();

    for len in [10, 100, 1000] {
        let work = |index: u64| iterate_hash(index, SHORT_STEPS) >> 16;
        let case = (suite.case(format!("install, a loop of 1 µs items/{len}"), |_| ()))
            .sequential(move |()| (0..len).map(work).sum::<u64>());
        add_rayon_and_parlin!(case, move |()| {
            static POOL: LazyLock<lib::ThreadPool> =
                LazyLock::new(|| lib::ThreadPoolBuilder::new().build().expect("threads can start"));
            POOL.install(|| (0..len).into_par_iter().map(work).sum())
        })
        .run();
    }

    for (name, steps) in [("a tiny closure", 10), ("30 µs", LONG_STEPS)] {
        let work = move |index: usize| iterate_hash(index as u64, steps);
        let case = |suffix| {
            (suite.case(format!("broadcast, {name}{suffix}"), |_| parlin::current_num_threads()))
                .sequential(move |threads| Vec::from_iter((0..*threads).map(work)))
        };
        add_rayon_and_parlin!(case(""), move |_| lib::broadcast(|worker| work(worker.index())))
            .run();
        add_rayon_and_parlin!(case(", in the pool"), move |_| {
            lib::scope(|_| lib::broadcast(|worker| work(worker.index())))
        })
        .run();
    }
}

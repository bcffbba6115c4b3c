//! Data-parallel iterators, loops and tasks, on a work-stealing pool.
//!
//! Change `iter` to `par_iter`, tune nothing, and get the sequential answer sooner.
//!
//! # A tour
//!
//! ## Iterators
//!
//! The [`prelude`] gives collections, ranges and text their `par_` methods, and
//! [`ParallelIterator`](iter::ParallelIterator) has the adaptors and terminals. Closures run in no
//! particular order, but results keep source order, and a failure is the first in that order.
//!
//! ```
//! use parlin::prelude::*;
//!
//! let watts = [4_u64, 25, 60, 9];
//! let total: u64 = watts.par_map(|w| w * 2).filter(|w| *w > 10).sum();
//! assert_eq!(total, 188);
//!
//! let numbers: Result<Vec<u8>, _> = "1 x y".par_split(' ').map(|s| s.parse().or(Err(s))).collect();
//! assert_eq!(numbers, Err("x"));
//! ```
//!
//! ## Queries and sorts
//!
//! [`ParallelQuery`](iter::ParallelQuery) groups, joins, orders and scans, and
//! [`ParallelSliceMut`](slice::ParallelSliceMut) sorts.
//!
//! ```
//! # use parlin::prelude::*;
//! let mut counts: Vec<_> = "to be or not to be".par_split(' ').count_by(|word| *word).collect();
//! assert_eq!(counts, [("to", 2), ("be", 2), ("or", 1), ("not", 1)]);
//!
//! counts.par_sort();
//! assert_eq!(counts[0], ("be", 2));
//! ```
//!
//! ## Streaming and cancellation
//!
//! [`ParallelControl`](iter::ParallelControl) limits or cancels a pipeline, or streams its results
//! in order and in bounded memory. [`par_bridge`](iter::ParallelBridge::par_bridge) takes any
//! sequential iterator as the source.
//!
//! ```
//! # use parlin::prelude::*;
//! let mut report = String::new();
//! "a bb ccc".split(' ').par_bridge().map(str::to_uppercase).for_each_ordered(|s| report += &s);
//! assert_eq!(report, "ABBCCC");
//! ```
//!
//! ## Loops and different jobs
//!
//! [`parallel`] has loops and [`invoke`]. [`join`] is for recursion, and [`scope`] for any number
//! of closures. All of them may borrow.
//!
//! ```
//! let mut pixels = [1_u8, 2, 3];
//! parlin::parallel::for_each(&mut pixels, |pixel| *pixel *= 10);
//!
//! let (darkest, count) = parlin::invoke((|| pixels.iter().min(), || pixels.len()));
//! assert_eq!((darkest, count), (Some(&10), 3));
//! ```
//!
//! ## Tasks
//!
//! A [`task`] outlives the call that starts it. Its handle can be waited for, awaited or continued,
//! and a [`scheduler`] can decide where it runs.
//!
//! ```
//! let answer = parlin::task::spawn(|| 6).then(|six| six.unwrap() * 7);
//! assert_eq!(answer.wait().unwrap(), 42);
//! ```
//!
//! ## Pools
//!
//! The default pool starts by itself, and a caller works on its own call. A thread that waits runs
//! only what it waits for, so a lock may be held across a parallel call. [`ThreadPoolBuilder`]
//! configures that pool, or makes others.
//!
//! ```
//! let pool = parlin::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
//! assert_eq!(pool.install(parlin::current_num_threads), 3);
//! ```
//!
//! # Going further
//!
//! To iterate over a type of your own, implement [`Source`](iter::Source). The optional features
//! `indexmap`, `indicatif`, `ndarray` and `tracing` connect parlin to those crates. The repository's
//! `docs` directory has the manual: a guide, the guarantees, recipes, and pages for those who come
//! from rayon or .NET.
#![warn(missing_docs)]

#[cfg(any(feature = "indexmap", feature = "indicatif", feature = "ndarray"))]
pub mod integrations;
pub mod io;
pub mod iter;
pub mod parallel;
mod platform;
mod pool;
pub mod prelude;
mod primitive;
mod sort;
mod sync;
pub mod task;
mod trace;
mod unwind;

pub use iter::paths::{
    array, collections, option, range, range_inclusive, result, slice, str, string, vec,
};
pub use parallel::{for_range as parallel_for, invoke};
pub use pool::{
    BroadcastContext, FnContext, PoolStats, Scope, ScopeFifo, ThreadBuilder, ThreadPool,
    ThreadPoolBuildError, ThreadPoolBuilder, Yield, blocking, broadcast, current_num_threads,
    current_pool_stats, current_thread_has_pending_tasks, current_thread_index, in_place_scope,
    in_place_scope_fifo, join, join_context, max_num_threads, scope, scope_fifo,
    set_concurrency_limit, spawn, spawn_broadcast, spawn_fifo, with_priority, yield_local,
    yield_now,
};
pub use sort::TotalOrd;
pub use task::at_root::{CancellationToken, Cancelled, scheduler};

/// Has the tests compile and run the manual's snippets. `benches/manual` has the other pages.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../README.md")]
    struct Readme;
    #[doc = include_str!("../docs/architecture.md")]
    struct Architecture;
    #[doc = include_str!("../docs/extending.md")]
    struct Extending;
    #[doc = include_str!("../docs/from-dotnet.md")]
    struct FromDotnet;
    #[doc = include_str!("../docs/guarantees.md")]
    struct Guarantees;
    #[doc = include_str!("../docs/guide.md")]
    struct Guide;
    #[cfg(all(feature = "indexmap", feature = "indicatif", feature = "ndarray"))]
    #[doc = include_str!("../docs/integrations.md")]
    struct Integrations;
    #[doc = include_str!("../docs/queries.md")]
    struct Queries;
    #[doc = include_str!("../docs/scheduler.md")]
    struct Scheduler;
    #[doc = include_str!("../docs/sorting.md")]
    struct Sorting;
    #[cfg(feature = "tracing")]
    #[doc = include_str!("../docs/tracing.md")]
    struct Tracing;
}

//! The shapes that the tests run. Each one adds to the build time, so they are a sample in which every
//! source, adaptor and terminal appears, and each buffering operator meets each kind of input.

use parlin::iter::Configured;
use parlin::{self as lib, prelude::*};

use crate::generator::oracle::Outcome;
use crate::generator::plan::RunOption;
use crate::generator::probe::{Interruption, Probe};
use crate::generator::shapes::CompiledShape;

/// Every option yields the same iterator type, so `terminal` is compiled once.
fn run_with_option<I: ParallelIterator>(
    probe: &Probe,
    iter: I,
    terminal: impl FnOnce(Configured<I>) -> Vec<u64>,
) -> Outcome {
    let iter = match probe.plan.option {
        RunOption::Default => iter.with_degree_of_parallelism(usize::MAX),
        RunOption::Degree(degree) => iter.with_degree_of_parallelism(degree),
        RunOption::Window(window) => iter.with_window(window),
        RunOption::LimitedScheduler(limit) => {
            iter.with_scheduler(parlin::scheduler::Limited::new(limit))
        }
        RunOption::Token => {
            return iter
                .with_cancellation(&probe.token)
                .run(terminal)
                .or(Err(Interruption::Cancel));
        }
    };
    Ok(terminal(iter))
}

macro_rules! run {
    ($probe:ident, $iter:expr, $terminal:expr) => {
        run_with_option($probe, $iter, $terminal)
    };
}

pub fn compile_shapes() -> Vec<CompiledShape> {
    let mut shapes = portable_shapes!(run);
    shapes.extend(shapes! { run;
        Range [] => [ForEachOrdered, IntoSeq, ProcessResultsTake];
        Range [FlatMap] => [ForEachOrdered, Nth, ProcessResults];
        Range [FlatMapIter] => [IntoSeq];
        Range [Filter, Skip, Take] => [Collect];
        Range [Filter, Enumerate] => [Reduce, ForEachOrdered];
        Range [FlatMap, Enumerate, Take] => [Sum];
        Range [FlatMapIter, SkipWhile] => [FindFirst];
        Range [TakeWhile, FlatMap] => [TryForEach];
        WideRange [FlatMap, TakeWhile] => [IntoSeq];
        Lines [Skip, Chain] => [ForEachOrdered];
        Slice [Filter, Intersperse] => [Reduce];
        Slice [Filter, DefaultIfEmpty] => [FindAny];
        Bridge [] => [Collect, Reduce, FindFirst, ForEachOrdered, IntoSeq];
        Bridge [Take] => [ForEach];
        Bridge [FlatMap] => [ForEachOrdered];
        Bridge [Filter, Enumerate] => [TryForEach];
        Bridge [TakeWhile] => [ForEachOrdered];
        Bridge [FlatMapIter, Take, Chain] => [Nth];
        Range [Scan, Rev] => [FindFirst];
        Range [FlatMap, Distinct] => [Collect];
        Bridge [GroupBy] => [ForEachOrdered];
        Range [Filter, OrderBy] => [TryForEach];
        Range [Join, Take] => [Reduce];
    });
    shapes
}

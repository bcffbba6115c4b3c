//! Defining a case: its input, and the variants that compute its result.
#![allow(missing_debug_implementations, reason = "the types hold closures")]

use std::hint::black_box;
use std::sync::{Barrier, Mutex};
use std::thread;

use fastrand::Rng;

use crate::benchmark::{Benchmark, Implementation, Meter, Metric, Variant};
use crate::selection::Selection;

/// Passes each selected case to a handler.
#[derive(Clone, Copy)]
pub struct Suite<'a> {
    selection: &'a Selection,
    handler: &'a dyn Fn(Benchmark<'_>),
    allows_in_pool_calls: bool,
}

impl<'a> Suite<'a> {
    pub fn new(selection: &'a Selection, handler: &'a dyn Fn(Benchmark<'_>)) -> Self {
        Self { selection, handler, allows_in_pool_calls: false }
    }

    /// A suite for cases that do not depend on the calling thread, and so may also be called from a
    /// thread of the pool.
    pub fn allow_in_pool_calls(self) -> Self {
        Self { allows_in_pool_calls: true, ..self }
    }

    /// Starts the definition of a case. `generate_input` runs only if the case is selected.
    pub fn case<I, R>(
        &self,
        name: impl Into<String>,
        generate_input: impl FnOnce(&mut Rng) -> I,
    ) -> CaseBuilder<'a, I, R> {
        let name = name.into();
        let is_selected = self.selection.includes(&name);
        CaseBuilder {
            handler: self.handler,
            input: is_selected.then(|| generate_input(&mut Rng::with_seed(self.selection.seed))),
            benchmark: Benchmark {
                name,
                metric: Metric::WallTime,
                is_headline: false,
                allows_in_pool_calls: self.allows_in_pool_calls,
                variants: Vec::new(),
                replicated: None,
            },
            functions: Vec::new(),
            compare: None,
            consumes_input: self.selection.untimed_drops,
        }
    }
}

type VariantFn<'a, I, R> = Box<dyn Fn(&mut I) -> R + Sync + 'a>;

/// A case under definition, with input `I` and result `R`.
#[must_use = "a case does nothing until `run` is called"]
pub struct CaseBuilder<'a, I, R> {
    handler: &'a dyn Fn(Benchmark<'_>),
    /// `None` if the case is not selected.
    input: Option<I>,
    benchmark: Benchmark<'a>,
    functions: Vec<(Implementation, VariantFn<'a, I, R>)>,
    compare: Option<fn(&R, &R) -> bool>,
    consumes_input: bool,
}

impl<'a, I: Clone + Send, R: PartialEq> CaseBuilder<'a, I, R> {
    /// Adds the variant that computes the expected result. It must be the first.
    pub fn sequential(self, function: impl Fn(&mut I) -> R + Sync + 'a) -> Self {
        self.add_variant(Implementation::Sequential, Box::new(function))
    }

    pub fn rayon(self, function: impl Fn(&mut I) -> R + Sync + 'a) -> Self {
        self.add_variant(Implementation::Rayon, Box::new(function))
    }

    pub fn parlin(self, function: impl Fn(&mut I) -> R + Sync + 'a) -> Self {
        self.add_variant(Implementation::Parlin, Box::new(function))
    }

    pub fn peer(self, name: &'static str, function: impl Fn(&mut I) -> R + Sync + 'a) -> Self {
        self.add_variant(Implementation::Peer(name), Box::new(function))
    }

    fn add_variant(
        mut self,
        implementation: Implementation,
        function: VariantFn<'a, I, R>,
    ) -> Self {
        self.functions.push((implementation, function));
        self
    }

    /// Sets whether the scoreboard's chart labels the case.
    pub fn headline(mut self, is_headline: bool) -> Self {
        self.benchmark.is_headline = is_headline;
        self
    }

    pub fn metric(mut self, metric: Metric) -> Self {
        self.benchmark.metric = metric;
        self
    }

    /// Checks results with `compare(actual, expected)` instead of `==`, as rounded floats need.
    pub fn compare_with(self, compare: fn(&R, &R) -> bool) -> Self {
        Self { compare: Some(compare), ..self }
    }

    /// Gives each call a clone of the input. The clone and the drop of the result are not measured.
    pub fn consume_input(self) -> Self {
        Self { consumes_input: true, ..self }
    }

    /// Checks each variant's result, and passes the case to the suite's handler.
    ///
    /// # Panics
    ///
    /// If a result differs from that of the first variant.
    pub fn run(self) {
        let Some(input) = self.input else { return };
        let name = &self.benchmark.name;
        let compare = self.compare.unwrap_or(R::eq);
        let [(Implementation::Sequential, sequential), others @ ..] = &self.functions[..] else {
            panic!("{name}: the first variant must be the sequential one");
        };
        let expected = sequential(&mut input.clone());
        for (implementation, function) in others {
            let is_equal = compare(&function(&mut input.clone()), &expected);
            assert!(is_equal, "{name}: {implementation:?} differs from the sequential result");
        }
        drop(expected);

        let input = &Mutex::new(input);
        let consumes_input = self.consumes_input;
        let variants = self.functions.iter().map(|(implementation, function)| Variant {
            implementation: *implementation,
            run: Box::new(move |call_count, meter| {
                let input = &mut *input.lock().expect("no earlier call has panicked");
                run_calls(function, input, consumes_input, call_count, meter);
            }),
        });
        let replicated = Variant {
            implementation: Implementation::Sequential,
            run: Box::new(move |call_count, meter| {
                let input = input.lock().expect("no earlier call has panicked");
                run_on_every_core(&*input, meter, &|input, meter| {
                    run_calls(sequential, input, consumes_input, call_count, meter);
                });
            }),
        };
        let variants = variants.collect();
        (self.handler)(Benchmark { variants, replicated: Some(replicated), ..self.benchmark });
    }
}

/// Calls `function` `call_count` times inside `meter`.
fn run_calls<I: Clone, R>(
    function: &VariantFn<'_, I, R>,
    input: &mut I,
    consumes_input: bool,
    call_count: usize,
    meter: Meter<'_>,
) {
    if consumes_input {
        let mut inputs = vec![input.clone(); call_count];
        let mut results = Vec::with_capacity(call_count);
        meter(&mut || results.extend(inputs.iter_mut().map(function)));
        black_box(results);
    } else {
        meter(&mut || {
            for _ in 0..call_count {
                black_box(function(input));
            }
        });
    }
}

/// Calls `run` on a thread for each core, with a clone of `input`. `meter` measures from the common
/// start of their batches to the end of the last one.
fn run_on_every_core<I: Clone + Send>(
    input: &I,
    meter: Meter<'_>,
    run: &(dyn Fn(&mut I, Meter<'_>) + Sync),
) {
    let mut inputs = vec![input.clone(); parlin::current_num_threads()];
    let mut inputs = inputs.iter_mut();
    let barrier = Barrier::new(inputs.len());
    let run_batch = |batch: &mut dyn FnMut()| {
        batch();
        barrier.wait();
    };
    let own_input = inputs.next().expect("a pool has a thread");
    thread::scope(|scope| {
        for input in inputs {
            scope.spawn(|| run(input, &mut |batch| (barrier.wait(), run_batch(batch)).1));
        }
        run(own_input, &mut |batch| (barrier.wait(), meter(&mut || run_batch(batch))).1);
    });
}

/// Formats `name/len`, as in `sum/100` and `sum/16M`.
pub fn format_case_name(name: &str, len: usize) -> String {
    format!("{name}/{}", format_count(len))
}

/// Formats whole millions with the suffix `M`.
pub fn format_count(count: usize) -> String {
    if count.is_multiple_of(1_000_000) {
        format!("{}M", count / 1_000_000)
    } else {
        count.to_string()
    }
}

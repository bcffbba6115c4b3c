//! A case with its input and result types erased, ready to be measured.
#![allow(missing_debug_implementations, reason = "the types hold closures")]

use std::time::Duration;

/// The library that a variant uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Implementation {
    Sequential,
    Rayon,
    /// Another library, or rayon with manual tuning.
    Peer(&'static str),
    Parlin,
}

/// The quantity that a case's ratio compares.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Metric {
    WallTime,
    /// The process's CPU time, with a pause of this duration after each call.
    CpuTimeOfSparseCalls(Duration),
}

/// Measures the batch of calls that is passed to it.
pub type Meter<'a> = &'a mut dyn FnMut(&mut dyn FnMut());

/// One implementation of a case.
pub struct Variant<'a> {
    pub implementation: Implementation,
    /// `run(call_count, meter)` makes `call_count` calls inside `meter`, and prepares their inputs
    /// outside it.
    pub run: Box<dyn Fn(usize, Meter<'_>) + Sync + 'a>,
}

/// A case whose variants have all returned the sequential result.
pub struct Benchmark<'a> {
    pub name: String,
    pub metric: Metric,
    /// Whether the scoreboard's chart labels the case.
    pub is_headline: bool,
    /// Whether the variants may also be called from a thread of their library's pool.
    pub allows_in_pool_calls: bool,
    pub variants: Vec<Variant<'a>>,
    /// The sequential variant on every core at once, each with its own copy of the input.
    pub replicated: Option<Variant<'a>>,
}

impl<'a> Benchmark<'a> {
    pub fn find_variant(&self, implementation: Implementation) -> Option<&Variant<'a>> {
        self.variants.iter().find(|variant| variant.implementation == implementation)
    }
}

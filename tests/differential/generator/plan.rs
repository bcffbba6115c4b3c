//! The run-time description of one pipeline.

use std::fmt;
use std::time::Duration;

use super::operators::{Adaptor, Shape};

/// The length of an exploding inner iterator or source: finite, but too long to finish or store.
pub const EXPLODING_LEN: u64 = 4_000_000_000;
/// The length of an endless one. As a range, it is open-ended.
pub const ENDLESS_LEN: u64 = u64::MAX;

#[derive(Clone, Debug)]
pub struct Plan {
    pub shape: Shape,
    pub thread_count: usize,
    pub source_len: u64,
    /// One for each adaptor of the shape.
    pub parameters: Vec<Parameters>,
    pub option: RunOption,
    /// The IDs of the items that satisfy a search's predicate, or that are errors.
    pub matches: Vec<u64>,
    /// The argument of `nth`.
    pub nth_index: usize,
    pub events: Vec<(Call, Event)>,
    /// Whether each item takes a measurable time to create, as a large allocation does.
    pub has_huge_items: bool,
}

/// Each adaptor uses the fields that apply to it.
#[derive(Clone, Copy, Debug)]
pub struct Parameters {
    /// The argument of `take` and `skip`, and the length of a second source.
    pub count: usize,
    /// A chunk size or step, and the number of keys. A filter keeps one item in `divisor`.
    pub divisor: usize,
    /// The lengths of ordinary inner iterators are in `0..=max_inner_len`.
    pub max_inner_len: u64,
    /// A source position, and the length of the inner iterators of the items that come from it.
    pub long_inner: Option<(u64, u64)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunOption {
    Default,
    Degree(usize),
    Window(usize),
    LimitedScheduler(usize),
    Token,
}

/// The closures of a pipeline that report to the probe.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// The `map` that follows the source.
    Entry,
    /// The `map` of an inner iterator or of a second source.
    Inner,
    /// The `map` that precedes the terminal.
    Exit,
    /// The sequential consumer of a streaming terminal.
    Consumer,
}

/// One call of a closure, identified by its item.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Call {
    pub stage: Stage,
    pub id: u64,
}

/// What a call does besides passing its item on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    Panic,
    Cancel,
    Sleep(Duration),
    /// Blocks until this many calls with the same event run at once, or a timeout expires.
    AwaitOverlap(usize),
    /// Blocks until the other threads stop making calls, so that every buffer fills up.
    Stall,
}

impl Plan {
    /// The most calls that may run at once.
    pub fn max_concurrency(&self) -> usize {
        match self.option {
            RunOption::Degree(degree) => degree.min(self.thread_count),
            RunOption::LimitedScheduler(limit) => limit,
            _ => self.thread_count,
        }
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { shape, thread_count, source_len, option, matches, nth_index, .. } = self;
        write!(f, "{thread_count} threads, {option:?}: {:?}({source_len})", shape.source)?;
        for (adaptor, parameters) in shape.adaptors.iter().zip(&self.parameters) {
            let Parameters { count, divisor, max_inner_len, long_inner } = parameters;
            match adaptor {
                Adaptor::FlatMap | Adaptor::FlatMapIter => {
                    write!(f, ".{adaptor:?}(..={max_inner_len}, long {long_inner:?})")?;
                }
                _ => write!(f, ".{adaptor:?}(count {count}, divisor {divisor})")?,
            }
        }
        write!(f, ".{:?}({matches:?}, first at {nth_index})", shape.terminal)?;
        for (Call { stage, id }, event) in self.events.iter().take(4) {
            write!(f, "; {event:?} at {stage:?} {id}")?;
        }
        if self.has_huge_items {
            write!(f, "; huge items")?;
        }
        Ok(())
    }
}

/// Combines two IDs into a new one. It is neither commutative nor associative.
pub fn mix(a: u64, b: u64) -> u64 {
    let product = (a.rotate_left(23) ^ b).wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    product ^ (product >> 29)
}

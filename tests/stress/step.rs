//! A step is one operation, some of whose items are steps in turn.
//!
//! Its seed determines it, so it can run twice: with the library, and as the oracle with std alone.
//! Each run returns a checksum, or panics with an injected panic.

use std::fmt;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;

use fastrand::Rng;
use parlin::ThreadPool;

use crate::common::{DropTracker, Tracked, wait_until};
use crate::{iterators, tasks};

const MAX_DEPTH: u32 = 4;
/// The checksum of a step that panics.
pub const PANICKED: u64 = 0xdead;

pub type Item = Tracked<u64>;

/// One use of the library, and the same in sequential code.
pub struct Shape {
    pub name: &'static str,
    /// The maximum number of items.
    pub max_len: usize,
    pub parallel: fn(&Step) -> u64,
    pub oracle: fn(&Step) -> u64,
}

#[derive(Clone)]
pub struct Step {
    pub len: usize,
    /// Counts items that must have been dropped when the operation returns.
    pub tracker: DropTracker,
    pub round: Arc<Round>,
    seed: u64,
    depth: u32,
    /// The positions whose items are steps.
    nested_positions: [usize; 2],
    /// The position whose item panics.
    panic_position: Option<usize>,
    /// Other threads may be blocked on a lock that this one holds, so only operations that a caller can
    /// finish alone may run.
    holds_lock: bool,
}

/// The state that a tree of steps shares.
pub struct Round {
    pub pools: Vec<Arc<ThreadPool>>,
    /// Counts items that may outlive their operation, as a detached task's do.
    pub detached_tracker: DropTracker,
    is_oracle: bool,
}

/// The payload of an injected panic.
struct InjectedPanic(#[expect(dead_code, reason = "only its drop is checked")] Tracked<()>);

pub struct Totals {
    pub operations: AtomicU64,
    items: AtomicU64,
    panics: AtomicU64,
}

pub static TOTALS: Totals =
    Totals { operations: AtomicU64::new(0), items: AtomicU64::new(0), panics: AtomicU64::new(0) };

/// Runs one tree of steps both ways, and compares.
pub fn run_round(seed: u64, pools: &[Arc<ThreadPool>]) {
    let [expected, actual] = [true, false].map(|is_oracle| {
        let detached_tracker = DropTracker::default();
        let round = Arc::new(Round { pools: pools.to_vec(), detached_tracker, is_oracle });
        let (step, shape) = Step::generate(&round, seed, 0, false);
        let mut rng = step.rng();
        let result = match pools.get(rng.usize(0..pools.len() + 2)).filter(|_| !is_oracle) {
            Some(pool) => pool.install(|| catch_injected_panic(|| step.run(shape))),
            None => catch_injected_panic(|| step.run(shape)),
        };
        drop(step);
        wait_until(|| Arc::strong_count(&round) == 1 && round.detached_tracker.live_count() == 0);
        (shape.name, result)
    });
    assert_eq!(actual, expected, "in round {seed}");
}

impl Step {
    fn generate(
        round: &Arc<Round>,
        seed: u64,
        depth: u32,
        holds_lock: bool,
    ) -> (Self, &'static Shape) {
        let mut rng = Rng::with_seed(seed);
        let shapes = if holds_lock || rng.bool() { iterators::SHAPES } else { tasks::SHAPES };
        let shape = &shapes[rng.usize(..shapes.len())];
        // Lengths of every magnitude, and shorter ones at greater depth.
        let max_len = shape.max_len >> rng.u32(0..=shape.max_len.ilog2());
        let len = rng.usize(0..=max_len.min(shape.max_len.max(4096) >> (2 * depth)));
        let step = Self {
            len,
            tracker: DropTracker::default(),
            round: Arc::clone(round),
            nested_positions: [(); 2].map(|()| rng.usize(0..len.max(1))),
            panic_position: (rng.u8(0..12) == 0).then(|| rng.usize(0..len.max(1))),
            seed: rng.u64(..),
            depth,
            holds_lock,
        };
        (step, shape)
    }

    fn run(&self, shape: &Shape) -> u64 {
        if self.round.is_oracle {
            return (shape.oracle)(self);
        }
        let result = panic::catch_unwind(AssertUnwindSafe(|| (shape.parallel)(self)));
        assert_eq!(self.tracker.live_count(), 0, "`{}` has left items alive", shape.name);
        TOTALS.operations.fetch_add(1, Relaxed);
        TOTALS.items.fetch_add(self.len as u64, Relaxed);
        TOTALS.panics.fetch_add(result.is_err().into(), Relaxed);
        result.unwrap_or_else(|payload| panic::resume_unwind(payload))
    }

    /// The item at `position`, which may take a nested step to compute, and may panic.
    pub fn value(&self, position: usize) -> u64 {
        let seed = self.hash_position(position);
        if self.panic_position == Some(position) {
            panic::resume_unwind(Box::new(InjectedPanic(self.round.detached_tracker.item(()))));
        }
        if self.depth == MAX_DEPTH || !self.nested_positions.contains(&position) {
            // Occasionally a thread yields in the middle of a block.
            if seed.is_multiple_of(4096) && !self.round.is_oracle {
                thread::yield_now();
            }
            return seed;
        }
        let (step, shape) = Self::generate(&self.round, seed, self.depth + 1, self.holds_lock);
        // Some panics pass through several operations.
        if seed.is_multiple_of(3) {
            step.run(shape)
        } else {
            catch_injected_panic(|| step.run(shape))
        }
    }

    /// Like [`value`](Self::value), but catches the panic, for operations that may skip `position`.
    pub fn value_without_panic(&self, position: usize) -> u64 {
        catch_injected_panic(|| self.value(position))
    }

    /// A number for `position` that runs no nested step and never panics.
    pub fn hash_position(&self, position: usize) -> u64 {
        mix(self.seed, position as u64)
    }

    pub fn values(&self) -> impl DoubleEndedIterator<Item = u64> {
        (0..self.len).map(|position| self.value(position))
    }

    pub fn item(&self, position: usize) -> Item {
        self.tracker.item(self.value(position))
    }

    pub fn positions(&self) -> Vec<Tracked<usize>> {
        self.tracker.items(self.len)
    }

    /// A generator with the same state on every call.
    pub fn rng(&self) -> Rng {
        Rng::with_seed(self.seed)
    }

    /// A random position, or `len`.
    pub fn split_position(&self) -> usize {
        self.rng().usize(0..=self.len)
    }

    pub fn with_lock_held(&self) -> Self {
        Self { holds_lock: true, ..self.clone() }
    }
}

fn catch_injected_panic(f: impl FnOnce() -> u64) -> u64 {
    panic::catch_unwind(AssertUnwindSafe(f)).unwrap_or_else(|payload| {
        assert!(payload.is::<InjectedPanic>(), "a panic has lost its payload");
        PANICKED
    })
}

pub fn mix(a: u64, b: u64) -> u64 {
    let product = (a.rotate_left(23) ^ b).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    product ^ (product >> 29)
}

/// A number that depends on every value and on their order.
pub fn digest(values: impl IntoIterator<Item = u64>) -> u64 {
    values.into_iter().fold(0, mix)
}

/// A number that depends on every value, but not on their order.
pub fn sum_wrapping(values: impl IntoIterator<Item = u64>) -> u64 {
    values.into_iter().fold(0, u64::wrapping_add)
}

pub fn digest_items(items: impl IntoIterator<Item = Item>) -> u64 {
    digest(items.into_iter().map(|item| item.value))
}

impl fmt::Display for Totals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [operations, items, panics] =
            [&self.operations, &self.items, &self.panics].map(|count| count.load(Relaxed));
        write!(f, "{operations} operations ({panics} panicked) on {items} items")
    }
}

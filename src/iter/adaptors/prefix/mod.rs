//! The adaptors whose result for an item depends on the items before it.
//!
//! Each is a [`PrefixOp`](operator::PrefixOp), which gets its whole input as one position and runs
//! it as an inner pipeline. Those that only count items are also a
//! [`PositionalOp`](positional::PositionalOp), and cost nothing if each position has one item.

mod any;
mod blocks;
mod default_if_empty;
mod enumerate;
mod intersperse;
mod operator;
mod positional;
mod process_results;
mod skip;
mod skip_while;
mod take;
mod take_while;

pub use any::{SkipAny, TakeAny};
pub use blocks::{ExponentialBlocks, UniformBlocks};
pub use default_if_empty::DefaultIfEmpty;
pub use enumerate::Enumerate;
pub use intersperse::Intersperse;
pub use process_results::ProcessResults;
pub use skip::Skip;
pub use skip_while::SkipWhile;
pub use take::Take;
pub use take_while::TakeWhile;

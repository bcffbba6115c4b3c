//! The parts of an opened pipeline.
//!
//! A terminal method takes its iterator apart into data and code:
//!
//! - A [`Source`] is the data. It is split by position, and the parts move between threads.
//! - A [`Stage`] is the code: all the pipeline's closures, composed. Threads share it, and it
//!   pushes the outputs of each item into a [`Sink`].
//! - A [`Consumer`] is the terminal. It runs a block of the source through the stage into an
//!   accumulator, and merges the accumulators of adjacent runs.
//!
//! A block is therefore a single loop over the source's own iterator, which the compiler can
//! vectorise. The driver decides which thread runs which block.

// The types here are `pub` only because hidden items of public traits mention them.
#![allow(missing_debug_implementations)]

mod compose;
mod context;
pub(crate) mod inlined;
mod operator;
mod options;
mod prefix;
mod process;
mod segments;
mod source;
mod span;
mod stop_state;
mod thread_limit;
mod traits;

pub use compose::{Identity, InnerEnd, Then};
pub use context::{BlockContext, SinkContext};
pub use operator::{Applied, Operator, Pipeline, StageOp};
pub use options::Options;
pub use prefix::take_prefix;
pub(crate) use process::apply_to_single;
pub use process::{apply, get_output, grouped, outputs, process_all, process_inner};
pub use segments::Mapped;
pub use source::{IndexedSource, OPEN_ENDED, ReadAhead, SegmentVisitor, Source, Yield, known_len};
pub(crate) use source::{panic_on_wrong_lengths, split_exactly};
pub(crate) use span::{BlockBounds, consume_span};
pub use stop_state::StopState;
pub(crate) use traits::inherit_input_properties;
pub use traits::{Block, Consumer, ForeignIter, LONG_INNER, Sink, Stage, Stop, yield_of};

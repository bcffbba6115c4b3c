//! Parallel iteration over a file or stream that need not fit in memory.
//!
//! [`par_line_blocks`] reads any [`Read`] in large blocks that end at line boundaries. One thread at a
//! time reads, while the others process earlier blocks.
//!
//! ```
//! use parlin::prelude::*;
//!
//! # fn main() -> std::io::Result<()> {
//! let log = "GET /\r\nPUT /a\r\nGET /b".as_bytes(); // Or a `File`, or `stdin()`.
//! let request_count = parlin::io::par_line_blocks(log)
//!     .map(|block| Ok(block?.lines().filter(|line| line.starts_with(b"GET")).count()))
//!     .try_reduce(|| 0, |a, b| std::io::Result::Ok(a + b))?;
//! assert_eq!(request_count, 2);
//! # Ok(())
//! # }
//! ```

mod block;
mod reader;

use std::io::Read;

pub use block::LineBlock;
pub use reader::LineBlocks;

use crate::iter::{IterBridge, ParallelBridge};

/// Returns a parallel iterator over the contents of `reader`, in [`LineBlock`]s of about 256 KiB.
///
/// Blocks keep their order, and only a bounded number are in memory at once. An I/O error is the last
/// item. `reader` needs no buffer of its own. For another block size, call
/// [`par_bridge`](ParallelBridge::par_bridge) on [`LineBlocks::with_capacity`].
///
/// # Examples
///
/// ```
/// use parlin::prelude::*;
///
/// let mut output = String::new();
/// parlin::io::par_line_blocks("one\ntwo\n".as_bytes())
///     .map(|block| Ok(block?.to_str()?.to_uppercase()))
///     .try_for_each_ordered(|text: std::io::Result<_>| text.map(|text| output += &text))
///     .unwrap();
/// assert_eq!(output, "ONE\nTWO\n");
/// ```
pub fn par_line_blocks<R: Read + Send>(reader: R) -> IterBridge<LineBlocks<R>> {
    LineBlocks::new(reader).par_bridge()
}

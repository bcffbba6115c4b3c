//! Sources that divide a slice or a string into parts: chunks, windows, characters, and the parts
//! between separators.

pub(crate) mod chars;
pub(crate) mod chunked;
pub(crate) mod patterns;
mod scan;
pub(crate) mod select;
pub(crate) mod separated;
pub(crate) mod slice_separators;
pub(super) mod span;

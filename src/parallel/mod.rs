//! Parallel loops, and `invoke`. [`Options`] has them all with limits, cancellation and state.

mod invoke;
mod loops;
mod options;

pub use invoke::{Invoke, invoke, invoke_all};
pub use loops::{IndexRange, for_each, for_range, try_for_each, try_for_range};
pub use options::{Observer, Options};

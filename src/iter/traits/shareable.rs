//! The bound on the closures that threads share.

/// `Sync + Send`, as a trait of its own so that the compiler can print advice for a closure that
/// lacks it.
///
/// Every type that is both has this trait, so generic code may go on writing
/// `F: Fn(T) -> R + Sync + Send`.
///
/// | The closure captures | Instead |
/// | --- | --- |
/// | A `Cell` or `RefCell`, for a result | Return values, and `sum`, `reduce` or `collect` them |
/// | A `Cell` or `RefCell`, for scratch space | [`map_init`](super::ParallelIterator::map_init), which gives each thread its own |
/// | A `Cell` or `RefCell` that threads must share | An atomic or a `Mutex` |
/// | An `Rc` | An `Arc`, or a reference to what it holds: `let table = &*table;` |
// The parameter is always `Self`. Without it, the compiler sees that the closure's result has the
// trait, and suggests calling the closure.
#[diagnostic::on_unimplemented(
    message = "this closure cannot be shared between threads",
    label = "it captures a value that is not `Sync` and `Send`, such as a `Cell`, `RefCell` or `Rc`",
    note = "for a result, return values and `sum`, `reduce` or `collect` them; for scratch space, use `map_init` or `for_each_init`",
    note = "to share a value, use an atomic or a `Mutex` for a `Cell` or `RefCell`, and an `Arc` for an `Rc`",
    note = "to have the compiler name the field at fault, pass a captured value to `fn check(_: &(impl Sync + Send)) {{}}`"
)]
pub trait Shareable<F = Self>: Sync + Send {}

#[diagnostic::do_not_recommend]
impl<F: Sync + Send> Shareable for F {}

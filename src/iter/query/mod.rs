//! Query operators, in the manner of PLINQ. [`ParallelQuery`] lists them.
//!
//! An operator that needs all its input runs as a series of fork-join phases while its pipeline is
//! opened, and is then the source of the later stages.

// The operators and stages here are `pub` only because hidden items of public traits mention them.
#![allow(missing_debug_implementations)]

mod average;
mod exec;
mod hashing;
mod keyed;
mod methods;
mod ordering;
mod scan;
mod single;
mod unordered;

pub use average::Number;
pub use exec::Buffered;
pub use keyed::{
    AggregateBy, AggregateByRef, AntiJoin, AverageBy, CountBy, CountByRef, Distinct, DistinctBy,
    DistinctByRef, Except, FullJoin, GroupBy, GroupByRef, GroupJoin, Intersect, Join, JoinLookup,
    LeftJoin, Lookup, LookupSource, ReduceBy, RightJoin, SemiJoin, SumBy, Union, UnionBy,
};
pub use methods::ParallelQuery;
pub use ordering::{
    Ascending, Borrowing, Comparing, Descending, ItemOrder, OrderBy, Reversed, Top,
};
pub use scan::Scan;
pub use single::SingleError;
pub use unordered::Unordered;

//! The operators that match items by key: grouping, sets and joins.

mod aggregations;
mod borrowed;
mod grouping;
mod joins;
mod lookup;
mod outer_joins;
mod probe;
mod semi_joins;
mod sets;

pub use borrowed::{AggregateByRef, CountByRef, DistinctByRef, GroupByRef};
pub use grouping::{AggregateBy, AverageBy, CountBy, GroupBy, ReduceBy, SumBy};
pub use joins::{GroupJoin, Join, JoinLookup, LeftJoin};
pub(super) use lookup::collect_lookup;
pub use lookup::{Lookup, LookupSource};
pub use outer_joins::{FullJoin, RightJoin};
pub use semi_joins::{AntiJoin, SemiJoin};
pub use sets::{Distinct, DistinctBy, Except, Intersect, Union, UnionBy};

//! Terminals that combine the items of a pipeline into one value. Searches and loops are
//! reductions too.
//!
//! Each layer uses only those below it:
//!
//! | Modules | Role |
//! | --- | --- |
//! | [`arithmetic`], [`min_max`], [`search`], [`find_last`], [`try_reduce`] | The operators. Each defines a reducer and selects a grouping. |
//! | [`deterministic`], [`groups`], [`tree`], [`erased`], [`floats`] | Grouping by source position alone, for operators that may round |
//! | [`associative`] | Grouping by the schedule, for exact operators |
//! | [`fold`], [`branchless`] | The loops over one block |
//! | [`reducer`] | The binary operation |
//!
//! Operands stay in source order, except in a sum of floats, so no operator needs to commute.

pub(crate) mod arithmetic;
pub(crate) mod associative;
mod branchless;
pub(crate) mod deterministic;
mod erased;
pub(crate) mod find_last;
mod floats;
mod fold;
mod groups;
pub(crate) mod min_max;
pub(crate) mod reducer;
pub(crate) mod search;
mod tree;
pub(crate) mod try_reduce;

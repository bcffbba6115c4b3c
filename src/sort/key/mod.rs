//! The key abstraction of the radix sort, which the slice sorts and `order_by` share.
//!
//! A key is presented as a sequence of `u64` *words* whose lexicographic order is the key's order.
//! A word holds either adjacent numeric fields of up to 64 bits in total, or seven bytes of a string.
//!
//! The public methods require only `K: Ord`, and stable Rust has no specialisation. So [`registry`]
//! maps the `TypeId` of a standard key type to a description of its [`field`]s, and [`layout`]
//! interprets that description a batch of keys at a time. None of this code is generic over the key,
//! so it is compiled once rather than for each call of a sort.

// The types here are `pub` only because the hidden `Criterion` trait of `order_by` mentions them.
#![allow(missing_debug_implementations)]

pub(super) mod column;
pub(super) mod field;
pub(super) mod layout;
mod registry;

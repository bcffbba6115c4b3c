//! Has the tests compile the snippets that need crates on which parlin does not depend.
#![cfg(doctest)]

#[doc = include_str!("../../../docs/from-rayon.md")]
struct FromRayon;

#[doc = include_str!("../../../docs/recipes.md")]
struct Recipes;

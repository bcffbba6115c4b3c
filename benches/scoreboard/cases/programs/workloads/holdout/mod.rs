//! Programs that no tuning has used. They check that the results on the others generalise.

use super::lib;

pub mod anagrams;
pub mod collisions;
pub mod decision_tree;
pub mod knapsack;
pub mod option_prices;

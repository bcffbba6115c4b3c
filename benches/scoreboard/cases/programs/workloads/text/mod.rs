//! Programs that process strings and files.

use super::lib;

pub mod compression;
pub mod duplicates;
pub mod edit_distances;
pub mod inverted_index;
pub mod log_parsing;
pub mod merkle_tree;
pub mod suffix_array;
pub mod visits;
pub mod word_count;

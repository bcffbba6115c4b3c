//! `parlin::io`, and the parser of the `station_summary` example.

#[path = "../common/mod.rs"]
mod common;

mod line_blocks;
mod stations;

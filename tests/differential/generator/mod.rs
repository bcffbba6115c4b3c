//! Random pipelines with a sequential oracle. The `random_pipelines` benchmark shares this module.
//!
//! A [`Shape`](operators::Shape) is the static part of a pipeline: a source, adaptors and a terminal,
//! compiled once by [`shapes!`]. A [`Plan`](plan::Plan) is everything that can vary at run time:
//! lengths, parameters, options, and which items are endless, slow, huge or faulty. Every closure of a
//! pipeline reports to a [`Probe`](probe::Probe), which carries out the plan and keeps the counters.
#![allow(dead_code, unused_macros, reason = "the test and the benchmark each use a part")]

#[macro_use]
pub mod shapes;

pub mod operators;
pub mod oracle;
pub mod plan;
pub mod probe;
pub mod random;

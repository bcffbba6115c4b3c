//! The cost model: what the driver measures, and what it derives from that.
//!
//! It tunes block lengths, wake-ups and the SIMD variant. No result depends on it.

pub(super) mod block_sizer;
pub(super) mod call_site;
mod simd_tuner;

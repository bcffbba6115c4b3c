//! Chooses the fastest SIMD variant of a call site's loop.
//!
//! The widest variant is usually the fastest. But it is up to ten times slower where the compiler
//! gathers the fields of large items into vectors (the scoreboard's cases on large items). Blocks
//! are timed anyway, and all variants give the same results. So a candidate variant occasionally
//! runs one block, and replaces the current one if it wins several such trials in a row.

use crate::platform::clock::Nanos;
use crate::platform::vector::SimdLevel;

/// The number of blocks between two trials. It doubles after each lost trial, which may cost as
/// much as ten blocks.
const MIN_TRIAL_INTERVAL: u16 = 32;
const MAX_TRIAL_INTERVAL: u16 = 4096;
/// With fewer consecutive wins, items of uneven cost would decide.
const REQUIRED_WINS: u8 = 4;
/// A narrower variant must take less than this fraction of the current one's time, so that noise
/// does not alternate between two equal variants.
const NARROWER_WIN_RATIO: f32 = 0.85;
/// A shorter block measures cache misses rather than the variant.
const MIN_BLOCK_TIME: Nanos = 1_500;

#[derive(Clone, Copy)]
pub(crate) struct SimdTuner {
    current_level: SimdLevel,
    candidate_level: SimdLevel,
    consecutive_wins: u8,
    trial_interval: u16,
    blocks_until_trial: u16,
    /// The time for each item of the current variant's last block.
    current_cost: f32,
}

impl SimdTuner {
    pub(crate) const NEW: Self = Self::new(SimdLevel::Avx512, SimdLevel::Avx2);

    const fn new(current_level: SimdLevel, candidate_level: SimdLevel) -> Self {
        Self {
            current_level,
            candidate_level,
            consecutive_wins: 0,
            trial_interval: MIN_TRIAL_INTERVAL,
            blocks_until_trial: MIN_TRIAL_INTERVAL,
            current_cost: 0.0,
        }
    }

    /// The widest variant that the next block should run.
    #[inline]
    pub(crate) fn level(&self) -> SimdLevel {
        if self.blocks_until_trial == 0 { self.candidate_level } else { self.current_level }
    }

    /// Records that `item_count` items took `time`. `is_comparable` says that they were one block,
    /// on warm caches.
    #[inline]
    pub(crate) fn record(&mut self, time: Nanos, item_count: usize, is_comparable: bool) {
        if is_comparable && time >= MIN_BLOCK_TIME {
            self.record_cost(time as f32 / item_count as f32, SimdLevel::widest());
        } else {
            // A trial without a result is postponed, or short calls would stay on the candidate.
            self.blocks_until_trial = self.blocks_until_trial.max(1);
        }
    }

    fn record_cost(&mut self, cost: f32, widest: SimdLevel) {
        if self.blocks_until_trial == 0 {
            self.evaluate_trial(cost, widest);
        } else {
            self.blocks_until_trial -= 1;
            self.current_cost = cost;
        }
    }

    fn evaluate_trial(&mut self, cost: f32, widest: SimdLevel) {
        let current = self.current_level.min(widest);
        let candidate = self.candidate_level;
        self.current_level = current;
        let win_ratio = if candidate < current { NARROWER_WIN_RATIO } else { 1.0 };
        if candidate != current && cost < win_ratio * self.current_cost {
            self.consecutive_wins += 1;
            self.blocks_until_trial = 1;
            if self.consecutive_wins == REQUIRED_WINS {
                *self = Self::new(candidate, current);
            }
            return;
        }
        let untried = [SimdLevel::Portable, SimdLevel::Avx2, SimdLevel::Avx512]
            .into_iter()
            .find(|level| *level <= widest && *level != current && *level != candidate);
        self.candidate_level = untried.unwrap_or(candidate).min(widest);
        self.consecutive_wins = 0;
        self.trial_interval = MAX_TRIAL_INTERVAL.min(2 * self.trial_interval);
        self.blocks_until_trial = self.trial_interval;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BLOCK_COUNT: usize = 20_000;

    /// The fraction of the blocks that each variant runs, given each block's cost by index and variant.
    fn simulate(widest: SimdLevel, mut get_cost: impl FnMut(usize, SimdLevel) -> f32) -> [f32; 3] {
        let mut tuner = SimdTuner::NEW;
        let mut fractions = [0.0; 3];
        for index in 0..BLOCK_COUNT {
            let level = tuner.level().min(widest);
            fractions[level as usize] += 1.0 / BLOCK_COUNT as f32;
            tuner.record_cost(get_cost(index, level), widest);
        }
        fractions
    }

    #[test]
    fn the_fastest_variant_is_selected() {
        for widest in [SimdLevel::Portable, SimdLevel::Avx2, SimdLevel::Avx512] {
            for fastest in 0..=widest as usize {
                let get_cost = |_, level| if level as usize == fastest { 1.0 } else { 2.0 };
                assert!(simulate(widest, get_cost)[fastest] > 0.98, "{fastest} up to {widest:?}");
            }
        }
    }

    #[test]
    fn a_variant_that_becomes_slower_is_replaced() {
        let get_cost =
            |index, level| if (index < 1_000) == (level == SimdLevel::Avx2) { 1.0 } else { 2.0 };
        assert!(simulate(SimdLevel::Avx512, get_cost)[SimdLevel::Avx512 as usize] > 0.8);
    }

    #[test]
    fn uneven_items_do_not_displace_a_faster_variant() {
        let mut rng = fastrand::Rng::with_seed(1);
        let get_cost =
            |_, level| (0.1 + rng.f32()) * if level == SimdLevel::Avx512 { 1.0 } else { 2.0 };
        assert!(simulate(SimdLevel::Avx512, get_cost)[SimdLevel::Avx512 as usize] > 0.95);
    }
}

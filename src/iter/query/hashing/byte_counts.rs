//! Counting keys of one byte in an array, which is twice as fast as a table (`count_by, bytes`).
//!
//! The keys are first appended to a log, in a loop that can be vectorised. Counting them needs no
//! branch, as the log is searched for first appearances only if more counts are positive than keys are
//! listed.

use std::mem;

use castaway::cast;

use crate::iter::pipeline::{
    Block, Options, Pipeline, Source, Stage, StopState, outputs, yield_of,
};
use crate::iter::terminal::{Collector, collect_into, push_block_scalar};

/// The length from which a log is emptied: the scan of all counts against the first-level cache.
const LOG_LEN: usize = 1 << 13;
/// The keys that are logged before they are counted. Fewer cost more calls, and with more, the
/// processor does not prefetch the source meanwhile.
const PART_LEN: usize = 1 << 9;
/// The keys that one iteration counts: loop overhead against code size.
const UNROLLED_LEN: usize = 16;

/// Returns each key of `rows` with its count, in order of first appearance. `K` must be `u8` or `i8`.
pub fn count_bytes<K: Send>(
    mut rows: impl Pipeline<Item = (K, ())>,
    options: &mut Options,
) -> Vec<(K, usize)> {
    let (source, stage) = rows.open(options);
    let mut run = None;
    let stop_state = &StopState::new(options);
    collect_into(&ByteCounter, &mut run, source, &stage, &mut Default::default(), stop_state);
    let Some(mut run) = run else { return Vec::new() };
    let counts = run.list_counts();
    let mut result = Vec::new();
    match cast!(&mut result, &mut Vec<(u8, usize)>) {
        Ok(result) => result.extend(counts),
        Err(result) => {
            let Ok(result) = cast!(result, &mut Vec<(i8, usize)>) else {
                unreachable!("{KEY_TYPES}")
            };
            result.extend(counts.map(|(byte, count)| (byte.cast_signed(), count)));
        }
    }
    result
}

const KEY_TYPES: &str = "the keys of `count_bytes` must be `u8` or `i8`";

#[inline(always)]
fn convert_to_byte<K>((key, ()): (K, ())) -> u8 {
    let byte = cast!(key, u8).or_else(|key| cast!(key, i8).map(i8::cast_unsigned));
    byte.unwrap_or_else(|_| unreachable!("{KEY_TYPES}"))
}

/// The keys of one run.
struct ByteCounts {
    counts: [usize; 256],
    /// The first `key_count` are the distinct keys before `log`.
    keys: [u8; 256],
    key_count: usize,
    is_listed: [bool; 256],
    log: Vec<u8>,
    /// The number of keys in `log` that `counts` includes.
    counted_len: usize,
}

impl Default for ByteCounts {
    fn default() -> Self {
        Self {
            counts: [0; 256],
            keys: [0; 256],
            key_count: 0,
            is_listed: [false; 256],
            log: Vec::with_capacity(2 * PART_LEN),
            counted_len: 0,
        }
    }
}

impl ByteCounts {
    #[inline(always)]
    fn extend(&mut self, keys: impl Iterator<Item = u8>) {
        self.log.extend(keys);
        if self.log.len() - self.counted_len >= PART_LEN {
            self.count_logged_keys();
            if self.log.len() >= LOG_LEN {
                self.empty_log();
            }
        }
    }

    fn count_logged_keys(&mut self) {
        let (groups, tail) = self.log[self.counted_len..].as_chunks::<UNROLLED_LEN>();
        for group in groups {
            for key in group {
                self.counts[usize::from(*key)] += 1;
            }
        }
        for key in tail {
            self.counts[usize::from(*key)] += 1;
        }
        self.counted_len = self.log.len();
    }

    /// Counts the logged keys, and lists those that are new.
    fn empty_log(&mut self) {
        self.count_logged_keys();
        let expected_count = self.counts.iter().filter(|count| **count > 0).count();
        let mut key_count = self.key_count;
        for &key in &self.log {
            if key_count == expected_count {
                break;
            }
            self.keys[key_count] = key;
            key_count += usize::from(!mem::replace(&mut self.is_listed[usize::from(key)], true));
        }
        self.key_count = key_count;
        self.log.clear();
        self.counted_len = 0;
    }

    fn append(&mut self, later: &mut Self) {
        self.count_logged_keys();
        later.count_logged_keys();
        for (count, later_count) in self.counts.iter_mut().zip(&later.counts) {
            *count += later_count;
        }
        self.log.extend_from_slice(&later.keys[..later.key_count]);
        self.log.append(&mut later.log);
        self.counted_len = self.log.len();
        self.empty_log();
    }

    fn list_counts(&mut self) -> impl Iterator<Item = (u8, usize)> {
        self.empty_log();
        self.keys[..self.key_count].iter().map(|key| (*key, self.counts[usize::from(*key)]))
    }
}

struct ByteCounter;

impl<K: Send> Collector<(K, ())> for ByteCounter {
    /// It is boxed, because the driver moves an accumulator several times.
    type Acc = Option<Box<ByteCounts>>;

    #[inline(always)]
    fn push(&self, run: &mut Self::Acc, row: (K, ())) {
        run.get_or_insert_default().extend([convert_to_byte(row)].into_iter());
    }

    fn append(&self, run: &mut Self::Acc, later: Self::Acc) {
        if let Some(mut later) = later {
            run.get_or_insert_default().append(&mut later);
        }
    }

    #[inline(always)]
    fn consume_block<S: Source, G: Stage<S::Item, Out = (K, ())>>(
        &self,
        run: &mut Self::Acc,
        block: Block<'_, S, G>,
    ) {
        if const { !yield_of::<S, G>().is_one() } {
            return push_block_scalar(self, run, block);
        }
        block.for_each_part(
            &mut **run.get_or_insert_default(),
            |_| PART_LEN,
            |run, Block { source, stage, state, .. }, _| {
                run.extend(outputs(source.into_items(), stage, state).map(convert_to_byte));
                true
            },
        );
    }
}

//! Finds the items that satisfy a predicate, 64 at a time.
//!
//! When matches are close together, a separate search for each is dominated by its setup and its
//! mispredicted exit. A scanner instead tests a whole window without branching, and stores the
//! matches as a bit mask.
//!
//! The loops here use `while`, which is several times as fast as `for` in a debug build.

use std::ops::Range;

/// How many items are tested at once: one for each bit of a mask.
pub(super) const WINDOW: usize = u64::BITS as usize;

/// The matches of the current window that have not been returned.
pub(super) struct Scanner {
    mask: u64,
    /// These two are distances from the end of the data, which is the same in each call.
    window_start: usize,
    unscanned_len: usize,
}

impl Scanner {
    pub(super) const NEW: Self = Self { mask: 0, window_start: 0, unscanned_len: usize::MAX };

    /// Returns the first match within `indices`, which end where the data does. Each call's data must
    /// be a suffix of the previous call's, and `indices` must not start past the next match.
    ///
    /// `compute_window_mask` returns the matches of the window that starts at an index of the data.
    #[inline(always)]
    pub(super) fn find_next(
        &mut self,
        indices: Range<usize>,
        compute_window_mask: impl Fn(usize) -> u64,
    ) -> Option<usize> {
        while self.mask == 0 {
            self.window_start = self.unscanned_len.min(indices.end - indices.start);
            if self.window_start == 0 {
                return None;
            }
            self.mask = compute_window_mask(indices.end - self.window_start);
            self.unscanned_len = self.window_start.saturating_sub(WINDOW);
        }
        let distance = self.window_start - self.mask.trailing_zeros() as usize;
        self.mask &= self.mask - 1;
        Some(indices.end - distance)
    }
}

/// Returns a mask with bit `i` set if `is_match(i)`, for each `i` below both `len` and [`WINDOW`].
/// The compiler vectorises this.
#[inline(always)]
pub(super) fn compute_mask(len: usize, is_match: impl Fn(usize) -> bool) -> u64 {
    let mut index = 0;
    if len < WINDOW {
        let mut mask = 0;
        while index < len {
            mask |= (is_match(index) as u64) << index;
            index += 1;
        }
        return mask;
    }
    let mut flags = [0; WINDOW];
    while index < WINDOW {
        flags[index] = is_match(index) as u8;
        index += 1;
    }
    gather_flags(
        &flags,
        #[inline(always)]
        |word| word,
    )
}

/// [`compute_mask`] for the bytes that equal `needle`. It compares a word at a time, without which
/// `par_lines` takes several times as long in a debug build.
#[inline(always)]
pub(super) fn compute_byte_mask(bytes: &[u8], needle: u8) -> u64 {
    const LOW_BITS: u64 = u64::from_le_bytes([0x7F; _]);

    let Some(window) = bytes.first_chunk() else {
        return compute_mask(bytes.len(), |index| bytes[index] == needle);
    };
    let needles = u64::from_le_bytes([needle; _]);
    gather_flags(
        window,
        #[inline(always)]
        |word| {
            let difference = word ^ needles;
            // The sum carries into a byte's top bit unless its seven low bits are all zero.
            !(((difference & LOW_BITS) + LOW_BITS) | difference | LOW_BITS) >> 7
        },
    )
}

/// Returns one bit for each byte of `window`. `to_flags` turns each byte of a word into 0 or 1.
#[inline(always)]
fn gather_flags(window: &[u8; WINDOW], to_flags: impl Fn(u64) -> u64) -> u64 {
    /// Multiplying by it gathers the low bits of eight bytes in the top byte.
    const GATHER: u64 = 0x0102_0408_1020_4080;

    let mut mask = 0;
    let mut shift = 0;
    let mut rest: &[u8] = window;
    while let Some(word) = rest.first_chunk() {
        mask |= to_flags(u64::from_le_bytes(*word)).wrapping_mul(GATHER) >> 56 << shift;
        shift += 8;
        rest = &rest[8..];
    }
    mask
}

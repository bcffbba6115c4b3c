//! Fingerprints: 64-bit summaries of keys that preserve the order of small integer keys.
//!
//! Equal keys have equal fingerprints. The converse holds only for the types that
//! [`has_exact_fingerprint`] lists, so any other match is confirmed with `Eq`.

use std::any::TypeId;
use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::fast::{FoldHasher, RandomState};

/// Added to signed integers, so that the values around zero have adjacent, small fingerprints.
const SIGN_BIAS: u64 = 1 << 31;
/// 2^64 divided by the golden ratio.
const FIBONACCI_MULTIPLIER: u64 = 0x9E37_79B9_7F4A_7C15;

/// Whether keys of type `K` with equal fingerprints are equal. An optimised build evaluates it at
/// compile time.
#[inline]
pub fn has_exact_fingerprint<K>() -> bool {
    let id = typeid::of::<K>();
    macro_rules! is_any_of {
        ($($key:ty)*) => { $(id == TypeId::of::<$key>() || id == TypeId::of::<&$key>())||* };
    }
    is_any_of!(usize u64 u32 i32 i64 u16 u8 isize i16 i8 char bool)
}

/// Computes the fingerprints of keys and the hashes of fingerprints, with a random seed.
#[derive(Clone)]
pub struct KeyHasher {
    state: RandomState,
    seed: u64,
}

impl Default for KeyHasher {
    fn default() -> Self {
        let state = RandomState::default();
        Self { seed: state.hash_one(0_u64), state }
    }
}

impl KeyHasher {
    /// If `key`'s `Hash` writes only integers, of 64 bits in total at most, returns their
    /// concatenation. That covers references, newtypes, field-less enums and small tuples.
    /// Otherwise returns a hash of `key`.
    #[inline(always)]
    pub fn fingerprint<K: Hash + ?Sized>(&self, key: &K) -> u64 {
        let mut hasher =
            PackingHasher { packed: 0, bit_count: 0, fallback: self.state.build_hasher() };
        key.hash(&mut hasher);
        hasher.finish()
    }

    /// Returns a hash of `fingerprint` whose upper 32 bits are uniformly distributed.
    #[inline(always)]
    pub fn hash(&self, fingerprint: u64) -> u64 {
        let product = u128::from(fingerprint ^ self.seed) * u128::from(FIBONACCI_MULTIPLIER);
        // The folded product alone maps some arithmetic progressions to clusters, which linear probing
        // does not tolerate.
        (product as u64 ^ (product >> 64) as u64).wrapping_mul(FIBONACCI_MULTIPLIER)
    }
}

/// The least and the greatest of some fingerprints. The default value has none.
#[derive(Clone, Copy)]
pub struct FingerprintBounds {
    min: u64,
    max: u64,
}

impl Default for FingerprintBounds {
    fn default() -> Self {
        Self { min: u64::MAX, max: 0 }
    }
}

impl FingerprintBounds {
    pub const FULL: Self = Self { min: 0, max: u64::MAX };

    /// The greatest fingerprint minus the least. There must be one.
    pub fn get_span(self) -> u64 {
        self.max - self.min
    }

    #[inline]
    pub fn contains(self, fingerprint: u64) -> bool {
        (self.min <= fingerprint) & (fingerprint <= self.max)
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.min.max(other.min) <= self.max.min(other.max)
    }

    #[inline]
    pub fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    #[inline]
    pub fn include(&mut self, fingerprint: u64) {
        *self = self.union(Self { min: fingerprint, max: fingerprint });
    }
}

/// Computes both kinds of fingerprint. Once `Hash::hash` is inlined, `bit_count` is a constant for
/// most key types, and the compiler removes the unused computation.
struct PackingHasher {
    packed: u64,
    bit_count: u32,
    fallback: FoldHasher<'static>,
}

macro_rules! pack_integers {
    ($($method:ident($integer:ty) as $unsigned:ty, $bias:expr;)*) => {$(
        #[inline(always)]
        fn $method(&mut self, value: $integer) {
            let biased = (value as $unsigned).wrapping_add($bias as $unsigned);
            self.packed = self.packed.unbounded_shl(<$integer>::BITS) | biased as u64;
            self.bit_count = self.bit_count.saturating_add(<$integer>::BITS);
            self.fallback.$method(value);
        }
    )*};
}

impl Hasher for PackingHasher {
    pack_integers! {
        write_u8(u8) as u8, 0;
        write_u16(u16) as u16, 0;
        write_u32(u32) as u32, 0;
        write_u64(u64) as u64, 0;
        write_u128(u128) as u128, 0;
        write_usize(usize) as usize, 0;
        write_i8(i8) as u8, i8::MIN;
        write_i16(i16) as u16, i16::MIN;
        write_i32(i32) as u32, SIGN_BIAS;
        write_i64(i64) as u64, SIGN_BIAS;
        write_isize(isize) as usize, SIGN_BIAS;
    }

    #[inline(always)]
    fn write(&mut self, bytes: &[u8]) {
        self.bit_count = u32::MAX;
        self.fallback.write(bytes);
    }

    #[inline(always)]
    fn finish(&self) -> u64 {
        if self.bit_count <= u64::BITS { self.packed } else { self.fallback.finish() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn adjacent_integer_keys_have_adjacent_fingerprints() {
        #[derive(Hash)]
        struct Id(u32);

        let hasher = KeyHasher::default();
        assert_eq!(hasher.fingerprint(&&Id(7)), 7);
        assert_eq!(hasher.fingerprint(&(1_u8, 2_u8)), 0x102);
        assert_eq!(hasher.fingerprint(&-1_i64) + 1, hasher.fingerprint(&0_i64));
        assert_eq!(hasher.fingerprint(&-1_i8) + 1, hasher.fingerprint(&0_i8));
    }

    #[test]
    fn every_part_of_a_wide_key_affects_the_fingerprint() {
        let hasher = KeyHasher::default();
        assert_ne!(hasher.fingerprint(&(1_u64, 0_u64)), hasher.fingerprint(&(2_u64, 0_u64)));
        assert_ne!(hasher.fingerprint(&(1_u128 << 64)), hasher.fingerprint(&0_u128));
        assert_ne!(hasher.fingerprint("a"), hasher.fingerprint("b"));
    }
}

//! Chunks, windows and splits of slices.

use std::sync::atomic::{AtomicUsize, Ordering};

use parlin::prelude::*;
use proptest::prelude::*;

use crate::common::{at_each_thread_count, catch_panic_message, create_seeded_config};
use crate::{check, check_indexed, collect_by_reduction, generate_numbers};

/// Checks that the parallel method yields the same parts as std's, by changing them.
macro_rules! check_mut {
    ($numbers:ident, $parallel:ident, $sequential:ident, $argument:expr) => {
        let mark = |part: &mut [u32]| {
            part.iter_mut().zip(100..).for_each(|(item, index)| *item += index);
            part.to_vec()
        };
        let mut expected = $numbers.clone();
        let parts: Vec<_> = expected.$sequential($argument).map(mark).collect();
        at_each_thread_count(|| {
            let mut changed = $numbers.clone();
            assert_eq!(collect_by_reduction(changed.$parallel($argument).map(mark)), parts);
            assert_eq!(changed, expected);
        });
    };
}

proptest! {
    #![proptest_config(create_seeded_config(24))]

    #[test]
    fn chunks_match_std(v in generate_numbers(), size in prop_oneof![1..9_usize, Just(1024), Just(usize::MAX)]) {
        check_indexed(|| v.par_chunks(size), v.chunks(size));
        check_indexed(|| v.par_chunks_exact(size), v.chunks_exact(size));
        check_indexed(|| v.par_rchunks(size), v.rchunks(size));
        check_indexed(|| v.par_rchunks_exact(size), v.rchunks_exact(size));
        check_mut!(v, par_chunks_mut, chunks_mut, size);
        check_mut!(v, par_chunks_exact_mut, chunks_exact_mut, size);
        check_mut!(v, par_rchunks_mut, rchunks_mut, size);
        check_mut!(v, par_rchunks_exact_mut, rchunks_exact_mut, size);

        let (back, front) = (v.chunks_exact(size).remainder(), v.rchunks_exact(size).remainder());
        assert_eq!(v.par_chunks_exact(size).remainder(), back);
        assert_eq!(v.par_rchunks_exact(size).remainder(), front);
        assert_eq!(v.clone().par_chunks_exact_mut(size).into_remainder(), back);
        assert_eq!(v.clone().par_rchunks_exact_mut(size).remainder(), front);
    }

    #[test]
    fn windows_match_std(v in generate_numbers(), size in prop_oneof![1..9_usize, Just(usize::MAX)]) {
        check_indexed(|| v.par_windows(size), v.windows(size));
        check_indexed(|| v.par_array_windows::<3>(), v.windows(3).map(|w| w.try_into().unwrap()));
    }

    #[test]
    fn splits_match_std(v in generate_numbers()) {
        let (is_one, rises) = (|n: &u32| *n == 1, |a: &u32, b: &u32| a <= b);
        check(|| v.par_split(is_one), v.split(is_one));
        check(|| v.par_split_inclusive(is_one), v.split_inclusive(is_one));
        check(|| v.par_chunk_by(rises), v.chunk_by(rises));
        check_mut!(v, par_split_mut, split_mut, is_one);
        check_mut!(v, par_split_inclusive_mut, split_inclusive_mut, is_one);
        check_mut!(v, par_chunk_by_mut, chunk_by_mut, rises);
    }
}

#[test]
fn one_huge_part_is_searched_in_linear_time() {
    let zeros = vec![0_u8; 300_000];
    at_each_thread_count(|| {
        let asked = AtomicUsize::new(0);
        let parts = zeros.par_split(|_| asked.fetch_add(1, Ordering::Relaxed) == usize::MAX);
        assert_eq!(collect_by_reduction(parts), [&zeros[..]]);
        assert!(asked.into_inner() <= 2 * zeros.len());
    });
}

#[test]
fn a_size_of_zero_panics_at_the_call() {
    let mut v = [1, 2];
    assert!(catch_panic_message(|| v.par_chunks(0)).contains("chunk size"));
    assert!(catch_panic_message(|| v.par_rchunks_exact(0)).contains("chunk size"));
    assert!(catch_panic_message(|| v.par_chunks_exact_mut(0).len()).contains("chunk size"));
    assert!(catch_panic_message(|| v.par_windows(0)).contains("window size"));
    assert!(catch_panic_message(|| v.par_array_windows::<0>()).contains("window size"));
}

//! The terminals.

use std::sync::Mutex;

use itertools::Itertools;
use parlin::iter::SingleError;
use parlin::prelude::*;
use proptest::collection::vec;
use proptest::prelude::*;

use crate::common::{at_each_thread_count, create_seeded_config, on_each_pool};
use crate::{compose, create_affine, hash_row};

proptest! {
    #![proptest_config(create_seeded_config(48))]

    #[test]
    fn terminals_match_the_sequential_results(numbers in vec(any::<i16>(), 0..3_000), rarity in 1..3_000_i16, n in 0..9_usize) {
        let is_kept = |number: &i16| number % rarity == 0;
        let kept = numbers.iter().copied().filter(is_kept).collect_vec();
        let total: f64 = kept.iter().map(|number| f64::from(*number)).sum();
        let single = match kept[..] {
            [] => Err(SingleError::Empty),
            [only] => Ok(only),
            _ => Err(SingleError::Several),
        };
        let step = |f, number: i16| compose(f, create_affine(number.unsigned_abs().into()));
        at_each_thread_count(|| {
            let items = || numbers.par_iter().copied().filter(is_kept);
            assert_eq!(items().first(), kept.first().copied());
            assert_eq!(items().last(), kept.last().copied());
            assert_eq!(items().nth(n), kept.get(n).copied());
            assert_eq!(items().single(), single);
            assert_eq!(items().contains(&-rarity), kept.contains(&-rarity));
            assert_eq!(items().average(), (!kept.is_empty()).then(|| total / kept.len() as f64));
            let composed = items().aggregate(|| (1, 0), step, compose);
            assert_eq!(composed, kept.iter().copied().fold((1, 0), step));
        });
    }
}

#[test]
fn an_average_of_integers_does_not_overflow() {
    assert_eq!([u64::MAX; 9_000].par_iter().average(), Some(u64::MAX as f64));
    assert_eq!([u128::MAX; 9_000].par_iter().average(), Some(u128::MAX as f64));
    assert_eq!([i128::MIN; 9_000].par_iter().average(), Some(i128::MIN as f64));
    assert_eq!([i128::MIN, i128::MIN, i128::MAX, i128::MAX].par_iter().average(), Some(-0.5));
}

#[test]
fn an_average_of_floats_has_the_bits_of_their_sum() {
    let inner = |outer: usize| outer..outer + [3, 2_000][outer % 2];
    let count = (0..60).flat_map(inner).count() as f64;
    let results = Mutex::new(Vec::new());
    at_each_thread_count(|| {
        let rows = (0..60).into_par_iter().flat_map(inner);
        let terms = rows.map(|row| 1.1_f64.powi(hash_row(row, 200) as i32));
        let both = [terms.clone().average(), Some(terms.sum::<f64>() / count)];
        results.lock().unwrap().extend(both);
    });
    assert!(results.into_inner().unwrap().iter().all_equal());
}

#[test]
fn searches_end_on_an_endless_source() {
    on_each_pool(|_| {
        let thousands = || (1..u128::MAX).into_par_iter().filter(|n| n % 1_000 == 0);
        assert_eq!(thousands().first(), Some(1_000));
        assert_eq!(thousands().nth(30), Some(31_000));
        assert_eq!(thousands().single(), Err(SingleError::Several));
        assert!(thousands().contains(&50_000));
    });
}

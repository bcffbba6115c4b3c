//! Terminals return the same results as their sequential counterparts.

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::task::Poll;

use itertools::Itertools;
use parlin::iter::Either::{Left, Right};
use parlin::prelude::*;
use proptest::prelude::*;

use crate::common::{at_each_thread_count, create_seeded_config};
use crate::{generate_counts, generate_inputs};

proptest! {
    #![proptest_config(create_seeded_config(40))]

    #[test]
    fn searches(v in generate_inputs(), n in generate_counts()) {
        let is_match = |x: &u32| (*x as usize).is_multiple_of(n + 1);
        let halved = |x: &u32| is_match(x).then_some(x / 2);
        at_each_thread_count(|| {
            assert_eq!(v.par_iter().find_last(|x| is_match(x)), v.iter().rfind(|x| is_match(x)));
            assert_eq!(v.par_iter().find_map_first(halved), v.iter().find_map(halved));
            assert_eq!(v.par_iter().find_map_last(halved), v.iter().rev().find_map(halved));
            assert_eq!(v.par_iter().position_first(is_match), v.iter().position(is_match));
            assert_eq!(v.par_iter().position_last(is_match), v.iter().rposition(is_match));
            let expected = v.iter().any(is_match).then_some(true);
            assert_eq!(v.par_iter().find_any(|x| is_match(x)).map(is_match), expected);
            assert_eq!(v.par_iter().position_any(is_match).map(|i| is_match(&v[i])), expected);
        });
    }

    #[test]
    fn the_first_failure_wins(v in generate_inputs(), n in generate_counts()) {
        let check = |(i, x): (usize, &u32)| if (*x as usize).is_multiple_of(n + 1) { Err(i) } else { Ok(*x) };
        let expected = v.iter().enumerate().map(check).try_collect::<_, Vec<_>, _>();
        let concat = |a: Vec<u32>, b| Ok([a, b].concat());
        at_each_thread_count(|| {
            let results = v.par_iter().enumerate().map(check);
            let outcome = results.clone().try_for_each(|result| result.map(drop));
            assert_eq!(outcome.err(), expected.clone().err());
            let singles = results.clone().map(|result| result.map(|x| vec![x]));
            assert_eq!(singles.try_reduce(Vec::new, concat), expected);
            let runs = results.try_fold_with(Vec::new(), |mut run, result| {
                run.push(result?);
                Ok(run)
            });
            assert_eq!(runs.try_reduce_with(concat), (!v.is_empty()).then(|| expected.clone()));
        });
    }

    #[test]
    fn comparisons(a in generate_inputs(), prefix_len in generate_counts(), tail in prop::collection::vec(0..65_536_u32, 0..2)) {
        let b = a.iter().take(prefix_len).chain(&tail).copied().collect_vec();
        at_each_thread_count(|| {
            let p = || a.par_iter();
            assert_eq!((p().cmp(&b), p().partial_cmp(&b)), (a.cmp(&b), a.partial_cmp(&b)));
            assert_eq!([p().eq(&b), p().ne(&b)], [a == b, a != b]);
            assert_eq!([p().lt(&b), p().le(&b), p().gt(&b), p().ge(&b)], [a < b, a <= b, a > b, a >= b]);
        });
    }

    #[test]
    fn two_collections(v in generate_inputs()) {
        let side = |x: &u32| if x % 3 == 1 { Left(*x) } else { Right(x / 2) };
        let pair = |x: &u32| (x / 2, x % 9);
        at_each_thread_count(|| {
            let halves: (Vec<_>, BTreeSet<_>) = v.par_iter().map(pair).unzip();
            assert_eq!(halves, v.iter().map(pair).unzip());
            let parts: (Vec<u32>, Vec<u32>) = v.par_iter().partition(|x| **x < 9000);
            assert_eq!(parts, v.iter().partition(|x| **x < 9000));
            let sides: (Vec<_>, Vec<_>) = v.par_iter().partition_map(side);
            assert_eq!(sides, v.iter().partition_map(side));
            let mut reused = (vec![1; 5], vec![2; 9000]);
            v.par_iter().map(pair).unzip_into_vecs(&mut reused.0, &mut reused.1);
            assert_eq!(reused, v.iter().map(pair).unzip());
            v.par_iter().copied().collect_into_vec(&mut reused.1);
            assert!(reused.1 == v && reused.1.capacity() >= 9000);
            assert!(v.par_iter().copied().collect_vec_list().iter().flatten().eq(&v));
        });
    }

    #[test]
    fn schedule_dependent_adaptors_keep_order_and_counts(len in generate_counts(), n in generate_counts()) {
        let (all, n_of_len) = (|| (0..len).into_par_iter(), n.min(len));
        at_each_thread_count(|| {
            let taken: Vec<_> = all().filter(|_| true).take_any(n).collect();
            assert!(taken.len() == n_of_len && taken.is_sorted());
            assert_eq!(all().skip_any(n).count(), len - n_of_len);
            let while_some = all().map(|i| (i < n).then_some(i)).while_some().collect::<Vec<_>>();
            for taken in [all().take_any_while(|i| *i < n).collect(), while_some] {
                assert!(taken.is_sorted() && taken.iter().all(|i| *i < n));
                assert!(n < len || taken.len() == len);
            }
            let rest: Vec<_> = all().skip_any_while(|i| *i < n).collect();
            assert!(rest.is_sorted() && rest.ends_with(&(n..len).collect_vec()));
        });
    }
}

#[test]
fn unordered_items_are_neither_less_nor_greater() {
    let (a, b) = ([1.0, f64::NAN, 0.0], [1.0, 2.0, 3.0]);
    let p = || a.par_iter();
    assert_eq!([p().lt(&b), p().le(&b), p().gt(&b), p().ge(&b), p().eq(&a)], [false; 5]);
}

#[test]
fn every_kind_of_failure_stops() {
    let all = || (0..100).into_par_iter();
    assert_eq!(all().try_for_each(|i| (i < 5).then_some(())), None);
    let breaks = |i| if i > 5 { ControlFlow::Break(i) } else { ControlFlow::Continue(()) };
    assert_eq!(all().try_for_each(breaks), ControlFlow::Break(6));

    let poll = |i| if i < 50 { Poll::Pending } else { Poll::Ready(Err::<(), _>(i)) };
    let pending = all().map(poll).try_reduce(|| Poll::Pending, |a, _| a.map(Ok));
    assert_eq!(pending, Poll::Ready(Err(50)));
    let streamed = all().map(|i| poll(i).map(Some));
    let pending = streamed.try_reduce(|| Poll::Pending, |a, _| a.map(|ready| ready.map(Ok)));
    assert_eq!(pending, Poll::Ready(Some(Err(50))));
}

#[test]
fn try_reduce_groups_floats_as_reduce_does() {
    let terms = || (1..20_000).into_par_iter().map(|i| 1.0 / f64::from(i));
    let expected = terms().reduce_with(|a, b| a + b);
    at_each_thread_count(|| {
        assert_eq!(terms().map(Some).try_reduce(|| 0.0, |a, b| Some(a + b)), expected);
    });
}

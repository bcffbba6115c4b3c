//! Counting and chaining directly on a bridged iterator.

use std::sync::mpsc;

use itertools::Itertools;
use parlin::prelude::*;

use crate::common::on_each_pool;

#[test]
fn counts_and_order_are_the_sequential_ones() {
    on_each_pool(|_| {
        let items = (0..9).into_par_iter().chain((9..5000).par_bridge()).chain((0..7).par_bridge());
        let expected = (0..5000).chain(0..7).skip(20).enumerate().collect_vec();
        assert_eq!(items.skip(20).enumerate().collect::<Vec<_>>(), expected);
        let separated: Vec<_> = (0..3000).par_bridge().intersperse(-1).collect();
        assert!(separated.into_iter().eq(Itertools::intersperse(0..3000, -1)));
        assert_eq!((0..3000).par_bridge().find_last(|i| i % 7 == 0), Some(2996));
        assert_eq!((0..5).par_bridge().skip(9).count(), 0);
    });
}

#[test]
fn take_reads_no_more_than_its_count() {
    on_each_pool(|_| {
        for count in [0, 1, 2, 50_000] {
            let mut numbers = 0_usize..;
            assert_eq!(numbers.by_ref().par_bridge().skip(3).take(count).count(), count);
            assert_eq!(numbers.next(), Some(3 + count));
        }
    });
}

#[test]
fn no_item_waits_for_a_later_one() {
    on_each_pool(|_| {
        // Each item arrives only once the one before it has been processed.
        let (sender, receiver) = mpsc::channel();
        let numbers = [0].into_par_iter().chain(receiver.into_iter().par_bridge());
        numbers.take(200).enumerate().for_each(|(index, item)| {
            assert_eq!(index, item);
            _ = sender.send(item + 1);
        });
    });
}

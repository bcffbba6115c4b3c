//! Items without a size, whose addresses are all the same, are still counted and dropped exactly.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicIsize, Ordering::Relaxed};

use parlin::prelude::*;

use crate::common::on_each_pool;
use crate::{LEN, panics};

static ALIVE: AtomicIsize = AtomicIsize::new(0);

#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
struct ZeroSized;

fn make_item() -> ZeroSized {
    ALIVE.fetch_add(1, Relaxed);
    ZeroSized
}

impl Clone for ZeroSized {
    fn clone(&self) -> Self {
        make_item()
    }
}

impl Drop for ZeroSized {
    fn drop(&mut self) {
        ALIVE.fetch_sub(1, Relaxed);
    }
}

#[test]
fn zero_sized_items_pass_through_every_buffer() {
    on_each_pool(|_| {
        let all = || vec![make_item(); LEN];
        let items = || all().into_par_iter().map(|item| item);
        let len = |items: Vec<ZeroSized>| items.len();
        let queries: [&dyn Fn() -> usize; 10] = [
            &|| len(items().collect()),
            &|| len(items().filter(|_| true).collect()),
            &|| 2 * len(items().step_by(2).flat_map_iter(Some).collect()),
            &|| len(all().into_iter().par_bridge().collect()),
            &|| VecDeque::from(all()).par_drain(5..).count() + 5,
            &|| items().group_by(ZeroSized::clone).map(|(_, group)| len(group)).sum(),
            &|| len(items().order_by(ZeroSized::clone).collect()),
            &|| len(items().inclusive_scan(|_, item| item).collect()),
            &|| items().into_seq().count(),
            &|| all().par_chunks_mut(7).map(|chunk| chunk.len()).sum(),
        ];
        for (index, query) in queries.iter().enumerate() {
            assert_eq!(query(), LEN, "query {index}");
            assert_eq!(ALIVE.load(Relaxed), 0, "query {index}");
        }

        let interrupted = items().enumerate().map(|(position, item)| match position {
            1234 => std::panic::resume_unwind(Box::new(())),
            _ => item,
        });
        assert!(panics(|| interrupted.collect::<Vec<_>>()));
        assert_eq!(ALIVE.load(Relaxed), 0);
    });
}

#[test]
fn a_zero_sized_slice_may_be_longer_than_memory() {
    let units = [(); usize::MAX - 1];
    assert_eq!(units.par_chunks(usize::MAX / 2).map(<[()]>::len).sum::<usize>(), units.len());
    assert_eq!(units.par_iter().position_last(|()| true), Some(usize::MAX - 2));
}

//! The search of a tree of splitters.

use std::ptr;

use super::slice::SplitterTree;
use super::strings::prefetch_strings;
use crate::sort::order::SortOrder;

/// The searches that are interleaved. More hide more latency, and need more registers.
const LANES: usize = 8;

/// Stores the number of splitters that are not greater than each item in `buckets`.
///
/// # Safety
///
/// `tree.nodes[1..1 << tree.depth]` must be in bounds, and point to items of type `T` that no other
/// thread accesses.
pub(super) unsafe fn classify<T>(
    items: &[T],
    tree: &SplitterTree,
    buckets: &mut [u8],
    order: &impl SortOrder<T>,
) {
    let depth = tree.depth;
    let nodes = tree.nodes.as_ptr().cast::<*const T>();
    // SAFETY: after fewer than `depth` steps, `node` is in `1..1 << depth`.
    let get_splitter = |node: usize| unsafe { &**nodes.add(node) };
    let get_bucket = |node: usize| ((2 << depth) - 1 - node) as u8;
    let (item_groups, item_tail) = items.as_chunks::<LANES>();
    let (bucket_groups, bucket_tail) = buckets.as_chunks_mut::<LANES>();
    prefetch_strings(&items[..items.len().min(LANES)]);
    for (index, (group, buckets)) in item_groups.iter().zip(bucket_groups).enumerate() {
        prefetch_strings(item_groups.get(index + 1).map_or(item_tail, |group| group));
        let mut lanes = [1; LANES];
        let mut level = 0;
        // Iterators would take most of the time of a debug build.
        while level < depth {
            let mut lane = 0;
            while lane < LANES {
                let node = lanes[lane];
                lanes[lane] = 2 * node + order.is_less(&group[lane], get_splitter(node)) as usize;
                lane += 1;
            }
            level += 1;
        }
        for (bucket, node) in buckets.iter_mut().zip(lanes) {
            *bucket = get_bucket(node);
        }
    }
    for (item, bucket) in item_tail.iter().zip(bucket_tail) {
        let mut node = 1;
        for _ in 0..depth {
            let splitter = get_splitter(node);
            // A comparator that locks both items must not receive the same one twice.
            let is_less = !ptr::eq(item, splitter) && order.is_less(item, splitter);
            node = 2 * node + usize::from(is_less);
        }
        *bucket = get_bucket(node);
    }
}

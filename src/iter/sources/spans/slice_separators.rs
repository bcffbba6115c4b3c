//! The [`Separator`]s of slices.

use std::ops::Range;

use super::scan::{Scanner, WINDOW, compute_byte_mask, compute_mask};
use super::separated::{MAX_FAST_SKIP_LEN, Separator, to_unit_range};

/// A searcher for single items. `compute_window_mask` returns the matches of the window at the front
/// of its argument, which is not empty.
#[inline(always)]
fn create_item_searcher<T>(
    compute_window_mask: impl Fn(&[T]) -> u64,
) -> impl FnMut(&[T], usize) -> Option<Range<usize>> {
    let mut scanner = Scanner::NEW;
    #[inline(always)]
    move |data, from| {
        let index = scanner.find_next(
            from..data.len(),
            #[inline(always)]
            |window_start| compute_window_mask(&data[window_start..]),
        )?;
        Some(to_unit_range(index))
    }
}

/// Each item that satisfies a predicate is a separator.
#[derive(Clone, Debug)]
pub struct MatchingItem<P>(pub(crate) P);

impl<T, P: Fn(&T) -> bool + Send + Sync> Separator<[T]> for MatchingItem<P> {
    #[inline(always)]
    fn create_searcher(&self) -> impl FnMut(&[T], usize) -> Option<Range<usize>> {
        create_item_searcher(
            #[inline(always)]
            |items| {
                compute_mask(
                    items.len(),
                    #[inline(always)]
                    |index| (self.0)(&items[index]),
                )
            },
        )
    }

    fn find_last_end(&self, data: &[T], starts: Range<usize>) -> Option<usize> {
        let items = &data[starts.start..starts.end.min(data.len())];
        items.iter().rposition(&self.0).map(|index| starts.start + index + 1)
    }
}

/// The last item of each group is a separator. A predicate says which adjacent items share a group.
#[derive(Clone, Debug)]
pub struct GroupEnd<P>(pub(crate) P);

impl<T, P: Fn(&T, &T) -> bool + Send + Sync> Separator<[T]> for GroupEnd<P> {
    #[inline(always)]
    fn create_searcher(&self) -> impl FnMut(&[T], usize) -> Option<Range<usize>> {
        create_item_searcher(
            #[inline(always)]
            |items| {
                let successors = &items[1..];
                let mask = compute_mask(
                    successors.len(),
                    #[inline(always)]
                    |index| !(self.0)(&items[index], &successors[index]),
                );
                // The data ends with a whole group.
                if successors.len() < WINDOW { mask | 1 << successors.len() } else { mask }
            },
        )
    }

    fn find_last_end(&self, data: &[T], starts: Range<usize>) -> Option<usize> {
        let mut ends = starts.start + 1..=starts.end.min(data.len());
        ends.rfind(|&end| end == data.len() || !(self.0)(&data[end - 1], &data[end]))
    }
}

/// Each line feed is a separator.
#[derive(Clone, Debug)]
pub struct LineFeed;

impl Separator<[u8]> for LineFeed {
    const MAX_SKIP_LEN: usize = MAX_FAST_SKIP_LEN;

    #[inline(always)]
    fn create_searcher(&self) -> impl FnMut(&[u8], usize) -> Option<Range<usize>> {
        create_item_searcher(
            #[inline(always)]
            |bytes| compute_byte_mask(bytes, b'\n'),
        )
    }

    fn find_last_end(&self, data: &[u8], starts: Range<usize>) -> Option<usize> {
        let bytes = &data[starts.start..starts.end.min(data.len())];
        memchr::memrchr(b'\n', bytes).map(|index| starts.start + index + 1)
    }
}

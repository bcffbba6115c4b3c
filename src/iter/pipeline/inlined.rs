//! Iterator adaptors for block loops. In a debug build each of std's makes two or three calls for an
//! item, and these make none. Their closures should be `#[inline(always)]`.

/// As [`std::iter::from_fn`].
#[inline(always)]
pub(crate) fn from_fn<T>(next: impl FnMut() -> Option<T>) -> impl Iterator<Item = T> {
    struct FromFn<F>(F);

    impl<T, F: FnMut() -> Option<T>> Iterator for FromFn<F> {
        type Item = T;

        #[inline(always)]
        fn next(&mut self) -> Option<T> {
            (self.0)()
        }
    }

    FromFn(next)
}

/// As [`Iterator::map`], which an optimised build keeps, since std's `zip` has a fast path for it.
#[inline(always)]
pub(crate) fn map<I: Iterator, T>(
    items: I,
    f: impl FnMut(I::Item) -> T,
) -> impl Iterator<Item = T> {
    cfg_select! {
        debug_assertions => Map { items, f },
        _ => items.map(f),
    }
}

#[cfg(debug_assertions)]
struct Map<I, F> {
    items: I,
    f: F,
}

#[cfg(debug_assertions)]
impl<I: Iterator, T, F: FnMut(I::Item) -> T> Iterator for Map<I, F> {
    type Item = T;

    #[inline(always)]
    fn next(&mut self) -> Option<T> {
        match self.items.next() {
            Some(item) => Some((self.f)(item)),
            None => None,
        }
    }

    #[inline(always)]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.items.size_hint()
    }
}

//! Prefetches the bytes of items that are strings, whatever the comparator (`sort_grid`, "strings by
//! comparator").

use std::ptr;

use crate::platform::prefetch::prefetch;

/// If the items are strings, prefetches the first cache line of each.
#[inline(always)]
pub(super) fn prefetch_strings<T>(items: &[T]) {
    for bytes in items.iter().map_while(try_as_bytes) {
        prefetch(bytes.as_ptr());
    }
}

/// The bytes of `item`, if it is a standard string type. `castaway` cannot test for borrowed ones.
#[inline(always)]
fn try_as_bytes<'a, T>(item: &'a T) -> Option<&'a [u8]> {
    macro_rules! try_cast {
        ($($string:ty),*) => {$(
            // An unoptimised build gains nothing from prefetching.
            if const { !cfg!(debug_assertions) && size_of::<T>() == size_of::<$string>() }
                && typeid::of::<T>() == typeid::of::<$string>()
            {
                // SAFETY: the types differ at most in a lifetime, in which they are covariant, and
                // `T` outlives `'a`.
                let string = unsafe { &*ptr::from_ref(item).cast::<$string>() };
                return Some(AsRef::<[u8]>::as_ref(&**string));
            }
        )*};
    }
    try_cast!(String, Box<str>, &'a str, Vec<u8>, Box<[u8]>, &'a [u8]);
    None
}

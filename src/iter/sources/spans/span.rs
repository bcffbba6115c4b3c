//! The operations that shared slices, mutable slices and strings have in common.

use std::mem;
use std::ops::Deref;

/// A slice or string reference that can be split in two. Its default value is empty.
pub trait Span: Deref + Default + Send {
    /// The length, in elements or bytes.
    fn size(&self) -> usize;

    fn split_span(self, index: usize) -> (Self, Self);

    #[inline(always)]
    fn take_front(&mut self, len: usize) -> Self {
        let front;
        (front, *self) = mem::take(self).split_span(len);
        front
    }

    #[inline(always)]
    fn take_back(&mut self, len: usize) -> Self {
        let index = self.size() - len;
        let back;
        (*self, back) = mem::take(self).split_span(index);
        back
    }
}

macro_rules! impl_span {
    ($($Span:ty $(, $T:ident: $bound:ident)? => |$span:ident, $index:ident| $parts:expr;)*) => {$(
        impl$(<$T: $bound>)? Span for $Span {
            #[inline(always)]
            fn size(&self) -> usize {
                self.len()
            }

            #[inline(always)]
            fn split_span(self, $index: usize) -> (Self, Self) {
                let $span = self;
                $parts
            }
        }
    )*};
}

// In a debug build, indexing takes a fraction of the time of `split_at`, which checks its pointers.
impl_span! {
    &[T], T: Sync => |items, index| (&items[..index], &items[index..]);
    &mut [T], T: Send => |items, index| items.split_at_mut(index);
    &str => |text, index| (&text[..index], &text[index..]);
}

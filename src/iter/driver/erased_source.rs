//! A source whose type is hidden, so that the code that splits and schedules it is not generic.
//!
//! [`with_source_type`] creates a lifetime `'s` that no other call shares, and that cannot leave the
//! call. Every [`ErasedSource<'s>`] therefore holds a value of the one type that the call's
//! [`SourceType`] names, and converting it back needs no check.
#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::hint;
use std::marker::PhantomData;
use std::mem::{self, ManuallyDrop, MaybeUninit};

use crate::iter::pipeline::{OPEN_ENDED, ReadAhead, Source, panic_on_wrong_lengths};
use crate::unwind;

/// A larger source is boxed, which costs an allocation for each split. More words would make every
/// move of a source slower.
const INLINE_WORD_COUNT: usize = 6;

/// Makes `'s` invariant, so that two different lifetimes never unify.
type Brand<'s> = PhantomData<fn(&'s ()) -> &'s ()>;

/// Calls `f` with the means to erase and restore sources of type `S`.
#[inline(always)]
pub(crate) fn with_source_type<S: Source, R>(f: impl for<'s> FnOnce(SourceType<'s, S>) -> R) -> R {
    let methods = &TypedMethods::<S>(PhantomData);
    f(SourceType { methods, brand: PhantomData, source: PhantomData })
}

/// The proof that every [`ErasedSource<'s>`] holds an `S`.
pub(crate) struct SourceType<'s, S> {
    methods: &'s dyn SourceMethods,
    brand: Brand<'s>,
    source: PhantomData<fn(S) -> S>,
}

impl<'s, S: Source> SourceType<'s, S> {
    #[inline(always)]
    pub(crate) fn erase(&self, source: S) -> ErasedSource<'s> {
        ErasedSource { contents: Contents::new(source), methods: self.methods, brand: PhantomData }
    }

    #[inline(always)]
    pub(crate) fn restore(&self, source: ErasedSource<'s>) -> S {
        // SAFETY: by the brand, `source` holds an `S`. It is not dropped.
        unsafe { ManuallyDrop::new(source).contents.take() }
    }
}

/// An owned [`Source`] that can be split, but not iterated.
pub(crate) struct ErasedSource<'s> {
    contents: Contents,
    /// The methods for the type in `contents`.
    methods: &'s dyn SourceMethods,
    brand: Brand<'s>,
}

// SAFETY: it owns a `Source`, which is `Send`.
unsafe impl Send for ErasedSource<'_> {}

impl<'s> ErasedSource<'s> {
    /// See [`Source::len`].
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.contents.len
    }

    /// See [`Source::first_segment_len`].
    #[inline]
    pub(super) fn first_segment_len(&self) -> usize {
        self.contents.first_segment_len
    }

    /// See [`Source::IS_STREAM`].
    pub(crate) fn is_stream(&self) -> bool {
        self.methods.is_stream()
    }

    /// Moves at most `max_len` positions from `rest` to the empty `front`. Either is `None` afterwards
    /// if it has no positions. It panics if [`Source::split_at`] returns parts of the wrong lengths.
    #[inline]
    pub(super) fn move_prefix(rest: &mut Option<Self>, max_len: usize, front: &mut Option<Self>) {
        let Some(Self { contents: Contents { len, .. }, methods, .. }) = *rest else { return };
        if len <= max_len {
            mem::swap(rest, front);
        } else {
            // SAFETY: the methods are those of the source in `rest`.
            unsafe { methods.split_at(rest, max_len, front) };
            let front_len = front.as_ref().map_or(0, Self::len);
            let back_len = rest.as_ref().map_or(0, Self::len);
            let has_right_lengths = match len {
                OPEN_ENDED => front_len <= max_len,
                _ => front_len == max_len && back_len == len - max_len,
            };
            if !has_right_lengths {
                // `rest` may be shared, and no thread must find positions that it does not have.
                unwind::discard((rest.take(), front.take()));
                panic_on_wrong_lengths(max_len, len, front_len, back_len);
            }
            Self::drop_if_empty(rest);
        }
        Self::drop_if_empty(front);
    }

    #[inline]
    fn drop_if_empty(source: &mut Option<Self>) {
        if source.as_ref().is_some_and(|source| source.len() == 0) {
            hint::cold_path();
            *source = None;
        }
    }

    /// See [`Source::split_open_ended`]. A half without positions is `None`.
    pub(super) fn split_open_ended(self, consumed_len: usize) -> (Option<Self>, Option<Self>) {
        let Self { contents, methods, .. } = &mut *ManuallyDrop::new(self);
        // SAFETY: the methods match the contents, which are not used again.
        let (front, back) = unsafe { methods.split_open_ended(contents, consumed_len) };
        let wrap = |contents| Self { contents, methods: *methods, brand: PhantomData };
        let mut halves = (Some(wrap(front)), back.map(wrap));
        Self::drop_if_empty(&mut halves.0);
        Self::drop_if_empty(&mut halves.1);
        halves
    }

    /// See [`Source::start_read_ahead`].
    pub(super) fn start_read_ahead(&mut self, max_len: usize) -> Option<ReadAhead<'s>> {
        // SAFETY: the methods match the contents.
        unsafe { self.methods.start_read_ahead(&mut self.contents, max_len) }
    }
}

impl Drop for ErasedSource<'_> {
    fn drop(&mut self) {
        // SAFETY: the methods match the contents, which are not used again.
        unsafe { self.methods.drop_source(&mut self.contents) };
    }
}

/// A source or a `Box` of one, and its lengths. It has no destructor.
struct Contents {
    /// An `UnsafeCell`, since the source may contain one.
    words: UnsafeCell<MaybeUninit<[usize; INLINE_WORD_COUNT]>>,
    len: usize,
    first_segment_len: usize,
}

const fn fits_inline<S>() -> bool {
    size_of::<S>() <= size_of::<[usize; INLINE_WORD_COUNT]>()
        && align_of::<S>() <= align_of::<usize>()
}

impl Contents {
    #[inline(always)]
    fn new<S: Source>(source: S) -> Self {
        let len = source.len();
        let first_segment_len =
            if const { S::HAS_SEGMENTS } { source.first_segment_len() } else { len };
        let words = UnsafeCell::new(MaybeUninit::uninit());
        if const { fits_inline::<S>() } {
            // SAFETY: `words` has the size and the alignment for an `S`.
            unsafe { words.get().cast::<S>().write(source) };
        } else {
            // SAFETY: a `Box` of a sized type is one word.
            unsafe { words.get().cast::<Box<S>>().write(Box::new(source)) };
        }
        Self { words, len, first_segment_len }
    }

    /// # Safety
    ///
    /// `self` must come from `new::<S>`, and must not be used again.
    #[inline(always)]
    unsafe fn take<S>(&mut self) -> S {
        let words = self.words.get();
        // SAFETY: `new` has written a value of that type, which has not been moved out.
        unsafe {
            if const { fits_inline::<S>() } {
                words.cast::<S>().read()
            } else {
                *words.cast::<Box<S>>().read()
            }
        }
    }

    /// # Safety
    ///
    /// `self` must come from `new::<S>`.
    unsafe fn get_mut<S>(&mut self) -> &mut S {
        let words = self.words.get();
        // SAFETY: as in `take`.
        unsafe {
            if const { fits_inline::<S>() } {
                &mut *words.cast::<S>()
            } else {
                &mut *words.cast::<Box<S>>()
            }
        }
    }
}

/// The methods of one source type. Each `unsafe` one requires a source of that type. Those that take
/// `Contents`, except `start_read_ahead`, move the source out of them, even if they panic.
trait SourceMethods: Sync {
    fn is_stream(&self) -> bool;
    unsafe fn split_at<'s>(
        &self,
        rest: &mut Option<ErasedSource<'s>>,
        index: usize,
        front: &mut Option<ErasedSource<'s>>,
    );
    unsafe fn split_open_ended(
        &self,
        source: &mut Contents,
        consumed_len: usize,
    ) -> (Contents, Option<Contents>);
    unsafe fn start_read_ahead(
        &self,
        source: &mut Contents,
        max_len: usize,
    ) -> Option<ReadAhead<'_>>;
    unsafe fn drop_source(&self, source: &mut Contents);
}

struct TypedMethods<S>(PhantomData<fn(S) -> S>);

impl<S: Source> SourceMethods for TypedMethods<S> {
    fn is_stream(&self) -> bool {
        S::IS_STREAM
    }

    unsafe fn split_at<'s>(
        &self,
        rest: &mut Option<ErasedSource<'s>>,
        index: usize,
        front: &mut Option<ErasedSource<'s>>,
    ) {
        let Some(erased) = rest.take() else { return };
        let ErasedSource { contents, methods, .. } = &mut *ManuallyDrop::new(erased);
        // SAFETY: by the trait's contract. The contents are not used again.
        let parts = unsafe { contents.take::<S>() }.split_at(index);
        let erase = |source| ErasedSource {
            contents: Contents::new::<S>(source),
            methods: *methods,
            brand: PhantomData,
        };
        // `erase` may panic, and neither part is stored then.
        (*front, *rest) = (Some(erase(parts.0)), Some(erase(parts.1)));
    }

    unsafe fn split_open_ended(
        &self,
        source: &mut Contents,
        consumed_len: usize,
    ) -> (Contents, Option<Contents>) {
        // SAFETY: by the trait's contract.
        match unsafe { source.take::<S>() }.split_open_ended(consumed_len) {
            (front, Some(back)) => (Contents::new(front), Some(Contents::new(back))),
            (front, None) => (Contents::new(front), None),
        }
    }

    unsafe fn start_read_ahead(
        &self,
        source: &mut Contents,
        max_len: usize,
    ) -> Option<ReadAhead<'_>> {
        // SAFETY: by the trait's contract.
        unsafe { source.get_mut::<S>() }.start_read_ahead(max_len)
    }

    unsafe fn drop_source(&self, source: &mut Contents) {
        // SAFETY: by the trait's contract.
        drop(unsafe { source.take::<S>() });
    }
}

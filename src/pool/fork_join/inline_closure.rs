//! A type-erased closure that needs no allocation if it is small.
//!
//! For a tiny scope task, an allocation that another thread frees costs more than all the queuing.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::mem::MaybeUninit;

/// More words would avoid the allocation for more closures, and make every queue entry larger.
type Storage = MaybeUninit<[usize; 5]>;

/// Like `Box<dyn FnOnce(&A) + Send + 'a>`, except that dropping it leaks the closure.
pub(super) struct InlineClosure<'a, A> {
    /// Holds a closure of the type for which `call` was instantiated.
    storage: Storage,
    call: unsafe fn(&Storage, &A),
    /// Gives this type the auto traits and the lifetime of the closure.
    closure: PhantomData<Box<dyn FnOnce(&A) + Send + 'a>>,
}

const fn fits_in_storage<F>() -> bool {
    size_of::<F>() <= size_of::<Storage>() && align_of::<F>() <= align_of::<Storage>()
}

impl<'a, A> InlineClosure<'a, A> {
    #[inline]
    pub(super) fn new<F: FnOnce(&A) + Send + 'a>(closure: F) -> Self {
        if const { fits_in_storage::<F>() } {
            Self::store(closure)
        } else {
            Self::store(Box::new(closure))
        }
    }

    #[inline]
    fn store<F: FnOnce(&A) + Send + 'a>(closure: F) -> Self {
        /// # Safety
        ///
        /// `storage` must hold an `F`, which must not be used afterwards.
        unsafe fn call<F: FnOnce(&A), A>(storage: &Storage, argument: &A) {
            // SAFETY: the caller guarantees that this moves out a valid `F`.
            let closure = unsafe { storage.as_ptr().cast::<F>().read() };
            closure(argument);
        }
        assert!(fits_in_storage::<F>());
        let mut storage = Storage::uninit();
        // SAFETY: `storage` has the size and the alignment of an `F`.
        unsafe { storage.as_mut_ptr().cast::<F>().write(closure) };
        Self { storage, call: call::<F, A>, closure: PhantomData }
    }

    #[inline]
    pub(super) fn call(self, argument: &A) {
        // SAFETY: `store` wrote the matching closure, and `self` is consumed.
        unsafe { (self.call)(&self.storage, argument) };
    }
}

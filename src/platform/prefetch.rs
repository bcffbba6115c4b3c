//! Software prefetching.
#![allow(unsafe_code)]

/// Starts to load the `T` at `address` into the cache. `address` need not be valid.
#[inline(always)]
pub(crate) fn prefetch<T>(address: *const T) {
    #[cfg(all(target_arch = "x86_64", not(any(miri, parlin_portable))))]
    {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // In a debug build, `step_by` would cost more than the cache miss.
        let mut offset = 0;
        while offset < size_of::<T>() {
            // SAFETY: every x86-64 processor has this instruction. It is a hint, and cannot fault.
            unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast::<i8>().wrapping_add(offset)) };
            offset += 64;
        }
    }
    #[cfg(not(all(target_arch = "x86_64", not(any(miri, parlin_portable)))))]
    let _ = address;
}

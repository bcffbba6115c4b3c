//! Large buffers, whose cost is mostly the page faults of their first use.
#![allow(unsafe_code)]

/// Reserves capacity for `additional` items that are about to be written, on huge pages where the
/// allocator allows that.
#[inline]
pub(crate) fn reserve<T>(vec: &mut Vec<T>, additional: usize) {
    if vec.capacity() - vec.len() < additional {
        vec.reserve(additional);
        advise_huge_pages(vec.as_mut_ptr().cast(), vec.capacity() * size_of::<T>());
    }
}

cfg_select! {
    all(target_os = "linux", target_env = "gnu", not(any(miri, parlin_portable))) => {
        /// A smaller buffer may contain no aligned 2 MiB page.
        const MIN_ADVISED_BYTES: usize = 4 << 20;

        /// Applies `MADV_HUGEPAGE` to the allocation at `start`, if it is a mapping of its own.
        ///
        /// The advice is a property of the mapping and cannot be removed. On part of a mapping it
        /// would split that, so that `realloc` could not use `mremap` and would copy. On the heap
        /// it would outlive the allocation.
        fn advise_huge_pages(start: *mut u8, bytes: usize) {
            if bytes >= MIN_ADVISED_BYTES
                && let Some((mapping, len)) = find_dedicated_mapping(start, bytes)
            {
                // SAFETY: this advice changes neither contents nor permissions. If the kernel
                // rejects it, the buffer stays on small pages.
                unsafe { libc::madvise(mapping.cast(), len, libc::MADV_HUGEPAGE) };
            }
        }

        /// The address and length of the mapping that glibc's `malloc` created for this allocation
        /// alone. Such a mapping begins with two words: zero, and its length with bit 1 set.
        fn find_dedicated_mapping(start: *mut u8, bytes: usize) -> Option<(*mut u8, usize)> {
            const IS_MMAPPED: usize = 0b10;

            let mut header = [0_usize; 2];
            let iov_len = size_of_val(&header);
            let mapping = start.wrapping_sub(iov_len);
            // SAFETY: `sysconf` has no preconditions.
            let page_size = usize::try_from(unsafe { libc::sysconf(libc::_SC_PAGESIZE) }).ok()?;
            if !mapping.addr().is_multiple_of(page_size) {
                return None;
            }
            // The header is outside the allocation, and under another allocator it may belong to
            // anything. So the kernel reads it, not this program.
            let local = libc::iovec { iov_base: header.as_mut_ptr().cast(), iov_len };
            let remote = libc::iovec { iov_base: mapping.cast(), iov_len };
            // SAFETY: the call writes only to `header`, which stays zero if it fails.
            unsafe { libc::process_vm_readv(libc::getpid(), &local, 1, &remote, 1, 0) };
            let len = header[1] ^ IS_MMAPPED;
            let is_dedicated = header[0] == 0
                && len.is_multiple_of(page_size)
                && (bytes..bytes + 2 * page_size).contains(&len);
            is_dedicated.then_some((mapping, len))
        }
    }
    _ => {
        fn advise_huge_pages(_start: *mut u8, _bytes: usize) {}
    }
}

//! CPU affinity masks. On Linux a new thread inherits the mask of the thread that spawns it, which
//! for a pool's later threads can be any caller. On other systems these functions do nothing.
#![allow(unsafe_code)]

/// The CPUs on which a thread may run, if the system reports them.
#[derive(Clone, Copy, Default)]
pub(crate) struct CpuSet(Option<system::Mask>);

impl CpuSet {
    pub(crate) fn for_current_thread() -> Self {
        Self(system::get_thread_mask())
    }

    /// The mask of the main thread, which is the one that `taskset` sets.
    pub(crate) fn for_process() -> Self {
        Self(system::get_process_mask())
    }

    pub(crate) fn apply_to_current_thread(&self) {
        if let Some(mask) = &self.0 {
            system::set_thread_mask(mask);
        }
    }
}

#[cfg(all(target_os = "linux", not(miri)))]
mod system {
    /// The layout of `cpu_set_t`: one bit for each of 1,024 CPUs.
    pub(super) type Mask = [usize; size_of::<libc::cpu_set_t>() / size_of::<usize>()];

    /// The thread ID by which the system calls mean their caller.
    const CALLER: libc::pid_t = 0;

    fn get_mask(thread_id: libc::pid_t) -> Option<Mask> {
        let mut mask: Mask = [0; _];
        // SAFETY: `mask` is valid for writes of its size.
        let status = unsafe {
            libc::sched_getaffinity(thread_id, size_of::<Mask>(), mask.as_mut_ptr().cast())
        };
        (status == 0).then_some(mask)
    }

    pub(super) fn get_thread_mask() -> Option<Mask> {
        get_mask(CALLER)
    }

    pub(super) fn get_process_mask() -> Option<Mask> {
        get_mask(std::process::id().cast_signed())
    }

    pub(super) fn set_thread_mask(mask: &Mask) {
        // SAFETY: `mask` is valid for reads of its size. If the call fails because none of the CPUs
        // is still available, the thread keeps its mask.
        unsafe { libc::sched_setaffinity(CALLER, size_of::<Mask>(), mask.as_ptr().cast()) };
    }
}

#[cfg(not(all(target_os = "linux", not(miri))))]
mod system {
    pub(super) type Mask = ();

    pub(super) fn get_thread_mask() -> Option<Mask> {
        None
    }

    pub(super) fn get_process_mask() -> Option<Mask> {
        None
    }

    pub(super) fn set_thread_mask(_mask: &Mask) {}
}

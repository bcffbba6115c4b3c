//! Measures whether another thread of this process is computing or blocked.
#![allow(unsafe_code)]

use std::time::Duration;

/// Queries the operating system about one thread, from any thread. It may outlive that thread.
pub(crate) struct ThreadProbe(Option<system::Thread>);

impl ThreadProbe {
    pub(crate) fn for_current_thread() -> Self {
        Self(system::Thread::current())
    }

    /// The CPU time that the thread has used, if the system reports it. On Windows it advances in
    /// steps of 15.6 ms.
    pub(crate) fn cpu_time(&self) -> Option<Duration> {
        self.0.as_ref()?.cpu_time()
    }

    /// Whether the thread is known to be running or waiting for a core. Only Linux and Apple's
    /// systems report this.
    pub(crate) fn is_runnable(&self) -> bool {
        self.0.as_ref().is_some_and(system::Thread::is_runnable)
    }
}

#[cfg(all(any(target_os = "linux", target_os = "freebsd"), not(miri)))]
mod system {
    use std::time::Duration;
    use std::{fs, mem};

    pub(super) struct Thread {
        clock: libc::clockid_t,
        /// The thread's directory name in `/proc/self/task`.
        task_id: Option<libc::c_long>,
    }

    impl Thread {
        pub(super) fn current() -> Option<Self> {
            let mut clock = 0;
            // SAFETY: the current thread is alive, and `clock` is valid for writes.
            let status = unsafe { libc::pthread_getcpuclockid(libc::pthread_self(), &mut clock) };
            let task_id = cfg_select! {
                all(target_os = "linux", not(parlin_portable)) => {
                    // SAFETY: the system call takes no arguments and cannot fail.
                    Some(unsafe { libc::syscall(libc::SYS_gettid) })
                }
                _ => None,
            };
            (status == 0).then_some(Self { clock, task_id })
        }

        pub(super) fn cpu_time(&self) -> Option<Duration> {
            // SAFETY: a `timespec` consists of integers.
            let mut time: libc::timespec = unsafe { mem::zeroed() };
            // SAFETY: `time` is valid for writes. The clock of an exited thread returns an error.
            let status = unsafe { libc::clock_gettime(self.clock, &mut time) };
            (status == 0).then(|| Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
        }

        pub(super) fn is_runnable(&self) -> bool {
            let Some(task_id) = self.task_id else { return false };
            let Ok(stat) = fs::read(format!("/proc/self/task/{task_id}/stat")) else {
                return false;
            };
            // The state follows the thread's name, which is in parentheses and may contain any byte.
            stat.rsplit(|byte| *byte == b')').next().is_some_and(|rest| rest.starts_with(b" R"))
        }
    }
}

#[cfg(all(target_vendor = "apple", not(miri)))]
mod system {
    use std::mem;
    use std::time::Duration;

    pub(super) struct Thread(libc::mach_port_t);

    impl Thread {
        pub(super) fn current() -> Option<Self> {
            // SAFETY: the current thread is alive. The call adds no port right to release.
            Some(Self(unsafe { libc::pthread_mach_thread_np(libc::pthread_self()) }))
        }

        fn read_info(&self) -> Option<libc::thread_basic_info> {
            // SAFETY: the struct consists of integers.
            let mut info: libc::thread_basic_info = unsafe { mem::zeroed() };
            let mut word_count = libc::THREAD_BASIC_INFO_COUNT;
            let flavor = libc::THREAD_BASIC_INFO as libc::thread_flavor_t;
            // SAFETY: `info` is valid for writes of `word_count` words. The port of an exited
            // thread returns an error.
            let status = unsafe {
                libc::thread_info(self.0, flavor, (&raw mut info).cast(), &mut word_count)
            };
            (status == libc::KERN_SUCCESS).then_some(info)
        }

        pub(super) fn cpu_time(&self) -> Option<Duration> {
            let to_duration = |time: libc::time_value_t| {
                Duration::new(time.seconds as u64, time.microseconds as u32 * 1000)
            };
            let info = self.read_info()?;
            Some(to_duration(info.user_time) + to_duration(info.system_time))
        }

        pub(super) fn is_runnable(&self) -> bool {
            self.read_info().is_some_and(|info| info.run_state == libc::TH_STATE_RUNNING)
        }
    }
}

#[cfg(all(windows, not(miri)))]
mod system {
    use std::os::windows::io::{AsRawHandle, BorrowedHandle, OwnedHandle, RawHandle};
    use std::time::Duration;

    /// Win32's `FILETIME`: a count of 100 ns intervals.
    #[derive(Clone, Copy, Default)]
    #[repr(C)]
    struct FileTime {
        low: u32,
        high: u32,
    }

    #[link(name = "kernel32")]
    unsafe extern "system" {
        safe fn GetCurrentThread() -> RawHandle;
        fn GetThreadTimes(
            thread: RawHandle,
            creation: &mut FileTime,
            exit: &mut FileTime,
            kernel: &mut FileTime,
            user: &mut FileTime,
        ) -> i32;
    }

    pub(super) struct Thread(OwnedHandle);

    impl Thread {
        pub(super) fn current() -> Option<Self> {
            // SAFETY: the pseudo handle of the current thread is always open.
            let pseudo_handle = unsafe { BorrowedHandle::borrow_raw(GetCurrentThread()) };
            // Its duplicate is a real handle, which other threads can use.
            pseudo_handle.try_clone_to_owned().ok().map(Self)
        }

        pub(super) fn cpu_time(&self) -> Option<Duration> {
            let to_duration = |time: FileTime| {
                Duration::from_nanos((u64::from(time.high) << 32 | u64::from(time.low)) * 100)
            };
            let [creation, exit, kernel, user] = &mut [FileTime::default(); 4];
            // SAFETY: `self` keeps the handle open.
            let status =
                unsafe { GetThreadTimes(self.0.as_raw_handle(), creation, exit, kernel, user) };
            (status != 0).then(|| to_duration(*kernel) + to_duration(*user))
        }

        pub(super) fn is_runnable(&self) -> bool {
            false
        }
    }
}

#[cfg(any(
    miri,
    not(any(target_os = "linux", target_os = "freebsd", target_vendor = "apple", windows))
))]
mod system {
    use std::time::Duration;

    pub(super) enum Thread {}

    impl Thread {
        pub(super) fn current() -> Option<Self> {
            None
        }

        pub(super) fn cpu_time(&self) -> Option<Duration> {
            match *self {}
        }

        pub(super) fn is_runnable(&self) -> bool {
            match *self {}
        }
    }
}

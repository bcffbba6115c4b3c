//! Systems that allow few threads, and CPU affinity masks.
#![allow(unsafe_code)]

use std::error::Error;
use std::{fs, io, mem, thread};

use parlin::ThreadPoolBuilder;
use parlin::prelude::*;
use parlin::task::Builder;

use crate::common::{catch_panic_message, in_new_processes};
use crate::smoke;

/// So large that all other mappings are negligible.
const STACK: u64 = 1 << 30;
const VARIABLES: &[(&str, &str)] =
    &[("RUST_MIN_STACK", "1073741824"), ("MALLOC_ARENA_MAX", "1"), ("PARLIN_NUM_THREADS", "4")];
const THREAD_LIMITS: [usize; 3] = [0, 1, 3];

/// Leaves address space for only `threads` more stacks, after which `pthread_create` gives `EAGAIN`.
fn limit_thread_count(threads: usize) {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let size = status.lines().find_map(|line| line.strip_prefix("VmSize:")?.strip_suffix("kB"));
    let used = size.unwrap().trim().parse::<u64>().unwrap() << 10;
    let limit = (used + threads as u64 * STACK + STACK / 2) as libc::rlim_t;
    let limit = libc::rlimit { rlim_cur: limit, rlim_max: limit };
    // SAFETY: the pointer is valid for reads.
    assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_AS, &limit) }, 0);
}

#[test]
fn the_default_pool_works_with_the_threads_that_start() {
    in_new_processes(&[VARIABLES; 3], |case| {
        let allowed = THREAD_LIMITS[case];
        limit_thread_count(allowed);
        smoke::run_all();
        let stats = parlin::current_pool_stats();
        assert_eq!((stats.threads, stats.missing_threads), (allowed, 4 - allowed));
    });
}

#[test]
fn a_build_returns_the_systems_error() {
    in_new_processes(&[VARIABLES; 3], |case| {
        limit_thread_count(THREAD_LIMITS[case]);
        let error = ThreadPoolBuilder::new().num_threads(4).build().unwrap_err();
        let cause = error.source().and_then(|cause| cause.downcast_ref::<io::Error>());
        assert_eq!(cause.and_then(io::Error::raw_os_error), Some(libc::EAGAIN));
    });
}

#[test]
fn a_dedicated_thread_that_cannot_start_is_reported() {
    in_new_processes(&[VARIABLES], |_| {
        limit_thread_count(0);
        let error = Builder::new().long_running().spawn(|| ()).wait().unwrap_err();
        assert!(error.to_string().contains("thread"), "{error}");
        let message = catch_panic_message(|| (0..3).into_par_iter().into_seq());
        assert!(message.contains("could not start"), "{message}");
    });
}

/// Restricts the current thread to the CPU that it is running on.
fn pin_current_thread() {
    // SAFETY: a `cpu_set_t` consists of integers, and is passed with its own size.
    let status = unsafe {
        let mut cpu_set: libc::cpu_set_t = mem::zeroed();
        libc::CPU_SET(libc::sched_getcpu() as usize, &mut cpu_set);
        libc::sched_setaffinity(0, size_of_val(&cpu_set), &cpu_set)
    };
    assert_eq!(status, 0);
}

fn count_cpus() -> usize {
    thread::available_parallelism().unwrap().get()
}

#[test]
fn one_processor_serves_one_thread_or_many() {
    in_new_processes(&[&[], &[("PARLIN_NUM_THREADS", "16")]], |case| {
        pin_current_thread();
        assert_eq!(parlin::current_num_threads(), [1, 16][case]);
        smoke::run_all();
    });
}

#[test]
fn each_pool_follows_the_affinity_mask_at_its_build() {
    in_new_processes(&[&[]], |_| {
        let get_default_size = || ThreadPoolBuilder::new().build().unwrap().current_num_threads();
        let pin_and_build = move || (pin_current_thread(), get_default_size()).1;
        assert_eq!(thread::spawn(pin_and_build).join().unwrap(), 1);
        assert_eq!(get_default_size(), count_cpus());
        assert_eq!(pin_and_build(), 1);
    });
}

#[test]
fn later_threads_do_not_inherit_the_mask_of_a_pinned_caller() {
    in_new_processes(&[&[]], |_| {
        let expected = count_cpus();
        let builder = ThreadPoolBuilder::new().num_threads(1).caller_participates(true);
        let growable_pool = builder.max_threads(2).build().unwrap();
        let limited_pool =
            ThreadPoolBuilder::new().num_threads(1).caller_participates(true).build().unwrap();
        pin_current_thread();

        let count_in_task = |builder: Builder| builder.spawn(count_cpus).wait().unwrap();
        let count_in_fair_task = || count_in_task(Builder::new().prefer_fairness());
        assert_eq!(growable_pool.install(count_in_fair_task), expected);
        assert_eq!(limited_pool.install(count_in_fair_task), expected);
        assert_eq!(count_in_task(Builder::new().pool(&limited_pool).long_running()), expected);
        assert_eq!((growable_pool.stats().injections, limited_pool.stats().spares), (1, 1));
    });
}

//! The builder, and the thread-count variables.

use std::thread;

use parlin::ThreadPoolBuilder;
use parlin::prelude::*;

use crate::common::in_new_processes;

#[test]
fn the_variables_size_the_default_pool() {
    const PARLIN: &str = "PARLIN_NUM_THREADS";
    const RAYON: &str = "RAYON_NUM_THREADS";
    let cores = thread::available_parallelism().unwrap().get();
    let cases: [(&[_], _); 9] = [
        (&[(PARLIN, "")], cores),
        (&[(PARLIN, "0")], cores),
        (&[(PARLIN, " 4 ")], 4),
        (&[(PARLIN, "many")], cores),
        (&[(PARLIN, "1000000000")], parlin::max_num_threads()),
        (&[(PARLIN, "99999999999999999999999")], parlin::max_num_threads()),
        (&[(RAYON, "5")], 5),
        (&[(PARLIN, "3"), (RAYON, "5")], 3),
        (&[(PARLIN, ""), (RAYON, "5")], 5),
    ];
    let messages = in_new_processes(&cases.map(|case| case.0), move |case| {
        assert_eq!((0..1000).into_par_iter().sum::<u32>(), 499_500);
        assert_eq!(parlin::current_num_threads(), cases[case].1);
        assert_eq!(
            ThreadPoolBuilder::new().num_threads(1).build().unwrap().current_num_threads(),
            1
        );
    });
    for (message, (variables, _)) in messages.iter().zip(cases) {
        let expected = match variables {
            [(_, "many")] => {
                "parlin: ignoring PARLIN_NUM_THREADS=\"many\", which is not a number of threads\n"
            }
            _ => "",
        };
        assert_eq!(message, expected);
    }
}

#[test]
fn too_many_threads_are_rejected_with_their_count() {
    let error = ThreadPoolBuilder::new().num_threads(1025).build().unwrap_err();
    assert_eq!(error.to_string(), "a thread pool can have at most 1024 threads, not 1025");
}

#[test]
fn a_global_pool_with_its_own_stacks_runs_everything_on_its_named_threads() {
    in_new_processes(&[&[]], |_| {
        let builder = ThreadPoolBuilder::new().num_threads(3).stack_size(1 << 20);
        builder.thread_name(|i| format!("worker-{i}")).build_global().unwrap();
        let is_worker = || thread::current().name().is_some_and(|name| name.starts_with("worker-"));
        assert!((0..1000).into_par_iter().all(|_| is_worker()));
        assert_eq!(parlin::join(is_worker, is_worker), (true, true));
        assert!(parlin::scope(|_| is_worker()));

        let error = ThreadPoolBuilder::new().build_global().unwrap_err();
        assert_eq!(error.to_string(), "the global thread pool has already started");
    });
}

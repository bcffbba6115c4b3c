//! The data structures that the scheduler is built from. None of them refers to a pool.

pub(super) mod append_only_list;
pub(super) mod bitmap;
pub(super) mod config;
pub(crate) mod current_task;
pub(super) mod global_queue;
pub(super) mod idle;
pub(super) mod job_class;
pub(super) mod local_queue;
pub(super) mod priority;
pub(super) mod private_list;
pub(super) mod slots;
pub(super) mod spin;
pub(crate) mod split_flag;
pub(super) mod thread_set;
pub(super) mod wait_list;

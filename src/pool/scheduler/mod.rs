//! The state of a pool and of each thread that works in it. These modules call each other freely.
//!
//! # Why the library's waits cannot deadlock
//!
//! A waiting thread runs only jobs that it depends on (*work isolation*), so it may hold a lock
//! across the wait. It is left to show that those jobs always get a thread.
//!
//! 1. A loop, `join` or scope keeps its pending work in its [`work_group`], and queues only help
//!    requests. Its owner can therefore run all the work that no helper has started, wherever the
//!    requests are. It waits only for helpers that are running.
//! 2. A task, or the call of an external thread, needs a worker. If a slot is free, the
//!    [sleep protocol](super::primitives::idle) makes sure that a worker sees it. If a slot's holder
//!    is running, that thread later releases the slot, searches for jobs, or parks.
//! 3. A thread parks only through an [`event`] count, which first suspends its slots. If all slots
//!    are suspended, the pool is *stalled* and notifies its stall event. A waiter whose dependency
//!    is queued then has a [`spare`] thread borrow a slot and run that dependency.
//!
//! A job that blocks outside the library keeps its slot. The starvation monitor handles that case,
//! in a pool that may grow.

pub(super) mod broadcast_queue;
pub(super) mod context;
pub(super) mod event;
pub(super) mod find_job;
pub(super) mod group_guard;
pub(super) mod group_wait;
pub(super) mod injection;
pub(super) mod job;
pub(super) mod lifecycle;
mod private_work;
pub(super) mod registry;
pub(super) mod spare;
pub(super) mod thread_data;
pub(super) mod thread_index;
pub(super) mod work_group;
pub(super) mod work_ref;

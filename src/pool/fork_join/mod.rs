//! Structured parallelism: calls that return only when all the closures that they forked have ended.

pub(super) mod broadcast_context;
pub(super) mod entry;
mod inline_closure;
pub(super) mod join;
mod private_fork;
pub(super) mod scope;
pub(super) mod scope_fifo;
mod scope_queue;
pub(super) mod stack_job;

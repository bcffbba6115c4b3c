//! What a thread does while it waits for a task.
//!
//! Work isolation: it runs only the task and its [`dependencies`]. It [`inline`]s those in its own
//! queue or scheduler. If others are queued in a stalled pool, it starts a [`spare`] thread for
//! them. Otherwise it parks until the task finishes or its [`watcher`] finds something to run.

pub(super) mod blocking;
mod dependencies;
pub(super) mod inline;
pub(super) mod scope_owner;
mod spare;
mod watcher;

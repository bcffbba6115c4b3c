//! The options of a task that has yet to be created.

use super::cancellation::token::CancellationToken;
use super::header::{Hints, Target, WaitMode};
use crate::pool::Priority;

#[derive(Clone, Default)]
pub(super) struct TaskOptions {
    /// Its `priority` is overwritten when the task is created.
    pub(super) hints: Hints,
    /// `None` inherits the priority of the code that creates the task.
    pub(super) priority: Option<Priority>,
    pub(super) token: Option<CancellationToken>,
    pub(super) target: Target,
    pub(super) wait_mode: WaitMode,
}

impl From<Target> for TaskOptions {
    fn from(target: Target) -> Self {
        Self { target, ..Self::default() }
    }
}

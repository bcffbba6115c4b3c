//! Traverses the tasks that a task cannot finish without: its antecedents, its attached children,
//! the dispatcher tasks of its scheduler, and their dependencies in turn.

use crate::sync::Arc;
use crate::task::header::{TaskLocation, TaskRef, WaitMode};
use crate::task::lifecycle;

#[derive(Clone, Copy)]
pub(super) struct Dependency<'a> {
    pub(super) task: &'a TaskRef,
    pub(super) location: &'a TaskLocation,
    /// False if the task is one of several alternatives, as under `when_any`.
    pub(super) is_required: bool,
}

/// Calls `visitor` on `root` and its dependencies, with siblings newest first. `visitor` returns
/// whether it ran the task. The dependents of a task that it ran are visited again, since they may
/// have been queued. Returns whether any task was run.
pub(super) fn visit_dependencies(
    root: &TaskRef,
    visitor: &mut dyn FnMut(Dependency<'_>) -> bool,
) -> bool {
    let mut search = Traversal { visitor, stack: Vec::new(), run_count: 0 };
    search.visit(root, true);
    while let Some(mut frame) = search.stack.pop() {
        match frame.unvisited.pop().filter(|_| !frame.task.header().has_finished()) {
            Some(next) => {
                let is_required = frame.is_required && frame.wait_mode == WaitMode::All;
                search.stack.push(frame);
                search.visit(&next, is_required);
            }
            None if search.run_count != frame.initial_run_count => {
                search.visit(&frame.task, frame.is_required);
            }
            None => {}
        }
    }
    search.run_count > 0
}

/// Like [`visit_dependencies`], but fails each cancelled task instead of passing it to `try_run`.
pub(super) fn run_dependencies(root: &TaskRef, try_run: impl Fn(Dependency<'_>) -> bool) -> bool {
    visit_dependencies(root, &mut |dependency| {
        lifecycle::fail_if_cancelled(dependency.task) || try_run(dependency)
    })
}

/// A depth-first search with an explicit stack, since a chain can be a million tasks long.
struct Traversal<'a> {
    visitor: &'a mut dyn FnMut(Dependency<'_>) -> bool,
    stack: Vec<Frame>,
    run_count: usize,
}

struct Frame {
    task: TaskRef,
    is_required: bool,
    unvisited: Vec<TaskRef>,
    wait_mode: WaitMode,
    initial_run_count: usize,
}

impl Traversal<'_> {
    /// Calls the visitor on `task`, and then pushes a frame for its dependencies if it has any.
    fn visit(&mut self, task: &TaskRef, is_required: bool) {
        let header = task.header();
        let mut location = header.locate();
        while (self.visitor)(Dependency { task, location: &location, is_required }) {
            self.run_count += 1;
            if header.has_finished() {
                return;
            }
            location = header.locate();
        }
        let (unvisited, wait_mode) = match location {
            TaskLocation::AfterAntecedents => (task.list_antecedents(), header.wait_mode),
            TaskLocation::InScheduler(scheduler) => (scheduler.list_dispatchers(), WaitMode::Any),
            TaskLocation::AfterChildren(children) => (children, WaitMode::All),
            TaskLocation::InPool(_) | TaskLocation::Running => return,
        };
        self.stack.push(Frame {
            task: Arc::clone(task),
            is_required,
            unvisited,
            wait_mode,
            initial_run_count: self.run_count,
        });
    }
}

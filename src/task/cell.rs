//! The single allocation of a task: its [`Header`], and its closure or its result.
//!
//! Only this file is compiled for each closure type. The rest sees a task as a [`TaskRef`].

use std::mem;
use std::task::{Wake, Waker};

use super::error::Error;
use super::header::{ErasedTask, Header, TaskRef};
use super::lifecycle;
use super::options::TaskOptions;
use crate::pool::QueuedTask;
use crate::sync::{Arc, Mutex};
use crate::unwind;

/// A task with a result of type `T`.
pub(super) trait TypedTask<T>: ErasedTask {
    fn take_result(&self) -> Option<T>;
}

/// The handles that a task owns until it runs, and then passes to its closure.
pub(super) trait Antecedents: Send + 'static {
    fn to_task_refs(&self) -> Vec<TaskRef>;
}

impl Antecedents for () {
    fn to_task_refs(&self) -> Vec<TaskRef> {
        Vec::new()
    }
}

struct TaskCell<A, F, T> {
    header: Header,
    contents: Mutex<Contents<A, F, T>>,
}

enum Contents<A, F, T> {
    Body(A, F),
    Result(T),
    Empty,
}

/// Creates and starts a task that calls `body` once its `antecedents` have finished.
pub(super) fn spawn<A, F, T>(options: TaskOptions, antecedents: A, body: F) -> Arc<dyn TypedTask<T>>
where
    A: Antecedents,
    F: FnOnce(A) -> Result<T, Error> + Send + 'static,
    T: Send + 'static,
{
    let (task, start) = create(options, antecedents, body);
    start();
    task
}

/// Like [`spawn`], but the task starts only when the second result is called.
pub(super) fn create<A, F, T>(
    mut options: TaskOptions,
    antecedents: A,
    body: F,
) -> (Arc<dyn TypedTask<T>>, impl FnOnce())
where
    A: Antecedents,
    F: FnOnce(A) -> Result<T, Error> + Send + 'static,
    T: Send + 'static,
{
    let antecedent_refs = antecedents.to_task_refs();
    let parent = lifecycle::resolve_options(&mut options, &antecedent_refs);
    let TaskOptions { hints, token, target, wait_mode, .. } = options;
    let cell = Arc::new(TaskCell {
        header: Header::new(hints, token, &target, wait_mode, antecedent_refs.len()),
        contents: Mutex::new(Contents::Body(antecedents, body)),
    });
    let task: TaskRef = cell.clone();
    (cell, move || lifecycle::start_task(task, target, parent, antecedent_refs))
}

impl<A, F, T> TaskCell<A, F, T> {
    fn take_contents(&self) -> Contents<A, F, T> {
        mem::replace(&mut self.contents.lock(), Contents::Empty)
    }
}

impl<A, F, T> Drop for TaskCell<A, F, T> {
    /// Any thread may drop the last reference, so a panic in the contents' destructor is caught.
    fn drop(&mut self) {
        unwind::discard(mem::replace(self.contents.get_mut(), Contents::Empty));
    }
}

impl<A, F, T> ErasedTask for TaskCell<A, F, T>
where
    A: Antecedents,
    F: FnOnce(A) -> Result<T, Error> + Send + 'static,
    T: Send + 'static,
{
    fn header(&self) -> &Header {
        &self.header
    }

    fn run_body(&self) -> Result<(), Error> {
        if let Contents::Body(antecedents, body) = self.take_contents() {
            let result = body(antecedents)?;
            *self.contents.lock() = Contents::Result(result);
        }
        Ok(())
    }

    fn drop_body(&self) {
        self.take_contents();
    }

    fn list_antecedents(&self) -> Vec<TaskRef> {
        match &*self.contents.lock() {
            Contents::Body(antecedents, _) => antecedents.to_task_refs(),
            Contents::Result(_) | Contents::Empty => Vec::new(),
        }
    }

    fn into_waker(self: Arc<Self>) -> Waker {
        Waker::from(self)
    }
}

impl<A, F, T> TypedTask<T> for TaskCell<A, F, T>
where
    Self: ErasedTask,
{
    fn take_result(&self) -> Option<T> {
        let Contents::Result(result) = self.take_contents() else { return None };
        Some(result)
    }
}

impl<A, F, T> QueuedTask for TaskCell<A, F, T>
where
    A: Antecedents,
    F: FnOnce(A) -> Result<T, Error> + Send + 'static,
    T: Send + 'static,
{
    fn run(self: Arc<Self>) {
        lifecycle::run_task(&(self as TaskRef));
    }

    fn has_started(&self) -> bool {
        self.header.is_claimed()
    }
}

impl<A: 'static, F: 'static, T: 'static> Wake for TaskCell<A, F, T>
where
    Self: ErasedTask,
{
    fn wake(self: Arc<Self>) {
        lifecycle::complete_antecedent(self);
    }
}

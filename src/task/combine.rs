//! Tasks that combine the outcomes of other tasks.
//!
//! Collecting outcomes is cheap, so they run inline on the thread that finishes the last antecedent.

use super::error::Error;
use super::handle::Task;
use super::header::{Target, WaitMode};
use super::options::TaskOptions;

/// A task that finishes when all of `tasks` have, with their results in order.
///
/// If any fail, so does it, with their failures in order as its [`children`](Error::children). To
/// keep every outcome instead, pass `task.then(|outcome| outcome)` for each.
///
/// # Examples
///
/// ```
/// use parlin::task;
///
/// let squares = task::when_all((1..=3).map(|i| task::spawn(move || i * i)));
/// assert_eq!(squares.wait().unwrap(), [1, 4, 9]);
/// ```
pub fn when_all<T: Send + 'static>(tasks: impl IntoIterator<Item = Task<T>>) -> Task<Vec<T>> {
    Task::start(Target::Inline(None).into(), Vec::from_iter(tasks), |tasks| {
        let mut results = Vec::with_capacity(tasks.len());
        let mut failures = None;
        for task in tasks {
            match task.take_outcome() {
                Ok(result) => results.push(result),
                Err(error) => Error::record_child(&mut failures, error),
            }
        }
        failures.map_or(Ok(results), Err)
    })
}

/// The result of [`when_any`].
#[derive(Debug)]
pub struct First<T> {
    /// The index of the task that finished.
    pub index: usize,
    /// The outcome of that task.
    pub outcome: Result<T, Error>,
    /// The other tasks, in their original order. They keep running.
    pub rest: Vec<Task<T>>,
}

/// A task that finishes as soon as one of `tasks` has, in success or failure. Of several that have
/// finished by then, it takes the earliest in the list.
///
/// # Panics
///
/// If there are no tasks.
///
/// # Examples
///
/// ```
/// use parlin::task;
///
/// let (sender, receiver) = std::sync::mpsc::channel();
/// let slow = task::Builder::new().long_running().spawn(move || receiver.recv().unwrap());
/// let mut first = task::when_any([slow, task::spawn(|| "fast")]).wait().unwrap();
/// assert_eq!((first.index, first.outcome.unwrap()), (1, "fast"));
/// sender.send("slow").unwrap();
/// assert_eq!(first.rest.remove(0).wait().unwrap(), "slow");
/// ```
#[track_caller]
pub fn when_any<T: Send + 'static>(tasks: impl IntoIterator<Item = Task<T>>) -> Task<First<T>> {
    let tasks = Vec::from_iter(tasks);
    assert!(!tasks.is_empty(), "`when_any` needs at least one task");
    let options = TaskOptions { wait_mode: WaitMode::Any, ..Target::Inline(None).into() };
    Task::start(options, tasks, |mut rest| {
        let index = rest.iter().position(Task::is_finished).expect("an antecedent has finished");
        Ok(First { index, outcome: rest.remove(index).take_outcome(), rest })
    })
}

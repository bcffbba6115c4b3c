//! The error of a failed task.

use std::any::Any;
use std::{error, fmt, io, iter, panic};

use crate::sync::{Arc, Mutex};
use crate::unwind::{self, Payload};

/// Why a task has no result: its own failure, those of its attached children, or both.
///
/// A task fails if it panics, is cancelled before it starts, cannot get its dedicated thread, or is
/// rejected by its scheduler. The message includes the cause, so there is no `source`.
///
/// # Examples
///
/// ```
/// let error = parlin::task::spawn(|| panic!("invalid input")).wait().unwrap_err();
/// assert_eq!(error.to_string(), "the task panicked: invalid input");
/// ```
#[derive(Clone)]
pub struct Error(Box<Failures>);

#[derive(Clone, Default)]
struct Failures {
    /// Shared, since a child's failure goes to both its waiter and its parent.
    own: Option<Arc<Cause>>,
    /// None of these has children: descendants are flattened, so that no method recurses.
    children: Vec<Error>,
}

pub(super) enum Cause {
    Panic { message: String, payload: Mutex<Option<Payload>> },
    Cancelled,
    ThreadSpawn(io::Error),
    SchedulerPanic { message: String },
    Rejected { reason: String },
}

/// Catches a panic in the payload's destructor. An error can hold many payloads, and two such
/// panics would abort the process.
impl Drop for Cause {
    fn drop(&mut self) {
        if let Self::Panic { payload, .. } = self {
            unwind::discard(payload.get_mut().take());
        }
    }
}

impl Error {
    pub(super) fn new(cause: Cause) -> Self {
        Self(Box::new(Failures { own: Some(Arc::new(cause)), children: Vec::new() }))
    }

    pub(super) fn from_panic(payload: Payload) -> Self {
        Self::new(Cause::Panic {
            message: extract_message(&payload),
            payload: Mutex::new(Some(payload)),
        })
    }

    pub(super) fn from_scheduler_panic(payload: Payload) -> Self {
        let message = extract_message(&payload);
        unwind::discard(payload);
        Self::new(Cause::SchedulerPanic { message })
    }

    /// Merges a task's `own` failure into `slot`, which holds those of its children.
    pub(super) fn record_own(slot: &mut Option<Self>, mut own: Self) {
        own.0.children.extend(slot.take().into_iter().flat_map(|earlier| earlier.0.children));
        *slot = Some(own);
    }

    /// Merges the failures of `child` into `slot`, which holds its parent's error.
    pub(super) fn record_child(slot: &mut Option<Self>, child: Self) {
        let Failures { own, children } = *child.0;
        let all = &mut slot.get_or_insert_with(|| Self(Box::default())).0.children;
        all.extend(
            own.map(|own| Self(Box::new(Failures { own: Some(own), children: Vec::new() }))),
        );
        all.extend(children);
    }

    fn causes(&self) -> impl Iterator<Item = &Cause> {
        iter::once(self).chain(self.children()).filter_map(|error| error.0.own.as_deref())
    }

    /// Whether the task or any of its [`children`](Self::children) panicked.
    ///
    /// # Examples
    ///
    /// ```
    /// assert!(parlin::task::spawn(|| panic!()).wait().unwrap_err().is_panic());
    /// ```
    pub fn is_panic(&self) -> bool {
        self.causes().any(|cause| matches!(cause, Cause::Panic { .. }))
    }

    /// Whether every failure, of the task and of its [`children`](Self::children), is a
    /// cancellation.
    ///
    /// # Examples
    ///
    /// ```
    /// let token = parlin::CancellationToken::new();
    /// token.cancel();
    /// let task = parlin::task::Builder::new().cancellation(&token).spawn(|| ());
    /// assert!(task.wait().unwrap_err().is_cancelled());
    /// ```
    pub fn is_cancelled(&self) -> bool {
        self.causes().all(|cause| matches!(cause, Cause::Cancelled))
    }

    /// The failures of the task's attached children and their descendants, one for each, or those
    /// of the tasks given to [`when_all`](super::when_all).
    ///
    /// # Examples
    ///
    /// ```
    /// use parlin::task;
    ///
    /// let parent = task::spawn(|| {
    ///     task::Builder::new().attached_to_parent().spawn(|| panic!("child"));
    /// });
    /// let error = parent.wait().unwrap_err();
    /// assert_eq!(error.children()[0].to_string(), "the task panicked: child");
    /// ```
    pub fn children(&self) -> &[Error] {
        &self.0.children
    }

    /// The payloads of the task's panic and of its children's, in that order.
    ///
    /// A payload cannot be cloned. If a clone of this error, or the parent's error, has already
    /// returned it, its message is returned as a `String` instead.
    ///
    /// # Examples
    ///
    /// ```
    /// let error = parlin::task::spawn(|| std::panic::panic_any(7_u8)).wait().unwrap_err();
    /// assert_eq!(error.into_payloads()[0].downcast_ref(), Some(&7_u8));
    /// ```
    pub fn into_payloads(self) -> Vec<Box<dyn Any + Send>> {
        let take = |cause: &Cause| {
            let Cause::Panic { message, payload } = cause else { return None };
            Some(payload.lock().take().unwrap_or_else(|| Box::new(message.clone())))
        };
        self.causes().filter_map(take).collect()
    }

    /// Resumes the first panic. If there was none, panics with this error's message.
    ///
    /// # Examples
    ///
    /// ```should_panic
    /// parlin::task::spawn(|| panic!("again")).wait().unwrap_or_else(|error| error.resume_unwind())
    /// ```
    #[track_caller]
    pub fn resume_unwind(self) -> ! {
        assert!(self.is_panic(), "{self}");
        let mut payloads = self.into_payloads();
        let first = payloads.swap_remove(0);
        for payload in payloads {
            unwind::discard(payload);
        }
        panic::resume_unwind(first)
    }
}

fn extract_message(payload: &Payload) -> String {
    let literal = payload.downcast_ref::<&str>().copied();
    let text = literal.or_else(|| payload.downcast_ref::<String>().map(String::as_str));
    text.unwrap_or("its payload is not text").to_owned()
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Panic { message, .. } => write!(f, "the task panicked: {message}"),
            Self::Cancelled => f.write_str("the task was cancelled"),
            Self::ThreadSpawn(error) => write!(f, "the task's thread could not start: {error}"),
            Self::SchedulerPanic { message } => write!(f, "the scheduler panicked: {message}"),
            Self::Rejected { reason } => write!(f, "the scheduler did not run the task: {reason}"),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(own) = &self.0.own {
            write!(f, "{own}{}", if self.children().is_empty() { "" } else { "; " })?;
        }
        match self.children() {
            [] => Ok(()),
            [only] => write!(f, "a child task failed ({only})"),
            all @ [first, ..] => write!(f, "{} child tasks failed (first, {first})", all.len()),
        }
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Error").field(&format_args!("{self}")).finish()
    }
}

impl error::Error for Error {}

//! The primitives of every build except that of the loom models.

pub(super) use std::sync::Mutex as PoisoningMutex;
pub(crate) use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU8, AtomicUsize, fence};
pub(crate) use std::sync::{MutexGuard, OnceLock};
pub(super) use std::thread::LocalKey;
pub(crate) use std::{thread, thread_local};

pub(crate) use crossbeam_deque as deque;

pub(crate) use crate::platform::asymmetric_fence;
pub(crate) use crate::platform::clock::{CoarseInstant, Instant};

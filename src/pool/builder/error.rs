//! The error of building a pool.

use std::error::Error;
use std::{fmt, io};

use crate::pool::primitives::config;

/// Why a pool could not be built. If a thread could not start, [`Error::source`] returns the cause.
#[derive(Debug)]
pub struct ThreadPoolBuildError(pub(super) BuildErrorKind);

#[derive(Debug)]
pub(super) enum BuildErrorKind {
    GlobalPoolStarted,
    AlreadyInPool,
    TooManyThreads(usize),
    MaximumTooLow { max_threads: usize, num_threads: usize },
    Spawn(io::Error),
}

impl fmt::Display for ThreadPoolBuildError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use BuildErrorKind::*;
        match &self.0 {
            GlobalPoolStarted => f.write_str("the global thread pool has already started"),
            AlreadyInPool => f.write_str("the current thread already works in a pool"),
            TooManyThreads(count) => {
                let max_count = config::max_num_threads();
                write!(f, "a thread pool can have at most {max_count} threads, not {count}")
            }
            MaximumTooLow { max_threads, num_threads } => {
                write!(f, "max_threads is {max_threads}, but the pool starts with {num_threads}")
            }
            Spawn(_) => f.write_str("a pool thread could not start"),
        }
    }
}

impl Error for ThreadPoolBuildError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        match &self.0 {
            BuildErrorKind::Spawn(error) => Some(error),
            _ => None,
        }
    }
}

//! One program that uses rayon's whole user API, compiled against rayon and against parlin.
//!
//! Within it, `lib` names the crate. It checks types as it compiles, and both builds must record the
//! same results as they run.
#![allow(clippy::duplicate_mod, reason = "compiling each file twice is the point")]

use std::fmt::Debug;
use std::panic::{RefUnwindSafe, UnwindSafe};

/// Each expression that was run, with its result.
type Records = Vec<(&'static str, String)>;

macro_rules! record {
    ($records:ident; $($result:expr;)*) => {
        $($records.push((stringify!($result), format!("{:?}", $result)));)*
    };
}

/// Checks that each expression has the named type, which has the listed traits.
macro_rules! named {
    ($traits:tt $($type:ty = $value:expr;)*) => { $(named!(@one $traits $type = $value);)* };
    (@one [$($bound:tt)*] $type:ty = $value:expr) => {{
        fn check<T: $($bound)*>(_: T) {}
        check::<$type>($value);
    }};
}

/// What an iterator has if its parts do, as long as it borrows nothing mutably.
trait SharedTraits: Debug + Send + Sync + Unpin + UnwindSafe + RefUnwindSafe {}
impl<T: Debug + Send + Sync + Unpin + UnwindSafe + RefUnwindSafe> SharedTraits for T {}

/// What is left of [`SharedTraits`] if it does.
trait ExclusiveTraits: Debug + Send + Sync + Unpin + RefUnwindSafe {}
impl<T: Debug + Send + Sync + Unpin + RefUnwindSafe> ExclusiveTraits for T {}

macro_rules! program {
    ($module:ident: $crate_name:ident) => {
        #[path = "."]
        mod $module {
            use ::$crate_name as lib;

            pub mod adaptors;
            pub mod pool;
            pub mod sources;
            pub mod terminals;
        }
    };
}

program!(on_rayon: rayon);
program!(on_parlin: parlin);

macro_rules! compare_records {
    ($($part:ident)*) => {$(
        #[test]
        fn $part() {
            let (actual, expected) = (on_parlin::$part::run(), on_rayon::$part::run());
            assert!(!actual.is_empty());
            itertools::assert_equal(actual, expected);
        }
    )*};
}

compare_records!(adaptors pool sources terminals);

//! Function multiversioning: compiles a loop for the build's target, for AVX2 and for AVX-512, and
//! selects a variant at run time.
//!
//! Users build for baseline x86-64. Code that is inlined into the AVX2 or AVX-512 variant, their
//! closures included, may use the wider instructions. All variants give the same results, because
//! Rust neither reassociates nor fuses float operations.
//!
//! A debug build vectorises nothing, so it has only the portable variant, which compiles faster.
#![allow(unsafe_code)]

use std::cell::Cell;

/// The instruction set of a loop's variant, narrowest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum SimdLevel {
    Portable,
    Avx2,
    Avx512,
}

thread_local! {
    /// The level that [`dispatch`] selects on this thread, once that is known. It is supported.
    static THREAD_LEVEL: Cell<Option<SimdLevel>> = const { Cell::new(None) };
}

impl SimdLevel {
    /// The widest level that both this build and this processor support.
    #[inline]
    pub(crate) fn widest() -> Self {
        *variants::WIDEST
    }

    /// Limits [`dispatch`] on this thread to `self`, and returns the previous limit.
    #[inline]
    pub(crate) fn make_limit(self) -> Self {
        let widest = Self::widest();
        THREAD_LEVEL.replace(Some(self.min(widest))).unwrap_or(widest)
    }
}

/// Calls `body(input, output, shared)` in the widest variant that the processor and the thread's
/// limit allow.
///
/// `body`, and each function between it and the hot loop, must be `#[inline(always)]`: a function
/// that is not inlined is compiled for the baseline only. Pass the loop's data as the three
/// arguments rather than as captures, because only parameters get the `noalias` attribute.
#[inline(always)]
pub(crate) fn dispatch<I, O, S, R>(
    input: I,
    output: O,
    shared: S,
    body: impl FnOnce(I, O, S) -> R,
) -> R {
    #[cfg(all(target_arch = "x86_64", not(any(debug_assertions, miri, parlin_portable))))]
    match variants::select_level() {
        // SAFETY: the level is selected only if the processor has each feature that `call` enables.
        SimdLevel::Avx512 => return unsafe { variants::avx512::call(input, output, shared, body) },
        // SAFETY: as above.
        SimdLevel::Avx2 => return unsafe { variants::avx2::call(input, output, shared, body) },
        SimdLevel::Portable => {}
    }
    call_portable(input, output, shared, body)
}

#[inline(never)]
fn call_portable<I, O, S, R>(input: I, output: O, shared: S, body: impl FnOnce(I, O, S) -> R) -> R {
    body(input, output, shared)
}

#[cfg(not(all(target_arch = "x86_64", not(any(debug_assertions, miri, parlin_portable)))))]
mod variants {
    pub(super) const WIDEST: &super::SimdLevel = &super::SimdLevel::Portable;
}

#[cfg(all(target_arch = "x86_64", not(any(debug_assertions, miri, parlin_portable))))]
mod variants {
    use std::env;
    use std::sync::LazyLock;

    use super::{SimdLevel, THREAD_LEVEL};

    /// The environment variable `PARLIN_VECTOR` can lower it, to test or time the other variants.
    pub(super) static WIDEST: LazyLock<SimdLevel> = LazyLock::new(|| {
        let limit = env::var_os("PARLIN_VECTOR").unwrap_or_default();
        if limit == "portable" || !avx2::is_supported() {
            SimdLevel::Portable
        } else if limit == "avx2" || !avx512::is_supported() {
            SimdLevel::Avx2
        } else {
            SimdLevel::Avx512
        }
    });

    #[inline]
    pub(super) fn select_level() -> SimdLevel {
        #[cold]
        fn initialize_level() -> SimdLevel {
            SimdLevel::Avx512.make_limit()
        }
        THREAD_LEVEL.get().unwrap_or_else(initialize_level)
    }

    /// Defines a feature test and an entry point from one list of features.
    ///
    /// Each variant has its own module, and therefore its own codegen unit with a private copy of
    /// the user's closure. LLVM inlines a private function with one caller almost regardless of its
    /// size, whereas a large closure shared by three callers would remain baseline code.
    macro_rules! define_variant {
        ($name:ident: $($feature:tt)*) => {
            pub(super) mod $name {
                pub(super) fn is_supported() -> bool {
                    $(is_x86_feature_detected!($feature))&&*
                }

                $(#[target_feature(enable = $feature)])*
                pub(in crate::platform::vector) fn call<I, O, S, R>(
                    input: I,
                    output: O,
                    shared: S,
                    body: impl FnOnce(I, O, S) -> R,
                ) -> R {
                    body(input, output, shared)
                }
            }
        };
    }

    define_variant!(avx2: "avx2" "bmi1" "bmi2" "fma" "lzcnt" "popcnt");
    // Requiring VBMI2 also excludes the early processors that lower their clock for 512-bit vectors.
    define_variant!(avx512:
        "avx512f" "avx512vl" "avx512dq" "avx512bw" "avx512vbmi2" "bmi1" "bmi2" "lzcnt" "popcnt");
}

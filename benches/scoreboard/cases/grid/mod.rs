//! Every family of source, adaptor, terminal and target, at several sizes and on several kinds of
//! item.

use fastrand::Rng;
use parlin_benches::Suite;

use super::{MILLION, generate_vec};

const UP_TO_10_000: &[usize] = &[100, 10_000];
const UP_TO_1M: &[usize] = &[100, 10_000, MILLION];
const UP_TO_16M: &[usize] = &[100, 10_000, MILLION, 16 * MILLION];

/// Defines a case for each row and size. A row has a name, the sequential expression, and after `=>`
/// the parallel one if it differs. `$input(len)` generates `$v`, and `$items` iterates over `$v`.
macro_rules! grid {
    ($suite:ident, $family:literal, $sizes:expr, $input:expr, |$v:ident $(, $items:ident)?| $rows:tt) => {
        grid!(@rows $suite, $family, $sizes, $input, $v, [$($items)?], $rows);
    };
    (@rows $suite:ident, $family:literal, $sizes:expr, $input:expr, $v:ident, $items:tt, {
        $($name:literal $(.$option:ident($($argument:expr)?))*: $sequential:expr $(=> $parallel:expr)?;)*
    }) => {$(
        for &len in $sizes {
            let name = parlin_benches::format_case_name(concat!($family, ": ", $name), len);
            let case = $suite.case(name, $input(len))$(.$option($($argument)?))*;
            let case = case.sequential(grid!(@variant $v, $items, iter, $sequential));
            add_rayon_and_parlin!(case, grid!(@variant $v, $items, par_iter, $($parallel,)? $sequential)).run();
        }
    )*};
    (@variant $v:ident, [$($items:ident)?], $iter:ident, $variant:expr $(, $unused:expr)?) => {
        #[allow(unused_variables, unused_mut)]
        move |$v| {
            $(let mut $items = $v.$iter();)?
            $variant
        }
    };
}

mod adaptors;
mod callers;
mod items;
mod sources;
mod targets;
mod terminals;

pub(super) fn run_cases(suite: &Suite<'_>) {
    let any_caller = &suite.allow_in_pool_calls();
    sources::run_cases(any_caller);
    adaptors::run_cases(any_caller);
    terminals::run_cases(any_caller);
    targets::run_cases(any_caller);
    items::run_cases(any_caller);
    callers::run_cases(suite);
}

fn generate_integers(len: usize) -> impl FnOnce(&mut Rng) -> Vec<u32> {
    generate_vec(len, |rng| rng.u32(..))
}

fn generate_floats(len: usize) -> impl FnOnce(&mut Rng) -> Vec<f64> {
    generate_vec(len, |rng| rng.f64())
}

fn is_close(a: &f64, b: &f64) -> bool {
    (a - b).abs() <= b.abs() * 1e-9
}

#[inline]
fn mix_bits(x: &u32) -> u64 {
    u64::from(x ^ (x >> 7))
}

/// True for one `u32` value.
#[inline]
fn is_rare(x: &u32) -> bool {
    *x == 0x1234_5678
}

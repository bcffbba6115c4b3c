//! A recursive radix-2 Fourier transform: a tree of joins, with a loop of butterflies at each node.

use std::f64::consts::TAU;

use fastrand::Rng;

use super::lib::{self, prelude::*};

const LEN: usize = 1 << 17;
/// Shorter transforms run on one thread.
const MIN_PARALLEL_LEN: usize = 1 << 10;

type Complex = (f64, f64);

pub fn generate_input(rng: &mut Rng) -> Vec<Complex> {
    (0..LEN).map(|_| (rng.f64() - 0.5, 0.0)).collect()
}

pub fn run(signal: &[Complex]) -> Vec<Complex> {
    let compute_twiddle = |index| {
        let (sin, cos) = (-TAU * index as f64 / LEN as f64).sin_cos();
        (cos, sin)
    };
    let twiddles: Vec<_> = (0..LEN / 2).into_par_iter().map(compute_twiddle).collect();
    let mut spectrum = vec![(0.0, 0.0); LEN];
    transform(signal, &mut spectrum, &twiddles);
    spectrum
}

/// Writes the transform of every `LEN / output.len()`th item of `input` to `output`.
fn transform(input: &[Complex], output: &mut [Complex], twiddles: &[Complex]) {
    let len = output.len();
    if len == 1 {
        output[0] = input[0];
        return;
    }
    let stride = LEN / len;
    let (even, odd) = output.split_at_mut(len / 2);
    let apply_butterfly = |(index, (even, odd)): (usize, (&mut Complex, &mut Complex))| {
        let (re, im) = twiddles[index * stride];
        let rotated = (odd.0 * re - odd.1 * im, odd.0 * im + odd.1 * re);
        *odd = (even.0 - rotated.0, even.1 - rotated.1);
        *even = (even.0 + rotated.0, even.1 + rotated.1);
    };
    if len < MIN_PARALLEL_LEN {
        transform(input, even, twiddles);
        transform(&input[stride..], odd, twiddles);
        even.iter_mut().zip(odd).enumerate().for_each(apply_butterfly);
    } else {
        lib::join(
            || transform(input, even, twiddles),
            || transform(&input[stride..], odd, twiddles),
        );
        even.par_iter_mut().zip(odd.par_iter_mut()).enumerate().for_each(apply_butterfly);
    }
}

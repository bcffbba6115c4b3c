use parlin::prelude::*;

struct Matrix;

fn main() {
    Matrix.par_iter();
    Matrix.par_iter_mut();
    Matrix.into_par_iter();
    Matrix.par_map(|_| ());
}

// With a concrete type the message would list the sources, which change with the features.
fn sequential_inner<I: Iterator>(inner: fn(u8) -> I) {
    let _ = (0..9).into_par_iter().flat_map(inner);
}

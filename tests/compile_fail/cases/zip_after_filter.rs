use parlin::prelude::*;

fn is_odd(i: &u8) -> bool {
    i % 2 == 1
}

fn main() {
    let _ = (0..9).into_par_iter().filter(is_odd).zip(0..9);
    let _ = (0..9).into_par_iter().filter(is_odd).enumerate().zip(0..9);
    let _ = (0..9).into_par_iter().filter(is_odd).rev();
    let _ = (0..9_u8).par_bridge().zip(0..9);
}

// With a concrete type the message would list the indexed iterators, which change with the features.
fn as_argument(odd: impl ParallelIterator) {
    let _ = (0..9).into_par_iter().zip(odd);
}

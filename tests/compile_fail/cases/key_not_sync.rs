use std::cell::Cell;

use parlin::prelude::*;

fn main() {
    let divisor = Cell::new(3_u8);
    let _: Vec<_> = (0..9_u8).into_par_iter().group_by(|i| i % divisor.get()).collect();
    let _: Vec<_> = (0..9_u8).into_par_iter().order_by(|i| i % divisor.get()).collect();
}

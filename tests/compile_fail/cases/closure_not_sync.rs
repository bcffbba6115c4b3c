use std::cell::{Cell, RefCell};
use std::rc::Rc;

use parlin::prelude::*;

fn main() {
    let last = Cell::new(0_u8);
    (0..9).into_par_iter().for_each(|i| last.set(i));
    let row = Cell::new(0_u16);
    parlin::parallel::for_range(0..9, |i| row.set(i));

    let offset = Rc::new(1_u32);
    let _: Vec<u32> = [1_u32, 2].par_map(|n| n + *offset).collect();

    let seen = RefCell::new(Vec::<u8>::new());
    (0..9).into_par_iter().filter(move |i| seen.borrow().contains(i)).count();
}

// This one compiles: generic code need not name `Shareable`.
fn with_std_bounds(keep: impl Fn(&u8) -> bool + Sync + Send) -> usize {
    (0..9).into_par_iter().filter(keep).count()
}

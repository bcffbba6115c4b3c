use std::rc::Rc;

use parlin::prelude::*;

fn main() {
    (0..9).into_par_iter().for_each_with(Rc::new(0), |_, _| {});
    let _ = (0..9).into_par_iter().map(Rc::new);
}

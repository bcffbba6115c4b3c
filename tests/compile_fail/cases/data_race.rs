use parlin::prelude::*;

fn main() {
    let mut total = 0;
    (0..9).into_par_iter().for_each(|i| total += i);

    let mut cells = vec![0; 9];
    cells.par_iter_mut().for_each(|cell| *cell = cells.len());
}

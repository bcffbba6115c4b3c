use parlin::prelude::*;

fn main() {
    let lazy = {
        let cells = vec![1, 2];
        cells.par_iter().skip(1)
    };
    lazy.count();

    (0..9).into_par_iter().map_init(String::new, |scratch, _| scratch.as_str()).count();
}

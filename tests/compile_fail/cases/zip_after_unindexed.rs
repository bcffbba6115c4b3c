use parlin::prelude::*;

fn is_odd(i: &u8) -> bool {
    i % 2 == 1
}

fn main() {
    let _ = (0..9).into_par_iter().group_by(is_odd).zip(0..9);
    let _ = (0..9).into_par_iter().count_by(is_odd).rev();
    let _ = "text".par_lines().zip(0..9);
    let _ = b"text".par_lines().chunks(2);
}

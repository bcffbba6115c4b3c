use parlin::prelude::*;

fn main() {
    let names = vec![String::from("oak")];
    let _ = names.into_par_iter().group_by(|name| name.as_str());
}

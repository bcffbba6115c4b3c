use parlin::CancellationToken;
use parlin::prelude::*;

fn main() {
    let token = CancellationToken::new();
    let _ = (0..9_u8).into_par_iter().with_cancellation(&token).map(u32::from).count();
}

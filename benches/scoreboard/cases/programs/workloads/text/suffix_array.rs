//! The suffix array of a DNA sequence by prefix doubling: each round sorts the suffixes by two ranks.

use fastrand::Rng;

use super::lib::prelude::*;

const LEN: usize = 100_000;

pub fn generate_input(rng: &mut Rng) -> Vec<u8> {
    (0..LEN).map(|_| b"ACGT"[rng.usize(..4)]).collect()
}

pub fn run(sequence: &[u8]) -> Vec<u32> {
    // Rank 0 stands for the end of the sequence.
    let mut ranks: Vec<u32> = sequence.par_iter().map(|base| u32::from(*base)).collect();
    let mut prefix_len = 1;
    loop {
        let get_entry = |start: usize| {
            let next_rank = ranks.get(start + prefix_len).copied().unwrap_or(0);
            (ranks[start], next_rank, start as u32)
        };
        let mut entries: Vec<_> = (0..LEN).into_par_iter().map(get_entry).collect();
        entries.par_sort_unstable();

        let mut rank = 0;
        for group in entries.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
            rank += 1;
            for (_, _, start) in group {
                ranks[*start as usize] = rank;
            }
        }
        if rank as usize == LEN {
            return entries.par_iter().map(|(_, _, start)| *start).collect();
        }
        prefix_len *= 2;
    }
}

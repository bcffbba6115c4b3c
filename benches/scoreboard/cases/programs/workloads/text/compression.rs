//! Compresses blocks of a file independently, by replacing repeats with back references.

use fastrand::Rng;

use super::lib::prelude::*;

const BLOCK_LEN: usize = 16 << 10;
const MIN_MATCH_LEN: usize = 4;
const TABLE_BITS: u32 = 12;
/// Precedes a back reference. The input has no such byte.
const ESCAPE: u8 = 0xFF;

/// Text with a small vocabulary.
pub fn generate_input(rng: &mut Rng) -> Vec<u8> {
    let words: Vec<String> =
        (0..500).map(|_| (0..rng.u8(2..10)).map(|_| rng.lowercase()).collect()).collect();
    let text: Vec<&str> = (0..600_000).map(|_| &words[rng.usize(..words.len())][..]).collect();
    text.join(" ").into_bytes()
}

pub fn run(data: &[u8]) -> Vec<u8> {
    data.par_chunks(BLOCK_LEN).flat_map_iter(compress_block).collect()
}

fn compress_block(block: &[u8]) -> Vec<u8> {
    let mut last_starts = [0; 1 << TABLE_BITS];
    let mut output = Vec::new();
    let mut start = 0;
    while let Some(prefix) = block[start..].first_chunk::<MIN_MATCH_LEN>() {
        let hash = u32::from_le_bytes(*prefix).wrapping_mul(2_654_435_761) >> (32 - TABLE_BITS);
        let earlier_start = std::mem::replace(&mut last_starts[hash as usize], start);
        let pairs = block[earlier_start..start].iter().zip(&block[start..]).take(255);
        let match_len = pairs.take_while(|(a, b)| a == b).count();
        if match_len >= MIN_MATCH_LEN {
            output.extend([ESCAPE, match_len as u8]);
            output.extend((earlier_start as u16).to_le_bytes());
            start += match_len;
        } else {
            output.push(block[start]);
            start += 1;
        }
    }
    output.extend(&block[start..]);
    output
}

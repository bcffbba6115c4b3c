//! A custom source: the rows of a rectangle within a larger image.
//!
//! Three methods make it a parallel iterator with every operator.
//!
//! Run it with `cargo run --release --example custom_source`.

use parlin::iter::{IndexedSource, Source, from_source};
use parlin::prelude::*;

/// `rows` rows of `width` pixels, which start `stride` pixels apart.
struct Region<'a> {
    pixels: &'a mut [u8],
    stride: usize,
    width: usize,
    rows: usize,
}

impl<'a> Source for Region<'a> {
    type Item = &'a mut [u8];

    fn len(&self) -> usize {
        self.rows
    }

    fn split_at(self, row: usize) -> (Self, Self) {
        // The image may end before the last row's stride does.
        let offset = (row * self.stride).min(self.pixels.len());
        let (top, bottom) = self.pixels.split_at_mut(offset);
        (
            Self { pixels: top, rows: row, ..self },
            Self { pixels: bottom, rows: self.rows - row, ..self },
        )
    }

    fn into_items(self) -> impl Iterator<Item = Self::Item> {
        self.pixels.chunks_mut(self.stride).take(self.rows).map(move |row| &mut row[..self.width])
    }
}

// Each position yields exactly one item, so `zip` and `rev` work too.
impl IndexedSource for Region<'_> {}

fn main() {
    const STRIDE: usize = 24;
    let mut image = [b'.'; STRIDE * 8];

    let region =
        Region { pixels: &mut image[2 * STRIDE + 4..], stride: STRIDE, width: 16, rows: 6 };
    from_source(region).rev().enumerate().for_each(|(level, row)| {
        let end = row.len() - level;
        row[level..end].fill(b'#');
    });

    for row in image.chunks(STRIDE) {
        println!("{}", row.escape_ascii());
    }
}

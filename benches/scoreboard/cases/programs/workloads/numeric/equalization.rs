//! Histogram equalisation of an RGB image: a conversion to grey, a histogram, and a table lookup.

use fastrand::Rng;

use super::lib::prelude::*;

const PIXEL_COUNT: usize = 1920 * 1080;

/// A dark image, with three bytes for each pixel.
pub fn generate_input(rng: &mut Rng) -> Vec<u8> {
    (0..3 * PIXEL_COUNT).map(|_| rng.u8(..64) + rng.u8(..64)).collect()
}

pub fn run(image: &[u8]) -> Vec<u8> {
    let mut grey: Vec<u8> = image.par_chunks(3).map(convert_to_grey).collect();
    let create_histogram = || vec![0_usize; 256];
    let histogram = grey
        .par_iter()
        .fold(create_histogram, |mut histogram, level| {
            histogram[usize::from(*level)] += 1;
            histogram
        })
        .reduce(create_histogram, |left, right| {
            left.iter().zip(right).map(|(a, b)| a + b).collect()
        });

    let mut table = [0; 256];
    let mut cumulative_count = 0;
    for (entry, count) in table.iter_mut().zip(histogram) {
        cumulative_count += count;
        *entry = (cumulative_count * 255 / PIXEL_COUNT) as u8;
    }
    grey.par_iter_mut().for_each(|level| *level = table[usize::from(*level)]);
    grey
}

fn convert_to_grey(rgb: &[u8]) -> u8 {
    ((77 * u32::from(rgb[0]) + 150 * u32::from(rgb[1]) + 29 * u32::from(rgb[2])) >> 8) as u8
}

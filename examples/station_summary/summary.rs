//! The per-station statistics, and the parser of `name;value` rows.
//!
//! Values are fixed-point integers, so the sums are exact and do not depend on the order of the rows.

use std::{fmt, io};

use parlin::io::LineBlock;

const MAX_INTEGER_DIGITS: usize = 12;
const MAX_DECIMALS: usize = 6;
/// `SCALES[n]` converts a number with `n` decimals, read without its point, to millionths.
const SCALES: [i64; MAX_DECIMALS + 1] = [1_000_000, 100_000, 10_000, 1_000, 100, 10, 1];
/// An error message shows at most this many bytes of its row.
const MAX_SHOWN_ROW_LEN: usize = 80;

/// The statistics of one station, in millionths.
#[derive(Clone, Copy, PartialEq)]
struct Statistics {
    min: i64,
    max: i64,
    sum: i128,
    count: u64,
}

impl Statistics {
    fn new(value: i64) -> Self {
        Self { min: value, max: value, sum: value.into(), count: 1 }
    }

    fn merge(&mut self, other: Self) {
        self.min = self.min.min(other.min);
        self.max = self.max.max(other.max);
        self.sum += other.sum;
        self.count += other.count;
    }

    /// Rounds half away from zero.
    fn mean(&self) -> i64 {
        let count = i128::from(self.count);
        ((self.sum + self.sum.signum() * (count / 2)) / count) as i64
    }
}

/// The statistics of each station. It is displayed as `name;min;mean;max` lines, sorted by name.
#[derive(Default, PartialEq)]
pub struct Summary(foldhash::HashMap<Box<[u8]>, Statistics>);

impl Summary {
    /// Adds each row of `block`. The error for a bad row has its line number.
    pub fn add_block(mut self, block: &LineBlock) -> io::Result<Self> {
        for (line_number, mut row) in (block.first_line_number()..).zip(block.lines()) {
            if line_number == 1 {
                row = row.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(row);
            }
            if self.add_row(row).is_none() {
                let row = String::from_utf8_lossy(&row[..row.len().min(MAX_SHOWN_ROW_LEN)]);
                let message = format!(
                    "line {line_number}: expected `name;value` with a value such as -12.3, of at most \
                     {MAX_INTEGER_DIGITS} digits and {MAX_DECIMALS} decimals, but found {row:?}"
                );
                return Err(io::Error::new(io::ErrorKind::InvalidData, message));
            }
        }
        Ok(self)
    }

    /// Ignores a blank row, and returns `None` for a bad one.
    #[inline]
    pub fn add_row(&mut self, row: &[u8]) -> Option<()> {
        let Some(separator) = memchr::memchr(b';', row) else {
            return row.trim_ascii().is_empty().then_some(());
        };
        let name = row[..separator].trim_ascii();
        let statistics = Statistics::new(parse_millionths(row[separator + 1..].trim_ascii())?);
        match self.0.get_mut(name) {
            Some(total) => total.merge(statistics),
            None if name.is_empty() => return None,
            None => _ = self.0.insert(name.into(), statistics),
        }
        Some(())
    }

    pub fn merge(mut self, other: Self) -> Self {
        for (name, statistics) in other.0 {
            self.0.entry(name).and_modify(|total| total.merge(statistics)).or_insert(statistics);
        }
        self
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut stations: Vec<_> = self.0.iter().collect();
        stations.sort_unstable_by_key(|(name, _)| *name);
        for (name, statistics) in stations {
            let [min, mean, max] =
                [statistics.min, statistics.mean(), statistics.max].map(format_millionths);
            writeln!(f, "{};{min};{mean};{max}", String::from_utf8_lossy(name))?;
        }
        Ok(())
    }
}

#[inline]
fn parse_millionths(text: &[u8]) -> Option<i64> {
    let is_negative = text.starts_with(b"-");
    let digits = &text[usize::from(is_negative || text.starts_with(b"+"))..];
    let mut magnitude = 0_i64;
    let mut point = None;
    for (index, byte) in digits.iter().enumerate() {
        match byte {
            // An overflow needs more digits than the check below allows.
            b'0'..=b'9' => {
                magnitude = magnitude.wrapping_mul(10).wrapping_add((byte - b'0').into())
            }
            b'.' if point.is_none() => point = Some(index),
            _ => return None,
        }
    }
    let integer_len = point.unwrap_or(digits.len());
    let decimal_count = point.map_or(0, |point| digits.len() - point - 1);
    if integer_len > MAX_INTEGER_DIGITS || integer_len + decimal_count == 0 {
        return None;
    }
    let magnitude = SCALES.get(decimal_count)? * magnitude;
    Some(if is_negative { -magnitude } else { magnitude })
}

fn format_millionths(value: i64) -> String {
    let sign = if value < 0 { "-" } else { "" };
    let text = format!("{sign}{}.{:06}", value.abs() / SCALES[0], value.abs() % SCALES[0]);
    text.trim_end_matches('0').trim_end_matches('.').to_owned()
}

//! Cutting a byte stream into blocks at line boundaries.

use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::iter::FusedIterator;

use super::block::{LineBlock, count_line_endings};

/// A block of this size stays in the L2 cache between its read and its use. Smaller blocks cost more
/// system calls and hand-offs between threads.
const DEFAULT_CAPACITY: usize = 256 << 10;

/// A sequential iterator over the contents of a reader, in [`LineBlock`]s.
/// [`par_line_blocks`](super::par_line_blocks) is its parallel form.
///
/// A block is yielded as soon as a read completes a line, so lines from a pipe or a socket are not
/// delayed. An interrupted read is retried. Any other error is yielded and ends the iteration, and the
/// incomplete line before it is discarded.
#[derive(Debug)]
#[must_use = "iterators are lazy, and do nothing unless consumed"]
pub struct LineBlocks<R> {
    reader: BufReader<R>,
    next_line_number: u64,
    is_finished: bool,
}

impl<R: Read> LineBlocks<R> {
    /// Reads up to 256 KiB at a time from `reader`.
    ///
    /// # Examples
    ///
    /// ```
    /// assert_eq!(parlin::io::LineBlocks::new("a\nb\n".as_bytes()).count(), 1);
    /// ```
    pub fn new(reader: R) -> Self {
        Self::with_capacity(DEFAULT_CAPACITY, reader)
    }

    /// Reads up to `capacity` bytes at a time from `reader`. A block is longer than `capacity` by at
    /// most its first line, which may have any length.
    ///
    /// # Panics
    ///
    /// If `capacity` is 0.
    ///
    /// # Examples
    ///
    /// ```
    /// use parlin::prelude::*;
    ///
    /// let blocks = parlin::io::LineBlocks::with_capacity(4, "a\nb\na long line\n".as_bytes());
    /// let lens: Vec<_> = blocks.par_bridge().map(|block| block.unwrap().as_bytes().len()).collect();
    /// assert_eq!(lens, [4, 12]);
    /// ```
    #[track_caller]
    pub fn with_capacity(capacity: usize, reader: R) -> Self {
        assert!(
            capacity > 0,
            "`LineBlocks::with_capacity` needs a capacity of at least 1, but got 0"
        );
        Self {
            reader: BufReader::with_capacity(capacity, reader),
            next_line_number: 1,
            is_finished: false,
        }
    }

    /// Returns the bytes up to the last line ending of the first read that has one, or else up to the
    /// end of the input.
    fn read_whole_lines(&mut self) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        loop {
            let buffer = match self.reader.fill_buf() {
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                result => result?,
            };
            if buffer.is_empty() {
                self.is_finished = true;
                return Ok(bytes);
            }
            let last_ending = memchr::memrchr(b'\n', buffer);
            let len = last_ending.map_or(buffer.len(), |index| index + 1);
            bytes.extend_from_slice(&buffer[..len]);
            self.reader.consume(len);
            if last_ending.is_some() {
                return Ok(bytes);
            }
        }
    }
}

impl<R: Read> Iterator for LineBlocks<R> {
    type Item = io::Result<LineBlock>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.is_finished {
            return None;
        }
        match self.read_whole_lines() {
            Ok(bytes) if bytes.is_empty() => None,
            Ok(bytes) => {
                let first_line_number = self.next_line_number;
                self.next_line_number += count_line_endings(&bytes);
                Some(Ok(LineBlock { bytes, first_line_number }))
            }
            Err(error) => {
                self.is_finished = true;
                Some(Err(error))
            }
        }
    }
}

impl<R: Read> FusedIterator for LineBlocks<R> {}

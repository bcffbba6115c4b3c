//! A block of whole lines, with its location in the input.

use std::{fmt, io, iter};

/// One or more whole lines of an input, with their line endings. Only the input's last line may lack
/// a line ending.
#[derive(Clone, PartialEq, Eq)]
pub struct LineBlock {
    pub(super) bytes: Vec<u8>,
    pub(super) first_line_number: u64,
}

impl LineBlock {
    /// Returns the lines without their endings, which are `\n` or `\r\n`, as in
    /// [`BufRead::lines`](io::BufRead::lines). They need not be UTF-8.
    ///
    /// # Examples
    ///
    /// ```
    /// let block = parlin::io::LineBlocks::new(&b"a\r\n\n\xFF\n"[..]).next().unwrap().unwrap();
    /// assert!(block.lines().eq([&b"a"[..], b"", b"\xFF"]));
    /// ```
    #[inline]
    pub fn lines(&self) -> impl Iterator<Item = &[u8]> {
        let mut rest = &self.bytes[..];
        iter::from_fn(move || {
            let Some(index) = memchr::memchr(b'\n', rest) else {
                return rest.split_off(0..).filter(|last_line| !last_line.is_empty());
            };
            let line = &rest[..index];
            rest = &rest[index + 1..];
            Some(line.strip_suffix(b"\r").unwrap_or(line))
        })
    }

    /// Returns the number of the block's first line in the whole input, counting from 1.
    ///
    /// # Examples
    ///
    /// ```
    /// let mut blocks = parlin::io::LineBlocks::with_capacity(4, "a\nb\nc\n".as_bytes());
    /// let block = blocks.nth(1).unwrap().unwrap();
    /// assert!((block.first_line_number()..).zip(block.lines()).eq([(3, &b"c"[..])]));
    /// ```
    pub fn first_line_number(&self) -> u64 {
        self.first_line_number
    }

    /// Returns the block as text. [`str::lines`] then yields the same lines as [`lines`](Self::lines).
    ///
    /// # Errors
    ///
    /// [`InvalidData`](io::ErrorKind::InvalidData), with the number of the first line that is not
    /// UTF-8.
    ///
    /// # Examples
    ///
    /// ```
    /// let block = parlin::io::LineBlocks::new(&b"a\nb\xFF\n"[..]).next().unwrap().unwrap();
    /// assert_eq!(block.to_str().unwrap_err().to_string(), "line 2 is not UTF-8: it has the byte 0xFF");
    /// ```
    pub fn to_str(&self) -> io::Result<&str> {
        str::from_utf8(&self.bytes).map_err(|error| {
            let (valid, invalid) = self.bytes.split_at(error.valid_up_to());
            let line_number = self.first_line_number + count_line_endings(valid);
            let message =
                format!("line {line_number} is not UTF-8: it has the byte {:#04X}", invalid[0]);
            io::Error::new(io::ErrorKind::InvalidData, message)
        })
    }

    /// Returns the block's bytes, including the line endings.
    ///
    /// # Examples
    ///
    /// ```
    /// let block = parlin::io::LineBlocks::new("a\r\n".as_bytes()).next().unwrap().unwrap();
    /// assert_eq!(block.as_bytes(), b"a\r\n");
    /// ```
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Converts the block into its bytes, without a copy.
    ///
    /// # Examples
    ///
    /// ```
    /// let block = parlin::io::LineBlocks::new("a\r\n".as_bytes()).next().unwrap().unwrap();
    /// assert_eq!(block.into_bytes(), b"a\r\n");
    /// ```
    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }
}

impl AsRef<[u8]> for LineBlock {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl fmt::Debug for LineBlock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LineBlock")
            .field("first_line_number", &self.first_line_number)
            .field("len", &self.bytes.len())
            .finish_non_exhaustive()
    }
}

pub(super) fn count_line_endings(bytes: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', bytes).count() as u64
}

//! The block reader, compared with `BufRead`.

use std::io::{self, BufRead, ErrorKind, Read};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use parlin::io::{LineBlock, LineBlocks, par_line_blocks};
use parlin::prelude::*;
use proptest::prelude::*;

use crate::common::{
    at_each_thread_count, catch_panic_message, create_seeded_config, on_each_pool,
};

/// A reader that calls a closure.
struct ReadFn<F>(F);

impl<F: FnMut(&mut [u8]) -> io::Result<usize>> Read for ReadFn<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        (self.0)(buffer)
    }
}

/// Returns at most `max_len` bytes of `bytes` at a time, and is interrupted before each read.
fn read_with_interruptions(mut bytes: &[u8], max_len: usize) -> impl Read + Send {
    let mut is_interrupted = false;
    ReadFn(move |buffer: &mut [u8]| {
        is_interrupted = !is_interrupted;
        if is_interrupted {
            return Err(ErrorKind::Interrupted.into());
        }
        bytes.by_ref().take(max_len as u64).read(buffer)
    })
}

fn get_numbered_lines(block: &LineBlock) -> Vec<(u64, String)> {
    assert!(block.to_str().unwrap().lines().map(str::as_bytes).eq(block.lines()));
    let lines = block.lines().map(|line| String::from_utf8(line.to_vec()).unwrap());
    (block.first_line_number()..).zip(lines).collect()
}

proptest! {
    #![proptest_config(create_seeded_config(200))]

    #[test]
    fn lines_and_their_numbers_match_buf_read(
        text in "(a|é|\r|\n|\r\n|x{20}){0,40}",
        capacity in 1..40_usize,
        max_read_len in 1..60_usize,
    ) {
        let expected: Vec<_> = (1..).zip(text.as_bytes().lines().map(Result::unwrap)).collect();
        at_each_thread_count(|| {
            let reader = read_with_interruptions(text.as_bytes(), max_read_len);
            let blocks: Vec<_> =
                LineBlocks::with_capacity(capacity, reader).par_bridge().map(Result::unwrap).collect();
            assert_eq!(Vec::from_iter(blocks.iter().flat_map(get_numbered_lines)), expected);
            assert_eq!(Vec::from_iter(blocks.into_iter().flat_map(LineBlock::into_bytes)), text.as_bytes());
        });
    }
}

#[test]
fn a_line_may_be_longer_than_the_default_block() {
    let text = format!("a\n{}\r\nb", "x".repeat(1 << 20));
    let get_line_lens =
        |block: io::Result<LineBlock>| Vec::from_iter(block.unwrap().lines().map(<[u8]>::len));
    let lens: Vec<_> = par_line_blocks(text.as_bytes()).flat_map_iter(get_line_lens).collect();
    assert_eq!(lens, [1, 1 << 20, 1]);
}

#[test]
fn an_error_follows_the_complete_lines_and_ends_the_iteration() {
    let failing = ReadFn(|_: &mut [u8]| Err(io::Error::other("disk failure")));
    let items: Vec<_> = par_line_blocks("a\nb".as_bytes().chain(failing))
        .map(|block| block.map(LineBlock::into_bytes).map_err(|error| error.to_string()))
        .collect();
    assert_eq!(items, [Ok(b"a\n".to_vec()), Err("disk failure".to_owned())]);
}

#[test]
fn invalid_utf8_is_reported_with_its_line_number_in_the_input() {
    let block = LineBlocks::with_capacity(6, &b"a\nb\nc\nd\ne\xC3\n"[..]).nth(1).unwrap().unwrap();
    let error = block.to_str().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidData);
    assert_eq!(error.to_string(), "line 5 is not UTF-8: it has the byte 0xC3");
}

#[test]
fn a_capacity_of_zero_panics() {
    assert!(
        catch_panic_message(|| LineBlocks::with_capacity(0, io::empty()))
            .contains("at least 1, but got 0")
    );
}

#[test]
fn a_line_is_processed_before_the_next_read_returns() {
    on_each_pool(|_| {
        // Each read waits for the result of the previous line.
        let (sender, receiver) = mpsc::channel();
        sender.send(1).unwrap();
        let reader = ReadFn(move |buffer: &mut [u8]| match receiver.recv().unwrap() {
            ..=20_u64 => "line\n".as_bytes().read(buffer),
            _ => Ok(0),
        });
        let blocks = par_line_blocks(reader).map(Result::unwrap);
        assert_eq!(
            blocks.map(|block| sender.send(block.first_line_number() + 1).unwrap()).count(),
            20
        );
    });
}

#[test]
fn an_endless_input_is_read_a_bounded_number_of_blocks_ahead() {
    const BLOCK_COUNT: usize = 600;
    const MAX_BLOCKS_PER_THREAD: usize = 16;

    on_each_pool(|thread_count| {
        for is_ordered in [false, true] {
            let read_count = AtomicUsize::new(0);
            let finished_count = AtomicUsize::new(0);
            let reader = ReadFn(|buffer: &mut [u8]| {
                let live_count = read_count.fetch_add(1, SeqCst) - finished_count.load(SeqCst);
                assert!(
                    live_count <= MAX_BLOCKS_PER_THREAD * thread_count,
                    "{live_count} blocks are live"
                );
                buffer.fill(b'x');
                buffer[buffer.len() - 1] = b'\n';
                Ok(buffer.len())
            });
            // The consumer is slower than the reader, so any buffer between them fills up.
            let consume_block = |block: io::Result<LineBlock>| {
                let is_last = block.unwrap().first_line_number() == BLOCK_COUNT as u64;
                thread::sleep(Duration::from_micros(300));
                finished_count.fetch_add(1, SeqCst);
                if is_last { Err(()) } else { Ok(()) }
            };
            let blocks = par_line_blocks(reader);
            let result = match is_ordered {
                true => blocks.try_for_each_ordered(consume_block),
                false => blocks.try_for_each(consume_block),
            };
            assert_eq!(result, Err(()));
        }
    });
}

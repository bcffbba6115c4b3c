//! `String` and `Box<str>`. Each run encodes its own bytes, which are concatenated in parallel.
#![allow(unsafe_code)]

use std::borrow::Cow;
use std::mem;

use crate::iter::collect::chunk_list::ChunkList;
use crate::iter::pipeline::{Block, Source, Stage, apply, outputs, yield_of};
use crate::iter::terminal::{Collector, buffer, collect_with, push_block};
use crate::iter::traits::extend::{ParallelExtend, collect_by_extending};
use crate::iter::{FromParallelIterator, IntoParallelIterator, ParallelIterator};

/// Characters are produced in batches and then encoded, so that both loops can be vectorised. A
/// longer batch would not stay in the first-level cache.
const CHAR_BATCH_LEN: usize = 2048;

#[derive(Default)]
struct TextRun {
    /// Invariant: a sequence of whole UTF-8 characters.
    utf8: ChunkList<u8>,
    batch: Vec<char>,
}

impl TextRun {
    fn encode_batch(&mut self) {
        let chars = self.batch.iter().copied();
        if chars.clone().fold(0, |bits, c| bits | u32::from(c)) < 0x80 {
            self.utf8.reserve(chars.len()).extend(chars.map(|c| c as u8));
        } else {
            encode_chars(chars.len(), chars, &mut self.utf8);
        }
        self.batch.clear();
    }

    fn append_to(self, text: &mut String) {
        let mut bytes = mem::take(text).into_bytes();
        self.utf8.append_to(&mut bytes);
        // SAFETY: a string's bytes followed by whole characters are valid UTF-8.
        *text = unsafe { String::from_utf8_unchecked(bytes) };
    }
}

/// Appends `chars`, of which there are at most `max_count`, up to [`CHAR_BATCH_LEN`]. Unlike
/// `Vec::push`, writing to a slice keeps the length in a register.
#[inline(always)]
fn encode_chars(max_count: usize, chars: impl Iterator<Item = char>, utf8: &mut ChunkList<u8>) {
    // In a debug build, `Vec::resize` would take as long as all the rest.
    static ZEROS: [u8; CHAR_BATCH_LEN * char::MAX.len_utf8()] = [0; _];

    let max_len = max_count * char::MAX.len_utf8();
    let bytes = utf8.reserve(max_len);
    let mut len = bytes.len();
    bytes.extend_from_slice(&ZEROS[..max_len]);
    let buffer = bytes.as_mut_slice();
    for c in chars {
        if c.is_ascii() {
            buffer[len] = c as u8;
            len += 1;
        } else {
            len += c.encode_utf8(&mut buffer[len..]).len();
        }
    }
    bytes.truncate(len);
}

struct CharCollector;

impl Collector<char> for CharCollector {
    type Acc = TextRun;

    #[inline(always)]
    fn push(&self, run: &mut TextRun, item: char) {
        let bytes = run.utf8.reserve(item.len_utf8());
        match u8::try_from(item) {
            Ok(ascii @ ..0x80) => bytes.push(ascii),
            _ => bytes.extend_from_slice(item.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }

    fn append(&self, run: &mut TextRun, later: TextRun) {
        run.utf8.append(later.utf8);
    }

    fn consume_block<S: Source, G: Stage<S::Item, Out = char>>(
        &self,
        run: &mut TextRun,
        block: Block<'_, S, G>,
    ) {
        if const { yield_of::<S, G>().is_many() } {
            return push_block(self, run, block);
        }
        block.for_each_part(
            run,
            |_| CHAR_BATCH_LEN,
            |run, Block { source, stage, state, .. }, len| {
                // A source that decodes its items is not vectorised, so one loop costs less than two.
                if const { !S::YIELD.is_one() && G::YIELD.is_one() } {
                    encode_chars(len, outputs(source.into_items(), stage, state), &mut run.utf8);
                    return true;
                }
                buffer::append_outputs(
                    &mut run.batch,
                    source,
                    stage,
                    #[inline(always)]
                    move |stage, item| apply(stage, state, item),
                );
                run.encode_batch();
                true
            },
        );
    }
}

struct StrCollector;

impl<T: AsRef<str> + Send> Collector<T> for StrCollector {
    type Acc = TextRun;

    #[inline(always)]
    fn push(&self, run: &mut TextRun, item: T) {
        let bytes = item.as_ref().as_bytes();
        run.utf8.reserve(bytes.len()).extend_from_slice(bytes);
    }

    fn append(&self, run: &mut TextRun, later: TextRun) {
        run.utf8.append(later.utf8);
    }
}

/// `$adaptor`, if present, converts the items into those that `$collector` accepts.
macro_rules! string_targets {
    ($($Item:ty => $collector:ident $(. $adaptor:ident)?,)*) => {$(
        impl<'a> ParallelExtend<$Item> for String {
            fn par_extend<I: IntoParallelIterator<Item = $Item>>(&mut self, par_iter: I) {
                let pipeline = par_iter.into_par_iter()$(.$adaptor())?.into_pipeline();
                collect_with(pipeline, &$collector).append_to(self);
            }
        }

        impl<'a> FromParallelIterator<$Item> for String {
            fn from_par_iter<I: IntoParallelIterator<Item = $Item>>(par_iter: I) -> Self {
                collect_by_extending(par_iter)
            }
        }
    )*};
}

string_targets! {
    char => CharCollector,
    &'a char => CharCollector.copied,
    &'a str => StrCollector,
    String => StrCollector,
    Box<str> => StrCollector,
    Cow<'a, str> => StrCollector,
}

impl<T: Send> FromParallelIterator<T> for Box<str>
where
    String: FromParallelIterator<T>,
{
    fn from_par_iter<I: IntoParallelIterator<Item = T>>(par_iter: I) -> Self {
        String::from_par_iter(par_iter).into_boxed_str()
    }
}

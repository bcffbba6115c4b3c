//! Every adaptor, by its type's name and with its generic parameters spelled out.

use super::lib::iter::{self, IndexedParallelIterator, IntoParallelIterator, ParallelIterator};
use super::lib::range::Iter;
use crate::{Records, SharedTraits};

type I = Iter<i32>;

fn base() -> I {
    (1..6).into_par_iter()
}

/// Like `named!`, and records the items too.
macro_rules! adaptors {
    ($records:ident, $trait:ident: $($type:ty = $value:expr;)*) => {$(
        named!([SharedTraits + Clone + $trait] $type = $value;);
        record!($records; $value.collect::<Vec<_>>(););
    )*};
}

pub fn run() -> Records {
    let mut records = Records::new();
    adaptors! { records, IndexedParallelIterator:
        iter::Map<I, _> = base().map::<_, i32>(|i| i + 1);
        iter::MapWith<I, i32, _> = base().map_with::<_, i32, i32>(2, |k, i| *k * i);
        iter::MapInit<I, _, _> = base().map_init::<_, _, i32, i32>(|| 2, |k, i| *k * i);
        iter::Cloned<_> = (&[1, 2]).into_par_iter().cloned::<i32>();
        iter::Copied<_> = (&[1, 2]).into_par_iter().copied::<i32>();
        iter::Inspect<I, _> = base().inspect::<_>(|_| {});
        iter::Update<I, _> = base().update::<_>(|i| *i += 1);
        iter::Chain<I, I> = base().chain::<_>(0..2);
        iter::PanicFuse<I> = base().panic_fuse();
        iter::Intersperse<I> = base().intersperse(0);
        iter::Zip<I, I> = base().zip::<_>(0..2);
        iter::ZipEq<I, I> = base().zip_eq::<_>(0..5);
        iter::Interleave<I, I> = base().interleave::<_>(0..2);
        iter::InterleaveShortest<I, I> = base().interleave_shortest::<_>(0..2);
        iter::Chunks<I> = base().chunks(2);
        iter::FoldChunks<I, _, _> = base().fold_chunks::<i32, _, _>(2, || 0, |a, b| a + b);
        iter::FoldChunksWith<I, i32, _> = base().fold_chunks_with::<i32, _>(2, 0, |a, b| a + b);
        iter::Enumerate<I> = base().enumerate();
        iter::StepBy<I> = base().step_by(2);
        iter::Skip<I> = base().skip(2);
        iter::Take<I> = base().take(2);
        iter::Rev<I> = base().rev();
        iter::MinLen<I> = base().with_min_len(2);
        iter::MaxLen<I> = base().with_max_len(2);
    }
    let whole = || base().with_min_len(5);
    adaptors! { records, ParallelIterator:
        iter::Filter<I, _> = base().filter::<_>(|i| *i > 2);
        iter::FilterMap<I, _> = base().filter_map::<_, i32>(|i| 6_i32.checked_div(i - 2));
        iter::FlatMap<I, _> = base().flat_map::<_, Option<i32>>(Some);
        iter::FlatMapIter<I, _> = base().flat_map_iter::<_, Option<i32>>(Some);
        iter::Flatten<iter::Chunks<I>> = base().chunks(2).flatten();
        iter::FlattenIter<iter::Chunks<I>> = base().chunks(2).flatten_iter();
        iter::Fold<_, _, _> = whole().fold::<i32, _, _>(|| 0, |a, b| a + b);
        iter::FoldWith<_, i32, _> = whole().fold_with::<_, i32>(0, |a, b| a + b);
        iter::TryFold<_, Option<i32>, _, _> = whole().try_fold::<i32, _, _, _>(|| 0, i32::checked_add);
        iter::TryFoldWith<_, Option<i32>, _> = whole().try_fold_with::<_, i32, _>(0, i32::checked_div);
        iter::WhileSome<iter::Map<I, _>> = base().map(Some).while_some::<i32>();
        iter::TakeAny<I> = base().take_any(9);
        iter::SkipAny<I> = base().skip_any(9);
        iter::TakeAnyWhile<I, _> = base().take_any_while::<_>(|_| true);
        iter::SkipAnyWhile<I, _> = base().skip_any_while::<_>(|_| false);
        iter::Positions<I, _> = base().positions::<_>(|i| i > 2);
        iter::UniformBlocks<I> = base().by_uniform_blocks(2);
        iter::ExponentialBlocks<I> = base().by_exponential_blocks();
    }
    record! { records; numbered(&[5, 6]).len(); IndexedParallelIterator::len(&base()); }
    records
}

/// Generic code sees the same bounds.
fn numbered<'a, C>(items: C) -> impl IndexedParallelIterator<Item = (usize, i32)>
where
    C: IntoParallelIterator<Item = &'a i32, Iter: IndexedParallelIterator>,
{
    items.into_par_iter().copied().skip(1).enumerate()
}

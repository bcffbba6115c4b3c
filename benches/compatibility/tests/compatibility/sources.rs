//! Every source, by its type's name, and the sorts.

use std::collections::*;
use std::ops::Range;

use super::lib::collections::{
    binary_heap, btree_map, btree_set, hash_map, hash_set, linked_list, vec_deque,
};
use super::lib::iter::{self, Either};
use super::lib::prelude::*;
use super::lib::{array, option, range, range_inclusive, result, slice, str, string, vec};
use crate::{ExclusiveTraits, Records, SharedTraits};

pub fn run() -> Records {
    let (mut v, mut text) = (vec![3_u8, 1, 2], String::from("a b\nc"));
    let (mut some, mut ok) = (Some(1_u8), Ok::<u8, ()>(1));
    let (mut deque, mut list) = (VecDeque::from([1_u8]), LinkedList::from([1_u8]));
    let (mut heap, tree_set) = (BinaryHeap::from([1_u8]), BTreeSet::from([1_u8]));
    let (mut tree, mut map) = (BTreeMap::from([(1_u8, 'a')]), HashMap::from([(1_u8, 'a')]));
    let mut set = HashSet::from([1_u8]);
    let (is_one, ascends) = (|x: &u8| *x == 1, |a: &u8, b: &u8| a < b);

    named! { [SharedTraits + Clone + IndexedParallelIterator]
        array::IntoIter<u8, 2> = [1, 2].into_par_iter();
        vec::IntoIter<u8> = v.clone().into_par_iter();
        vec::IntoIter<u8> = v.clone().into_boxed_slice().into_par_iter();
        range::Iter<u8> = (0..2).into_par_iter();
        range::Iter<char> = ('a'..'c').into_par_iter();
        range_inclusive::Iter<i16> = (0..=2).into_par_iter();
        option::IntoIter<u8> = some.into_par_iter();
        option::Iter<'_, u8> = some.par_iter();
        result::IntoIter<u8> = ok.into_par_iter();
        result::Iter<'_, u8> = ok.par_iter();
        slice::Iter<'_, u8> = v.par_iter();
        slice::Windows<'_, u8> = v.par_windows(2);
        slice::ArrayWindows<'_, u8, 2> = v.par_array_windows::<2>();
        slice::Chunks<'_, u8> = v.par_chunks(2);
        slice::ChunksExact<'_, u8> = v.par_chunks_exact(2);
        slice::RChunks<'_, u8> = v.par_rchunks(2);
        slice::RChunksExact<'_, u8> = v.par_rchunks_exact(2);
        vec_deque::IntoIter<u8> = deque.clone().into_par_iter();
        vec_deque::Iter<'_, u8> = deque.par_iter();
        binary_heap::IntoIter<u8> = heap.clone().into_par_iter();
        binary_heap::Iter<'_, u8> = heap.par_iter();
        iter::Empty<u8> = iter::empty::<u8>();
        iter::Once<u8> = iter::once::<u8>(1);
        iter::RepeatN<u8> = iter::repeat_n::<u8>(1, 2);
        iter::RepeatN<u8> = iter::repeat(1).take(2);
        iter::Zip<iter::RepeatN<u8>, range::Iter<u8>> = iter::repeat(1).zip(0..2);
        iter::MultiZip<(range::Iter<u8>,)> = (0..2,).into_par_iter();
        iter::MultiZip<(slice::Iter<'_, u8>, option::IntoIter<u8>)> = (&v, some).into_par_iter();
        Either<range::Iter<u8>, iter::Once<u8>> = Either::Right(iter::once(1));
    }
    named! { [ExclusiveTraits + IndexedParallelIterator]
        option::IterMut<'_, u8> = some.par_iter_mut();
        result::IterMut<'_, u8> = ok.par_iter_mut();
        slice::IterMut<'_, u8> = v.par_iter_mut();
        slice::ChunksMut<'_, u8> = v.par_chunks_mut(2);
        slice::ChunksExactMut<'_, u8> = v.par_chunks_exact_mut(2);
        slice::RChunksMut<'_, u8> = v.par_rchunks_mut(2);
        slice::RChunksExactMut<'_, u8> = v.par_rchunks_exact_mut(2);
        vec::Drain<'_, u8> = v.par_drain(..0);
        vec_deque::IterMut<'_, u8> = deque.par_iter_mut();
        vec_deque::Drain<'_, u8> = deque.par_drain(..);
        binary_heap::Drain<'_, u8> = heap.par_drain();
        iter::MultiZip<(slice::IterMut<'_, u8>,)> = (vec![1],).par_iter_mut();
    }
    named! { [SharedTraits + Clone + ParallelIterator]
        slice::Split<'_, u8, _> = v.par_split(is_one);
        slice::SplitInclusive<'_, u8, _> = v.par_split_inclusive(is_one);
        slice::ChunkBy<'_, u8, _> = v.par_chunk_by(ascends);
        str::Bytes<'_> = text.par_bytes();
        str::Chars<'_> = text.par_chars();
        str::CharIndices<'_> = text.par_char_indices();
        str::EncodeUtf16<'_> = text.par_encode_utf16();
        str::Lines<'_> = text.par_lines();
        str::Matches<'_, char> = text.par_matches('a');
        str::MatchIndices<'_, &[char]> = text.par_match_indices(&['a'][..]);
        str::Split<'_, [char; 1]> = text.par_split(['a']);
        str::SplitInclusive<'_, &[char; 1]> = text.par_split_inclusive(&['a']);
        str::SplitTerminator<'_, fn(char) -> bool> = text.par_split_terminator(char::is_numeric as _);
        str::SplitWhitespace<'_> = text.par_split_whitespace();
        str::SplitAsciiWhitespace<'_> = text.par_split_ascii_whitespace();
        btree_map::Iter<'_, u8, char> = tree.par_iter();
        btree_set::Iter<'_, u8> = tree_set.par_iter();
        hash_map::Iter<'_, u8, char> = map.par_iter();
        hash_set::Iter<'_, u8> = set.par_iter();
        linked_list::Iter<'_, u8> = list.par_iter();
        linked_list::IntoIter<u8> = list.clone().into_par_iter();
        iter::Repeat<u8> = iter::repeat::<u8>(1);
        iter::Split<u8, _> = iter::split::<u8, _>(1, |n| (n, None));
        iter::IterBridge<Range<u8>> = (0..2).par_bridge();
    }
    let children: fn(&u8) -> Range<u8> = |n| 0..*n;
    named! { [SharedTraits + ParallelIterator]
        btree_map::IntoIter<u8, char> = tree.clone().into_par_iter();
        btree_set::IntoIter<u8> = tree_set.into_par_iter();
        hash_map::IntoIter<u8, char> = map.clone().into_par_iter();
        hash_set::IntoIter<u8> = set.clone().into_par_iter();
        iter::WalkTree<u8, _> = iter::walk_tree::<u8, _, _>(3, children);
        iter::WalkTreePrefix<u8, _> = iter::walk_tree_prefix::<u8, _, _>(3, children);
        iter::WalkTreePostfix<u8, _> = iter::walk_tree_postfix::<u8, _, _>(3, children);
    }
    named! { [ExclusiveTraits + ParallelIterator]
        slice::SplitMut<'_, u8, _> = v.par_split_mut(is_one);
        slice::SplitInclusiveMut<'_, u8, _> = v.par_split_inclusive_mut(is_one);
        slice::ChunkByMut<'_, u8, _> = v.par_chunk_by_mut(ascends);
        string::Drain<'_> = text.par_drain(..1);
        btree_map::IterMut<'_, u8, char> = tree.par_iter_mut();
        hash_map::IterMut<'_, u8, char> = map.par_iter_mut();
        hash_map::Drain<'_, u8, char> = map.par_drain();
        hash_set::Drain<'_, u8> = set.par_drain();
        linked_list::IterMut<'_, u8> = list.par_iter_mut();
    }

    let mut records = Records::new();
    record! { records;
        // Dropping a drain has removed its items.
        (&v, &text, &deque, &heap, &map, &set);
        (v.par_chunks_exact(2).remainder(), v.par_rchunks_exact(2).remainder());
        v.par_chunks_exact_mut(2).remainder();
        v.par_chunks_exact_mut(2).take_remainder();
        v.par_chunks_exact_mut(2).into_remainder();
        v.par_rchunks_exact_mut(2).remainder();
        v.par_rchunks_exact_mut(2).take_remainder();
        v.par_rchunks_exact_mut(2).into_remainder();
        slice::ParallelSlice::as_parallel_slice(&v[..]);
        slice::ParallelSliceMut::as_parallel_slice_mut(&mut v[..]);
        str::ParallelString::as_parallel_string(&text[..]);
        iter::walk_tree_prefix(3, children).collect::<Vec<_>>();
        iter::walk_tree_postfix(3, children).collect::<Vec<_>>();
        (v.par_sort(), &v);
        (v.par_sort_by::<_>(|a, b| b.cmp(a)), &v);
        (v.par_sort_by_key::<u8, _>(|x| x % 2), &v);
        (v.par_sort_by_cached_key::<u8, _>(|x| x % 3), &v);
        (v.par_sort_unstable(), &v);
        (v.par_sort_unstable_by::<_>(|a, b| b.cmp(a)), &v);
        (v.par_sort_unstable_by_key::<u8, _>(|x| x % 3), &v);
    }
    records
}

#[allow(unused_imports, reason = "the traits have these paths too")]
use iter::{
    FromParallelIterator as _, IntoParallelRefIterator as _, IntoParallelRefMutIterator as _,
    ParallelBridge as _, ParallelDrainFull as _, ParallelDrainRange as _, ParallelExtend as _,
};

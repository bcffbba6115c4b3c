//! The iterators can be named, and have the traits that programs rely on.

use std::fmt::Debug;
use std::panic::UnwindSafe;

use parlin::collections::*;
use parlin::prelude::*;
use parlin::{array, iter, option, range, range_inclusive, result, slice, string, vec};

/// An item that cannot be cloned, though an iterator that borrows it can.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Unique;

type Test = fn(&Unique) -> bool;
type Alike = fn(&Unique, &Unique) -> bool;
type Children = fn(&u8) -> Vec<u8>;

macro_rules! implement {
    ([$($bounds:tt)*] $($Iter:ty),* $(,)?) => {
        const _: () = {
            const fn implements<I: Debug + $($bounds)*>() {}
            $(implements::<$Iter>();)*
        };
    };
}

implement!([IndexedParallelIterator + Clone + Sync + UnwindSafe]
    array::IntoIter<u8, 2>, vec::IntoIter<u8>, range::Iter<u64>, range_inclusive::Iter<char>,
    slice::Iter<Unique>, slice::Windows<Unique>, slice::ArrayWindows<Unique, 2>,
    slice::Chunks<Unique>, slice::ChunksExact<Unique>,
    slice::RChunks<Unique>, slice::RChunksExact<Unique>,
    option::IntoIter<u8>, option::Iter<Unique>, result::IntoIter<u8>, result::Iter<Unique>,
    binary_heap::IntoIter<u8>, binary_heap::Iter<Unique>,
    vec_deque::IntoIter<u8>, vec_deque::Iter<Unique>,
    iter::Empty<Unique>, iter::Once<u8>, iter::RepeatN<u8>,
    iter::MultiZip<(range::Iter<u8>, slice::Iter<Unique>)>,
    iter::Either<iter::Once<u8>, range::Iter<u8>>,
);

implement!([IndexedParallelIterator + Sync]
    slice::IterMut<Unique>, slice::ChunksMut<Unique>, slice::ChunksExactMut<Unique>,
    slice::RChunksMut<Unique>, slice::RChunksExactMut<Unique>,
    option::IterMut<Unique>, result::IterMut<Unique>, vec_deque::IterMut<Unique>,
    vec::Drain<Unique>, vec_deque::Drain<Unique>, binary_heap::Drain<Unique>,
);

implement!([ParallelIterator + Clone + Sync + UnwindSafe]
    slice::Split<Unique, Test>, slice::SplitInclusive<Unique, Test>, slice::ChunkBy<Unique, Alike>,
    parlin::str::Bytes, parlin::str::Chars, parlin::str::CharIndices, parlin::str::EncodeUtf16,
    parlin::str::Lines, parlin::str::SplitWhitespace, parlin::str::SplitAsciiWhitespace,
    parlin::str::Split<char>, parlin::str::SplitInclusive<&[char]>,
    parlin::str::SplitTerminator<&[char; 2]>, parlin::str::Matches<&String>,
    parlin::str::MatchIndices<fn(char) -> bool>,
    btree_map::Iter<Unique, Unique>, btree_set::Iter<Unique>,
    hash_map::Iter<Unique, Unique>, hash_set::Iter<Unique>,
    linked_list::IntoIter<u8>, linked_list::Iter<Unique>,
    iter::Repeat<u8>, iter::Split<u8, fn(u8) -> (u8, Option<u8>)>,
);

implement!([ParallelIterator + Sync]
    slice::SplitMut<Unique, Test>, slice::SplitInclusiveMut<Unique, Test>,
    slice::ChunkByMut<Unique, Alike>, string::Drain,
    btree_map::IntoIter<Unique, Unique>, btree_map::IterMut<Unique, Unique>,
    hash_map::IntoIter<Unique, Unique>, hash_map::IterMut<Unique, Unique>,
    hash_map::Drain<Unique, Unique>, hash_set::IntoIter<Unique>, hash_set::Drain<Unique>,
    btree_set::IntoIter<Unique>, linked_list::IterMut<Unique>,
    iter::WalkTree<u8, Children>, iter::WalkTreePrefix<u8, Children>,
    iter::WalkTreePostfix<u8, Children>,
);

#[test]
fn iterators_with_closures_implement_debug() {
    assert!(format!("{:?}", [1, 2].par_split(|n| *n == 0)).contains("[1, 2]"));
    assert!(format!("{:?}", "text".par_matches(|c| c == 't')).contains("text"));
    assert!(format!("{:?}", iter::split(42, |n| (n, None))).contains("42"));
    assert!(format!("{:?}", iter::walk_tree(42, |_| None)).contains("42"));
}

//! The modules at the crate's root that name the iterators of std's types, as std's own do.

pub mod array {
    //! Parallel iterators over arrays.

    pub use crate::iter::sources::array::IntoIter;
}

pub mod collections {
    //! Parallel iterators over the types of [`std::collections`].
    //!
    //! Those of maps, sets and lists first gather the items, or references to them, on one thread.

    pub mod binary_heap {
        //! Parallel iterators over binary heaps.

        use crate::iter::sources::drain;
        use crate::{slice, vec};
        use std::collections::BinaryHeap;

        /// Moves the items out.
        pub type IntoIter<T> = vec::IntoIter<T>;
        /// Borrows the items.
        pub type Iter<'a, T> = slice::Iter<'a, T>;
        /// The iterator of `par_drain`.
        pub type Drain<'a, T> = drain::Drain<'a, T, BinaryHeap<T>>;
    }

    pub mod btree_map {
        //! Parallel iterators over B-tree maps.

        use crate::vec;

        /// Moves the items out.
        pub type IntoIter<K, V> = vec::IntoIter<(K, V)>;
        /// Borrows the items.
        pub type Iter<'a, K, V> = vec::IntoIter<(&'a K, &'a V)>;
        /// Borrows the values mutably.
        pub type IterMut<'a, K, V> = vec::IntoIter<(&'a K, &'a mut V)>;
    }

    pub mod btree_set {
        //! Parallel iterators over B-tree sets.

        use crate::vec;

        /// Moves the items out.
        pub type IntoIter<T> = vec::IntoIter<T>;
        /// Borrows the items.
        pub type Iter<'a, T> = vec::IntoIter<&'a T>;
    }

    pub mod hash_map {
        //! Parallel iterators over hash maps.

        use crate::vec;

        /// Moves the items out.
        pub type IntoIter<K, V> = vec::IntoIter<(K, V)>;
        /// Borrows the items.
        pub type Iter<'a, K, V> = vec::IntoIter<(&'a K, &'a V)>;
        /// Borrows the values mutably.
        pub type IterMut<'a, K, V> = vec::IntoIter<(&'a K, &'a mut V)>;
        /// The iterator of `par_drain`.
        pub type Drain<'a, K, V> = vec::IntoIter<(K, V)>;
    }

    pub mod hash_set {
        //! Parallel iterators over hash sets.

        use crate::vec;

        /// Moves the items out.
        pub type IntoIter<T> = vec::IntoIter<T>;
        /// Borrows the items.
        pub type Iter<'a, T> = vec::IntoIter<&'a T>;
        /// The iterator of `par_drain`.
        pub type Drain<'a, T> = vec::IntoIter<T>;
    }

    pub mod linked_list {
        //! Parallel iterators over linked lists.

        use crate::vec;

        /// Moves the items out.
        pub type IntoIter<T> = vec::IntoIter<T>;
        /// Borrows the items.
        pub type Iter<'a, T> = vec::IntoIter<&'a T>;
        /// Borrows the items mutably.
        pub type IterMut<'a, T> = vec::IntoIter<&'a mut T>;
    }

    pub mod vec_deque {
        //! Parallel iterators over double-ended queues.

        use crate::iter::sources::drain;
        use crate::vec;
        use std::collections::VecDeque;

        /// Moves the items out.
        pub type IntoIter<T> = vec::IntoIter<T>;
        pub use crate::iter::sources::collections::{DequeIter as Iter, DequeIterMut as IterMut};
        /// The iterator of `par_drain`.
        pub type Drain<'a, T> = drain::Drain<'a, T, VecDeque<T>>;
    }
}

pub mod option {
    //! Parallel iterators over the value of an `Option`.

    use crate::iter::Once;

    /// Moves the items out.
    pub type IntoIter<T> = Once<T>;
    /// Borrows the items.
    pub type Iter<'a, T> = Once<&'a T>;
    /// Borrows the items mutably.
    pub type IterMut<'a, T> = Once<&'a mut T>;
}

pub mod range {
    //! Parallel iterators over ranges.

    pub use crate::iter::sources::range::{Countable, Iter};
}

pub mod range_inclusive {
    //! Parallel iterators over ranges that include their end.

    pub use crate::range::Iter;
}

pub mod result {
    //! Parallel iterators over the `Ok` value of a `Result`.

    pub use crate::option::{IntoIter, Iter, IterMut};
}

pub mod slice {
    //! Parallel iterators over slices.

    pub use crate::iter::sources::slice::{Iter, IterMut};
    pub use crate::iter::sources::spans::chunked::{
        ArrayWindows, Chunks, ChunksExact, ChunksExactMut, ChunksMut, RChunks, RChunksExact,
        RChunksExactMut, RChunksMut, Windows,
    };
    pub use crate::iter::traits::slice::*;
    pub use crate::iter::traits::slice_mut::*;
    pub use crate::iter::traits::slice_order::*;
}

pub mod str {
    //! Parallel iterators over strings.

    pub use crate::iter::sources::spans::chars::{CharIndices, Chars, EncodeUtf16};
    pub use crate::iter::sources::spans::patterns::Pattern;
    pub use crate::iter::traits::string::{
        Bytes, Lines, MatchIndices, Matches, ParallelString, Split, SplitAsciiWhitespace,
        SplitInclusive, SplitTerminator, SplitWhitespace,
    };
}

pub mod string {
    //! Parallel iterators over owned strings.

    pub use crate::iter::sources::drain::DrainChars as Drain;
}

pub mod vec {
    //! Parallel iterators over vectors.

    pub use crate::iter::sources::vec::IntoIter;

    /// The iterator of a vector's [`par_drain`](crate::iter::ParallelDrainRange::par_drain).
    pub type Drain<'data, T> = crate::iter::sources::drain::Drain<'data, T, Vec<T>>;
}

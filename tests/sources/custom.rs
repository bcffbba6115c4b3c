//! User-defined sources: correct ones get every operator, and faulty ones cause no undefined
//! behaviour.

use std::panic::{self, AssertUnwindSafe};

use parlin::iter::{Either, IndexedSource, Source, from_source};
use parlin::prelude::*;
use proptest::prelude::*;

use crate::common::{
    DropTracker, Tracked, at_each_thread_count, catch_panic_message, create_seeded_config,
};
use crate::{check_indexed, generate_numbers};

#[derive(Clone, Copy)]
struct Rows<'a> {
    cells: &'a [u32],
    width: usize,
}

impl<'a> Source for Rows<'a> {
    type Item = &'a [u32];

    fn len(&self) -> usize {
        self.cells.len() / self.width
    }

    fn split_at(self, row: usize) -> (Self, Self) {
        let (top, bottom) = self.cells.split_at(row * self.width);
        (Self { cells: top, ..self }, Self { cells: bottom, ..self })
    }

    fn into_items(self) -> impl Iterator<Item = Self::Item> {
        self.cells.chunks_exact(self.width)
    }
}

impl IndexedSource for Rows<'_> {}

/// A binary tree whose branches know how many leaves they have.
enum Tree {
    Leaf(u32),
    Branch(usize, Box<[Tree; 2]>),
}

impl Tree {
    fn new_unbalanced(leaves: &[u32]) -> Self {
        if let [leaf] = leaves {
            return Self::Leaf(*leaf);
        }
        let (left, right) = leaves.split_at(leaves.len().div_ceil(3));
        Self::Branch(leaves.len(), Box::new([left, right].map(Self::new_unbalanced)))
    }

    fn size(&self) -> usize {
        match self {
            Self::Leaf(_) => 1,
            Self::Branch(size, _) => *size,
        }
    }
}

/// The leaves of some subtrees, the first of which is last in the list.
struct Leaves<'a>(Vec<&'a Tree>);

impl Source for Leaves<'_> {
    type Item = u32;

    fn len(&self) -> usize {
        self.0.iter().map(|tree| tree.size()).sum()
    }

    fn split_at(mut self, mut index: usize) -> (Self, Self) {
        let mut front = Vec::new();
        while index > 0 {
            match self.0.pop().unwrap() {
                Tree::Branch(size, halves) if *size > index => self.0.extend(halves.iter().rev()),
                tree => {
                    index -= tree.size();
                    front.insert(0, tree);
                }
            }
        }
        (Self(front), self)
    }

    fn into_items(mut self) -> impl Iterator<Item = u32> {
        std::iter::from_fn(move || {
            loop {
                match self.0.pop()? {
                    Tree::Leaf(leaf) => return Some(*leaf),
                    Tree::Branch(_, halves) => self.0.extend(halves.iter().rev()),
                }
            }
        })
    }
}

impl IndexedSource for Leaves<'_> {}

proptest! {
    #![proptest_config(create_seeded_config(16))]

    #[test]
    fn matrix_rows_work_with_operators(cells in generate_numbers(), width in 1..9_usize) {
        let rows = || from_source(Rows { cells: &cells, width });
        check_indexed(rows, cells.chunks_exact(width));
        let whole_rows = &cells[..cells.len() / width * width];
        at_each_thread_count(|| {
            assert_eq!(rows().flat_map(|row| row).copied().collect::<Vec<_>>(), whole_rows);
        });
    }

    #[test]
    fn a_trees_leaves_work_with_operators(mut leaves in generate_numbers()) {
        leaves.push(7);
        let tree = Tree::new_unbalanced(&leaves);
        let source = || from_source(Leaves(vec![&tree]));
        check_indexed(source, leaves.clone());
        at_each_thread_count(|| {
            let odd: Vec<_> = source().filter(|n| n % 2 == 1).enumerate().collect();
            assert!(odd.into_iter().eq(leaves.iter().copied().filter(|n| n % 2 == 1).enumerate()));
        });
    }
}

#[derive(Clone, Copy, Debug)]
enum Fault {
    TooManyItems,
    TooFewItems,
    SplitsElsewhere,
}

struct FaultySource<'a> {
    len: usize,
    fault: Fault,
    tracker: &'a DropTracker,
}

impl Source for FaultySource<'_> {
    type Item = Tracked<usize>;

    fn len(&self) -> usize {
        self.len
    }

    fn split_at(self, index: usize) -> (Self, Self) {
        let extra = usize::from(matches!(self.fault, Fault::SplitsElsewhere));
        (Self { len: index + extra, ..self }, Self { len: self.len - index, ..self })
    }

    fn into_items(self) -> impl Iterator<Item = Self::Item> {
        let len = match self.fault {
            Fault::TooManyItems => self.len + 1,
            Fault::TooFewItems => self.len.saturating_sub(1),
            Fault::SplitsElsewhere => self.len,
        };
        (0..len).map(|value| self.tracker.item(value))
    }
}

impl IndexedSource for FaultySource<'_> {}

/// Too long for even one thread to run without a split.
const LEN: usize = 70_000;

#[test]
fn a_faulty_source_panics_where_its_length_matters() {
    at_each_thread_count(|| {
        for fault in [Fault::TooManyItems, Fault::TooFewItems, Fault::SplitsElsewhere] {
            let tracker = &DropTracker::default();
            let source = || from_source(FaultySource { len: LEN, fault, tracker });
            assert!(
                catch_panic_message(|| source().collect::<Vec<_>>()).contains("length"),
                "{fault:?}"
            );
            let pairs = source().map(|item| (item.clone(), item));
            assert!(catch_panic_message(|| pairs.collect::<(Vec<_>, Vec<_>)>()).contains("length"));
            assert_eq!(tracker.live_count(), 0, "{fault:?}");
        }
    });
}

#[test]
fn a_faulty_source_drops_each_item_once() {
    at_each_thread_count(|| {
        for fault in [Fault::TooManyItems, Fault::TooFewItems, Fault::SplitsElsewhere] {
            let tracker = &DropTracker::default();
            let source = || from_source(FaultySource { len: LEN, fault, tracker });
            let runs: [&dyn Fn(); 4] = [
                &|| drop(source().filter(|item| item.value % 2 == 0).collect::<Vec<_>>()),
                &|| drop(source().map(Either::<_, ()>::Left).collect::<(Vec<_>, Vec<_>)>()),
                &|| drop(source().map(Some).collect::<Option<Vec<_>>>()),
                &|| drop((source(), tracker.items(LEN)).into_par_iter().collect::<Vec<_>>()),
            ];
            for run in runs {
                // Either a panic or a wrong result is allowed.
                let _ = panic::catch_unwind(AssertUnwindSafe(run));
                assert_eq!(tracker.live_count(), 0, "{fault:?}");
            }
        }
    });
}

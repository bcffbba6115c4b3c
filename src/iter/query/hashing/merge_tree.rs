//! The segments of a run, and the order in which they are merged.
//!
//! Each segment begins at a *boundary*, which has a *level*. The levels define a tree: segments
//! that are separated by lower levels are combined first, and those that are separated by equal
//! levels are combined from left to right. A run merges each subtree once it has seen both of its
//! ends, so the grouping depends on the boundaries and not on where runs start.

use super::fingerprint::FingerprintBounds;
use super::kernel::TableContext;
use super::merge::merge_into_vec;
use super::table::{Segment, TableKind};
use crate::iter::query::exec::PhaseExecutor;

pub type Level = u8;

/// The level of the start and the end of the input.
pub const MAX_LEVEL: Level = Level::MAX;
/// The first children of an unfinished subtree are merged early once they are this many or have
/// `COMPACTION_ENTRIES`, and have `COMPACTION_RATIO` times the entries of the first. Lower values
/// save memory, and merge the same keys more often. They do not affect the grouping.
const COMPACTION_SEGMENTS: usize = 64;
const COMPACTION_ENTRIES: usize = 1 << 22;
const COMPACTION_RATIO: usize = 4;
/// Entries that own memory may be large, so their limit is lower.
const OWNING_COMPACTION_ENTRIES: usize = 1 << 20;

/// The boundary before a segment.
#[derive(Clone, Copy)]
struct Boundary {
    level: Level,
    /// The index of the nearest earlier boundary with a higher level.
    parent: Option<usize>,
    /// The number of entries in this segment and all earlier ones.
    end: usize,
}

#[derive(Default)]
pub struct MergeTree {
    segments: Vec<Segment>,
    boundaries: Vec<Boundary>,
}

impl MergeTree {
    pub fn is_empty(&self) -> bool {
        self.segments.is_empty()
    }

    /// Appends a segment that begins at a boundary of `level`, and merges the subtrees that the
    /// boundary ends.
    pub fn push(&mut self, context: &TableContext<'_>, level: Level, segment: Segment) {
        while let Some(first) = self.find_subtree(context, level) {
            self.merge_tail(context, &PhaseExecutor::nested(context.options), first);
        }
        self.push_segment(level, segment);
    }

    fn push_segment(&mut self, level: Level, segment: Segment) {
        let mut parent = self.boundaries.len().checked_sub(1);
        while let Some(index) = parent.filter(|index| self.boundaries[*index].level <= level) {
            parent = self.boundaries[index].parent;
        }
        let end = self.boundaries.last().map_or(0, |last| last.end) + segment.entries.len();
        self.boundaries.push(Boundary { level, parent, end });
        self.segments.push(segment);
    }

    /// If the last segments can be merged before a boundary of `level`, returns the first's index.
    fn find_subtree(&self, context: &TableContext<'_>, level: Level) -> Option<usize> {
        let last = self.boundaries.last().filter(|_| context.kind != TableKind::Logged)?;
        let first = last.parent?;
        let start = first.checked_sub(1).map_or(0, |previous| self.boundaries[previous].end);
        let entry_count = last.end - start;
        let is_owning = context.entry_type.needs_drop();
        let max_entry_count =
            if is_owning { OWNING_COMPACTION_ENTRIES } else { COMPACTION_ENTRIES };
        let should_compact = last.level == level
            && (self.segments.len() - first >= COMPACTION_SEGMENTS
                || entry_count >= max_entry_count)
            && entry_count >= COMPACTION_RATIO * (self.boundaries[first].end - start);
        (last.level < level || should_compact).then_some(first)
    }

    /// Appends the segments of a later run. With a `fixed_level`, they all get that level.
    pub fn append(&mut self, context: &TableContext<'_>, later: Self, fixed_level: Option<Level>) {
        for (segment, boundary) in later.segments.into_iter().zip(later.boundaries) {
            self.push(context, fixed_level.unwrap_or(boundary.level), segment);
        }
    }

    /// Returns the segments without merging any.
    pub fn into_leaves(self) -> Vec<Segment> {
        self.segments
    }

    /// Merges all subtrees but the root, and returns the root's children. The first segment must have
    /// [`MAX_LEVEL`].
    pub fn into_segments(
        mut self,
        context: &TableContext<'_>,
        executor: &PhaseExecutor,
    ) -> Vec<Segment> {
        while let Some(first @ 1..) = self.find_subtree(context, MAX_LEVEL) {
            self.merge_tail(context, executor, first);
        }
        self.segments
    }

    /// Replaces the segments from index `first` on with one.
    fn merge_tail(&mut self, context: &TableContext<'_>, executor: &PhaseExecutor, first: usize) {
        let level = self.boundaries[first].level;
        self.boundaries.truncate(first);
        let mut children = self.segments.split_off(first);
        let mut bounds = FingerprintBounds::default();
        for child in &children {
            bounds = bounds.union(child.bounds);
        }
        let entry_type = context.entry_type;
        let merged =
            merge_into_vec(context, executor, &mut children, entry_type, &|entries, output| {
                output.append(entries);
            });
        // The result of a cancelled query is discarded.
        let entries = merged.unwrap_or_default();
        self.push_segment(level, Segment { entries, bounds, ..Segment::default() });
    }
}

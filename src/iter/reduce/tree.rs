//! A binary tree over numbered leaves, whose shape depends on the leaves' indices alone.

use super::erased::DynReducer;

/// The maximal complete subtrees over a range of leaves, in order. There are at most two for each
/// level. A value of `None` stands for leaves without items.
pub(super) struct ReductionTree<T>(Vec<Subtree<T>>);

/// The value of the leaves `index << level..(index + 1) << level`.
struct Subtree<T> {
    level: u32,
    index: usize,
    value: Option<T>,
}

impl<T> ReductionTree<T> {
    pub(super) const fn new() -> Self {
        Self(Vec::new())
    }

    pub(super) fn push_leaf(
        &mut self,
        index: usize,
        value: Option<T>,
        reducer: &dyn DynReducer<T>,
    ) {
        self.push_subtree(Subtree { level: 0, index, value }, reducer);
    }

    pub(super) fn append(&mut self, later: Self, reducer: &dyn DynReducer<T>) {
        for subtree in later.0 {
            self.push_subtree(subtree, reducer);
        }
    }

    /// Appends `right`, and replaces each pair of siblings with their parent.
    fn push_subtree(&mut self, mut right: Subtree<T>, reducer: &dyn DynReducer<T>) {
        while let Some(left) =
            self.0.pop_if(|left| left.level == right.level && left.index ^ 1 == right.index)
        {
            let value = reducer.combine_options(left.value, right.value);
            right = Subtree { level: left.level + 1, index: left.index / 2, value };
        }
        self.0.push(right);
    }

    pub(super) fn values(&self) -> impl Iterator<Item = &T> {
        self.0.iter().filter_map(|subtree| subtree.value.as_ref())
    }

    /// The value of all leaves, followed by `last`.
    pub(super) fn finish(self, last: Option<T>, reducer: &dyn DynReducer<T>) -> Option<T> {
        self.0.into_iter().rfold(last, |right, left| reducer.combine_options(left.value, right))
    }
}

//! The ways to specify a sort order.

use std::cmp::Ordering;

use super::float::Float;
use super::key::column::{ColumnVisitor, KeyColumn};
use super::key::layout::KeyLayout;

/// An order of items of type `T`. It runs user code, which may panic or violate the laws of `Ord`.
pub(crate) trait SortOrder<T>: Sync {
    /// Whether each item consists of only its key. Equal numbers are then indistinguishable.
    const ITEMS_ARE_KEYS: bool = false;

    /// Appends each criterion to `layout`.
    fn describe_key(layout: &mut KeyLayout) {
        layout.push_comparator();
    }

    /// Passes the keys of `items` for the criterion with the given index to `visitor`.
    fn visit_keys(&self, _criterion: usize, _items: &[T], _visitor: ColumnVisitor<'_>) {
        unreachable!("a comparator has no key")
    }

    fn compare(&self, a: &T, b: &T) -> Ordering;

    #[inline(always)]
    fn is_less(&self, a: &T, b: &T) -> bool {
        matches!(self.compare(a, b), Ordering::Less)
    }
}

/// Computes `key` for each item, and passes the results to `visitor`.
pub(crate) fn visit_computed_keys<'a, T, K>(
    items: &'a [T],
    key: impl Fn(&'a T) -> K,
    visitor: ColumnVisitor<'_>,
) {
    let keys: Vec<K> = items.iter().map(key).collect();
    visitor(KeyColumn::from_values(&keys));
}

/// Passes the key that is stored in each item to `visitor`.
pub(crate) fn visit_stored_keys<'a, T, K: 'a>(
    items: &'a [T],
    key: impl Fn(&'a T) -> &'a K,
    visitor: ColumnVisitor<'_>,
) {
    let keys: Vec<&K> = items.iter().map(key).collect();
    visitor(KeyColumn::from_references(&keys));
}

/// The order of `T: Ord`.
pub(crate) struct NaturalOrder;

impl<T: Ord> SortOrder<T> for NaturalOrder {
    const ITEMS_ARE_KEYS: bool = true;

    fn describe_key(layout: &mut KeyLayout) {
        layout.push_key::<T>(false);
    }

    fn visit_keys(&self, _: usize, items: &[T], visitor: ColumnVisitor<'_>) {
        visitor(KeyColumn::from_values(items));
    }

    #[inline(always)]
    fn compare(&self, a: &T, b: &T) -> Ordering {
        a.cmp(b)
    }

    #[inline(always)]
    fn is_less(&self, a: &T, b: &T) -> bool {
        a < b
    }
}

/// The order of `total_cmp`.
pub(crate) struct FloatOrder;

impl<F: Float> SortOrder<F> for FloatOrder {
    const ITEMS_ARE_KEYS: bool = true;

    fn describe_key(layout: &mut KeyLayout) {
        layout.push_key::<F>(false);
    }

    fn visit_keys(&self, _: usize, items: &[F], visitor: ColumnVisitor<'_>) {
        visitor(KeyColumn::from_values(items));
    }

    #[inline(always)]
    fn compare(&self, a: &F, b: &F) -> Ordering {
        a.to_ordered_bits().cmp(&b.to_ordered_bits())
    }
}

/// The order of a comparator.
pub(crate) struct ByComparator<F>(pub(crate) F);

impl<T, F: Fn(&T, &T) -> Ordering + Sync> SortOrder<T> for ByComparator<F> {
    #[inline(always)]
    fn compare(&self, a: &T, b: &T) -> Ordering {
        (self.0)(a, b)
    }
}

/// The order of a key function, which is called several times for each item.
pub(crate) struct ByKey<F>(pub(crate) F);

impl<T, K: Ord, F: Fn(&T) -> K + Sync> SortOrder<T> for ByKey<F> {
    fn describe_key(layout: &mut KeyLayout) {
        layout.push_key::<K>(false);
    }

    fn visit_keys(&self, _: usize, items: &[T], visitor: ColumnVisitor<'_>) {
        visit_computed_keys(items, &self.0, visitor);
    }

    #[inline(always)]
    fn compare(&self, a: &T, b: &T) -> Ordering {
        (self.0)(a).cmp(&(self.0)(b))
    }

    #[inline(always)]
    fn is_less(&self, a: &T, b: &T) -> bool {
        (self.0)(a) < (self.0)(b)
    }
}

/// The order of `(key, value)` pairs by their keys.
pub(crate) struct ByStoredKey;

impl<K: Ord, V> SortOrder<(K, V)> for ByStoredKey {
    fn describe_key(layout: &mut KeyLayout) {
        layout.push_key::<K>(false);
    }

    fn visit_keys(&self, _: usize, items: &[(K, V)], visitor: ColumnVisitor<'_>) {
        visit_stored_keys(items, |(key, _)| key, visitor);
    }

    #[inline(always)]
    fn compare(&self, a: &(K, V), b: &(K, V)) -> Ordering {
        a.0.cmp(&b.0)
    }
}

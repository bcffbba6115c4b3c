//! The criteria of an order.

use std::cmp::Ordering;

use crate::sort::{ColumnVisitor, KeyLayout, SortOrder, visit_computed_keys, visit_stored_keys};

/// An order of items of type `T`. It is applied to *rows*: each item with its stored key.
pub trait Criterion<T>: Sync + Send {
    /// What is computed once for each item, and stored beside it.
    type Key: Send;

    /// The number of simple criteria that this one consists of.
    const COUNT: usize = 1;

    /// Whether it compares the items themselves. `Key` is then `()`.
    const IS_ITEM_ORDER: bool = false;

    fn compute_key(&self, item: &T) -> Self::Key;

    fn compare(&self, a: (&Self::Key, &T), b: (&Self::Key, &T)) -> Ordering;

    /// Appends each simple criterion to `layout`, reversed if `is_descending`.
    fn describe_key(layout: &mut KeyLayout, is_descending: bool);

    /// Passes the keys of `rows` for the simple criterion at `index` to `visitor`. `split_row`
    /// returns the stored key and the item of a row.
    fn visit_keys<'a, Row>(
        &'a self,
        index: usize,
        rows: &'a [Row],
        split_row: impl Fn(&'a Row) -> (&'a Self::Key, &'a T),
        visitor: ColumnVisitor<'_>,
    ) where
        T: 'a,
        Self::Key: 'a;
}

/// An item with its stored key.
pub type KeyedRow<T, C> = (<C as Criterion<T>>::Key, T);

/// A criterion as the sort order of its rows.
pub struct RowOrder<'a, C>(pub &'a C);

impl<T, C: Criterion<T>> SortOrder<KeyedRow<T, C>> for RowOrder<'_, C> {
    const ITEMS_ARE_KEYS: bool = C::IS_ITEM_ORDER;

    fn describe_key(layout: &mut KeyLayout) {
        C::describe_key(layout, false);
    }

    fn visit_keys(&self, index: usize, rows: &[KeyedRow<T, C>], visitor: ColumnVisitor<'_>) {
        self.0.visit_keys(index, rows, |(key, item)| (key, item), visitor);
    }

    #[inline(always)]
    fn compare(&self, a: &KeyedRow<T, C>, b: &KeyedRow<T, C>) -> Ordering {
        self.0.compare((&a.0, &a.1), (&b.0, &b.1))
    }
}

/// The criterion of [`order_by`](crate::iter::ParallelQuery::order_by).
#[derive(Clone, Debug)]
pub struct Ascending<F>(pub(in crate::iter::query) F);

/// The criterion of [`order_by_descending`](crate::iter::ParallelQuery::order_by_descending).
pub type Descending<F> = Reversed<Ascending<F>>;

impl<T, K: Ord + Send, F: Fn(&T) -> K + Sync + Send> Criterion<T> for Ascending<F> {
    type Key = K;

    #[inline(always)]
    fn compute_key(&self, item: &T) -> K {
        (self.0)(item)
    }

    #[inline(always)]
    fn compare(&self, (a, _): (&K, &T), (b, _): (&K, &T)) -> Ordering {
        a.cmp(b)
    }

    fn describe_key(layout: &mut KeyLayout, is_descending: bool) {
        layout.push_key::<K>(is_descending);
    }

    fn visit_keys<'a, Row>(
        &'a self,
        _: usize,
        rows: &'a [Row],
        split_row: impl Fn(&'a Row) -> (&'a K, &'a T),
        visitor: ColumnVisitor<'_>,
    ) where
        T: 'a,
        K: 'a,
    {
        visit_stored_keys(rows, |row| split_row(row).0, visitor);
    }
}

/// The criterion of [`order_by_ref`](crate::iter::ParallelQuery::order_by_ref).
#[derive(Clone, Debug)]
pub struct Borrowing<F>(pub(in crate::iter::query) F);

impl<T, K: Ord + ?Sized, F: Fn(&T) -> &K + Sync + Send> Criterion<T> for Borrowing<F> {
    type Key = ();

    #[inline(always)]
    fn compute_key(&self, _: &T) {}

    #[inline(always)]
    fn compare(&self, ((), a): (&(), &T), ((), b): (&(), &T)) -> Ordering {
        (self.0)(a).cmp((self.0)(b))
    }

    fn describe_key(layout: &mut KeyLayout, is_descending: bool) {
        layout.push_key::<&K>(is_descending);
    }

    fn visit_keys<'a, Row>(
        &'a self,
        _: usize,
        rows: &'a [Row],
        split_row: impl Fn(&'a Row) -> (&'a (), &'a T),
        visitor: ColumnVisitor<'_>,
    ) where
        T: 'a,
    {
        visit_computed_keys(rows, |row| (self.0)(split_row(row).1), visitor);
    }
}

/// The criterion of [`order`](crate::iter::ParallelQuery::order): the item is its own key.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ItemOrder;

impl<T: Ord> Criterion<T> for ItemOrder {
    type Key = ();
    const IS_ITEM_ORDER: bool = true;

    #[inline(always)]
    fn compute_key(&self, _: &T) {}

    #[inline(always)]
    fn compare(&self, ((), a): (&(), &T), ((), b): (&(), &T)) -> Ordering {
        a.cmp(b)
    }

    fn describe_key(layout: &mut KeyLayout, is_descending: bool) {
        layout.push_key::<T>(is_descending);
    }

    fn visit_keys<'a, Row>(
        &'a self,
        _: usize,
        rows: &'a [Row],
        split_row: impl Fn(&'a Row) -> (&'a (), &'a T),
        visitor: ColumnVisitor<'_>,
    ) where
        T: 'a,
    {
        visit_stored_keys(rows, |row| split_row(row).1, visitor);
    }
}

/// The criterion of [`order_with`](crate::iter::ParallelQuery::order_with).
#[derive(Clone, Debug)]
pub struct Comparing<F>(pub(in crate::iter::query) F);

impl<T, F: Fn(&T, &T) -> Ordering + Sync + Send> Criterion<T> for Comparing<F> {
    type Key = ();

    #[inline(always)]
    fn compute_key(&self, _: &T) {}

    #[inline(always)]
    fn compare(&self, ((), a): (&(), &T), ((), b): (&(), &T)) -> Ordering {
        (self.0)(a, b)
    }

    fn describe_key(layout: &mut KeyLayout, _: bool) {
        layout.push_comparator();
    }

    fn visit_keys<'a, Row>(
        &'a self,
        _: usize,
        _: &'a [Row],
        _: impl Fn(&'a Row) -> (&'a (), &'a T),
        _: ColumnVisitor<'_>,
    ) where
        T: 'a,
    {
        unreachable!("a key layout ends before a comparator");
    }
}

/// A criterion from greatest to least. Equal items stay in source order.
#[derive(Clone, Debug)]
pub struct Reversed<C>(pub(in crate::iter::query) C);

impl<T, C: Criterion<T>> Criterion<T> for Reversed<C> {
    type Key = C::Key;
    const COUNT: usize = C::COUNT;
    const IS_ITEM_ORDER: bool = C::IS_ITEM_ORDER;

    #[inline(always)]
    fn compute_key(&self, item: &T) -> C::Key {
        self.0.compute_key(item)
    }

    #[inline(always)]
    fn compare(&self, a: (&C::Key, &T), b: (&C::Key, &T)) -> Ordering {
        self.0.compare(b, a)
    }

    fn describe_key(layout: &mut KeyLayout, is_descending: bool) {
        C::describe_key(layout, !is_descending);
    }

    fn visit_keys<'a, Row>(
        &'a self,
        index: usize,
        rows: &'a [Row],
        split_row: impl Fn(&'a Row) -> (&'a C::Key, &'a T),
        visitor: ColumnVisitor<'_>,
    ) where
        T: 'a,
    {
        self.0.visit_keys(index, rows, split_row, visitor);
    }
}

/// The second criterion breaks the ties of the first.
impl<T, A: Criterion<T>, B: Criterion<T>> Criterion<T> for (A, B) {
    type Key = (A::Key, B::Key);
    const COUNT: usize = A::COUNT + B::COUNT;

    #[inline(always)]
    fn compute_key(&self, item: &T) -> Self::Key {
        (self.0.compute_key(item), self.1.compute_key(item))
    }

    #[inline(always)]
    fn compare(&self, (a_key, a): (&Self::Key, &T), (b_key, b): (&Self::Key, &T)) -> Ordering {
        let first = self.0.compare((&a_key.0, a), (&b_key.0, b));
        first.then_with(|| self.1.compare((&a_key.1, a), (&b_key.1, b)))
    }

    fn describe_key(layout: &mut KeyLayout, is_descending: bool) {
        A::describe_key(layout, is_descending);
        B::describe_key(layout, is_descending);
    }

    fn visit_keys<'a, Row>(
        &'a self,
        index: usize,
        rows: &'a [Row],
        split_row: impl Fn(&'a Row) -> (&'a Self::Key, &'a T),
        visitor: ColumnVisitor<'_>,
    ) where
        T: 'a,
    {
        if index < A::COUNT {
            self.0.visit_keys(index, rows, |row| (&split_row(row).0.0, split_row(row).1), visitor);
        } else {
            let index = index - A::COUNT;
            self.1.visit_keys(index, rows, |row| (&split_row(row).0.1, split_row(row).1), visitor);
        }
    }
}

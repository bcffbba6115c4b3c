//! Loops that yield no items, and can therefore run in memory order.

use ndarray::{
    ArrayBase, ArrayRef, AssignElem, DataMut, Dimension, IntoNdProducer, NdProducer, Zip,
};

use crate::iter::{IntoParallelIterator, ParallelIterator, split};

/// In-place parallel updates of an array.
pub trait ParallelArray<A: Send> {
    /// Calls `f` with each element, in parallel and in no particular order.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let mut grid = ndarray::array![[1, 2], [3, 4]];
    /// grid.column_mut(1).par_map_inplace(|x| *x *= 10);
    /// assert_eq!(grid, ndarray::array![[1, 20], [3, 40]]);
    /// ```
    fn par_map_inplace<F>(&mut self, f: F)
    where
        F: Fn(&mut A) + Sync + Send;

    /// Replaces each element with the result of `f`, in parallel and in no particular order.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let mut areas = ndarray::array![4.0, 9.0];
    /// areas.par_mapv_inplace(f64::sqrt);
    /// assert_eq!(areas, ndarray::array![2.0, 3.0]);
    /// ```
    fn par_mapv_inplace<F>(&mut self, f: F)
    where
        F: Fn(A) -> A + Sync + Send,
        A: Clone,
    {
        self.par_map_inplace(|element| *element = f(element.clone()));
    }
}

impl<A: Send, D: Dimension> ParallelArray<A> for ArrayRef<A, D> {
    fn par_map_inplace<F: Fn(&mut A) + Sync + Send>(&mut self, f: F) {
        match self.as_slice_memory_order_mut() {
            Some(elements) => elements.into_par_iter().for_each(f),
            None => ParallelZip::par_for_each(Zip::from(self.view_mut()), f),
        }
    }
}

/// Arrays dereference to an [`ArrayRef`], where ndarray's `rayon` feature puts methods of the same
/// names. This impl makes method resolution find this trait first.
impl<A: Send, S: DataMut<Elem = A>, D: Dimension> ParallelArray<A> for ArrayBase<S, D> {
    fn par_map_inplace<F: Fn(&mut A) + Sync + Send>(&mut self, f: F) {
        ParallelArray::par_map_inplace(&mut **self, f);
    }
}

/// A parallel loop over a [`Zip`] of one to six parts. `F` takes an item of each.
pub trait ParallelZip<F> {
    /// Calls `f` at each position, in parallel and in no particular order.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// use ndarray::{Zip, array};
    ///
    /// let (mut totals, grid) = (array![10, 20], array![[1, 2], [3, 4]]);
    /// Zip::from(&mut totals).and(grid.rows()).par_for_each(|total, row| *total += row.sum());
    /// assert_eq!(totals, array![13, 27]);
    /// ```
    fn par_for_each(self, f: F);
}

/// A parallel map from a [`Zip`] of one to five parts into `Q`. `F` takes an item of each part.
pub trait ParallelZipAssign<Q, F> {
    /// Stores the result of `f` for each position at the same position of `into`. The calls are in
    /// no particular order.
    ///
    /// # Panics
    ///
    /// If `into` has another shape.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// use ndarray::{Array1, Zip, array};
    ///
    /// let mut products = Array1::<i32>::zeros(2);
    /// Zip::from(&array![1, 2]).and(&array![3, 4]).par_map_assign_into(&mut products, |a, b| a * b);
    /// assert_eq!(products, array![3, 8]);
    /// ```
    fn par_map_assign_into(self, into: Q, f: F);
}

macro_rules! zips {
    ($([$($P:ident)*])*) => {$(
        impl<D: Dimension, $($P: NdProducer<Dim = D> + Send,)* F> ParallelZip<F> for Zip<($($P,)*), D>
        where
            F: Fn($($P::Item),*) + Sync + Send,
        {
            fn par_for_each(self, f: F) {
                let halve = |zip: Self| {
                    if zip.size() < 2 {
                        return (zip, None);
                    }
                    let (front, back) = zip.split();
                    (front, Some(back))
                };
                split(self, halve).for_each(|part| part.for_each(&f));
            }
        }
    )*};
}

zips!([P1] [P1 P2] [P1 P2 P3] [P1 P2 P3 P4] [P1 P2 P3 P4 P5] [P1 P2 P3 P4 P5 P6]);

macro_rules! assigning_zips {
    ($([$($P:ident)*])*) => {$(
        impl<D: Dimension, $($P: NdProducer<Dim = D> + Send,)* Q, F, R> ParallelZipAssign<Q, F>
            for Zip<($($P,)*), D>
        where
            Q: IntoNdProducer<Dim = D, Item: AssignElem<R>, Output: Send>,
            F: Fn($($P::Item),*) -> R + Sync + Send,
        {
            #[allow(non_snake_case)]
            #[track_caller]
            fn par_map_assign_into(self, into: Q, f: F) {
                let assign = |$($P,)* output: Q::Item| output.assign_elem(f($($P),*));
                ParallelZip::par_for_each(self.and(into), assign);
            }
        }
    )*};
}

assigning_zips!([P1] [P1 P2] [P1 P2 P3] [P1 P2 P3 P4] [P1 P2 P3 P4 P5]);

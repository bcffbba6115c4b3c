//! Progress bars on iterators and loops.

mod counting;

use indicatif::{ProgressBar, ProgressStyle};

use crate::iter::pipeline::{self, OPEN_ENDED, Operator, Pipeline, Source, yield_of};
use crate::iter::plumbing::macros::adaptor;
use crate::iter::{IndexedParallelIterator, ParallelIterator};
use crate::parallel::{Observer, Options};
use counting::{MarkedSource, ProgressStage};

/// Progress bars, for every parallel iterator.
///
/// The bar counts the items that pass its position in the pipeline, and is exact once the terminal
/// method has ended. Order and results are those of the pipeline without it, bit for bit.
pub trait ParallelProgressIterator: ParallelIterator {
    /// Advances `bar` by one for each item, and keeps their order. A bar without a length gets the
    /// iterator's, if that is known.
    ///
    /// It does not finish the bar, which indicatif does when the last clone is dropped.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let bar = indicatif::ProgressBar::no_length();
    /// let squares: Vec<_> = (0..4).into_par_iter().progress_with(bar.clone()).map(|i| i * i).collect();
    /// assert_eq!(squares, [0, 1, 4, 9]);
    /// assert_eq!((bar.position(), bar.length()), (4, Some(4)));
    /// ```
    fn progress_with(self, bar: ProgressBar) -> Progress<Self> {
        Reporter::new(bar).observe(self)
    }

    /// Shows a default bar that expects `len` items, and keeps their order.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let lens: Vec<_> = "a bb ccc".split(' ').par_bridge().progress_count(3).map(str::len).collect();
    /// assert_eq!(lens, [1, 2, 3]);
    /// ```
    fn progress_count(self, len: u64) -> Progress<Self> {
        self.progress_with(ProgressBar::new(len))
    }

    /// Shows a default bar of the iterator's length, and keeps the items' order.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// assert_eq!([3, 1, 2].into_par_iter().progress().collect::<Vec<_>>(), [3, 1, 2]);
    /// ```
    fn progress(self) -> Progress<Self>
    where
        Self: IndexedParallelIterator,
    {
        self.progress_with(ProgressBar::no_length())
    }

    /// Like [`progress`](Self::progress), in the given style.
    ///
    /// # Examples
    ///
    /// ```
    /// # use parlin::prelude::*;
    /// let style = indicatif::ProgressStyle::with_template("{bar} {eta}")?;
    /// assert_eq!((1..=4).into_par_iter().progress_with_style(style).sum::<i32>(), 10);
    /// # Ok::<(), indicatif::style::TemplateError>(())
    /// ```
    fn progress_with_style(self, style: ProgressStyle) -> Progress<Self>
    where
        Self: IndexedParallelIterator,
    {
        self.progress_with(ProgressBar::no_length().with_style(style))
    }
}

impl<I: ParallelIterator> ParallelProgressIterator for I {}

impl Options {
    /// Advances `bar` by one for each item or closure that has run, in whatever order they do. If
    /// the bar has no length, each loop of a known length sets it to where that loop will end.
    ///
    /// # Examples
    ///
    /// ```
    /// let bar = indicatif::ProgressBar::no_length();
    /// let options = parlin::parallel::Options::new().progress_with(bar.clone());
    /// options.for_range(0..9, |row| println!("row {row}"))?;
    /// assert_eq!((bar.position(), bar.length()), (9, Some(9)));
    /// # Ok::<(), parlin::Cancelled>(())
    /// ```
    pub fn progress_with(self, bar: ProgressBar) -> Options<Reporter> {
        self.observed_by(Reporter::new(bar))
    }
}

/// The bar of [`Options::progress_with`].
#[derive(Clone, Debug)]
pub struct Reporter {
    bar: ProgressBar,
    sets_length: bool,
}

impl Reporter {
    fn new(bar: ProgressBar) -> Self {
        Self { sets_length: bar.length().is_none(), bar }
    }
}

impl Observer for Reporter {
    type Observed<I: ParallelIterator> = Progress<I>;

    fn observe<I: ParallelIterator>(&self, base: I) -> Progress<I> {
        Progress::new(base, self.bar.clone(), self.sets_length)
    }
}

adaptor! {
    /// The iterator of [`progress_with`](ParallelProgressIterator::progress_with) and its like.
    pub struct Progress<I>(ProgressOp): indexed;
}

impl<I> Progress<I> {
    #[inline]
    pub(crate) fn new(base: I, bar: ProgressBar, sets_length: bool) -> Self {
        Self { base, operator: ProgressOp { bar, sets_length } }
    }
}

#[derive(Clone)]
#[doc(hidden)]
#[allow(missing_debug_implementations)]
pub struct ProgressOp {
    bar: ProgressBar,
    sets_length: bool,
}

impl<T: Send> Operator<T> for ProgressOp {
    type Out = T;
    type Source<'a, P: Pipeline<Item = T> + 'a>
        = MarkedSource<P::Source<'a>>
    where
        Self: 'a;
    type Stage<'a, P: Pipeline<Item = T> + 'a>
        = ProgressStage<'a, P::Source<'a>, P::Stage<'a>>
    where
        Self: 'a;

    #[inline]
    fn open<'a, P: Pipeline<Item = T>>(
        &'a mut self,
        base: &'a mut P,
        options: &mut pipeline::Options,
    ) -> (Self::Source<'a, P>, Self::Stage<'a, P>) {
        let (source, stage) = base.open(options);
        let has_len =
            yield_of::<P::Source<'a>, P::Stage<'a>>().is_one() && source.len() != OPEN_ENDED;
        if self.sets_length && has_len {
            let bar = &self.bar;
            bar.set_length(bar.position().saturating_add(source.len() as u64));
        }
        (MarkedSource(source), ProgressStage::new(stage, &self.bar))
    }
}

//! A foreign wrapper that erases the type of its base. Pipelines can therefore be built at run
//! time, and each adaptor is compiled once.

use std::sync::Mutex;

use parlin::iter::plumbing::*;
use parlin::prelude::*;

/// Hides an iterator behind a foreign consumer and a foreign producer.
pub struct Erased {
    base: Box<dyn DynIter>,
    opt_len: Option<usize>,
    /// `None` if the base is not indexed. The indexed methods then panic.
    len: Option<usize>,
}

impl Erased {
    pub fn new(base: impl ParallelIterator<Item = u64> + 'static) -> Self {
        Self { opt_len: base.opt_len(), len: None, base: Box::new(Unindexed(base)) }
    }

    pub fn indexed(base: impl IndexedParallelIterator<Item = u64> + 'static) -> Self {
        Self { opt_len: base.opt_len(), len: Some(base.len()), base: Box::new(Indexed(base)) }
    }

    /// Makes `opt_len` return `None`, as it does for indicatif's progress bar.
    pub fn without_opt_len(self) -> Self {
        Self { opt_len: None, ..self }
    }

    pub fn with_indexing(self, is_indexed: bool) -> Self {
        Self { len: self.len.filter(|_| is_indexed), ..self }
    }

    pub fn is_indexed(&self) -> bool {
        self.len.is_some()
    }
}

impl ParallelIterator for Erased {
    type Item = u64;

    fn drive_unindexed<C: UnindexedConsumer<u64>>(self, consumer: C) -> C::Result {
        let results = Mutex::new(Vec::new());
        let index = self.base.drive(BoxedConsumer(Box::new(Stored(consumer, &results))));
        take_result(&results, index)
    }

    fn opt_len(&self) -> Option<usize> {
        self.opt_len
    }
}

impl IndexedParallelIterator for Erased {
    fn len(&self) -> usize {
        self.len.expect("the base is indexed")
    }

    fn drive<C: Consumer<u64>>(self, consumer: C) -> C::Result {
        bridge(self, consumer)
    }

    fn with_producer<CB: ProducerCallback<u64>>(self, callback: CB) -> CB::Output {
        let mut callback = Some(callback);
        let mut output = None;
        self.base.with_producer(&mut |producer| {
            output = callback.take().map(|callback| callback.callback(producer));
        });
        output.expect("the callback was called")
    }
}

type DynCallback<'c> = &'c mut dyn FnMut(BoxedProducer<'_>);

trait DynIter: Send {
    fn drive(self: Box<Self>, consumer: BoxedConsumer<'_>) -> usize;
    fn with_producer(self: Box<Self>, callback: DynCallback<'_>);
}

struct Unindexed<I>(I);

impl<I: ParallelIterator<Item = u64>> DynIter for Unindexed<I> {
    fn drive(self: Box<Self>, consumer: BoxedConsumer<'_>) -> usize {
        self.0.drive_unindexed(consumer)
    }

    fn with_producer(self: Box<Self>, _: DynCallback<'_>) {
        panic!("the base is not indexed");
    }
}

struct Indexed<I>(I);

impl<I: IndexedParallelIterator<Item = u64>> DynIter for Indexed<I> {
    fn drive(self: Box<Self>, consumer: BoxedConsumer<'_>) -> usize {
        self.0.drive_unindexed(consumer)
    }

    fn with_producer(self: Box<Self>, callback: DynCallback<'_>) {
        struct Callback<'c>(DynCallback<'c>);

        impl ProducerCallback<u64> for Callback<'_> {
            type Output = ();

            fn callback<P: Producer<Item = u64>>(self, producer: P) {
                (self.0)(BoxedProducer(Box::new(producer)));
            }
        }

        self.0.with_producer(Callback(callback));
    }
}

trait DynItems: DoubleEndedIterator<Item = u64> + ExactSizeIterator {}

impl<I: DoubleEndedIterator<Item = u64> + ExactSizeIterator> DynItems for I {}

trait DynProducer<'a>: Send {
    fn into_boxed_iter(self: Box<Self>) -> Box<dyn DynItems + 'a>;
    fn split_boxed(self: Box<Self>, index: usize) -> (BoxedProducer<'a>, BoxedProducer<'a>);
    fn get_min_len(&self) -> usize;
}

impl<'a, P: Producer<Item = u64> + 'a> DynProducer<'a> for P {
    fn into_boxed_iter(self: Box<Self>) -> Box<dyn DynItems + 'a> {
        Box::new(P::into_iter(*self))
    }

    fn split_boxed(self: Box<Self>, index: usize) -> (BoxedProducer<'a>, BoxedProducer<'a>) {
        let (front, back) = P::split_at(*self, index);
        (BoxedProducer(Box::new(front)), BoxedProducer(Box::new(back)))
    }

    fn get_min_len(&self) -> usize {
        self.min_len()
    }
}

struct BoxedProducer<'a>(Box<dyn DynProducer<'a> + 'a>);

impl<'a> Producer for BoxedProducer<'a> {
    type Item = u64;
    type IntoIter = Box<dyn DynItems + 'a>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_boxed_iter()
    }

    fn min_len(&self) -> usize {
        self.0.get_min_len()
    }

    fn split_at(self, index: usize) -> (Self, Self) {
        self.0.split_boxed(index)
    }
}

/// An erased result is an index into this table.
type Results<R> = Mutex<Vec<Option<R>>>;

fn store_result<R>(results: &Results<R>, result: R) -> usize {
    let mut results = results.lock().unwrap();
    results.push(Some(result));
    results.len() - 1
}

fn take_result<R>(results: &Results<R>, index: usize) -> R {
    results.lock().unwrap()[index].take().expect("each result is used once")
}

/// A consumer or a folder, with the table for its results.
struct Stored<'a, C, R>(C, &'a Results<R>);

struct BoxedConsumer<'a>(Box<dyn DynConsumer<'a> + 'a>);
struct BoxedFolder<'a>(Box<dyn DynFolder + 'a>);
struct BoxedReducer<'a>(Box<dyn FnOnce(usize, usize) -> usize + 'a>);

type ConsumerSplit<'a> = (BoxedConsumer<'a>, BoxedConsumer<'a>, BoxedReducer<'a>);

trait DynConsumer<'a>: Send {
    fn split_at(self: Box<Self>, index: usize) -> ConsumerSplit<'a>;
    fn split_off_left(&self) -> BoxedConsumer<'a>;
    fn to_reducer(&self) -> BoxedReducer<'a>;
    fn into_folder(self: Box<Self>) -> BoxedFolder<'a>;
    fn full(&self) -> bool;
}

fn box_reducer<'a, R>(reducer: impl Reducer<R> + 'a, results: &'a Results<R>) -> BoxedReducer<'a> {
    BoxedReducer(Box::new(move |left, right| {
        let left = take_result(results, left);
        let right = take_result(results, right);
        store_result(results, reducer.reduce(left, right))
    }))
}

impl<'a, C: UnindexedConsumer<u64> + 'a> DynConsumer<'a> for Stored<'a, C, C::Result> {
    fn split_at(self: Box<Self>, index: usize) -> ConsumerSplit<'a> {
        let results = self.1;
        let (left, right, reducer) = self.0.split_at(index);
        let erase = |consumer| BoxedConsumer(Box::new(Stored(consumer, results)));
        (erase(left), erase(right), box_reducer(reducer, results))
    }

    fn split_off_left(&self) -> BoxedConsumer<'a> {
        BoxedConsumer(Box::new(Stored(self.0.split_off_left(), self.1)))
    }

    fn to_reducer(&self) -> BoxedReducer<'a> {
        box_reducer(self.0.to_reducer(), self.1)
    }

    fn into_folder(self: Box<Self>) -> BoxedFolder<'a> {
        BoxedFolder(Box::new(Stored(Some(self.0.into_folder()), self.1)))
    }

    fn full(&self) -> bool {
        self.0.full()
    }
}

trait DynFolder {
    fn consume(&mut self, item: u64);
    fn complete(self: Box<Self>) -> usize;
    fn full(&self) -> bool;
}

impl<F: Folder<u64>> DynFolder for Stored<'_, Option<F>, F::Result> {
    fn consume(&mut self, item: u64) {
        self.0 = self.0.take().map(|folder| folder.consume(item));
    }

    fn complete(self: Box<Self>) -> usize {
        store_result(self.1, self.0.unwrap().complete())
    }

    fn full(&self) -> bool {
        self.0.as_ref().unwrap().full()
    }
}

impl<'a> Consumer<u64> for BoxedConsumer<'a> {
    type Folder = BoxedFolder<'a>;
    type Reducer = BoxedReducer<'a>;
    type Result = usize;

    fn split_at(self, index: usize) -> ConsumerSplit<'a> {
        self.0.split_at(index)
    }

    fn into_folder(self) -> BoxedFolder<'a> {
        self.0.into_folder()
    }

    fn full(&self) -> bool {
        self.0.full()
    }
}

impl<'a> UnindexedConsumer<u64> for BoxedConsumer<'a> {
    fn split_off_left(&self) -> Self {
        self.0.split_off_left()
    }

    fn to_reducer(&self) -> BoxedReducer<'a> {
        self.0.to_reducer()
    }
}

impl Folder<u64> for BoxedFolder<'_> {
    type Result = usize;

    fn consume(mut self, item: u64) -> Self {
        self.0.consume(item);
        self
    }

    fn complete(self) -> usize {
        self.0.complete()
    }

    fn full(&self) -> bool {
        self.0.full()
    }
}

impl Reducer<usize> for BoxedReducer<'_> {
    fn reduce(self, left: usize, right: usize) -> usize {
        (self.0)(left, right)
    }
}

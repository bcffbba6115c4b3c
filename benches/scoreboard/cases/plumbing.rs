//! Iterators and consumers that implement the plumbing protocol, as other crates do.

use parlin_benches::{Suite, format_case_name};

use super::{MILLION, generate_vec};

#[inline]
fn mix_bits(number: &u32) -> u64 {
    u64::from(number ^ (number >> 7))
}

/// Defines a module with the same implementations for each of the two crates.
macro_rules! define_plumbing {
    ($module:ident, $lib:ident) => {
        mod $module {
            use $lib::iter::plumbing::*;
            use $lib::prelude::*;

            use super::mix_bits;

            /// Delegates to the crate's own slice iterator.
            struct Newtype<'a>(&'a [u32]);

            impl<'a> ParallelIterator for Newtype<'a> {
                type Item = &'a u32;

                fn drive_unindexed<C: UnindexedConsumer<Self::Item>>(
                    self,
                    consumer: C,
                ) -> C::Result {
                    self.0.par_iter().drive_unindexed(consumer)
                }
            }

            /// Both an iterator and its own producer.
            struct SliceProducer<'a>(&'a [u32]);

            impl<'a> ParallelIterator for SliceProducer<'a> {
                type Item = &'a u32;

                fn drive_unindexed<C: UnindexedConsumer<Self::Item>>(
                    self,
                    consumer: C,
                ) -> C::Result {
                    bridge(self, consumer)
                }

                fn opt_len(&self) -> Option<usize> {
                    Some(self.0.len())
                }
            }

            impl IndexedParallelIterator for SliceProducer<'_> {
                fn len(&self) -> usize {
                    self.0.len()
                }

                fn drive<C: Consumer<Self::Item>>(self, consumer: C) -> C::Result {
                    bridge(self, consumer)
                }

                fn with_producer<CB: ProducerCallback<Self::Item>>(
                    self,
                    callback: CB,
                ) -> CB::Output {
                    callback.callback(self)
                }
            }

            impl<'a> Producer for SliceProducer<'a> {
                type Item = &'a u32;
                type IntoIter = std::slice::Iter<'a, u32>;

                fn into_iter(self) -> Self::IntoIter {
                    self.0.iter()
                }

                fn split_at(self, index: usize) -> (Self, Self) {
                    let (left, right) = self.0.split_at(index);
                    (Self(left), Self(right))
                }
            }

            /// Splits where it likes and folds item by item, as the iterators of hash tables and of
            /// ndarray's `Zip` do.
            struct UnindexedSlice<'a>(&'a [u32]);

            impl<'a> ParallelIterator for UnindexedSlice<'a> {
                type Item = &'a u32;

                fn drive_unindexed<C: UnindexedConsumer<Self::Item>>(
                    self,
                    consumer: C,
                ) -> C::Result {
                    bridge_unindexed(self, consumer)
                }
            }

            impl<'a> UnindexedProducer for UnindexedSlice<'a> {
                type Item = &'a u32;

                fn split(self) -> (Self, Option<Self>) {
                    let (left, right) = self.0.split_at(self.0.len().div_ceil(2));
                    (Self(left), (!right.is_empty()).then_some(Self(right)))
                }

                fn fold_with<F: Folder<Self::Item>>(self, mut folder: F) -> F {
                    for number in self.0 {
                        folder = folder.consume(number);
                        if folder.full() {
                            break;
                        }
                    }
                    folder
                }
            }

            /// Wraps an iterator, its consumer and its folder. Like a progress bar, it passes each
            /// item on separately.
            struct Wrapper<B>(B);

            impl<I: ParallelIterator> ParallelIterator for Wrapper<I> {
                type Item = I::Item;

                fn drive_unindexed<C: UnindexedConsumer<I::Item>>(self, consumer: C) -> C::Result {
                    self.0.drive_unindexed(Wrapper(consumer))
                }
            }

            impl<T, C: Consumer<T>> Consumer<T> for Wrapper<C> {
                type Folder = Wrapper<C::Folder>;
                type Reducer = C::Reducer;
                type Result = C::Result;

                fn split_at(self, index: usize) -> (Self, Self, C::Reducer) {
                    let (left, right, reducer) = self.0.split_at(index);
                    (Self(left), Self(right), reducer)
                }

                fn into_folder(self) -> Self::Folder {
                    Wrapper(self.0.into_folder())
                }

                fn full(&self) -> bool {
                    self.0.full()
                }
            }

            impl<T, C: UnindexedConsumer<T>> UnindexedConsumer<T> for Wrapper<C> {
                fn split_off_left(&self) -> Self {
                    Self(self.0.split_off_left())
                }

                fn to_reducer(&self) -> C::Reducer {
                    self.0.to_reducer()
                }
            }

            impl<T, F: Folder<T>> Folder<T> for Wrapper<F> {
                type Result = F::Result;

                fn consume(self, item: T) -> Self {
                    Self(self.0.consume(item))
                }

                fn complete(self) -> F::Result {
                    self.0.complete()
                }

                fn full(&self) -> bool {
                    self.0.full()
                }
            }

            /// A consumer, its folder and its reducer.
            struct Sum(u64);

            impl Consumer<u64> for Sum {
                type Folder = Self;
                type Reducer = Self;
                type Result = u64;

                fn split_at(self, _: usize) -> (Self, Self, Self) {
                    (self, Self(0), Self(0))
                }

                fn into_folder(self) -> Self {
                    self
                }

                fn full(&self) -> bool {
                    false
                }
            }

            impl UnindexedConsumer<u64> for Sum {
                fn split_off_left(&self) -> Self {
                    Self(0)
                }

                fn to_reducer(&self) -> Self {
                    Self(0)
                }
            }

            impl Folder<u64> for Sum {
                type Result = u64;

                fn consume(self, item: u64) -> Self {
                    Self(self.0 + item)
                }

                fn complete(self) -> u64 {
                    self.0
                }

                fn full(&self) -> bool {
                    false
                }
            }

            impl Reducer<u64> for Sum {
                fn reduce(self, left: u64, right: u64) -> u64 {
                    left + right
                }
            }

            /// In the order of `NAMES`.
            pub(super) const SUMS: [fn(&[u32]) -> u64; 7] = [
                |numbers| numbers.par_iter().map(mix_bits).sum(),
                |numbers| Newtype(numbers).map(mix_bits).sum(),
                |numbers| SliceProducer(numbers).map(mix_bits).sum(),
                |numbers| numbers.par_iter().map(mix_bits).drive_unindexed(Sum(0)),
                |numbers| UnindexedSlice(numbers).map(mix_bits).sum(),
                |numbers| Wrapper(numbers.par_iter()).map(mix_bits).sum(),
                |numbers| Wrapper(numbers.par_iter()).map(mix_bits).reduce(|| 0, |a, b| a + b),
            ];
        }
    };
}

define_plumbing!(with_rayon, rayon);
define_plumbing!(with_parlin, parlin);

const NAMES: [&str; 7] = [
    "native source",
    "foreign newtype",
    "foreign producer",
    "foreign consumer",
    "foreign unindexed producer",
    "foreign wrapper",
    "foreign wrapper, reduce",
];

pub(super) fn run_cases(suite: &Suite<'_>) {
    for (index, name) in NAMES.into_iter().enumerate() {
        for len in [100, 1_000, 10_000, MILLION, 16 * MILLION] {
            let name = format_case_name(&format!("plumbing: {name}"), len);
            (suite.case(name, generate_vec(len, |rng| rng.u32(..))))
                .sequential(|numbers| numbers.iter().map(mix_bits).sum())
                .rayon(|numbers| with_rayon::SUMS[index](numbers))
                .parlin(|numbers| with_parlin::SUMS[index](numbers))
                .run();
        }
    }
}

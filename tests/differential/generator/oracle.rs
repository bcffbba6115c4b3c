//! The sequential interpreter of a plan, which defines the expected outcome.

use std::iter;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

use itertools::Itertools;

use super::operators::{Adaptor, Terminal};
use super::plan::{Call, Parameters, Plan, Stage, mix};
use super::probe::{Interruption, Item, Probe};
use super::shapes::{self, SEPARATOR_ID};

/// The oracle treats a plan that needs more calls as one that does not end.
pub const MAX_CALL_COUNT: usize = 20_000;

/// The terminal's result as a list of integers, or the reason that there is none.
pub type Outcome = Result<Vec<u64>, Interruption>;

pub struct SequentialRun {
    pub outcome: Outcome,
    pub calls: Vec<Call>,
}

impl SequentialRun {
    pub fn has_ended(&self) -> bool {
        self.outcome != Err(Interruption::LimitExceeded)
    }

    pub fn get_calls_of(&self, stage: Stage) -> Vec<Call> {
        self.calls.iter().copied().filter(|call| call.stage == stage).collect()
    }
}

/// Runs `pipeline`, and converts a panic of the probe into an outcome. Other panics continue.
pub fn catch_interruption(pipeline: impl FnOnce() -> Outcome) -> Outcome {
    panic::catch_unwind(AssertUnwindSafe(pipeline)).unwrap_or_else(|payload| {
        Err(*payload.downcast().unwrap_or_else(|payload| panic::resume_unwind(payload)))
    })
}

type Items = Box<dyn Iterator<Item = Item>>;

pub fn run_sequentially(plan: &Plan) -> SequentialRun {
    let probe = Arc::new(Probe::for_oracle(plan.clone(), MAX_CALL_COUNT));
    let outcome = catch_interruption(|| {
        let mut items: Items = Box::new((0..plan.source_len).map(probe.get_entry_fn()));
        for (adaptor, parameters) in iter::zip(plan.shape.adaptors, &plan.parameters) {
            items = apply_adaptor(hide_size_hint(items), *adaptor, *parameters, &probe);
        }
        Ok(run_terminal(Box::new(hide_size_hint(items).map(shapes::visit_exit)), plan))
    });
    let calls = probe.trace.as_ref().unwrap().lock().unwrap().split_off(0);
    SequentialRun { outcome, calls }
}

/// Keeps `collect` from reserving the length of an exploding input.
fn hide_size_hint(mut items: Items) -> Items {
    Box::new(iter::from_fn(move || items.next()))
}

fn apply_adaptor(
    items: Items,
    adaptor: Adaptor,
    parameters: Parameters,
    probe: &Arc<Probe>,
) -> Items {
    let Parameters { count, divisor, .. } = parameters;
    let get_key = shapes::get_key_fn(parameters);
    let second_source = (0..count).map(probe.get_second_source_fn());
    match adaptor {
        Adaptor::MapInit | Adaptor::MinLen | Adaptor::MaxLen | Adaptor::UniformBlocks => items,
        Adaptor::Filter | Adaptor::FilterMap => {
            Box::new(items.filter(shapes::get_filter_fn(parameters)))
        }
        Adaptor::FlatMap | Adaptor::FlatMapIter => {
            Box::new(items.flat_map(shapes::get_inner_iter_fn(parameters)))
        }
        Adaptor::Chain => Box::new(items.chain(second_source)),
        Adaptor::Interleave => Box::new(items.interleave(second_source)),
        Adaptor::Enumerate => Box::new(items.enumerate().map(shapes::mix_index)),
        Adaptor::Zip => Box::new((0..count).zip(items).map(shapes::mix_index)),
        Adaptor::Take | Adaptor::TakeAny => Box::new(items.take(count)),
        Adaptor::Skip | Adaptor::SkipAny => Box::new(items.skip(count)),
        Adaptor::TakeWhile => Box::new(items.take_while(shapes::get_prefix_fn(parameters))),
        Adaptor::SkipWhile => Box::new(items.skip_while(shapes::get_prefix_fn(parameters))),
        Adaptor::Intersperse => {
            Box::new(Itertools::intersperse(items, probe.create_item(SEPARATOR_ID, 0)))
        }
        Adaptor::DefaultIfEmpty => {
            let default = probe.create_item(SEPARATOR_ID, 0);
            Box::new(items.pad_using(1, move |_| default.clone()))
        }
        Adaptor::StepBy => Box::new(items.step_by(divisor)),
        Adaptor::Chunks => Box::new(items.batching(move |items| {
            let chunk = items.take(divisor).collect_vec();
            (!chunk.is_empty()).then(|| shapes::merge_items(chunk))
        })),
        Adaptor::Rev => apply_to_all(items, |all| all.into_iter().rev().collect()),
        Adaptor::Scan => apply_to_all(items, |all| {
            let mut prefixes: Vec<Item> = Vec::new();
            for item in all {
                prefixes.push(match prefixes.last() {
                    Some(prefix) => shapes::add_items(prefix.clone(), item),
                    None => item,
                });
            }
            prefixes
        }),
        Adaptor::Distinct => {
            apply_to_all(items, move |all| all.into_iter().unique_by(get_key).collect())
        }
        Adaptor::OrderBy => {
            apply_to_all(items, move |all| all.into_iter().sorted_by_key(get_key).collect())
        }
        Adaptor::GroupBy => apply_to_all(items, move |all| {
            let keys = all.iter().map(get_key).unique().collect_vec();
            let mut groups = all.into_iter().into_group_map_by(get_key);
            keys.iter().map(|key| shapes::merge_items(groups.remove(key).unwrap())).collect()
        }),
        Adaptor::Join => apply_to_all(items, move |all| {
            let find_pairs = |item: &Item| {
                let right_rows = (0..shapes::JOIN_ROW_COUNT).filter(|row| row / 2 == get_key(item));
                right_rows.map(|row| item.clone().mix_in(row)).collect_vec()
            };
            all.iter().flat_map(find_pairs).collect()
        }),
    }
}

/// An operator that reads its whole input when its first output is requested.
fn apply_to_all(items: Items, operator: impl FnOnce(Vec<Item>) -> Vec<Item> + 'static) -> Items {
    Box::new(iter::once_with(move || operator(items.collect())).flatten())
}

fn run_terminal(mut items: Items, plan: &Plan) -> Vec<u64> {
    let get_id = |item: Item| item.id;
    match plan.shape.terminal {
        Terminal::Collect => shapes::get_ids(items),
        Terminal::Partition => shapes::get_partition_ids(items.partition(shapes::has_even_id)),
        Terminal::Count => vec![items.count() as u64],
        Terminal::Sum | Terminal::ForEach => vec![items.map(shapes::get_summand).sum()],
        Terminal::Reduce | Terminal::FoldReduce => {
            shapes::get_digest(items.map(shapes::Digest::new).reduce(shapes::Digest::concat))
        }
        Terminal::MinByKey => shapes::get_ids(items.min_by_key(shapes::get_rank)),
        Terminal::TryCollect => match items.map(Item::into_result).collect::<Result<Vec<_>, _>>() {
            Ok(all) => shapes::get_ids(all),
            Err(id) => vec![id],
        },
        Terminal::TryForEach | Terminal::FindFirst | Terminal::FindAny => {
            shapes::get_ids(items.find(Item::is_match))
        }
        Terminal::ProcessResultsTake => {
            let count = shapes::get_take_count(plan);
            let sum = items
                .map(Item::into_result)
                .process_results(|valid| valid.take(count).map(shapes::get_summand).sum());
            vec![sum.unwrap_or_else(|id| mix(id, 0))]
        }
        Terminal::TryReduce | Terminal::ProcessResults => {
            let sum =
                items.map(Item::into_result).map_ok(shapes::get_summand).sum::<Result<_, _>>();
            vec![sum.unwrap_or_else(|id| mix(id, 0))]
        }
        Terminal::FindLast => shapes::get_ids(items.filter(Item::is_match).last()),
        Terminal::PositionFirst => {
            Vec::from_iter(items.position(|item| item.is_match()).map(|index| index as u64))
        }
        Terminal::Nth => Vec::from_iter(items.nth(plan.nth_index).map(get_id)),
        Terminal::ForEachOrdered | Terminal::IntoSeq => shapes::consume_until_match(items),
    }
}

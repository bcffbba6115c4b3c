//! The queries as hand-written plans: loops over foldhash tables.
//!
//! Each plan runs either sequentially or on rayon. On rayon, each large scan has one accumulator for
//! each thread, and those are merged.

use std::cmp::Reverse;
use std::hash::Hash;
use std::ops::AddAssign;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use crate::tables::{PricingSummary, Tables, count_days};

#[derive(Clone, Copy)]
pub enum Executor {
    Sequential,
    Rayon,
}

impl Executor {
    fn fold_rows<'a, T: Sync, A: Default + Send>(
        self,
        rows: &'a [T],
        add: impl Fn(&mut A, &'a T) + Sync,
        merge: impl Fn(A, A) -> A + Sync + Send,
    ) -> A {
        let fold_chunk = |chunk: &'a [T]| {
            let mut acc = A::default();
            for row in chunk {
                add(&mut acc, row);
            }
            acc
        };
        match self {
            Self::Sequential => fold_chunk(rows),
            Self::Rayon => {
                let chunk_len = rows.len().div_ceil(rayon::current_num_threads()).max(1);
                rows.par_chunks(chunk_len).map(fold_chunk).reduce_with(merge).unwrap_or_default()
            }
        }
    }

    fn select_rows<'a, T: Sync, R: Send>(
        self,
        rows: &'a [T],
        select: impl Fn(&'a T) -> Option<R> + Sync + Send,
    ) -> Vec<R> {
        match self {
            Self::Sequential => rows.iter().filter_map(select).collect(),
            Self::Rayon => rows.par_iter().filter_map(select).collect(),
        }
    }

    fn build_map<'a, T: Sync, K: Hash + Eq + Send, V: Send>(
        self,
        rows: &'a [T],
        select: impl Fn(&'a T) -> Option<(K, V)> + Sync + Send,
    ) -> HashMap<K, V> {
        self.select_rows(rows, select).into_iter().collect()
    }

    /// Sums the values of each key, among the pairs that `select` returns.
    fn sum_rows<'a, T: Sync, K: Hash + Eq + Send, V: AddAssign + Default + Send>(
        self,
        rows: &'a [T],
        select: impl Fn(&'a T) -> Option<(K, V)> + Sync,
    ) -> HashMap<K, V> {
        let add = |sums: &mut HashMap<K, V>, row| {
            if let Some((key, value)) = select(row) {
                *sums.entry(key).or_default() += value;
            }
        };
        self.fold_rows(rows, add, |mut sums, other| {
            for (key, value) in other {
                *sums.entry(key).or_default() += value;
            }
            sums
        })
    }
}

/// Returns the first `limit` of `rows` in the order of `key`.
fn select_first<T, K: Ord>(
    rows: impl IntoIterator<Item = T>,
    limit: usize,
    key: impl Fn(&T) -> K,
) -> Vec<T> {
    let mut rows: Vec<_> = rows.into_iter().collect();
    if rows.len() > limit {
        rows.select_nth_unstable_by_key(limit, &key);
        rows.truncate(limit);
    }
    rows.sort_unstable_by_key(key);
    rows
}

impl AddAssign for PricingSummary {
    fn add_assign(&mut self, other: Self) {
        *self = self.combine(other);
    }
}

pub fn run_q1(tables: &Tables, executor: Executor) -> Vec<((char, char), PricingSummary)> {
    let summaries = executor.sum_rows(&tables.line_items, |item| {
        (item.ship_date <= count_days(1998, 9, 2)).then(|| {
            ((item.return_flag, item.line_status), PricingSummary::default().add_item(item))
        })
    });
    select_first(summaries, usize::MAX, |(flags, _)| *flags)
}

pub fn run_q3(tables: &Tables, executor: Executor) -> Vec<((i64, i32, i32), i64)> {
    const DATE: i32 = count_days(1995, 3, 15);
    let customers = executor.build_map(&tables.customers, |customer| {
        (customer.segment == "BUILDING").then_some((customer.customer_key, ()))
    });
    let orders = executor.build_map(&tables.orders, |order| {
        (order.order_date < DATE && customers.contains_key(&order.customer_key))
            .then_some((order.order_key, (order.order_date, order.ship_priority)))
    });
    let revenues = executor.sum_rows(&tables.line_items, |item| {
        if item.ship_date <= DATE {
            return None;
        }
        let (order_date, ship_priority) = *orders.get(&item.order_key)?;
        Some(((item.order_key, order_date, ship_priority), item.get_revenue()))
    });
    select_first(revenues, 10, |(key, revenue)| (Reverse(*revenue), key.1, key.0))
}

pub fn run_q5(tables: &Tables, executor: Executor) -> Vec<(&'static str, i64)> {
    let dates = count_days(1994, 1, 1)..count_days(1995, 1, 1);
    let nations: HashMap<_, _> = (tables.nations.iter())
        .filter(|nation| nation.region == "ASIA")
        .map(|nation| (nation.nation_key, nation.name))
        .collect();
    let customers = executor.build_map(&tables.customers, |customer| {
        (nations.contains_key(&customer.nation_key))
            .then_some((customer.customer_key, customer.nation_key))
    });
    let orders = executor.build_map(&tables.orders, |order| {
        if !dates.contains(&order.order_date) {
            return None;
        }
        Some((order.order_key, *customers.get(&order.customer_key)?))
    });
    let suppliers: HashSet<_> =
        tables.suppliers.iter().map(|row| (row.supplier_key, row.nation_key)).collect();
    let revenues = executor.sum_rows(&tables.line_items, |item| {
        let nation_key = *orders.get(&item.order_key)?;
        suppliers
            .contains(&(item.supplier_key, nation_key))
            .then(|| (nation_key, item.get_revenue()))
    });
    let named = revenues.into_iter().map(|(nation_key, revenue)| (nations[&nation_key], revenue));
    select_first(named, usize::MAX, |(_, revenue)| Reverse(*revenue))
}

pub fn run_q9(tables: &Tables, executor: Executor) -> Vec<((&'static str, i32), i64)> {
    let parts = executor.build_map(&tables.parts, |part| {
        part.name.contains("green").then_some((part.part_key, ()))
    });
    let suppliers: HashMap<_, _> =
        tables.suppliers.iter().map(|row| (row.supplier_key, row.nation_key)).collect();
    let supplies = executor.build_map(&tables.part_suppliers, |supply| {
        parts.get(&supply.part_key)?;
        let value = (supply.supply_cost, suppliers[&supply.supplier_key]);
        Some(((supply.part_key, supply.supplier_key), value))
    });
    let years =
        executor.build_map(&tables.orders, |order| Some((order.order_key, order.get_year())));
    let profits = executor.sum_rows(&tables.line_items, |item| {
        let (supply_cost, nation_key) = *supplies.get(&(item.part_key, item.supplier_key))?;
        let profit = item.get_revenue() - 100 * supply_cost * i64::from(item.quantity);
        Some(((nation_key, years[&item.order_key]), profit))
    });
    let nations: HashMap<_, _> =
        tables.nations.iter().map(|nation| (nation.nation_key, nation.name)).collect();
    let named = profits.into_iter().map(|((key, year), profit)| ((nations[&key], year), profit));
    select_first(named, usize::MAX, |((nation, year), _)| (*nation, Reverse(*year)))
}

pub fn run_q13(tables: &Tables, executor: Executor) -> Vec<(usize, usize)> {
    let order_counts = executor.sum_rows(&tables.orders, |order| {
        (!order.has_special_requests()).then_some((order.customer_key, 1))
    });
    let customer_counts = executor.sum_rows(&tables.customers, |customer| {
        Some((order_counts.get(&customer.customer_key).copied().unwrap_or(0), 1))
    });
    select_first(customer_counts, usize::MAX, |row| Reverse((row.1, row.0)))
}

pub fn run_q18(tables: &Tables, executor: Executor) -> Vec<(i64, i64, i32, i64, i32)> {
    let quantities: HashMap<_, _> = executor
        .sum_rows(&tables.line_items, |item| Some((item.order_key, item.quantity)))
        .into_iter()
        .filter(|(_, quantity)| *quantity > 300)
        .collect();
    let mut rows = executor.select_rows(&tables.orders, |order| {
        let quantity = *quantities.get(&order.order_key)?;
        Some((order.customer_key, order.order_key, order.order_date, order.total_price, quantity))
    });
    let buyers: HashSet<_> = rows.iter().map(|row| row.0).collect();
    let customers = executor.build_map(&tables.customers, |customer| {
        buyers.contains(&customer.customer_key).then_some((customer.customer_key, ()))
    });
    rows.retain(|row| customers.contains_key(&row.0));
    select_first(rows, 100, |row| (Reverse(row.3), row.2, row.1))
}

pub fn run_q4(tables: &Tables, executor: Executor) -> Vec<(&'static str, usize)> {
    let dates = count_days(1993, 7, 1)..count_days(1993, 10, 1);
    let priorities = executor.build_map(&tables.orders, |order| {
        dates.contains(&order.order_date).then_some((order.order_key, order.priority))
    });
    let late_orders = executor.build_map(&tables.line_items, |item| {
        if item.commit_date >= item.receipt_date {
            return None;
        }
        Some((item.order_key, *priorities.get(&item.order_key)?))
    });
    let mut counts = HashMap::default();
    for priority in late_orders.into_values() {
        *counts.entry(priority).or_default() += 1;
    }
    select_first(counts, usize::MAX, |(priority, _)| *priority)
}

pub fn run_q10(tables: &Tables, executor: Executor) -> Vec<(i64, &'static str, i64)> {
    let dates = count_days(1993, 10, 1)..count_days(1994, 1, 1);
    let buyers = executor.build_map(&tables.orders, |order| {
        dates.contains(&order.order_date).then_some((order.order_key, order.customer_key))
    });
    let revenues = executor.sum_rows(&tables.line_items, |item| {
        if item.return_flag != 'R' {
            return None;
        }
        Some((*buyers.get(&item.order_key)?, item.get_revenue()))
    });
    let nations: HashMap<_, _> =
        tables.nations.iter().map(|nation| (nation.nation_key, nation.name)).collect();
    let rows = executor.select_rows(&tables.customers, |customer| {
        let revenue = *revenues.get(&customer.customer_key)?;
        Some((customer.customer_key, nations[&customer.nation_key], revenue))
    });
    select_first(rows, 20, |row| (Reverse(row.2), row.0))
}

pub fn run_q12(tables: &Tables, executor: Executor) -> Vec<((&'static str, bool), usize)> {
    let items = executor.select_rows(&tables.line_items, |item| {
        item.matches_q12_filter().then_some((item.order_key, item.ship_mode))
    });
    let order_keys: HashSet<_> = items.iter().map(|(order_key, _)| *order_key).collect();
    let priorities = executor.build_map(&tables.orders, |order| {
        order_keys.contains(&order.order_key).then(|| (order.order_key, order.has_high_priority()))
    });
    let counts = executor.sum_rows(&items, |(key, mode)| Some(((*mode, *priorities.get(key)?), 1)));
    select_first(counts, usize::MAX, |(group, _)| *group)
}

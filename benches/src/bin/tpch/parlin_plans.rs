//! The queries with parlin's operators, untuned. Where TPC-H leaves ties open, a key breaks them.

use parlin::prelude::*;

use crate::tables::{PricingSummary, Tables, count_days};

pub fn run_q1(tables: &Tables) -> Vec<((char, char), PricingSummary)> {
    (tables.line_items.par_iter())
        .filter(|item| item.ship_date <= count_days(1998, 9, 2))
        .aggregate_by(
            |item| (item.return_flag, item.line_status),
            PricingSummary::default,
            PricingSummary::add_item,
            PricingSummary::combine,
        )
        .order_by(|(flags, _)| *flags)
        .collect()
}

pub fn run_q3(tables: &Tables) -> Vec<((i64, i32, i32), i64)> {
    const DATE: i32 = count_days(1995, 3, 15);
    let customers = tables.customers.par_iter().filter(|customer| customer.segment == "BUILDING");
    let orders = (tables.orders.par_iter()).filter(|order| order.order_date < DATE).semi_join(
        customers,
        |order| order.customer_key,
        |customer| customer.customer_key,
    );
    (tables.line_items.par_iter())
        .filter(|item| item.ship_date > DATE)
        .join(orders, |item| item.order_key, |order| order.order_key)
        .sum_by(
            |(_, order)| (order.order_key, order.order_date, order.ship_priority),
            |(item, _)| item.get_revenue(),
        )
        .order_by_descending(|(_, revenue)| *revenue)
        .then_by(|((order_key, order_date, _), _)| (*order_date, *order_key))
        .take(10)
        .collect()
}

pub fn run_q5(tables: &Tables) -> Vec<(&'static str, i64)> {
    let dates = count_days(1994, 1, 1)..count_days(1995, 1, 1);
    let nations = tables.nations.par_iter().filter(|nation| nation.region == "ASIA");
    let customers = (tables.customers.par_iter()).join(
        nations,
        |customer| customer.nation_key,
        |nation| nation.nation_key,
    );
    let orders = (tables.orders.par_iter())
        .filter(|order| dates.contains(&order.order_date))
        .join(customers, |order| order.customer_key, |(customer, _)| customer.customer_key)
        .map(|(order, (_, nation))| (order.order_key, nation));
    (tables.line_items.par_iter())
        .join(orders, |item| item.order_key, |(order_key, _)| *order_key)
        .semi_join(
            &tables.suppliers,
            |(item, (_, nation))| (item.supplier_key, nation.nation_key),
            |supplier| (supplier.supplier_key, supplier.nation_key),
        )
        .sum_by(|(_, (_, nation))| nation.name, |(item, _)| item.get_revenue())
        .order_by_descending(|(_, revenue)| *revenue)
        .collect()
}

pub fn run_q9(tables: &Tables) -> Vec<((&'static str, i32), i64)> {
    let parts = tables.parts.par_iter().filter(|part| part.name.contains("green"));
    let suppliers = (tables.suppliers.par_iter()).join(
        &tables.nations,
        |supplier| supplier.nation_key,
        |nation| nation.nation_key,
    );
    let supplies = (tables.part_suppliers.par_iter())
        .semi_join(parts, |supply| supply.part_key, |part| part.part_key)
        .join(suppliers, |supply| supply.supplier_key, |(supplier, _)| supplier.supplier_key)
        .map(|(supply, (_, nation))| (supply, nation));
    let profits = (tables.line_items.par_iter())
        .join(
            supplies,
            |item| (item.part_key, item.supplier_key),
            |(supply, _)| (supply.part_key, supply.supplier_key),
        )
        .map(|(item, (supply, nation))| {
            let cost = 100 * supply.supply_cost * i64::from(item.quantity);
            (item.order_key, nation, item.get_revenue() - cost)
        });
    (tables.orders.par_iter())
        .join(profits, |order| order.order_key, |(order_key, ..)| *order_key)
        .sum_by(|(order, (_, nation, _))| (nation.name, order.get_year()), |(_, row)| row.2)
        .order_by(|((nation, _), _)| *nation)
        .then_by_descending(|((_, year), _)| *year)
        .collect()
}

pub fn run_q13(tables: &Tables) -> Vec<(usize, usize)> {
    let order_counts = (tables.orders.par_iter())
        .filter(|order| !order.has_special_requests())
        .count_by(|order| order.customer_key);
    (tables.customers.par_iter())
        .left_join(order_counts, |customer| customer.customer_key, |(key, _)| *key)
        .count_by(|(_, entry)| entry.map_or(0, |(_, order_count)| order_count))
        .order_by_descending(|(order_count, customer_count)| (*customer_count, *order_count))
        .collect()
}

pub fn run_q18(tables: &Tables) -> Vec<(i64, i64, i32, i64, i32)> {
    let quantities = (tables.line_items.par_iter())
        .sum_by(|item| item.order_key, |item| item.quantity)
        .filter(|(_, quantity)| *quantity > 300);
    let orders =
        tables.orders.par_iter().join(quantities, |order| order.order_key, |(key, _)| *key);
    (tables.customers.par_iter())
        .join(orders, |customer| customer.customer_key, |(order, _)| order.customer_key)
        .map(|(customer, (order, (_, quantity)))| {
            (customer.customer_key, order.order_key, order.order_date, order.total_price, quantity)
        })
        .order_by_descending(|row| row.3)
        .then_by(|row| (row.2, row.1))
        .take(100)
        .collect()
}

pub fn run_q4(tables: &Tables) -> Vec<(&'static str, usize)> {
    let dates = count_days(1993, 7, 1)..count_days(1993, 10, 1);
    let orders = tables.orders.par_iter().filter(|order| dates.contains(&order.order_date));
    (tables.line_items.par_iter())
        .filter(|item| item.commit_date < item.receipt_date)
        .join(orders, |item| item.order_key, |order| order.order_key)
        .map(|(_, order)| order)
        .distinct_by(|order| order.order_key)
        .count_by(|order| order.priority)
        .order_by(|(priority, _)| *priority)
        .collect()
}

pub fn run_q10(tables: &Tables) -> Vec<(i64, &'static str, i64)> {
    let dates = count_days(1993, 10, 1)..count_days(1994, 1, 1);
    let orders = tables.orders.par_iter().filter(|order| dates.contains(&order.order_date));
    let revenues = (tables.line_items.par_iter())
        .filter(|item| item.return_flag == 'R')
        .join(orders, |item| item.order_key, |order| order.order_key)
        .sum_by(|(_, order)| order.customer_key, |(item, _)| item.get_revenue());
    (tables.customers.par_iter())
        .join(revenues, |customer| customer.customer_key, |(key, _)| *key)
        .join(&tables.nations, |(customer, _)| customer.nation_key, |nation| nation.nation_key)
        .map(|((_, (key, revenue)), nation)| (key, nation.name, revenue))
        .order_by_descending(|row| row.2)
        .then_by(|row| row.0)
        .take(20)
        .collect()
}

pub fn run_q12(tables: &Tables) -> Vec<((&'static str, bool), usize)> {
    let items = tables.line_items.par_iter().filter(|item| item.matches_q12_filter());
    (tables.orders.par_iter())
        .join(items, |order| order.order_key, |item| item.order_key)
        .count_by(|(order, item)| (item.ship_mode, order.has_high_priority()))
        .order_by(|(group, _)| *group)
        .collect()
}

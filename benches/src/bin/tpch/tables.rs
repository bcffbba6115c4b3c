//! The TPC-H tables as vectors of structs, with the columns that the queries read.
//!
//! Prices are in cents, rates in percent, and dates in days since 1970-01-01.

use serde::Serialize;
use tpchgen::generators::{
    CustomerGenerator, LineItemGenerator, NationGenerator, OrderGenerator, PartGenerator,
    PartSuppGenerator, RegionGenerator, SupplierGenerator,
};

#[derive(Serialize)]
pub struct LineItem {
    pub order_key: i64,
    pub part_key: i64,
    pub supplier_key: i64,
    pub price: i64,
    pub quantity: i32,
    pub discount: i32,
    pub tax: i32,
    pub ship_date: i32,
    pub commit_date: i32,
    pub receipt_date: i32,
    pub return_flag: char,
    pub line_status: char,
    pub ship_mode: &'static str,
}

impl LineItem {
    /// The discounted price, in hundredths of a cent.
    pub fn get_revenue(&self) -> i64 {
        self.price * i64::from(100 - self.discount)
    }

    /// The predicate of Q12.
    pub fn matches_q12_filter(&self) -> bool {
        (count_days(1994, 1, 1)..count_days(1995, 1, 1)).contains(&self.receipt_date)
            && self.commit_date < self.receipt_date
            && self.ship_date < self.commit_date
            && matches!(self.ship_mode, "MAIL" | "SHIP")
    }
}

#[derive(Serialize)]
pub struct Order {
    pub order_key: i64,
    pub customer_key: i64,
    pub total_price: i64,
    pub order_date: i32,
    pub ship_priority: i32,
    pub priority: &'static str,
    pub comment: &'static str,
}

impl Order {
    pub fn get_year(&self) -> i32 {
        // Every fourth year from 1972 to 2096 is a leap year.
        1970 + (4 * self.order_date + 2) / 1461
    }

    pub fn has_high_priority(&self) -> bool {
        matches!(self.priority, "1-URGENT" | "2-HIGH")
    }

    /// SQL's `comment LIKE '%special%requests%'`.
    pub fn has_special_requests(&self) -> bool {
        self.comment.contains("special")
            && self.comment.split_once("special").is_some_and(|(_, rest)| rest.contains("requests"))
    }
}

#[derive(Serialize)]
pub struct Customer {
    pub customer_key: i64,
    pub nation_key: i64,
    pub segment: &'static str,
}

#[derive(Serialize)]
pub struct Part {
    pub part_key: i64,
    pub name: String,
}

#[derive(Serialize)]
pub struct PartSupplier {
    pub part_key: i64,
    pub supplier_key: i64,
    pub supply_cost: i64,
}

#[derive(Serialize)]
pub struct Supplier {
    pub supplier_key: i64,
    pub nation_key: i64,
}

/// A nation, with the name of its region.
#[derive(Serialize)]
pub struct Nation {
    pub nation_key: i64,
    pub name: &'static str,
    pub region: &'static str,
}

pub struct Tables {
    pub line_items: Vec<LineItem>,
    pub orders: Vec<Order>,
    pub customers: Vec<Customer>,
    pub parts: Vec<Part>,
    pub part_suppliers: Vec<PartSupplier>,
    pub suppliers: Vec<Supplier>,
    pub nations: Vec<Nation>,
}

impl Tables {
    /// Generates the tables, each ordered by its primary key.
    pub fn generate(scale: f64) -> Self {
        let get_flag = |text: &str| text.chars().next().expect("a flag has one character");
        let line_items = LineItemGenerator::new(scale, 1, 1).iter().map(|row| LineItem {
            order_key: row.l_orderkey,
            part_key: row.l_partkey,
            supplier_key: row.l_suppkey,
            price: row.l_extendedprice.0,
            quantity: row.l_quantity as i32,
            discount: row.l_discount.0 as i32,
            tax: row.l_tax.0 as i32,
            ship_date: row.l_shipdate.to_unix_epoch(),
            commit_date: row.l_commitdate.to_unix_epoch(),
            receipt_date: row.l_receiptdate.to_unix_epoch(),
            return_flag: get_flag(row.l_returnflag),
            line_status: get_flag(row.l_linestatus),
            ship_mode: row.l_shipmode,
        });
        let orders = OrderGenerator::new(scale, 1, 1).iter().map(|row| Order {
            order_key: row.o_orderkey,
            customer_key: row.o_custkey,
            total_price: row.o_totalprice.0,
            order_date: row.o_orderdate.to_unix_epoch(),
            ship_priority: row.o_shippriority,
            priority: row.o_orderpriority,
            // The generator's comments point at random into 300 MB of text. A loader would copy them.
            comment: row.o_comment.to_owned().leak(),
        });
        let customers = CustomerGenerator::new(scale, 1, 1).iter().map(|row| Customer {
            customer_key: row.c_custkey,
            nation_key: row.c_nationkey,
            segment: row.c_mktsegment,
        });
        let parts = (PartGenerator::new(scale, 1, 1).iter())
            .map(|row| Part { part_key: row.p_partkey, name: row.p_name.to_string() });
        let part_suppliers = PartSuppGenerator::new(scale, 1, 1).iter().map(|row| PartSupplier {
            part_key: row.ps_partkey,
            supplier_key: row.ps_suppkey,
            supply_cost: row.ps_supplycost.0,
        });
        let suppliers = (SupplierGenerator::new(scale, 1, 1).iter())
            .map(|row| Supplier { supplier_key: row.s_suppkey, nation_key: row.s_nationkey });
        let regions: Vec<_> = RegionGenerator::new(scale, 1, 1).iter().collect();
        let nations = NationGenerator::new(scale, 1, 1).iter().map(|row| Nation {
            nation_key: row.n_nationkey,
            name: row.n_name,
            region: regions[row.n_regionkey as usize].r_name,
        });
        Self {
            line_items: line_items.collect(),
            orders: orders.collect(),
            customers: customers.collect(),
            parts: parts.collect(),
            part_suppliers: part_suppliers.collect(),
            suppliers: suppliers.collect(),
            nations: nations.collect(),
        }
    }

    pub fn shuffle(&mut self, rng: &mut fastrand::Rng) {
        rng.shuffle(&mut self.line_items);
        rng.shuffle(&mut self.orders);
        rng.shuffle(&mut self.customers);
        rng.shuffle(&mut self.parts);
        rng.shuffle(&mut self.part_suppliers);
        rng.shuffle(&mut self.suppliers);
        rng.shuffle(&mut self.nations);
    }
}

/// Returns the number of days from 1970-01-01 to a date before 2100.
pub const fn count_days(year: i32, month: usize, day: i32) -> i32 {
    const DAYS_BEFORE_MONTH: [i32; 12] = [0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334];
    let leap_days = (year - 1969 + (month > 2) as i32) / 4;
    (year - 1970) * 365 + leap_days + DAYS_BEFORE_MONTH[month - 1] + day - 1
}

/// The sums of one group of Q1. The query's averages are quotients of these.
#[derive(Clone, Copy, Default, PartialEq, Serialize)]
pub struct PricingSummary {
    pub quantity: i64,
    pub price: i64,
    pub revenue: i64,
    pub charge: i64,
    pub discount: i64,
    pub row_count: i64,
}

impl PricingSummary {
    #[inline]
    pub fn add_item(self, item: &LineItem) -> Self {
        self.combine(Self {
            quantity: item.quantity.into(),
            price: item.price,
            revenue: item.get_revenue(),
            charge: item.get_revenue() * i64::from(100 + item.tax),
            discount: item.discount.into(),
            row_count: 1,
        })
    }

    #[inline]
    pub fn combine(self, other: Self) -> Self {
        Self {
            quantity: self.quantity + other.quantity,
            price: self.price + other.price,
            revenue: self.revenue + other.revenue,
            charge: self.charge + other.charge,
            discount: self.discount + other.discount,
            row_count: self.row_count + other.row_count,
        }
    }
}

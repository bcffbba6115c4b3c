#!/usr/bin/env python3
"""Checks parlin's TPC-H answers against DuckDB, and times DuckDB and Polars on the same tables.

    pip install duckdb polars
    cargo run --release -p parlin-benches --bin tpch -- --export target/tpch
    python3 benches/tpch_peers.py target/tpch

Both engines hold the tables in memory, with the same integer columns as the Rust structs.
"""

import argparse
import csv
import datetime
import os
import statistics
import sys
import time
from pathlib import Path

TABLE_NAMES = "line_items orders customers parts part_suppliers suppliers nations".split()
REVENUE = "price * (100 - discount)"


def count_days(date):
    return (datetime.date.fromisoformat(date) - datetime.date(1970, 1, 1)).days


def format_range(column, start, end):
    return f"{column} >= {count_days(start)} AND {column} < {count_days(end)}"


SQL_QUERIES = {
    "q1": f"""
        SELECT return_flag, line_status, sum(quantity), sum(price), sum({REVENUE}),
            sum({REVENUE} * (100 + tax)), sum(discount), count(*)
        FROM line_items WHERE ship_date <= {count_days("1998-09-02")} GROUP BY 1, 2 ORDER BY 1, 2""",
    "q3": f"""
        SELECT order_key, order_date, ship_priority, sum({REVENUE})
        FROM customers JOIN orders USING (customer_key) JOIN line_items USING (order_key)
        WHERE segment = 'BUILDING' AND order_date < {count_days("1995-03-15")}
            AND ship_date > {count_days("1995-03-15")}
        GROUP BY 1, 2, 3 ORDER BY 4 DESC, 2, 1 LIMIT 10""",
    "q5": f"""
        SELECT name, sum({REVENUE})
        FROM nations JOIN customers USING (nation_key) JOIN orders USING (customer_key)
            JOIN line_items USING (order_key) JOIN suppliers USING (supplier_key, nation_key)
        WHERE region = 'ASIA' AND {format_range("order_date", "1994-01-01", "1995-01-01")}
        GROUP BY 1 ORDER BY 2 DESC""",
    "q9": f"""
        SELECT nations.name, 1970 + (4 * order_date + 2) // 1461,
            sum({REVENUE} - 100 * supply_cost * quantity)
        FROM parts JOIN part_suppliers USING (part_key) JOIN line_items USING (part_key, supplier_key)
            JOIN suppliers USING (supplier_key) JOIN nations USING (nation_key)
            JOIN orders USING (order_key)
        WHERE parts.name LIKE '%green%' GROUP BY 1, 2 ORDER BY 1, 2 DESC""",
    "q13": """
        SELECT order_count, count(*) FROM (
            SELECT count(order_key) AS order_count
            FROM customers LEFT JOIN orders ON customers.customer_key = orders.customer_key
                AND comment NOT LIKE '%special%requests%'
            GROUP BY customers.customer_key)
        GROUP BY 1 ORDER BY 2 DESC, 1 DESC""",
    "q18": """
        SELECT customer_key, order_key, order_date, total_price, total_quantity
        FROM customers JOIN orders USING (customer_key) JOIN (
            SELECT order_key, sum(quantity) AS total_quantity
            FROM line_items GROUP BY 1 HAVING total_quantity > 300) USING (order_key)
        ORDER BY 4 DESC, 3, 2 LIMIT 100""",
    "q4": f"""
        SELECT priority, count(*) FROM orders
        WHERE {format_range("order_date", "1993-07-01", "1993-10-01")} AND order_key IN (
            SELECT order_key FROM line_items WHERE commit_date < receipt_date)
        GROUP BY 1 ORDER BY 1""",
    "q10": f"""
        SELECT customer_key, name, sum({REVENUE})
        FROM nations JOIN customers USING (nation_key) JOIN orders USING (customer_key)
            JOIN line_items USING (order_key)
        WHERE return_flag = 'R' AND {format_range("order_date", "1993-10-01", "1994-01-01")}
        GROUP BY 1, 2 ORDER BY 3 DESC, 1 LIMIT 20""",
    "q12": f"""
        SELECT ship_mode, priority IN ('1-URGENT', '2-HIGH'), count(*)
        FROM orders JOIN line_items USING (order_key)
        WHERE ship_mode IN ('MAIL', 'SHIP') AND commit_date < receipt_date AND ship_date < commit_date
            AND {format_range("receipt_date", "1994-01-01", "1995-01-01")}
        GROUP BY 1, 2 ORDER BY 1, 2""",
}


def build_polars_queries(directory):
    """Returns the lazy frame of each query. Import Polars only after setting its thread count."""
    import polars as pl
    from polars import col

    items, orders, customers, parts, supplies, suppliers, nations = (
        pl.read_csv(directory / f"{name}.csv").rechunk().lazy() for name in TABLE_NAMES
    )
    revenue = (col("price") * (100 - col("discount"))).alias("revenue")

    def is_in_range(column, start, end):
        return col(column).is_between(count_days(start), count_days(end), closed="left")

    return {
        "q1": items.filter(col("ship_date") <= count_days("1998-09-02"))
        .group_by("return_flag", "line_status")
        .agg(
            col("quantity", "price").sum(),
            revenue.sum(),
            (revenue * (100 + col("tax"))).sum().alias("charge"),
            col("discount").sum(),
            pl.len(),
        )
        .sort("return_flag", "line_status"),
        "q3": customers.filter(col("segment") == "BUILDING")
        .join(orders.filter(col("order_date") < count_days("1995-03-15")), on="customer_key")
        .join(items.filter(col("ship_date") > count_days("1995-03-15")), on="order_key")
        .group_by("order_key", "order_date", "ship_priority")
        .agg(revenue.sum())
        .sort("revenue", "order_date", "order_key", descending=[True, False, False])
        .head(10),
        "q5": nations.filter(col("region") == "ASIA")
        .join(customers, on="nation_key")
        .join(orders.filter(is_in_range("order_date", "1994-01-01", "1995-01-01")), on="customer_key")
        .join(items, on="order_key")
        .join(suppliers, on=["supplier_key", "nation_key"])
        .group_by("name")
        .agg(revenue.sum())
        .sort("revenue", descending=True),
        "q9": parts.filter(col("name").str.contains("green", literal=True))
        .drop("name")
        .join(supplies, on="part_key")
        .join(suppliers, on="supplier_key")
        .join(items, on=["part_key", "supplier_key"])
        .join(orders, on="order_key")
        .join(nations, on="nation_key")
        .group_by("name", year=1970 + (4 * col("order_date") + 2) // 1461)
        .agg((revenue - 100 * col("supply_cost") * col("quantity")).sum())
        .sort("name", "year", descending=[False, True]),
        "q13": customers.join(
            orders.filter(~col("comment").str.contains("special.*requests")),
            on="customer_key",
            how="left",
        )
        .group_by("customer_key")
        .agg(order_count=col("order_key").count())
        .group_by("order_count")
        .len()
        .sort("len", "order_count", descending=True),
        "q18": items.group_by("order_key")
        .agg(col("quantity").sum())
        .filter(col("quantity") > 300)
        .join(orders, on="order_key")
        .join(customers, on="customer_key")
        .select("customer_key", "order_key", "order_date", "total_price", "quantity")
        .sort("total_price", "order_date", "order_key", descending=[True, False, False])
        .head(100),
        "q4": orders.filter(is_in_range("order_date", "1993-07-01", "1993-10-01"))
        .join(items.filter(col("commit_date") < col("receipt_date")), on="order_key")
        .unique("order_key")
        .group_by("priority")
        .len()
        .sort("priority"),
        "q10": orders.filter(is_in_range("order_date", "1993-10-01", "1994-01-01"))
        .join(items.filter(col("return_flag") == "R"), on="order_key")
        .join(customers, on="customer_key")
        .join(nations, on="nation_key")
        .group_by("customer_key", "name")
        .agg(revenue.sum())
        .sort("revenue", "customer_key", descending=[True, False])
        .head(20),
        "q12": items.filter(
            col("ship_mode").is_in(["MAIL", "SHIP"]),
            col("commit_date") < col("receipt_date"),
            col("ship_date") < col("commit_date"),
            is_in_range("receipt_date", "1994-01-01", "1995-01-01"),
        )
        .join(orders, on="order_key")
        .group_by("ship_mode", is_high=col("priority").is_in(["1-URGENT", "2-HIGH"]))
        .len()
        .sort("ship_mode", "is_high"),
    }


def format_rows(rows):
    """Formats values as the Rust program's CSV writer does."""
    return [[str(value).lower() if isinstance(value, bool) else str(value) for value in row] for row in rows]


def measure_median_seconds(run, round_count):
    durations = []
    for _ in range(round_count):
        start = time.perf_counter()
        run()
        durations.append(time.perf_counter() - start)
    return statistics.median(durations)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("directory", type=Path, help="the directory that `tpch --export` has written")
    parser.add_argument("--threads", type=int, default=os.cpu_count(), help="threads of each engine")
    parser.add_argument("--rounds", type=int, default=5, help="samples for each median")
    arguments = parser.parse_args()
    if min(arguments.threads, arguments.rounds) < 1:
        parser.error("--threads and --rounds must be at least 1")
    for name in [*TABLE_NAMES, *SQL_QUERIES]:
        if not (arguments.directory / f"{name}.csv").is_file():
            parser.error(f"{arguments.directory} has no {name}.csv; run `tpch --export` first")

    os.environ["POLARS_MAX_THREADS"] = str(arguments.threads)
    import duckdb

    database = duckdb.connect(config={"threads": arguments.threads})
    for name in TABLE_NAMES:
        database.read_csv(str(arguments.directory / f"{name}.csv"), header=True).create(name)
    polars_queries = build_polars_queries(arguments.directory)

    print("| Query | DuckDB | Polars | Differs from DuckDB |\n| --- | ---: | ---: | --- |", flush=True)
    has_mismatch = False
    for name, sql in SQL_QUERIES.items():
        runs = [lambda: database.execute(sql).fetchall(), lambda: polars_queries[name].collect().rows()]
        expected, polars_rows = (format_rows(run()) for run in runs)
        with open(arguments.directory / f"{name}.csv", newline="") as file:
            answers = {"parlin": list(csv.reader(file)), "Polars": polars_rows}
        mismatches = [engine for engine, rows in answers.items() if rows != expected]
        has_mismatch |= bool(mismatches)
        times = (f"{measure_median_seconds(run, arguments.rounds) * 1e3:.1f} ms" for run in runs)
        print(f"| {name} | {' | '.join(times)} | {', '.join(mismatches) or 'none'} |", flush=True)
    sys.exit(has_mismatch)


if __name__ == "__main__":
    main()

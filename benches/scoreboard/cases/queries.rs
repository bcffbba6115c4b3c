//! The query operators. The `query_grid` program runs the same cases at other sizes.

use parlin_benches::Suite;
use parlin_benches::queries::{KeyDistribution, QueryCases};

use super::MILLION;

pub(super) fn run_cases(suite: &Suite<'_>) {
    let with_size = |row_count, key_count| QueryCases::new(suite, row_count, key_count);
    let few_rows = with_size(1_000, 100);
    let few_keys = with_size(4 * MILLION, 1_000);
    let many_keys = with_size(4 * MILLION, MILLION);
    few_rows.run_count_by::<u64>();
    few_keys.run_count_by::<u64>();
    many_keys.run_count_by::<u64>();
    many_keys.run_count_by::<&str>();
    few_keys.run_group_by::<u64>();
    many_keys.run_group_by::<u64>();
    many_keys.run_distinct::<u64>();
    many_keys.run_distinct::<&str>();
    many_keys.run_join::<u64>();
    many_keys.run_top_ten::<u64>();
    few_keys.run_join::<u64>();
    let few_sparse_keys = few_keys.with_distribution(KeyDistribution::Sparse);
    let many_sparse_keys = many_keys.with_distribution(KeyDistribution::Sparse);
    few_sparse_keys.run_count_by::<u64>();
    few_sparse_keys.run_group_by::<u64>();
    few_keys.run_count_by::<&str>();
    many_sparse_keys.run_count_by::<u64>();
    many_sparse_keys.run_distinct::<u64>();
    many_keys.with_distribution(KeyDistribution::Clustered).run_count_by::<u64>();
    for (row_count, key_count) in
        [(1_000, 100), (10_000, 1_000), (100_000, 1_000), (100_000, 25_000)]
    {
        let cases = with_size(row_count, key_count);
        let sparse_cases = cases.with_distribution(KeyDistribution::Sparse);
        cases.run_count_by::<&str>();
        sparse_cases.run_count_by::<u64>();
        sparse_cases.run_distinct::<u64>();
        sparse_cases.run_group_by::<u64>();
        sparse_cases.run_join::<u64>();
    }
    with_size(1_000, 256).run_byte_counts();
    with_size(50 * MILLION, 256).run_byte_counts();
    few_rows.run_scan();
    many_keys.run_scan();
    for row_count in [100, 10_000, MILLION] {
        with_size(row_count, row_count / 2).run_sequence_operators();
    }
}

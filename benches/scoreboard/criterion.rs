//! The scoreboard's cases under criterion, to compare one version of parlin with another.

mod cases;

use std::cell::RefCell;
use std::time::{Duration, Instant};

use criterion::{Criterion, criterion_group, criterion_main};
use parlin_benches::{Benchmark, Implementation, Metric, Selection, Suite};

fn run_parlin_variants(criterion: &mut Criterion) {
    let criterion = RefCell::new(criterion);
    let handler = |benchmark: Benchmark<'_>| {
        let Some(variant) = benchmark.find_variant(Implementation::Parlin) else { return };
        if benchmark.metric != Metric::WallTime {
            return;
        }
        criterion.borrow_mut().bench_function(&benchmark.name, |bencher| {
            bencher.iter_custom(|call_count| {
                let mut elapsed = Duration::ZERO;
                (variant.run)(call_count as usize, &mut |batch| {
                    let start = Instant::now();
                    batch();
                    elapsed = start.elapsed();
                });
                elapsed
            });
        });
    };
    cases::run_cases(&Suite::new(&Selection::with_seed(1), &handler));
}

criterion_group!(benches, run_parlin_variants);
criterion_main!(benches);

//! A tokio service that answers each request with a parallel query under a deadline, while a batch
//! job keeps the pool busy. It prints the latencies without and with priorities.
//!
//! `cargo run --release --example service`

use std::error::Error;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parlin::CancellationToken;
use parlin::prelude::*;
use parlin::task::{Builder, Priority, Task};

const REQUEST_COUNT: u32 = 200;
const REQUEST_INTERVAL: Duration = Duration::from_millis(5);
const REQUEST_TIMEOUT: Duration = Duration::from_millis(50);

struct Order {
    customer: u32,
    cents: u64,
}

/// Stands for CPU-bound work on one row.
fn compute_hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// The total of one customer's orders, or `None` if the enclosing task's token is cancelled first.
fn sum_orders(orders: &[Order], customer: u32) -> Option<u64> {
    let token = CancellationToken::current().unwrap_or_default();
    let own_orders = orders.par_iter().filter(|order| order.customer == customer);
    own_orders.map(|order| order.cents).with_cancellation(&token).sum().ok()
}

/// Returns the response, or `None` if the request has timed out.
async fn handle_request(orders: Arc<[Order]>, customer: u32, priority: Priority) -> Option<u64> {
    // One deadline covers both the time in the queue and the query.
    let token = CancellationToken::new().with_timeout(REQUEST_TIMEOUT);
    // If the client disconnects, tokio drops this future, and the guard stops the query.
    let _guard = token.drop_guard();
    let builder = Builder::new().priority(priority).cancellation(&token);
    match builder.spawn(move || sum_orders(&orders, customer)).await {
        Ok(total) => total,
        Err(error) if error.is_cancelled() => None,
        Err(error) => error.resume_unwind(),
    }
}

/// Processes one partition of the batch with a parallel loop, and then spawns a task for the next.
/// That child inherits the priority.
fn process_partitions(stop: CancellationToken) {
    let hashes = (0..10_000_000_u64).into_par_iter().map(compute_hash);
    if let Ok(largest) = hashes.with_cancellation(&stop).max() {
        std::hint::black_box(largest);
        Builder::new().attached_to_parent().prefer_fairness().spawn(|| process_partitions(stop));
    }
}

/// Keeps one partition in progress for each thread until `stop` is cancelled.
fn start_batch_job(priority: Priority, stop: &CancellationToken) -> Task<Vec<()>> {
    let stops = vec![stop.clone(); parlin::current_num_threads()];
    let spawn = |stop| Builder::new().priority(priority).spawn(|| process_partitions(stop));
    parlin::task::when_all(stops.into_iter().map(spawn))
}

/// Sends requests at a fixed rate beside a batch job, and prints their latencies.
async fn run_load_test(
    orders: &Arc<[Order]>,
    request_priority: Priority,
    batch_priority: Priority,
) -> Result<(), Box<dyn Error>> {
    let stop = CancellationToken::new();
    let batch_job = start_batch_job(batch_priority, &stop);

    let mut requests = tokio::task::JoinSet::new();
    for customer in 0..REQUEST_COUNT {
        tokio::time::sleep(REQUEST_INTERVAL).await;
        let response = handle_request(Arc::clone(orders), customer, request_priority);
        let start = Instant::now();
        requests.spawn(async move { (response.await, start.elapsed()) });
    }
    let mut results = requests.join_all().await;
    stop.cancel();
    batch_job.await?;

    results.sort_by_key(|(_, latency)| *latency);
    let [median, p99] = [50, 99].map(|percent| results[results.len() * percent / 100].1);
    let timeout_count = results.iter().filter(|(response, _)| response.is_none()).count();
    println!(
        "{request_priority:?} requests, {batch_priority:?} batch: median {median:.2?}, \
         99th percentile {p99:.2?}, {timeout_count} of {REQUEST_COUNT} timed out"
    );
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    // A pool with a fixed size adds no thread for a request, so requests queue behind the batch.
    let thread_count = std::thread::available_parallelism()?.get().max(2);
    parlin::ThreadPoolBuilder::new().num_threads(thread_count).build_global()?;

    let create_order = |index: u64| Order {
        customer: (compute_hash(index) % u64::from(REQUEST_COUNT)) as u32,
        cents: index % 10_000,
    };
    let orders: Arc<[Order]> = (0..500_000).map(create_order).collect();

    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    runtime.block_on(async {
        run_load_test(&orders, Priority::Normal, Priority::Normal).await?;
        run_load_test(&orders, Priority::High, Priority::Background).await
    })
}

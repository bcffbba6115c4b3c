//! Prints a Markdown table of each keyed operator's peak memory, and of how late it returns after a
//! deadline. The deadlines are spread evenly over the operator's time, so they reach every phase.
//!
//! The time to *return* includes dropping what the query has stored. The time to *notice* the deadline
//! does not: the allocator defers frees, and the time ends early if a thread frees so many blocks
//! that it must be dropping groups.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use clap::Parser;
use fastrand::Rng;
use parlin::CancellationToken;
use parlin::prelude::*;
use parlin_benches::Selection;
use parlin_benches::timing::{format_seconds, median};

#[global_allocator]
static ALLOCATOR: DeferringAllocator = DeferringAllocator;
// These guard no data, so their accesses are `Relaxed`.
static CURRENT_BYTES: AtomicUsize = AtomicUsize::new(0);
static PEAK_BYTES: AtomicUsize = AtomicUsize::new(0);
static DEFERS_FREES: AtomicBool = AtomicBool::new(false);
/// When the query began to drop its groups.
static DROP_START: Mutex<Option<Instant>> = Mutex::new(None);

/// Far more than a thread frees in a few milliseconds of a query's work.
const MAX_DEFERRED_FREES: usize = 10_000;

thread_local! {
    /// It has no destructor, so the allocator can use it while its thread exits.
    static DEFERRED_FREES: ManuallyDrop<RefCell<Vec<(*mut u8, Layout)>>> =
        const { ManuallyDrop::new(RefCell::new(Vec::new())) };
}

struct DeferringAllocator;

fn count_allocation(size: usize) {
    PEAK_BYTES.fetch_max(CURRENT_BYTES.fetch_add(size, Relaxed) + size, Relaxed);
}

// SAFETY: each call is forwarded to `System`, a `dealloc` possibly later. `alloc_zeroed` and `realloc`
// are forwarded too, because their default forms would write every page.
unsafe impl GlobalAlloc for DeferringAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count_allocation(layout.size());
        // SAFETY: the caller's guarantees are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count_allocation(layout.size());
        // SAFETY: as above.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, start: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        CURRENT_BYTES.fetch_sub(layout.size(), Relaxed);
        count_allocation(size);
        // SAFETY: as above.
        unsafe { System.realloc(start, layout, size) }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        if !DEFERS_FREES.load(Relaxed) || !try_defer_free(start, layout) {
            CURRENT_BYTES.fetch_sub(layout.size(), Relaxed);
            // SAFETY: as above.
            unsafe { System.dealloc(start, layout) };
        }
    }
}

/// Returns false, and sets [`DROP_START`], if the thread has deferred [`MAX_DEFERRED_FREES`].
fn try_defer_free(start: *mut u8, layout: Layout) -> bool {
    DEFERRED_FREES.with(|frees| {
        let frees = &mut *frees.borrow_mut();
        if frees.len() == MAX_DEFERRED_FREES {
            DROP_START.lock().unwrap().get_or_insert_with(Instant::now);
            return false;
        }
        frees.push((start, layout));
        true
    })
}

/// Frees what the calling thread has deferred. `DEFERS_FREES` must be false.
fn run_deferred_frees() {
    DEFERRED_FREES.with(|frees| {
        for (start, layout) in frees.borrow_mut().drain(..) {
            // SAFETY: these are the arguments of a `dealloc` that has not been forwarded.
            unsafe { ALLOCATOR.dealloc(start, layout) };
        }
    });
}

/// Measures the peak memory and the cancellation latency of the keyed operators
#[derive(Parser)]
struct Arguments {
    #[command(flatten)]
    selection: Selection,
    /// The number of `u64` rows
    #[arg(long, default_value_t = 20_000_000)]
    rows: usize,
    /// The numbers of possible keys, which are spread across all of `u64`
    #[arg(long, value_delimiter = ',', default_value = "1000,1000000")]
    keys: Vec<u64>,
    /// The number of deadlines for each case
    #[arg(long, default_value_t = 12, value_parser = clap::value_parser!(u32).range(1..))]
    deadlines: u32,
}

/// Returns the result, unless the token is cancelled.
type Query = fn(&[u64], &CancellationToken) -> Option<Box<dyn Send>>;

fn collect_result(
    query: impl ParallelIterator<Item: 'static>,
    token: &CancellationToken,
) -> Option<Box<dyn Send>> {
    Some(Box::new(query.with_cancellation(token).collect::<Vec<_>>().ok()?))
}

const QUERIES: [(&str, Query); 5] = [
    ("count_by", |rows, token| collect_result(rows.par_iter().count_by(|row| **row), token)),
    ("float sum_by", |rows, token| {
        collect_result(rows.par_iter().sum_by(|row| **row, |row| **row as f64), token)
    }),
    ("distinct", |rows, token| collect_result(rows.par_iter().copied().distinct(), token)),
    ("group_by", |rows, token| {
        collect_result(rows.par_iter().copied().group_by(|row| *row), token)
    }),
    ("to_lookup", |rows, token| {
        let rows = rows.par_iter().copied().with_cancellation(token);
        Some(Box::new(rows.run(|rows| rows.to_lookup(|row| *row)).ok()?))
    }),
];

fn main() {
    let Arguments { selection, rows, keys, deadlines } = Arguments::parse();
    println!(
        "| Case | Time | Peak / (input + output) | Notice, median | Notice, longest | Return, longest |"
    );
    println!("| --- |{}", " ---: |".repeat(5));
    for key_count in keys {
        let mut rng = Rng::with_seed(selection.seed);
        let generate_key = |_| Rng::with_seed(rng.u64(..key_count.max(1))).u64(..);
        let rows: Vec<u64> = (0..rows).map(generate_key).collect();
        for (operator, query) in QUERIES {
            let name = format!("{operator}, {key_count} keys");
            if selection.includes(&name) {
                print_limits(&name, query, &rows, deadlines);
            }
        }
    }
}

fn print_limits(name: &str, query: Query, rows: &[u64], deadline_count: u32) {
    let other_bytes = CURRENT_BYTES.load(Relaxed) - size_of_val(rows);
    PEAK_BYTES.store(0, Relaxed);
    let start = Instant::now();
    let result = query(rows, &CancellationToken::new());
    let duration = start.elapsed();
    let [peak_bytes, final_bytes] =
        [&PEAK_BYTES, &CURRENT_BYTES].map(|bytes| bytes.load(Relaxed) - other_bytes);
    drop(result);

    let [notice_delays, return_delays] = [true, false].map(|defers_frees| {
        let get_timeout = |index| duration * (2 * index + 1) / (2 * deadline_count);
        (0..deadline_count)
            .map(|index| measure_delay(query, rows, get_timeout(index), defers_frees))
            .collect::<Vec<_>>()
    });
    let format_longest =
        |delays: &[f64]| format_seconds(delays.iter().copied().fold(0.0, f64::max));
    println!(
        "| {name} | {} | {:.1} | {} | {} | {} |",
        format_seconds(duration.as_secs_f64()),
        peak_bytes as f64 / final_bytes as f64,
        format_seconds(median(notice_delays.iter().copied())),
        format_longest(&notice_delays),
        format_longest(&return_delays),
    );
}

/// Returns the seconds from the deadline to the end of `query`, or zero if it ends earlier.
fn measure_delay(query: Query, rows: &[u64], timeout: Duration, defers_frees: bool) -> f64 {
    let start = Instant::now();
    let token = CancellationToken::new().with_timeout(timeout);
    let (end, _result) = thread::scope(|scope| {
        scope.spawn(|| {
            // The margin covers this thread's wake-up on a busy machine.
            thread::sleep(timeout.saturating_sub(Duration::from_millis(10)));
            DEFERS_FREES.store(defers_frees, Relaxed);
        });
        let result = query(rows, &token);
        (Instant::now(), result)
    });
    DEFERS_FREES.store(false, Relaxed);
    run_deferred_frees();
    parlin::broadcast(|_| run_deferred_frees());
    let end = DROP_START.lock().unwrap().take().unwrap_or(end);
    (end - start).saturating_sub(timeout).as_secs_f64()
}

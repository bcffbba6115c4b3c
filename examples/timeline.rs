//! Writes the timeline of a run, for Perfetto: each thread's blocks, steals and sleeps.
//!
//! ```sh
//! cargo run --release --features tracing --example timeline -- timeline.json
//! ```

use std::error::Error;
use std::fs::File;
use std::time::Duration;
use std::{env, thread};

use parlin::prelude::*;
use tracing::span::{Attributes, Id};
use tracing::{Event, info_span};
use tracing_chrome::{ChromeLayer, ChromeLayerBuilder};
use tracing_subscriber::layer::Context;
use tracing_subscriber::prelude::*;
use tracing_subscriber::{Layer, Registry};

fn main() -> Result<(), Box<dyn Error>> {
    let path = env::args().nth(1).unwrap_or_else(|| "timeline.json".into());
    let file = File::create(&path).map_err(|error| format!("cannot write {path}: {error}"))?;
    let (chrome, _flush) = ChromeLayerBuilder::new().writer(file).include_args(true).build();
    tracing_subscriber::registry().with(Timeline(chrome)).init();

    // Starts the pool's threads before the first query.
    parlin::join(|| (), || ());
    thread::sleep(Duration::from_millis(2));

    // Later items cost more.
    let count_primes_after = |i: u64| (i.pow(4)..).take(400).filter(|n| is_prime(*n)).count();
    let primes: usize =
        info_span!("count primes").in_scope(|| (2..48).par_map(count_primes_after).sum());
    thread::sleep(Duration::from_millis(1));
    let find_longest_path = |i: u64| (i * 500..(i + 1) * 500).map(count_collatz_steps).max();
    let longest = info_span!("longest Collatz path")
        .in_scope(|| (1..25).into_par_iter().filter_map(find_longest_path).max().unwrap_or(0));

    println!("{primes} primes, {longest} steps. Open {path} in Perfetto.");
    Ok(())
}

fn is_prime(n: u64) -> bool {
    (2..=n.isqrt()).all(|divisor| !n.is_multiple_of(divisor))
}

fn count_collatz_steps(start: u64) -> usize {
    let next = |&n: &u64| (n > 1).then(|| if n % 2 == 0 { n / 2 } else { 3 * n + 1 });
    std::iter::successors(Some(start), next).count() - 1
}

/// `tracing-chrome` draws a span while it is entered, and parlin never enters its own. This layer makes
/// it draw those while they are open.
struct Timeline(ChromeLayer<Registry>);

fn is_parlin_span(id: &Id, cx: &Context<'_, Registry>) -> bool {
    cx.metadata(id).is_some_and(|span| span.target() == "parlin")
}

impl Layer<Registry> for Timeline {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, cx: Context<'_, Registry>) {
        self.0.on_new_span(attributes, id, cx.clone());
        if is_parlin_span(id, &cx) {
            self.0.on_enter(id, cx);
        }
    }

    fn on_close(&self, id: Id, cx: Context<'_, Registry>) {
        if is_parlin_span(&id, &cx) {
            self.0.on_exit(&id, cx);
        }
    }

    fn on_enter(&self, id: &Id, cx: Context<'_, Registry>) {
        self.0.on_enter(id, cx);
    }

    fn on_exit(&self, id: &Id, cx: Context<'_, Registry>) {
        self.0.on_exit(id, cx);
    }

    fn on_event(&self, event: &Event<'_>, cx: Context<'_, Registry>) {
        self.0.on_event(event, cx);
    }
}

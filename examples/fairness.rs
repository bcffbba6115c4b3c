//! The start order of nested tasks, with and without `prefer_fairness`.
//!
//! A nested task goes to the spawning thread's local queue, which is LIFO and is served first. That
//! keeps its data in the cache. A fair task goes to the global FIFO queue instead, behind the tasks
//! that are already there.
//!
//! `cargo run --example fairness`

use std::error::Error;
use std::sync::mpsc;

use parlin::task::{self, Builder};
use parlin::{ThreadPool, ThreadPoolBuilder};

/// Queues an external task, and then three nested tasks with the options of `nested`. Returns their
/// names in the order in which they started.
fn record_start_order(pool: &ThreadPool, nested: Builder) -> Result<Vec<String>, task::Error> {
    let (log, names) = mpsc::channel();
    let (release, released) = mpsc::channel::<()>();
    let nested_log = log.clone();
    let parent = Builder::new().pool(pool).spawn(move || {
        let _ = released.recv();
        for number in 1..=3 {
            let log = nested_log.clone();
            nested.clone().spawn(move || log.send(format!("nested {number}")));
        }
    });
    Builder::new().pool(pool).spawn(move || log.send("external".to_owned()));
    drop(release);
    parent.wait()?;
    Ok(names.iter().collect())
}

fn main() -> Result<(), Box<dyn Error>> {
    // With one thread, nothing is stolen, and the order is exactly that of the queues.
    let pool = ThreadPoolBuilder::new().num_threads(1).build()?;
    for (name, nested) in [("default", Builder::new()), ("fair", Builder::new().prefer_fairness())]
    {
        println!("{name}: {}", record_start_order(&pool, nested)?.join(", "));
    }
    Ok(())
}

//! An event loop that computes on the pool, and updates state that is not `Send` through a
//! `Context`.
//!
//! `cargo run --release --example event_loop`

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::mpsc;

use parlin::prelude::*;
use parlin::scheduler::Context;
use parlin::task;

/// The events that a user interface's queue would deliver.
enum Event {
    CountPrimesBelow(u64),
    TasksArePending,
}

fn is_prime(n: u64) -> bool {
    n >= 2 && (2..=n.isqrt()).all(|divisor| !n.is_multiple_of(divisor))
}

fn main() {
    let (sender, events) = mpsc::channel();
    let limits = [2_000_000, 1_000, 500_000];
    for limit in limits {
        sender.send(Event::CountPrimesBelow(limit)).expect("the queue is open");
    }

    let context = Context::new();
    context.on_pending(move || _ = sender.send(Event::TasksArePending));
    // Like a widget, this belongs to one thread.
    let table = Rc::new(RefCell::new(BTreeMap::new()));

    for event in events {
        match event {
            Event::CountPrimesBelow(limit) => {
                println!("Counting the primes below {limit}...");
                let count = task::spawn(move || {
                    (0..limit).into_par_iter().filter(|n| is_prime(*n)).count()
                });
                let table = Rc::clone(&table);
                context.spawn_after(count, move |count| {
                    let text = count.map_or_else(|error| error.to_string(), |n| n.to_string());
                    println!("Below {limit}: {text}");
                    table.borrow_mut().insert(limit, text);
                });
            }
            Event::TasksArePending => _ = context.run_pending(),
        }
        if table.borrow().len() == limits.len() {
            break;
        }
    }
}

//! The pool's own spans and events: blocks, steals and sleeps.

use std::sync::{Arc, Barrier, Mutex, mpsc};
use std::thread;
use std::time::Duration;

use parlin::prelude::*;
use tracing::field::Field;
use tracing::level_filters::LevelFilter;
use tracing::span::{Attributes, Id};
use tracing::subscriber::with_default;
use tracing::{Event, Subscriber, info_span};
use tracing_subscriber::layer::Context;
use tracing_subscriber::prelude::*;
use tracing_subscriber::{Layer, registry};

use crate::common::{build_pool, in_new_processes, run_with_timeout};
use crate::get_span_name;

/// A span or an event: its name, and the values of its fields.
type Entry = (&'static str, Vec<String>);

/// Records everything that has the target "parlin", and counts the spans of any target that close.
#[derive(Clone, Default)]
struct Log {
    entries: Arc<Mutex<Vec<Entry>>>,
    closed_count: Arc<Mutex<usize>>,
}

impl Log {
    fn find_by_name(&self, name: &str) -> Vec<Vec<String>> {
        let entries = self.entries.lock().unwrap();
        entries.iter().filter(|entry| entry.0 == name).map(|entry| entry.1.clone()).collect()
    }
}

impl<S: Subscriber> Layer<S> for Log {
    fn on_new_span(&self, span: &Attributes<'_>, _: &Id, _: Context<'_, S>) {
        if span.metadata().target() == "parlin" {
            let mut values = Vec::new();
            span.record(&mut |_: &Field, value: &dyn std::fmt::Debug| {
                values.push(format!("{value:?}"));
            });
            self.entries.lock().unwrap().push((span.metadata().name(), values));
        }
    }

    fn on_close(&self, _: Id, _: Context<'_, S>) {
        *self.closed_count.lock().unwrap() += 1;
    }

    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        if event.metadata().target() == "parlin" {
            self.entries.lock().unwrap().push((event.metadata().name(), Vec::new()));
        }
    }
}

/// Runs a loop of 1,000 items that needs two threads.
fn run_shared_loop() {
    let barrier = Barrier::new(2);
    (0..1000).into_par_iter().for_each(|i| {
        if i < 2 {
            barrier.wait();
        }
        assert_eq!(get_span_name(), "query");
    });
}

#[test]
fn blocks_cover_the_source_and_leave_the_users_span_current() {
    run_with_timeout(|| {
        let log = Log::default();
        with_default(registry().with(log.clone()), || {
            info_span!("query").in_scope(|| build_pool(2).install(run_shared_loop));
        });
        let positions = |block: Vec<String>| {
            let [start, len] = [0, 1].map(|field| block[field].parse::<usize>().unwrap());
            start..start + len
        };
        let mut positions: Vec<_> =
            log.find_by_name("block").into_iter().flat_map(positions).collect();
        positions.sort();
        assert!(positions.into_iter().eq(0..1000));
        assert!(!log.find_by_name("steal").is_empty());
    });
}

#[test]
fn a_subscriber_above_trace_receives_no_pool_events() {
    run_with_timeout(|| {
        let log = Log::default();
        with_default(registry().with(log.clone()).with(LevelFilter::DEBUG), || {
            info_span!("query").in_scope(|| build_pool(2).install(run_shared_loop));
        });
        assert_eq!(*log.entries.lock().unwrap(), []);
    });
}

#[test]
fn spans_close_when_a_task_that_outlives_them_ends() {
    run_with_timeout(|| {
        let log = Log::default();
        let pool = build_pool(1);
        let (release, released) = mpsc::channel();
        let task = with_default(registry().with(log.clone()), || {
            let _spans = (info_span!("outer").entered(), info_span!("inner").entered());
            parlin::task::Builder::new().pool(&pool).spawn(move || released.recv())
        });
        assert_eq!(*log.closed_count.lock().unwrap(), 0);
        release.send(()).unwrap();
        task.wait().unwrap().unwrap();
        assert_eq!(*log.closed_count.lock().unwrap(), 2);
    });
}

#[test]
fn the_global_subscriber_receives_sleep_spans() {
    in_new_processes(&[&[]], |_| {
        let log = Log::default();
        registry().with(log.clone()).init();
        let _pool = build_pool(2);
        while log.find_by_name("sleep").len() < 2 {
            thread::sleep(Duration::from_millis(1));
        }
    });
}

//! Subscribers that panic, and parallel calls from inside a subscriber.

use std::fmt;
use std::panic;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Barrier, Mutex, mpsc};
use std::thread;

use parlin::prelude::*;
use parlin::task;
use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use tracing::subscriber::with_default;
use tracing::{Event, Metadata, Subscriber, info, info_span};
use tracing_core::span::Current;
use tracing_subscriber::layer::Context;
use tracing_subscriber::prelude::*;
use tracing_subscriber::{Layer, Registry, registry};

use crate::common::{
    DropTracker, build_pool, catch_panic_message, in_new_processes, run_with_timeout,
};

const METHODS: [&str; 8] =
    ["current_span", "clone_span", "try_close", "enter", "exit", "enabled", "new_span", "event"];

/// Selects the calls in which a [`PanickingSubscriber`] panics.
struct FaultPlan {
    methods: Vec<&'static str>,
    is_active: AtomicBool,
    panic_count: AtomicUsize,
}

/// Forwards to a registry, except where its plan says to panic.
struct PanickingSubscriber(Registry, Arc<FaultPlan>);

impl PanickingSubscriber {
    fn inject_fault(&self, method: &str) -> &Registry {
        if self.1.is_active.load(Ordering::SeqCst) && self.1.methods.contains(&method) {
            self.1.panic_count.fetch_add(1, Ordering::SeqCst);
            panic::resume_unwind(Box::new("the subscriber panicked"));
        }
        &self.0
    }
}

impl Subscriber for PanickingSubscriber {
    fn register_callsite(&self, _: &'static Metadata<'static>) -> tracing::subscriber::Interest {
        tracing::subscriber::Interest::sometimes()
    }

    fn enabled(&self, _: &Metadata<'_>) -> bool {
        self.inject_fault("enabled");
        true
    }

    fn new_span(&self, attributes: &Attributes<'_>) -> Id {
        self.inject_fault("new_span").new_span(attributes)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}

    fn record_follows_from(&self, _: &Id, _: &Id) {}

    fn event(&self, _: &Event<'_>) {
        self.inject_fault("event");
    }

    fn enter(&self, id: &Id) {
        self.inject_fault("enter").enter(id);
    }

    fn exit(&self, id: &Id) {
        self.inject_fault("exit").exit(id);
    }

    fn current_span(&self) -> Current {
        self.inject_fault("current_span").current_span()
    }

    fn clone_span(&self, id: &Id) -> Id {
        self.inject_fault("clone_span").clone_span(id)
    }

    fn try_close(&self, id: Id) -> bool {
        self.inject_fault("try_close").try_close(id)
    }
}

/// Runs each kind of operation on both threads of the current pool, and checks its result.
fn check_operations() {
    let tracker = DropTracker::default();
    let create_row = |index: u64| (index * 7919 % 1000 / 3, tracker.item(index));
    let mut rows: Vec<_> = (0..30_000).par_map(create_row).collect();
    rows.par_sort_by_key(|row| row.0);
    assert!(rows.is_sorted_by(|a, b| (a.0, a.1.value) < (b.0, b.1.value)));
    assert_eq!((rows.len(), tracker.live_count()), (30_000, 30_000));

    let barrier = Barrier::new(2);
    let synchronize = || _ = barrier.wait();
    parlin::parallel_for(0..2, |_| synchronize());
    parlin::join(synchronize, synchronize);
    parlin::scope(|scope| (0..2).for_each(|_| scope.spawn(|_| synchronize())));
    assert_eq!(parlin::broadcast(|worker| worker.index()), [0, 1]);
    assert_eq!(task::spawn(|| 6).then(|six| six.unwrap() * 7).wait().unwrap(), 42);

    let (sender, receiver) = mpsc::channel();
    parlin::spawn(move || sender.send(1).unwrap());
    assert_eq!(receiver.recv(), Ok(1));
    assert_eq!(catch_panic_message(|| parlin::join(|| panic!("user"), || ())), "user");
}

#[test]
fn a_panic_in_any_subscriber_method_leaves_results_and_workers_intact() {
    let method_sets = METHODS.map(|method| vec![method]).into_iter().chain([METHODS.to_vec()]);
    for methods in method_sets {
        run_with_timeout(move || {
            let plan = FaultPlan { methods, is_active: false.into(), panic_count: 0.into() };
            let plan = Arc::new(plan);
            let pool = build_pool(2);
            with_default(PanickingSubscriber(registry(), Arc::clone(&plan)), || {
                let _query = info_span!("query").entered();
                pool.install(|| {
                    plan.is_active.store(true, Ordering::SeqCst);
                    check_operations();
                    plan.is_active.store(false, Ordering::SeqCst);
                });
            });
            assert_ne!(plan.panic_count.load(Ordering::SeqCst), 0, "{:?}", plan.methods);
            pool.install(check_operations);
        });
    }
}

/// Formats the fields of the events of this test program.
#[derive(Clone, Default)]
struct FieldLog(Arc<Mutex<Vec<String>>>);

impl<S: Subscriber> Layer<S> for FieldLog {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        if event.metadata().target() != "parlin" {
            event.record(&mut |_: &Field, value: &dyn fmt::Debug| {
                let text = format!("{value:?}");
                self.0.lock().unwrap().push(text);
            });
        }
    }
}

/// Logs a field whose `Display` runs a loop, a scope and tasks, one of them spawned beforehand.
fn log_parallel_field() {
    let earlier_task = Mutex::new(Some(task::spawn(|| 1)));
    let total = fmt::from_fn(|formatter| {
        let mut total: u64 = (0..100_000_u64).into_par_iter().sum();
        parlin::scope(|scope| scope.spawn(|_| total += 1));
        total += task::spawn(|| 1).wait().unwrap();
        total += earlier_task.lock().unwrap().take().unwrap().wait().unwrap();
        write!(formatter, "{total}")
    });
    info_span!("query").in_scope(|| info!(%total));
}

#[test]
fn a_field_may_run_parallel_calls_while_it_is_formatted() {
    let stderr = in_new_processes(&[&[]], |_| {
        let log = FieldLog::default();
        let log_on_each_pool = || {
            log_parallel_field();
            build_pool(1).install(log_parallel_field);
            build_pool(2).install(log_parallel_field);
        };
        with_default(registry().with(log.clone()), log_on_each_pool);

        registry().with(log.clone()).init();
        log_on_each_pool();

        // A scoped subscriber on any thread changes how `tracing` finds the global one.
        let barrier = Barrier::new(2);
        thread::scope(|scope| {
            scope.spawn(|| with_default(registry(), || (barrier.wait(), barrier.wait())));
            barrier.wait();
            log_on_each_pool();
            barrier.wait();
        });
        assert_eq!(*log.0.lock().unwrap(), ["4999950003"; 9]);
    });
    assert!(stderr.iter().all(|text| !text.contains("panicked")), "{stderr:?}");
}

//! The pool, its builder, and the functions at the crate's root.

use std::error::Error;
use std::fmt::Debug;
use std::sync::mpsc;
use std::thread;

use super::lib::{
    self, BroadcastContext, FnContext, Scope, ScopeFifo, ThreadBuilder, ThreadPool,
    ThreadPoolBuildError, ThreadPoolBuilder, Yield,
};
use crate::{Records, SharedTraits};

fn start(worker: ThreadBuilder) -> std::io::Result<()> {
    assert_eq!(worker.name(), Some(&*format!("worker {}", worker.index())));
    thread::Builder::new().stack_size(worker.stack_size().unwrap()).spawn(|| worker.run()).map(drop)
}

pub fn run() -> Records {
    let pool: ThreadPool = ThreadPoolBuilder::new()
        .num_threads(2)
        .thread_name(|index| format!("worker {index}"))
        .stack_size(1 << 20)
        .panic_handler(drop)
        .start_handler(|_: usize| {})
        .exit_handler(|_: usize| {})
        .spawn_handler(start)
        .build()
        .unwrap();
    lib::join(|| (), || ());
    let too_late: ThreadPoolBuildError = ThreadPoolBuilder::default().build_global().unwrap_err();

    named!([Error + Send + Sync + 'static] ThreadPoolBuildError = too_late;);
    named!([SharedTraits + Copy + Eq] Yield = Yield::Executed; Yield = Yield::Idle;);
    named!([Debug + Default] ThreadPoolBuilder = ThreadPoolBuilder::new().use_current_thread(););
    named!([Debug + Send + Sync + Unpin] &ThreadPool = &pool;);

    let (outbox, receiver) = mpsc::channel();
    let sending = |n: usize| {
        let outbox = outbox.clone();
        move || outbox.send(n).unwrap()
    };
    let sending_each = |n| {
        let send = sending(n);
        move |_: BroadcastContext<'_>| send()
    };
    let spawn_in = |scope: &Scope<'_>| {
        named!([Debug + Send + Sync] &Scope<'_> = scope;);
        let (once, each) = (sending(1), sending(2));
        scope.spawn(move |_: &Scope<'_>| once());
        scope.spawn_broadcast(move |_: &Scope<'_>, _: BroadcastContext<'_>| each());
    };
    let spawn_in_fifo = |scope: &ScopeFifo<'_>| {
        named!([Debug + Send + Sync] &ScopeFifo<'_> = scope;);
        let (once, each) = (sending(3), sending(4));
        scope.spawn_fifo(move |_: &ScopeFifo<'_>| once());
        scope.spawn_broadcast(move |_: &ScopeFifo<'_>, _: BroadcastContext<'_>| each());
    };
    let describe_context = |context: BroadcastContext<'_>| {
        named!([Debug] &BroadcastContext<'_> = &context;);
        (context.index(), context.num_threads())
    };
    let migrated = |context: FnContext| {
        named!([Debug] &FnContext = &context;);
        context.migrated()
    };

    let mut records = Records::new();
    record! { records;
        (pool.current_num_threads(), pool.current_thread_index());
        (pool.current_thread_has_pending_tasks(), pool.yield_now(), pool.yield_local());
        (pool.join(|| 1, || 2), pool.broadcast(describe_context));
        (pool.scope(spawn_in), pool.scope_fifo(spawn_in_fifo));
        (pool.in_place_scope(spawn_in), pool.in_place_scope_fifo(spawn_in_fifo));
        (pool.spawn(sending(5)), pool.spawn_fifo(sending(6)), pool.spawn_broadcast(sending_each(7)));
        ThreadPoolBuilder::new().num_threads(3).build_scoped(ThreadBuilder::run, ThreadPool::current_num_threads);
        (lib::current_thread_index(), lib::yield_now(), lib::yield_local());
    }
    pool.install(|| {
        record! { records;
            (lib::current_num_threads(), lib::current_thread_index().is_some());
            (lib::max_num_threads() > 2, lib::yield_now().is_some(), lib::yield_local().is_some());
            (lib::join(|| 1, || 2), lib::join_context(migrated, migrated).0, lib::broadcast(describe_context));
            (lib::scope(spawn_in), lib::scope_fifo(spawn_in_fifo));
            (lib::in_place_scope(spawn_in), lib::in_place_scope_fifo(spawn_in_fifo));
            (lib::spawn(sending(8)), lib::spawn_fifo(sending(9)), lib::spawn_broadcast(sending_each(10)));
        }
    });
    drop(outbox);
    record! { records; itertools::sorted(receiver).collect::<Vec<_>>(); }
    records
}

//! Tasks with results, beside `rayon-core`'s `spawn` with a channel and tokio's runtime.

use std::hint::black_box;
use std::sync::{LazyLock, mpsc};

use parlin::task;
use parlin_benches::{Suite, format_case_name};
use tokio::runtime::{Builder, Runtime};

static TOKIO: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_multi_thread().build().expect("tokio's threads can start"));

pub(super) fn run_cases(suite: &Suite<'_>) {
    for count in [1, 1000, 100_000] {
        let case = |caller| {
            let case =
                suite.case(format_case_name(&format!("tasks, from {caller}"), count), |_| count);
            let case = case.sequential(|count| (0..*count).map(black_box).sum::<usize>());
            case.headline(count == 100_000)
        };
        (case("outside").rayon(|count| spawn_with_channel(*count).iter().sum()))
            .peer("tokio", |count| TOKIO.block_on(spawn_and_await(*count)))
            .parlin(|count| spawn_and_wait(*count))
            .run();
        (case("inside")
            .rayon(|&mut count| rayon_core::scope(|_| spawn_with_channel(count)).iter().sum()))
        .peer("tokio", |&mut count| {
            TOKIO.block_on(TOKIO.spawn(spawn_and_await(count))).expect("no task fails")
        })
        .parlin(|&mut count| {
            task::spawn(move || spawn_and_wait(count)).wait().expect("no task fails")
        })
        .run();
    }
}

fn spawn_with_channel(count: usize) -> mpsc::Receiver<usize> {
    let (sender, receiver) = mpsc::channel();
    for i in 0..count {
        let sender = sender.clone();
        rayon_core::spawn(move || sender.send(i).expect("the receiver is waiting"));
    }
    receiver
}

async fn spawn_and_await(count: usize) -> usize {
    let tasks: Vec<_> = (0..count).map(|i| tokio::spawn(async move { i })).collect();
    let mut sum = 0;
    for task in tasks {
        sum += task.await.expect("no task fails");
    }
    sum
}

fn spawn_and_wait(count: usize) -> usize {
    let tasks: Vec<_> = (0..count).map(|i| task::spawn(move || i)).collect();
    tasks.into_iter().map(|task| task.wait().expect("no task fails")).sum()
}

//! Loom models of the reorder buffer.

use super::buffer::{Chunk, ReorderBuffer};
use super::downstream::Demand;
use crate::pool::models::check;
use crate::sync::thread;

/// The later batch can fill the window before the batch at the head submits anything.
#[test]
fn a_full_window_does_not_block_the_batch_at_the_head() {
    check(2, || {
        let buffer = &ReorderBuffer::new();
        buffer.open(2, Some(1), Demand::UNLIMITED);
        let wait_until = |predicate: &mut dyn FnMut() -> bool| {
            loop {
                let version = buffer.window.get_version();
                if predicate() {
                    return;
                }
                buffer.window.wait(version);
            }
        };
        let run_batch = move |start: usize| {
            let submit = |end, outputs| {
                buffer.submit(Chunk { start, end, outputs, is_urgent: false, interruption: None });
            };
            submit(start, vec![start]);
            wait_until(&mut || buffer.has_capacity_for(start));
            submit(start + 1, Vec::new());
        };
        thread::scope(|scope| {
            scope.spawn(move || run_batch(1));
            scope.spawn(move || run_batch(0));
            let mut delivered = Vec::new();
            let mut delivered_end = 0;
            wait_until(&mut || {
                while let Ok(chunk) = buffer.pop() {
                    delivered.extend(chunk.outputs);
                    delivered_end = chunk.end;
                    buffer.release(Demand::UNLIMITED);
                }
                delivered_end == 2
            });
            assert_eq!(delivered, [0, 1]);
        });
    });
}

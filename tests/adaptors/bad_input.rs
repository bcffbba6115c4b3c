//! Bad input panics at the call, and names its cause.

use parlin::prelude::*;

use crate::common::catch_panic_message;

#[test]
fn a_size_of_zero_panics() {
    let items = || (0..5).into_par_iter();
    assert_eq!(catch_panic_message(|| items().step_by(0)), "`step` must not be zero");
    assert_eq!(
        catch_panic_message(|| items().by_uniform_blocks(0)),
        "`block_size` must not be zero"
    );
    for message in [
        catch_panic_message(|| items().chunks(0)),
        catch_panic_message(|| items().fold_chunks(0, || 0, i32::max)),
        catch_panic_message(|| items().fold_chunks_with(0, 0, i32::max)),
    ] {
        assert_eq!(message, "`chunk_size` must not be zero");
    }
}

#[test]
fn unequal_lengths_leave_the_collection_unchanged() {
    let mut cells = vec![1, 2, 3];
    let message =
        catch_panic_message(|| cells.par_iter_mut().zip_eq(0..2).for_each(|(a, b)| *a = b));
    assert_eq!(message, "iterators must have the same length, but have 3 and 2");
    assert_eq!(cells, [1, 2, 3]);
}

#[test]
fn sizes_of_usize_max_are_valid() {
    let items = || (0..5).into_par_iter();
    assert_eq!(items().chunks(usize::MAX).collect::<Vec<_>>(), [[0, 1, 2, 3, 4]]);
    assert_eq!(items().step_by(usize::MAX).collect::<Vec<_>>(), [0]);
    assert_eq!(items().with_min_len(usize::MAX).by_uniform_blocks(usize::MAX).count(), 5);
    assert_eq!(items().with_min_len(usize::MAX).filter(|_| true).take(usize::MAX).count(), 5);
    assert_eq!(items().with_min_len(usize::MAX).sum::<i32>(), 10);
    assert_eq!(items().filter(|_| true).skip(usize::MAX).count(), 0);
}

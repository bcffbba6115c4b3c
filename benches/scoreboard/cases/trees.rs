//! Sources that are trees.

use parlin_benches::Suite;

use super::{MILLION, generate_vec, iterate_hash};

/// A case with an input, a sequential variant, and one variant for both rayon and parlin.
macro_rules! case {
    ($suite:ident, $name:expr, $input:expr, $sequential:expr, $parallel:expr) => {
        add_rayon_and_parlin!($suite.case($name, $input).sequential($sequential), $parallel).run()
    };
}

pub(super) fn run_cases(suite: &Suite<'_>) {
    let get_children = |&depth: &u64| depth.saturating_sub(2)..depth;
    let walk_sequentially = move |root: u64, steps: u32| {
        let (mut max, mut stack) = (None, vec![root]);
        while let Some(node) = stack.pop() {
            max = max.max(Some(iterate_hash(node, steps)));
            stack.extend(get_children(&node));
        }
        max
    };
    for (name, root, steps) in [("cheap nodes/1M", 28, 1), ("slow nodes/1000", 14, 5_000)] {
        case!(
            suite,
            format!("tree: prefix, {name}"),
            |_| root,
            move |root| walk_sequentially(*root, steps),
            move |root| lib::iter::walk_tree_prefix(*root, get_children)
                .map(|n| iterate_hash(n, steps))
                .max()
        );
        case!(
            suite,
            format!("tree: postfix, {name}"),
            |_| root,
            move |root| walk_sequentially(*root, steps),
            move |root| lib::iter::walk_tree_postfix(*root, get_children)
                .map(|n| iterate_hash(n, steps))
                .max()
        );
    }

    fn split_in_half(part: &[u32]) -> (&[u32], Option<&[u32]>) {
        let (front, back) = part.split_at(part.len().div_ceil(2));
        (front, Some(back).filter(|back| !back.is_empty()))
    }
    case!(
        suite,
        "tree: iter::split/1M",
        generate_vec(MILLION, |rng| rng.u32(..)),
        |v| v.iter().copied().max(),
        |v| {
            lib::iter::split(&v[..], split_in_half)
                .filter_map(|part| part.iter().copied().max())
                .max()
        }
    );
}

//! Tree walks and `split`.

use std::ops::Range;
use std::sync::Barrier;
use std::thread;
use std::time::Duration;

use parlin::iter::{split, walk_tree, walk_tree_postfix, walk_tree_prefix};
use parlin::prelude::*;
use proptest::prelude::*;

use crate::common::{at_each_thread_count, build_pool, create_seeded_config, on_each_pool};
use crate::{check, generate_lengths};

/// Each node's children. Node 0 is the root, and a parent is one of the `reach` nodes before.
fn generate_trees() -> impl Strategy<Value = Vec<Vec<usize>>> {
    let reach = prop_oneof![1..4_usize, Just(50), Just(usize::MAX)];
    (generate_lengths(), reach, any::<usize>()).prop_map(|(len, reach, seed)| {
        let mut children = vec![Vec::new(); len + 1];
        for node in 1..=len {
            let back = ((node ^ seed).wrapping_mul(0x9E37_79B9) >> 11) % reach.min(node);
            children[node - 1 - back].push(node);
        }
        children
    })
}

fn list_in_prefix_order<I: Iterator<Item = usize>>(
    last_child_first: impl Fn(usize) -> I,
) -> Vec<usize> {
    let (mut order, mut stack) = (Vec::new(), vec![0]);
    while let Some(node) = stack.pop() {
        order.push(node);
        stack.extend(last_child_first(node));
    }
    order
}

fn halve(range: Range<usize>) -> (Range<usize>, Option<Range<usize>>) {
    let middle = range.start + range.len() / 2;
    if range.len() < 2 { (range, None) } else { (range.start..middle, Some(middle..range.end)) }
}

proptest! {
    #![proptest_config(create_seeded_config(24))]

    #[test]
    fn walks_keep_their_order(tree in generate_trees()) {
        let children_of = |node: &usize| tree[*node].iter().copied();
        let prefix = list_in_prefix_order(|node| children_of(&node).rev());
        check(|| walk_tree_prefix(0, children_of), prefix.clone());
        let mirrored = list_in_prefix_order(|node| children_of(&node));
        check(|| walk_tree_postfix(0, children_of), mirrored.into_iter().rev());

        let float_sum = || walk_tree(0, children_of).map(|n| 1.0 / (n + 1) as f32).sum::<f32>();
        let first_sum = float_sum();
        at_each_thread_count(|| {
            assert_eq!(float_sum().to_bits(), first_sum.to_bits());
            let numbered: Vec<_> = walk_tree_prefix(0, children_of).enumerate().collect();
            assert!(numbered.into_iter().eq(prefix.iter().copied().enumerate()));
        });
    }

    #[test]
    fn split_covers_its_data_in_order(len in generate_lengths()) {
        check(|| split(0..len, halve).flat_map(|piece| piece), 0..len);
        let peel = |range: Range<usize>| match range.len() {
            0 | 1 => (range, None),
            _ => (range.start..range.start + 1, Some(range.start + 1..range.end)),
        };
        check(|| split(0..len, peel).flat_map(|piece| piece), 0..len);
    }
}

#[test]
fn degenerate_trees_do_not_overflow_the_stack() {
    const LEN: usize = 400_000;
    // Even nodes are the spine, and odd ones leaves.
    let shapes: [&[usize]; 3] = [&[2], &[1, 2], &[2, 1]];
    at_each_thread_count(|| {
        for shape in shapes {
            let children_of = |&node: &usize| {
                let has_children = node % 2 == 0 && node < LEN;
                shape.iter().filter(move |_| has_children).map(move |step| node + step)
            };
            let expected = 1 + LEN / 2 * shape.len();
            assert_eq!(walk_tree_prefix(0, children_of).count(), expected);
            assert_eq!(walk_tree_postfix(0, children_of).count(), expected);
        }
    });
}

#[test]
fn a_search_ends_in_an_endless_tree() {
    on_each_pool(|_| {
        let nodes = walk_tree_prefix(0_u64, |depth| [depth + 1, depth + 1]);
        assert_eq!(nodes.find_first(|depth| *depth == 50_000), Some(50_000));
    });
}

#[test]
fn subtrees_and_parts_run_in_parallel() {
    on_each_pool(|threads| {
        let all = Barrier::new(threads);
        let children_of = |&node: &usize| {
            if node > 0 {
                all.wait();
            }
            1..if node == 0 { threads + 1 } else { 1 }
        };
        assert_eq!(walk_tree_prefix(0, children_of).count(), threads + 1);
        assert_eq!(walk_tree_postfix(0, children_of).count(), threads + 1);
        split(0..threads, halve).for_each(|_| _ = all.wait());
    });
}

/// Steps that are slow in one run and fast in another must not change a sum's grouping.
#[test]
fn slow_steps_give_the_same_float_sum() {
    let sum = |pause: Duration| {
        let children_of = |&node: &u32| {
            if node % 100 == 0 {
                thread::sleep(pause);
            }
            (node + 1..=node + 1).filter(|child| *child < 5_000)
        };
        walk_tree_prefix(0, children_of).map(|n| 1.0 / (n + 1) as f32).sum::<f32>().to_bits()
    };
    let fast = sum(Duration::ZERO);
    at_each_thread_count(|| assert_eq!(sum(Duration::from_micros(200)), fast));
}

#[test]
fn split_stops_long_before_single_items() {
    assert!(build_pool(1).install(|| split(0..1 << 20, halve).count()) < 100);
}

#[test]
fn an_answer_precedes_a_panic_in_the_children_of_a_later_node() {
    on_each_pool(|_| {
        for answer in [3, 40, 700] {
            let find_children = |&depth: &usize| {
                assert!(depth <= answer, "the children of a node after the answer");
                Some(depth + 1)
            };
            let found = walk_tree_prefix(0, find_children).find_first(|depth| *depth == answer);
            assert_eq!(found, Some(answer));
        }
    });
}

//! Traverses a tree whose children a closure computes.
//!
//! A thread traverses a subtree depth first, with an explicit stack, for a limited number of steps.
//! The entries that remain on the stack then become the positions of an inner pipeline, which other
//! threads can steal. The step limit grows with the nesting depth. It depends only on the tree, and
//! so does the grouping of a reduction.
//!
//! A narrow tree has few subtrees to steal. So after a split request, the remaining nodes of a round
//! of steps also run as an inner pipeline, which has the same grouping.

use std::marker::PhantomData;
use std::mem::DropGuard;
use std::{fmt, iter, panic};

use super::optional::OptionSource;
use super::owned::OwnedSlice;
use crate::iter::ParallelIterator;
use crate::iter::pipeline::{Identity, LONG_INNER, Options, Pipeline, Sink, Stage, Yield, grouped};
use crate::iter::plumbing::macros::{newtype_iterator, source_methods};
use crate::unwind;

/// The factor by which the step limit grows at each depth, and its maximum. Larger values make
/// fewer inner pipelines, and keep more nodes on one thread.
const STEP_GROWTH: usize = 8;
const MAX_STEPS: usize = 1 << 14;
/// A longer inner pipeline would group its items differently from an inline loop.
const MAX_ROUND_STEPS: usize = LONG_INNER - 1;
/// Bounds the nesting of pipelines, and so the call stack. Deeper subtrees stay on one thread.
const MAX_DEPTH: u32 = 24;

newtype_iterator! {
    /// The iterator of [`walk_tree`].
    pub struct WalkTree[S, B](Walk<S, B, Preorder>) -> S: unindexed;
    /// The iterator of [`walk_tree_prefix`].
    pub struct WalkTreePrefix[S, B](Walk<S, B, Preorder>) -> S: unindexed;
    /// The iterator of [`walk_tree_postfix`].
    pub struct WalkTreePostfix[S, B](Walk<S, B, Postorder>) -> S: unindexed;
}

/// A parallel iterator over a tree's nodes, in no promised order. The tree may be of any depth.
///
/// # Examples
///
/// ```
/// use parlin::prelude::*;
///
/// // The ways to climb 10 stairs, one or two at a time.
/// let climbs = parlin::iter::walk_tree(10_u32, |&left| left.saturating_sub(2)..left);
/// assert_eq!(climbs.filter(|left| *left == 0).count(), 89);
/// ```
pub fn walk_tree<S, B, I>(root: S, children_of: B) -> WalkTree<S, B>
where
    S: Send,
    B: Fn(&S) -> I + Send + Sync,
    I: IntoIterator<Item = S, IntoIter: DoubleEndedIterator>,
{
    WalkTree(walk_tree_prefix(root, children_of).0)
}

/// A parallel iterator over a tree's nodes: each node, and then its children's subtrees in order.
///
/// # Examples
///
/// ```
/// use parlin::prelude::*;
///
/// let heap = parlin::iter::walk_tree_prefix(1, |&n| (2 * n..2 * n + 2).filter(|n| *n <= 5));
/// assert_eq!(heap.collect::<Vec<_>>(), [1, 2, 4, 5, 3]);
/// ```
pub fn walk_tree_prefix<S, B, I>(root: S, children_of: B) -> WalkTreePrefix<S, B>
where
    S: Send,
    B: Fn(&S) -> I + Send + Sync,
    I: IntoIterator<Item = S, IntoIter: DoubleEndedIterator>,
{
    WalkTreePrefix(Walk { root: Some(root), children_of, order: PhantomData })
}

/// A parallel iterator over a tree's nodes: the children's subtrees in order, and then their parent.
///
/// # Examples
///
/// ```
/// use parlin::prelude::*;
///
/// let heap = parlin::iter::walk_tree_postfix(1, |&n| (2 * n..2 * n + 2).filter(|n| *n <= 5));
/// assert_eq!(heap.collect::<Vec<_>>(), [4, 5, 2, 3, 1]);
/// ```
pub fn walk_tree_postfix<S, B, I>(root: S, children_of: B) -> WalkTreePostfix<S, B>
where
    S: Send,
    B: Fn(&S) -> I + Send + Sync,
    I: IntoIterator<Item = S>,
{
    WalkTreePostfix(Walk { root: Some(root), children_of, order: PhantomData })
}

/// The parallel iterator over a tree's nodes, in the order `O`.
#[derive(Clone)]
#[must_use = "parallel iterators are lazy, and do nothing until a terminal method runs them"]
pub struct Walk<S, B, O> {
    root: Option<S>,
    children_of: B,
    order: PhantomData<O>,
}

impl<S: fmt::Debug, B, O> fmt::Debug for Walk<S, B, O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Walk").field("root", &self.root).finish_non_exhaustive()
    }
}

impl<S: Send, B: Send + Sync, O: TreeOrder<S, B>> Pipeline for Walk<S, B, O> {
    type Item = S;
    type Source<'a>
        = OptionSource<O::Step>
    where
        Self: 'a;
    type Stage<'a>
        = WalkStage<'a, S, B, O>
    where
        Self: 'a;

    fn open(&mut self, _: &mut Options) -> (Self::Source<'_>, Self::Stage<'_>) {
        let children_of = &self.children_of;
        let order = PhantomData;
        let stage = WalkStage { children_of, depth: 0, steps: 1, order };
        (OptionSource(self.root.take().map(O::create_subtree_step)), stage)
    }
}

impl<S: Send, B: Send + Sync, O: TreeOrder<S, B>> ParallelIterator for Walk<S, B, O> {
    type Item = S;

    source_methods!();
}

/// An order in which to yield the nodes `S`, whose children `B` finds.
pub trait TreeOrder<S, B>: Send {
    /// An entry of the stack.
    type Step: Send;

    fn create_subtree_step(root: S) -> Self::Step;

    /// Returns a node to yield, if any, and the first of the steps that replace `step`. Pushes the
    /// others in reverse order.
    fn expand_step(
        step: Self::Step,
        children_of: &B,
        pending: &mut Vec<Self::Step>,
    ) -> (Option<S>, Option<Self::Step>);
}

#[derive(Clone, Debug)]
pub struct Preorder;

impl<S: Send, B: Fn(&S) -> I, I> TreeOrder<S, B> for Preorder
where
    I: IntoIterator<Item = S, IntoIter: DoubleEndedIterator>,
{
    type Step = S;

    fn create_subtree_step(root: S) -> S {
        root
    }

    #[inline(always)]
    fn expand_step(node: S, children_of: &B, pending: &mut Vec<S>) -> (Option<S>, Option<S>) {
        let mut children = children_of(&node).into_iter();
        let first_child = children.next();
        if first_child.is_some() {
            for child in children.rev() {
                pending.push(child);
            }
        }
        (Some(node), first_child)
    }
}

#[derive(Clone, Debug)]
pub struct Postorder;

#[derive(Debug)]
pub enum PostorderStep<S> {
    Subtree(S),
    /// A node whose subtrees have been yielded.
    Parent(S),
}

impl<S: Send, B: Fn(&S) -> I, I: IntoIterator<Item = S>> TreeOrder<S, B> for Postorder {
    type Step = PostorderStep<S>;

    fn create_subtree_step(root: S) -> PostorderStep<S> {
        PostorderStep::Subtree(root)
    }

    #[inline(always)]
    fn expand_step(
        step: Self::Step,
        children_of: &B,
        pending: &mut Vec<Self::Step>,
    ) -> (Option<S>, Option<Self::Step>) {
        let node = match step {
            PostorderStep::Parent(node) => return (Some(node), None),
            PostorderStep::Subtree(node) => node,
        };
        let mut children = children_of(&node).into_iter();
        let Some(first_child) = children.next() else { return (Some(node), None) };
        pending.push(PostorderStep::Parent(node));
        let second_child_index = pending.len();
        for child in children {
            pending.push(PostorderStep::Subtree(child));
        }
        pending[second_child_index..].reverse();
        (None, Some(PostorderStep::Subtree(first_child)))
    }
}

#[derive(Debug)]
pub struct WalkStage<'a, S, B, O> {
    children_of: &'a B,
    depth: u32,
    /// The number of steps after which the rest of the stack is shared.
    steps: usize,
    order: PhantomData<fn(S, O)>,
}

impl<S: Send, B, O: TreeOrder<S, B>> WalkStage<'_, S, B, O> {
    /// Takes at most `steps` steps. Other threads may help with their nodes.
    fn run_round<K: Sink<S>>(
        &self,
        stack: &mut Vec<O::Step>,
        steps: usize,
        acc: K::Acc,
        sink: &mut K,
    ) -> K::Acc {
        if steps > sink.max_inline_len() {
            return push_buffered(
                self.iter_nodes(stack, &mut { steps }),
                acc,
                sink,
                |acc, sink, nodes| sink.push_all(acc, nodes, &Identity, &mut ()),
            );
        }
        grouped(acc, sink, |acc, sink| {
            let (acc, mut remaining_steps) = self.push_until_split(stack, steps, acc, sink);
            if sink.is_full(&acc) || stack.is_empty() || remaining_steps == 0 {
                return acc;
            }
            let nodes = self.iter_nodes(stack, &mut remaining_steps);
            push_buffered(nodes, acc, sink, |acc, sink, nodes| {
                sink.push_remainder(acc, nodes, &Identity, &mut ())
            })
        })
    }

    /// Pushes the nodes of at most `steps` steps, until a split is requested. Returns the number of
    /// steps that remain. As a function of its own, the loop keeps its variables in registers.
    #[inline(never)]
    fn push_until_split<K: Sink<S>>(
        &self,
        stack: &mut Vec<O::Step>,
        mut steps: usize,
        mut acc: K::Acc,
        sink: &mut K,
    ) -> (K::Acc, usize) {
        let block_context = *sink.block_context();
        // A single step has nothing to share.
        if steps > 1 && block_context.is_split_requested() {
            return (acc, steps);
        }
        for node in self.iter_nodes(stack, &mut steps) {
            acc = sink.push(acc, node);
            if sink.is_full(&acc) || block_context.is_split_requested() {
                break;
            }
        }
        (acc, steps)
    }

    /// Yields the nodes of at most `steps` steps, and counts `steps` down.
    #[inline(always)]
    fn iter_nodes(&self, stack: &mut Vec<O::Step>, steps: &mut usize) -> impl Iterator<Item = S> {
        // The top of the stack stays in a register until the iterator is dropped.
        let mut state = DropGuard::new((stack, None), |(stack, top)| stack.extend(top));
        iter::from_fn(
            #[inline(always)]
            move || loop {
                *steps = steps.checked_sub(1)?;
                let (stack, top) = &mut *state;
                let step = top.take().or_else(|| stack.pop())?;
                let node;
                (node, *top) = O::expand_step(step, self.children_of, stack);
                if node.is_some() {
                    return node;
                }
            },
        )
    }
}

/// Collects `nodes`, and has `push` pass them to `sink` as an inner pipeline. An answer among them
/// takes precedence over a panic of the step after them.
#[inline(always)]
fn push_buffered<S: Send, K: Sink<S>>(
    nodes: impl Iterator<Item = S>,
    mut acc: K::Acc,
    sink: &mut K,
    push: impl FnOnce(K::Acc, &mut K, OwnedSlice<'_, S>) -> K::Acc,
) -> K::Acc {
    let mut buffer = Vec::new();
    let outcome = unwind::catch(|| buffer.extend(nodes));
    if !buffer.is_empty() {
        acc = push(acc, sink, OwnedSlice::from_tail(&mut buffer, 0));
    }
    match outcome {
        Err(payload) if !sink.is_full(&acc) => panic::resume_unwind(payload),
        outcome => unwind::discard(outcome),
    }
    acc
}

impl<S: Send, B: Sync, O: TreeOrder<S, B>> Stage<O::Step> for WalkStage<'_, S, B, O> {
    type Out = S;
    /// The stack, whose allocation is reused for each subtree.
    type State = Vec<O::Step>;
    const YIELD: Yield = Yield::Many;

    fn process_item<K: Sink<S>>(
        &self,
        pending: &mut Vec<O::Step>,
        step: O::Step,
        acc: K::Acc,
        sink: &mut K,
    ) -> K::Acc {
        pending.push(step);
        grouped(acc, sink, |mut acc, sink| {
            let mut step_count = 0;
            loop {
                let steps = self.steps.max(step_count).min(MAX_ROUND_STEPS);
                acc = self.run_round(pending, steps, acc, sink);
                if pending.is_empty() || sink.is_full(&acc) || !sink.block_context().is_needed() {
                    pending.clear();
                    return acc;
                }
                step_count += steps;
                if step_count >= self.steps && pending.len() > 1 && self.depth < MAX_DEPTH {
                    let steps = (self.steps * STEP_GROWTH).min(MAX_STEPS);
                    let inner = Self { depth: self.depth + 1, steps, ..*self };
                    pending.reverse();
                    let rest = OwnedSlice::from_tail(pending, 0);
                    return sink.push_all(acc, rest, &inner, &mut Vec::new());
                }
            }
        })
    }
}

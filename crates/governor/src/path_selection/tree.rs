//! Where the two papers meet: a tree strategy routes the branches of a decomposable window.
//!
//! The strategy's unit of weight is the most that a merge can emit, which is what it has an idle relay
//! send. A node that sends much less as a leaf than as an aggregator is given to it as two nodes: the
//! leaf, and a relay at the same place. So no tree turns into an overloaded plan.

use std::ops::Range;
use std::rc::Rc;

use tributary_model::{Columns, NodeId, Request};

use crate::context::Context;
use crate::draft::Draft;
use crate::graph::AggregationTree;

/// From this share of a merge's output on, a leaf that may aggregate counts for all of it.
const NEARLY_FULL: f64 = 0.75;
/// A stream without rows is still a source.
const LIGHTEST: f64 = 1e-6;

/// The tree for a singleton step's branches, or nothing if the strategy finds none.
pub(super) fn find(
    cx: &Context,
    draft: &Draft,
    branches: Range<usize>,
) -> Option<Rc<AggregationTree>> {
    let singleton = draft.pipeline(branches.start).singleton;
    let root = draft.target_node(branches.start);
    let build = || {
        // No second tree is affordable, unless the first fails.
        cx.budget.spend(cx.budget.total);
        build(cx, draft, branches, root).map(Rc::new)
    };
    cx.trees.borrow_mut().entry((singleton, root)).or_insert_with(build).clone()
}

/// What each node sends as a leaf, in rows per second or NaN, and whether some cannot run their chain.
fn leaf_rates(cx: &Context, draft: &Draft, branches: Range<usize>) -> (Vec<f64>, bool) {
    let mut free_slots = draft.usage.free_slots.clone();
    let (mut rates, mut has_raw) = (vec![f64::NAN; free_slots.len()], false);
    for branch in &draft.branches[branches] {
        let (pipeline, node) = (cx.layout.pipeline(branch), branch.node as usize);
        let is_allowed = |&&template: &&u16| draft.allows(template, branch.node);
        let allowed = pipeline.chain.iter().take_while(is_allowed).count();
        let (operators, free) = (pipeline.chain.len(), free_slots[node].max(0) as usize);
        let bytes = |stage| cx.layout.load_at(pipeline, branch.rate, stage).bytes;
        let combines =
            allowed == operators && free > operators && bytes(operators + 1) < bytes(operators);
        let stage = allowed.min(free) + usize::from(combines);
        free_slots[node] -= stage as i32;
        has_raw |= stage < operators;
        rates[node] = rates[node].max(0.0) + cx.layout.rate_at(pipeline, branch.rate, stage);
    }
    (rates, has_raw)
}

fn build(
    cx: &Context,
    draft: &Draft,
    branches: Range<usize>,
    root: u32,
) -> Option<AggregationTree> {
    let singleton = draft.pipeline(branches.start).singleton;
    let (network, layout) = (cx.network, cx.layout);
    let unit =
        layout.template(layout.singletons[singleton].combiner?).most_rate.max(f64::MIN_POSITIVE);
    let (rates, has_raw) = leaf_rates(cx, draft, branches);
    let chains = || layout.pipelines_into(singleton).map(|pipeline| &pipeline.chain);
    let can_aggregate = |node: u32| {
        let runs_chains = has_raw || !rates[node as usize].is_nan();
        let operators = if runs_chains { chains().flatten().count() } else { 0 };
        draft.usage.free_slots[node as usize] as usize > operators
            && (!runs_chains || chains().flatten().all(|&template| draft.allows(template, node)))
    };
    let (mut columns, count) = (Columns::default(), rates.len() as u32);
    let mut hosts: Vec<u32> = (0..count).collect();
    let mut relays = Vec::new();
    for node in 0..count {
        let (mut weight, mut aggregates) = (rates[node as usize] / unit, can_aggregate(node));
        let capacity = draft.usage.room(network, node) / (1.0 + 2e-9) / unit;
        if aggregates && node != root && weight < NEARLY_FULL && network.is_complete {
            relays.extend((capacity > 1.0).then_some((node, capacity)));
            aggregates = false;
        } else if aggregates && !weight.is_nan() {
            weight = weight.max(1.0);
        }
        let is_silent = weight.is_nan() || node == root;
        columns.weight.push(if is_silent { 0.0 } else { weight.clamp(LIGHTEST, 1e15) });
        columns.capacity.push(capacity);
        columns.slots.push(u32::from(aggregates));
    }
    for (node, capacity) in relays {
        hosts.push(node);
        columns.weight.push(0.0);
        columns.capacity.push(capacity);
        columns.slots.push(1);
    }
    (0..hosts.len()).for_each(|member| columns.ids.push(&member.to_string()));
    columns.space = network.nodes.space.gather(&hosts);
    columns.labels = network.nodes.labels.gather(&hosts);
    let topology = columns.into_topology().ok()?;
    let mut limits = cx.task.limits.no_split(true).headroom(0.0).requirements(cx.requirements);
    limits.requirements.row_bytes =
        Some(unit * layout.template(layout.singletons[singleton].combiner?).row_bytes);
    limits.max_aggregators = limits.max_aggregators.map(|_| cx.aggregators_left as u32);
    let (sink, seed, progress) = (NodeId::new(root), cx.task.seed, cx.task.progress);
    let tree =
        (cx.task.tree)(&Request { topology: &topology, sink, limits, seed, progress }).ok()?.tree;
    Some(AggregationTree::of(&tree, &hosts, count as usize))
}

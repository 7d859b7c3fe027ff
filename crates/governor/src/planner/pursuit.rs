//! Trades the latency that a job may add for its objective, by trying other ways to place it.

use tributary_model::{Objective as Aim, OperatorKind as Kind, Required, Requirements};

use super::relaxations::Relaxation;
use crate::context::Context;
use crate::draft::{Branch, Draft, latency, shape};
use crate::graph::planned_ms;
use crate::objectives::transport::{Money, NetworkUse};
use crate::objectives::{Objective, Resources};
use crate::policy::{NEAR_SOURCE, Tactics};

/// The ways to try beside the one that the policy has led to. They keep its copies and its trees.
pub(super) fn alternatives(reached: Relaxation, aim: Aim) -> Vec<Relaxation> {
    let with = |tactics, uses_tree| Relaxation { tactics, uses_tree, pursues: true, ..reached };
    let by = |objective: &'static dyn Objective| Tactics { objective, ..reached.tactics };
    let frugal = |objective| Tactics {
        non_blocking: NEAR_SOURCE,
        blocking: None,
        shares_instances: true,
        ..by(objective)
    };
    let own = match aim {
        Aim::Network => vec![by(&NetworkUse), frugal(&NetworkUse)],
        Aim::Cost => vec![by(&Money), frugal(&Money), frugal(&Resources)],
        _ => vec![frugal(&Resources), Tactics { builds_trees: false, ..reached.tactics }],
    };
    let tree = reached.tactics.builds_trees.then(|| with(reached.tactics, true));
    let others =
        own.into_iter().filter(|_| !reached.tactics.makes_copies).map(|it| with(it, false));
    tree.into_iter().chain(others).collect()
}

/// The objective's figure, and the mean latency with the cost of hops.
pub(super) fn figures(draft: &Draft, aim: Aim, hop_cost_ms: f64) -> [f64; 2] {
    let merges = |branch: &Branch| {
        let merging = draft
            .onward(branch.taps[0])
            .filter(|it| draft.layout.template(it.template).kind == Some(Kind::Merge));
        f64::from(branch.sources) * merging.filter(|it| it.node != branch.node).count() as f64
    };
    let hops_ms = hop_cost_ms * draft.branches.iter().map(merges).sum::<f64>();
    let figure = match aim {
        Aim::Network => NetworkUse.score(draft, false).main,
        Aim::Cost => Money.score(draft, false).main,
        _ => shape(draft).1 as f64,
    };
    [figure, (latency(draft) + hops_ms) / draft.layout.singletons[0].sources.max(1) as f64]
}

/// The mean latency that the objective may add.
pub(super) fn allowance_ms(cx: &Context, requirements: &Requirements) -> f64 {
    let (nodes, sink) = (cx.network.nodes, cx.job.sink.index() as u32);
    let shortest = nodes.space.graph.as_ref().map(|graph| graph.latencies_to(sink));
    let direct = |node: u32| match &shortest {
        Some(shortest) => shortest[node as usize],
        None if node == sink => 0.0,
        None => planned_ms(nodes, node, sink),
    };
    let all: Vec<f64> = cx
        .job
        .source_nodes(cx.network.scenario)
        .map(|it| direct(it.index() as u32))
        .filter(|it| it.is_finite())
        .collect();
    requirements.allowance_ms(all.iter().sum::<f64>() / all.len().max(1) as f64)
}

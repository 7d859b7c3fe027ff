//! Carries a tree with requirements over to a changed network, and moves few nodes.

use tributary_model::{Failure, NodeId, Objective, Placed, Request, Required, Tree};

use super::forest::Wiring;
use super::search::{Search, Weights};
use super::terrain::Terrain;

use crate::{Effort, NO_PARENT, fastest_tree};

/// Under another objective, a hundredth of the latency weighs as much as this share of the objective.
const LATENCY_WEIGHT: f64 = 0.1;
const MOST_PASSES: usize = 8;

/// `old` is what remains of the earlier tree, in today's numbers, with the backups of those that lost their parent.
pub(crate) fn carry_over(
    request: &Request,
    old: &Tree,
    effort: Effort,
    min_gain_ms: Option<f64>,
) -> Result<Placed, Failure> {
    let (terrain, requirements) = (Terrain::of(request), &request.limits.requirements);
    let mut search = Search::new(&terrain, &Wiring::of(&terrain, old), request.seed);
    let mut earlier = vec![NO_PARENT; terrain.count()];
    for (node, backup) in old.backups().iter().map(|it| (it.0.index() as u32, it.1.index() as u32))
    {
        let has_lost_parent = old.links_from(NodeId::new(node)).is_empty();
        if !(has_lost_parent && search.forest.relink(node, backup)) {
            earlier[node as usize] = backup;
        }
    }
    search.forest.commit();
    search.weights.objective = requirements.aim();
    if requirements.aim() != Objective::Latency {
        let totals = search.forest.totals;
        search.weights.per_ms = (100.0 * LATENCY_WEIGHT * search.value(&totals)
            / totals.latency_ms.max(1e-9))
        .max(1e-30);
    }
    let before = search.forest.wiring().parents;
    let locally = search.mend().then(|| {
        settle(&mut search, &before);
        if let Some(least_ms) = min_gain_ms.filter(|_| requirements.aim() == Objective::Latency) {
            search.weights = Weights::LATENCY;
            (0..MOST_PASSES).find(|_| search.descend(f64::INFINITY, least_ms) == 0);
        }
        let backups = if requirements.backup { search.backups(&earlier).ok()? } else { Vec::new() };
        Some(Placed { tree: search.forest.tree().with_backups(backups), warnings: Vec::new() })
    });
    locally.flatten().map_or_else(
        || {
            let mut fresh = super::meet(request, effort, &fastest_tree)?;
            fresh.warnings.push(
                "local moves found no room within the rules, so the tree was placed afresh".into(),
            );
            Ok(fresh)
        },
        Ok,
    )
}

/// Lets the nodes that had to move choose again. The first of them found few parents that reached the sink.
fn settle(search: &mut Search, before: &[u32]) {
    let has_moved = |&node: &u32| search.forest.slot(node).parent != before[node as usize];
    let moved: Vec<u32> = search.order.iter().copied().filter(has_moved).collect();
    if !moved.is_empty() {
        let all = std::mem::replace(&mut search.order, moved);
        (0..MOST_PASSES).find(|_| search.descend(f64::INFINITY, 0.0) == 0);
        search.order = all;
    }
}

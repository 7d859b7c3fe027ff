//! Improves a finished draft by taking branches out and searching their routes again.

use super::routing::{Attempt, Router};
use crate::NONE;
use crate::context::Context;
use crate::draft::{Draft, Start};
use crate::graph::Cost;

const PASSES: usize = 4;
/// About what one search costs in a layered network.
const STEPS_PER_SEARCH: usize = 200;

pub(crate) fn polish<'a>(
    cx: &Context<'a>,
    attempt: Attempt,
    (draft, mut cost): (Draft<'a>, Cost),
) -> (Draft<'a>, Cost) {
    let branches = draft.branches.len();
    let mut router = Router::new(cx, draft, attempt);
    for _ in 0..PASSES {
        let before = cost;
        if cx.budget.affords(branches * STEPS_PER_SEARCH) {
            // Each takes its best route beside all the others.
            keep_if_better(&mut router, &mut cost, |router| {
                (0..branches).all(|branch| again(router, &[branch], NONE))
            });
        }
        if cx.tactics.objective.counts_nodes() {
            vacate_nodes(&mut router, &mut cost);
        }
        if !cost.beats(before) {
            break;
        }
    }
    (router.draft, cost)
}

/// A node is freed only if all its branches leave, which none of them would do alone.
fn vacate_nodes(router: &mut Router, cost: &mut Cost) {
    let (budget, size) = (router.cx.budget, router.draft.instances.len());
    if !budget.affords(8 * size) {
        return;
    }
    let mut nodes: Vec<u32> =
        router.draft.open().filter_map(|it| router.draft.hop_of(it)).map(|hop| hop.to).collect();
    nodes.sort_unstable();
    nodes.dedup();
    for node in nodes.into_iter().take_while(|_| budget.affords(8 * size)) {
        let draft = &router.draft;
        let crosses =
            |&branch: &usize| draft.hops(draft.branches[branch].taps[0]).any(|hop| hop.to == node);
        let group: Vec<usize> = (0..draft.branches.len()).filter(crosses).collect();
        budget.spend(size);
        let is_singleton =
            draft.singletons.iter().any(|singleton| draft.instance(singleton[0]).node == node);
        if !is_singleton && !group.is_empty() && budget.affords(group.len() * STEPS_PER_SEARCH) {
            keep_if_better(router, cost, |router| again(router, &group, node));
        }
    }
}

fn again(router: &mut Router, group: &[usize], banned: u32) -> bool {
    group.iter().for_each(|&branch| router.draft.release(branch, 0));
    group
        .iter()
        .all(|&branch| router.search_route(Start { branch, twin: 0, stage: 0 }, None, banned))
}

fn keep_if_better(router: &mut Router, cost: &mut Cost, change: impl FnOnce(&mut Router) -> bool) {
    let before = router.draft.clone();
    router.cx.budget.spend(before.usage.size() + before.instances.len() / 4);
    match change(router).then(|| router.cx.score(&router.draft, None)) {
        Some(changed) if changed.beats(*cost) => *cost = changed,
        _ => router.draft = before,
    }
}

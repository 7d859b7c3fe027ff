//! Places a job whose routes are long, as on a ring, in time that grows only with the network.
//!
//! A branch is walked only until it meets a forwarder that goes its way, and the loads are added for many
//! branches at once. If a limit turns out to be passed, the job is placed branch by branch instead.

use tributary_model::OperatorKind as Kind;

use super::routing::{Attempt, Router};
use crate::assignment::{Assignment, Position};
use crate::context::Context;
use crate::draft::{Draft, Pipeline, Start};
use crate::graph::{Cost, Hop};
use crate::path_selection::disjoint::Pairs;
use crate::path_selection::ears::RedundantTrees;
use crate::policy::NEAR_SOURCE;

/// Routes are long if they have more hops than this in all, and on average.
const LONG_IN_ALL: usize = 200_000;
const LONG_ON_AVERAGE: usize = 32;
const TOO_LONG_TO_SPREAD: usize = 1_500_000;
/// The routes from which that is estimated.
const SAMPLES: usize = 8;

/// About how many hops the fastest routes of a draft's branches have in all, if they are long.
pub(super) fn long_hops(cx: &Context, draft: &Draft) -> Option<usize> {
    let (network, count) = (cx.network, draft.branches.len());
    if count < LONG_IN_ALL.isqrt() || network.is_complete {
        return None;
    }
    let fastest = cx.path_cache.fastest_for_free(draft.target_node(count / 2));
    let length = |sample: usize| {
        let origin = draft.branches[(2 * sample + 1) * count / (2 * SAMPLES)].node;
        let price = |hop| Some(Cost { main: network.latency_ms(origin, hop), tie: 0.0 });
        let first = fastest.best_hop(network, origin, price).map(|(hop, _)| hop);
        std::iter::successors(first, |hop| fastest.next(network, hop.to)).count()
    };
    let mean = (0..SAMPLES).map(length).sum::<usize>() / SAMPLES;
    Some(mean * count).filter(|&hops| mean > LONG_ON_AVERAGE && hops > LONG_IN_ALL)
}

/// The draft with all branches reserved, unless that passes a limit.
pub(super) fn in_bulk<'a>(
    cx: &Context<'a>,
    draft: &Draft<'a>,
    attempt: Attempt,
    order: &[usize],
    hops: usize,
) -> Option<Draft<'a>> {
    let place = |renews_often: bool| {
        let mut router = Router::new(cx, draft.clone(), attempt);
        router.is_long = true;
        router.place_in_bulk(order, attempt.twins.is_some(), renews_often).then_some(router.draft)
    };
    let objective = cx.tactics.objective;
    if !objective.is_dynamic() || objective.counts_nodes() {
        return place(false);
    }
    // An objective that spreads the load does best if it sees each branch's at once. Failing that, it
    // may gain by frequent new paths, or lose by the detours that it takes too early.
    let drafts = [false, true].into_iter().filter(|_| hops > TOO_LONG_TO_SPREAD).filter_map(place);
    drafts.min_by_key(|draft| cx.score(draft, None).key())
}

/// Whether an operator serves several sources, although neither the rules nor its node's slots ask for that.
pub(crate) fn shares_for_length(cx: &Context, draft: &Draft) -> bool {
    let is_shared = |pipeline: &Pipeline| {
        let mut first = draft.open().filter(|it| pipeline.chain.first() == Some(&it.template));
        let raw = draft.open().filter(|it| it.template == pipeline.carriers[0]);
        let is_merged = raw
            .chain(draft.open().filter(|it| pipeline.chain.contains(&it.template)))
            .any(|it| it.feeders > 1);
        is_merged && first.any(|it| draft.usage.free_slots[it.node as usize] > 0)
    };
    let is_ruled = cx.tactics.shares_instances || cx.old.is_some();
    !is_ruled && cx.layout.pipelines.iter().any(is_shared) && long_hops(cx, draft).is_some()
}

/// For the start of a route whose operators belong further on.
#[derive(Debug)]
struct FurtherOn;

impl Position for FurtherOn {
    fn reason(&self, _: bool) -> &'static str {
        "It is where the stream that it joined has it"
    }

    fn hold_back(&self, _: &Assignment, _: &Draft, not_before: &mut [usize]) {
        not_before.fill(usize::MAX);
    }
}

impl Router<'_, '_> {
    /// Returns whether all branches fit, and if asked for their twins. If not, the draft is of no use.
    fn place_in_bulk(&mut self, order: &[usize], has_twins: bool, renews_often: bool) -> bool {
        // No second attempt is affordable, unless this one fails.
        self.cx.budget.spend(self.cx.budget.total);
        self.draft.unsent = Some(Vec::new());
        let is_placed = match has_twins {
            true => self.join_on_two_trees(order).is_some(),
            false => order.iter().all(|&branch| self.join_on_selected_route(branch, renews_often)),
        };
        let fits = is_placed && self.draft.send_unsent();
        self.draft.unsent = None;
        fits
    }

    fn join_on_selected_route(&mut self, branch: usize, renews_often: bool) -> bool {
        let (paths, draft) = self.paths_of(branch);
        if renews_often {
            paths.renew_often(draft.branches.len());
        }
        let is_outdated = paths.is_outdated();
        if is_outdated && !draft.send_unsent() {
            return false;
        }
        paths.next_branch(draft);
        if is_outdated {
            self.forwarders.clear();
        }
        let select = |router: &mut Self, route: &mut Vec<Hop>, most: usize| {
            let (paths, draft) = router.paths_of(branch);
            paths.select(draft, branch, route, most) && !paths.has_detoured
        };
        self.join(Start { branch, twin: 0, stage: 0 }, select)
    }

    fn join_on_two_trees(&mut self, order: &[usize]) -> Option<()> {
        let (cx, draft) = (self.cx, &self.draft);
        let toward = |span: &std::ops::Range<usize>| {
            RedundantTrees::of(cx.network, Pairs::new(cx, draft.target_node(span.start)))
        };
        let trees: Vec<_> = self
            .spans
            .iter()
            .map(|span| (!span.is_empty()).then(|| toward(span)).flatten())
            .collect();
        for twin in 0..2 {
            for &branch in order {
                let (trees, node) =
                    (trees[self.singleton_of(branch)].as_ref()?, self.draft.branches[branch].node);
                let select = |_: &mut Self, route: &mut Vec<Hop>, most: usize| {
                    route.clear();
                    route.extend(trees.route(node, twin).take(most));
                    true
                };
                if trees.has_two_routes(node)? || twin == 0 {
                    let start = self.draft.start(branch, twin);
                    self.join(start, select).then_some(())?;
                }
            }
        }
        Some(())
    }

    /// Reserves a branch on ever longer starts of its route, until one meets a forwarder or is whole.
    fn join(
        &mut self,
        start: Start,
        select: impl Fn(&mut Self, &mut Vec<Hop>, usize) -> bool,
    ) -> bool {
        let (position, mut route) = (self.cx.tactics.non_blocking, Vec::new());
        for most in (1..).map(|turn| 4usize.pow(turn)) {
            if !select(self, &mut route, most) {
                return false;
            }
            let is_whole = route.len() < most;
            let position = if is_whole || position == NEAR_SOURCE { position } else { &FurtherOn };
            // In a tree, no fewer routes cross a node than the one before it.
            let later: foldhash::HashMap<u32, u32> =
                route.iter().filter(|_| is_whole).map(|hop| hop.to).zip(0..).collect();
            if self.assign(start, &route, (position, true), |node| later[&node]) {
                break;
            } else if is_whole {
                return false;
            }
        }
        let mut number = self.draft.branches[start.branch].taps[start.twin];
        while let Some(it) = self.draft.instances.get(number as usize) {
            let is_forwarder = self.draft.layout.template(it.template).kind == Some(Kind::Forward);
            let is_known = match is_forwarder {
                true => {
                    self.forwarders.insert((it.node, it.template, it.copy), number) == Some(number)
                }
                false => it.feeders > 1,
            };
            if is_known {
                break;
            }
            number = it.next;
        }
        true
    }
}

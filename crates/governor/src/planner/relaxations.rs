//! The relaxations of a policy that are tried for one job, from the policy itself to the least demanding.

use tributary_model::{Message, Required, Setting, message};

use super::{PlacementRequest, Planner};
use crate::draft::{Layout, Origin};
use crate::graph::Usage;
use crate::objectives::{Depth, Latency, Objective};
use crate::policy::{NEAR_SINK, NEAR_SOURCE, Tactics};
use crate::repair::OldJob;

/// A job's policy with none, some or all of its demands dropped.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Relaxation {
    pub(crate) tactics: Tactics,
    /// Whether the tree strategy routes the pipelines that have combiners.
    pub(crate) uses_tree: bool,
    /// Whether the job reads the outputs of other jobs.
    pub(crate) reuses: bool,
    /// Whether it starts from the job's placement in the plan under repair.
    pub(crate) keeps_old: bool,
    /// Whether the tree strategy is told the job's objective.
    pub(crate) pursues: bool,
}

impl Relaxation {
    /// What it gives up of the policy, as warnings for the user.
    pub(crate) fn losses(&self, ruled: &Self, tree_is_wedge: bool) -> Vec<Message> {
        let (has, wants) = (self.tactics, ruled.tactics);
        let lacks_tree = wants.builds_trees && !has.builds_trees;
        let is_replicated = wants.non_blocking.runs_once() && !has.non_blocking.runs_once();
        let left_tree = ruled.uses_tree && !self.uses_tree && !tree_is_wedge && !lacks_tree;
        let losses = [
            (
                is_replicated && !self.keeps_old,
                "has no room to run each operator once, so some are replicated",
            ),
            (
                left_tree && !self.keeps_old,
                "does not fit the tree strategy's tree, so its merges lie along the fastest routes that fit",
            ),
            (
                lacks_tree && has.makes_copies,
                "gives up its aggregation tree, to keep its two copies apart",
            ),
            (lacks_tree && !has.makes_copies, "has no room for an aggregation tree"),
            (
                has.builds_trees && !wants.builds_trees && self.uses_tree,
                "gets an aggregation tree, to keep its rules",
            ),
            (wants.makes_copies && !has.makes_copies, "has no room for a second copy"),
        ];
        let shallow =
            || message!("takes the routes of fewest links, to keep {}", Setting::MaxDepth);
        let losses = losses.into_iter().filter(|it| it.0).map(|it| it.1.into());
        losses
            .chain(
                (has.objective != wants.objective && has.objective == &Depth as &dyn Objective)
                    .then(shallow),
            )
            .collect()
    }

    /// The relaxation with which a repair first tries to keep the old job.
    fn keeping(self, old: &OldJob, could_have_tree: bool) -> Self {
        let mut kept = Self { uses_tree: false, keeps_old: true, ..self };
        let gave_tree_up = could_have_tree && !old.has_tree && (old.has_union() || old.has_twins());
        kept.tactics.builds_trees &= !gave_tree_up;
        if self.tactics.non_blocking.runs_once() && !old.ran_all_once() {
            kept.tactics.non_blocking = NEAR_SINK;
        }
        kept
    }
}

impl Planner<'_> {
    /// The policy's own relaxation, and all in the order in which they are tried.
    pub(crate) fn relaxations(
        &self,
        request: PlacementRequest,
        has_offers: bool,
        layout: &dyn Fn(&Relaxation) -> Layout,
        usage: &Usage,
    ) -> (Relaxation, Vec<Relaxation>) {
        let tactics = request.tactics;
        let mut first = Relaxation {
            tactics,
            uses_tree: false,
            reuses: has_offers,
            keeps_old: false,
            pursues: false,
        };
        let (as_ruled, has_rules) = (layout(&first), self.required(request.job).has_rules());
        first.tactics.builds_trees = as_ruled.has_tree();
        first.uses_tree = as_ruled.has_tree()
            && (!self.task.tree_is_wedge
                || has_rules
                || self.is_crowded(request.job, &as_ruled, usage));
        let mut relaxations = self.relaxed_from(first);
        // The rule stays even if no window gets a tree: it also moves windows toward the sources.
        if request.tactics.builds_trees && !as_ruled.has_tree() {
            relaxations.iter_mut().for_each(|relaxation| relaxation.tactics.builds_trees = true);
        }
        // A rule is harder than a policy, and often only a tree can keep it.
        let tactics = Tactics {
            builds_trees: true,
            shares_instances: true,
            makes_copies: false,
            non_blocking: NEAR_SOURCE,
            blocking: None,
            ..tactics
        };
        let with_tree = Relaxation { tactics, uses_tree: true, ..first };
        if has_rules && !relaxations.contains(&with_tree) && layout(&with_tree).has_tree() {
            relaxations.push(with_tree);
            // A path rule that gathers streams early may lead them all across a border.
            let by_latency =
                Relaxation { tactics: Tactics { objective: &Latency, ..tactics }, ..with_tree };
            relaxations.extend((by_latency != with_tree).then_some(by_latency));
        }
        if let Some(old) = request.old {
            let kept = if old.has_tree && has_rules && !as_ruled.has_tree() {
                with_tree
            } else {
                relaxations[0]
            };
            relaxations.insert(0, kept.keeping(old, as_ruled.has_tree()));
            relaxations.truncate(if request.only_intact { 1 } else { usize::MAX });
        }
        (first, relaxations)
    }

    /// The first relaxation, and then each with one demand less than the one before.
    fn relaxed_from(&self, first: Relaxation) -> Vec<Relaxation> {
        let mut relaxations = vec![first];
        let mut relax = |applies: bool, change: &dyn Fn(&mut Relaxation)| {
            let mut relaxation = relaxations[relaxations.len() - 1];
            change(&mut relaxation);
            if applies && !relaxations.contains(&relaxation) {
                relaxations.push(relaxation);
            }
        };
        let tactics = first.tactics;
        let is_far = tactics.non_blocking != NEAR_SOURCE;
        relax(tactics.non_blocking.runs_once(), &|it| it.tactics.non_blocking = NEAR_SINK);
        relax(true, &|it| it.tactics.shares_instances = true);
        relax(tactics.builds_trees, &|it| it.uses_tree = !first.uses_tree);
        relax(is_far, &|it| it.tactics.non_blocking = NEAR_SOURCE);
        relax(first.reuses, &|it| it.reuses = false);
        relax(tactics.builds_trees, &|it| (it.tactics.builds_trees, it.uses_tree) = (false, false));
        relax(tactics.makes_copies, &|it| it.tactics.makes_copies = false);
        relax(self.task.limits.max_depth.is_some(), &|it| it.tactics.objective = &Depth);
        // Filtering late and once leaves the most slots, where they bind and bandwidth does not.
        if !is_far && !tactics.builds_trees {
            let tactics = Tactics { non_blocking: NEAR_SINK, shares_instances: true, ..tactics };
            let sharing = relaxations.iter().position(|it| it.tactics.shares_instances);
            relaxations.insert(sharing.unwrap_or(0) + 1, Relaxation { tactics, ..first });
        }
        relaxations
    }

    /// On a complete network the fastest route is the direct one, which meets no merge. So a tree
    /// needs its strategy as soon as the sink cannot take every source's partial aggregate.
    fn is_crowded(&self, job: usize, layout: &Layout, usage: &Usage) -> bool {
        let combined = layout.pipelines.iter().filter(|pipeline| pipeline.combiner.is_some());
        let rows = combined.map(|pipeline| {
            let Origin::Stream(stream) = pipeline.origin else { return 0.0 };
            let sources = self.task.scenario.streams[stream].sources.iter();
            let stage =
                |node: usize| (usage.free_slots[node] as usize).min(pipeline.chain.len() + 1);
            sources.map(|it| layout.rate_at(pipeline, it.rate, stage(it.node.index()))).sum()
        });
        let sink = self.task.jobs[job].sink.index() as u32;
        self.network.is_complete && rows.sum::<f64>() > usage.room(self.network, sink)
    }
}

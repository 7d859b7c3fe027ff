//! The ways to try for one job, from its policy's own to the least demanding.

use super::books::Books;
use super::cost::Goal;
use super::ladder::{Order, Stage};
use super::layout::{Layout, Origin};
use super::prior::OldJob;
use super::rules::{Stance, Tactics};

/// One way to try.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Rung {
    pub(super) tactics: Tactics,
    pub(super) is_guided: bool,
    pub(super) reuses: bool,
    pub(super) keeps_old: bool,
}

impl Rung {
    /// What it gives up of the policy's own way, for the user to know.
    pub(super) fn losses(&self, ruled: &Self, tree_is_wedge: bool) -> Vec<&'static str> {
        let (has, wants) = (self.tactics, ruled.tactics);
        let lacks_tree = wants.builds_trees && !has.builds_trees;
        let is_replicated = wants.non_blocking == Stance::Once && has.non_blocking != Stance::Once;
        let is_unguided = ruled.is_guided && !self.is_guided && !tree_is_wedge && !lacks_tree;
        let losses = [
            (
                is_replicated && !self.keeps_old,
                "has no room to run each operator once, so some are replicated",
            ),
            (
                is_unguided && !self.keeps_old,
                "does not fit the tree strategy's tree, so its merges lie along the fastest routes that fit",
            ),
            (
                lacks_tree && has.makes_copies,
                "gives up its aggregation tree, to keep its two copies apart",
            ),
            (lacks_tree && !has.makes_copies, "has no room for an aggregation tree"),
            (wants.makes_copies && !has.makes_copies, "has no room for a second copy"),
            (has.goal == Goal::Hops, "takes the routes of fewest links, to keep --max-depth"),
        ];
        losses.into_iter().filter_map(|(applies, loss)| applies.then_some(loss)).collect()
    }

    /// The rung on which a repair first tries to keep the old job.
    fn keeping(self, old: &OldJob, could_have_tree: bool) -> Self {
        let mut kept = Self { is_guided: false, keeps_old: true, ..self };
        let gave_tree_up = could_have_tree && !old.has_tree && (old.has_union() || old.has_twins());
        kept.tactics.builds_trees &= !gave_tree_up;
        if self.tactics.non_blocking == Stance::Once && !old.ran_all_once() {
            kept.tactics.non_blocking = Stance::NearSink;
        }
        kept
    }
}

impl Stage<'_> {
    /// The policy's own rung, and all in the order in which they are tried.
    pub(super) fn rungs(
        &self,
        order: Order,
        has_offers: bool,
        layout: &dyn Fn(&Rung) -> Layout,
        books: &Books,
    ) -> (Rung, Vec<Rung>) {
        let mut first =
            Rung { tactics: order.tactics, is_guided: false, reuses: has_offers, keeps_old: false };
        let as_ruled = layout(&first);
        first.tactics.builds_trees = as_ruled.has_tree();
        first.is_guided = as_ruled.has_tree()
            && (!self.task.tree_is_wedge || self.is_crowded(order.job, &as_ruled, books));
        let mut rungs = self.relaxations(first);
        // Whether a tree pays decides only the layout. The rule also has other windows reduce early.
        if order.tactics.builds_trees && !as_ruled.has_tree() {
            rungs.iter_mut().for_each(|rung| rung.tactics.builds_trees = true);
        }
        if let Some(old) = order.old {
            rungs.insert(0, rungs[0].keeping(old, as_ruled.has_tree()));
            rungs.truncate(if order.only_intact { 1 } else { usize::MAX });
        }
        (first, rungs)
    }

    /// The first rung, and then each with one demand less than the one before.
    fn relaxations(&self, first: Rung) -> Vec<Rung> {
        let mut rungs = vec![first];
        let mut relax = |applies: bool, change: &dyn Fn(&mut Rung)| {
            let mut rung = rungs[rungs.len() - 1];
            change(&mut rung);
            if applies && !rungs.contains(&rung) {
                rungs.push(rung);
            }
        };
        let tactics = first.tactics;
        let is_far = tactics.non_blocking != Stance::NearSource;
        relax(tactics.non_blocking == Stance::Once, &|it| {
            it.tactics.non_blocking = Stance::NearSink
        });
        relax(true, &|it| it.tactics.shares_instances = true);
        relax(tactics.builds_trees, &|it| it.is_guided = !first.is_guided);
        relax(is_far, &|it| it.tactics.non_blocking = Stance::NearSource);
        relax(first.reuses, &|it| it.reuses = false);
        relax(tactics.builds_trees, &|it| (it.tactics.builds_trees, it.is_guided) = (false, false));
        relax(tactics.makes_copies, &|it| it.tactics.makes_copies = false);
        relax(self.task.limits.max_depth.is_some(), &|it| it.tactics.goal = Goal::Hops);
        // Filtering late and once leaves the most slots, where they bind and bandwidth does not.
        if !is_far && !tactics.builds_trees {
            let tactics =
                Tactics { non_blocking: Stance::NearSink, shares_instances: true, ..tactics };
            let after = rungs.iter().position(|rung| rung.tactics.shares_instances).unwrap_or(0);
            rungs.insert(after + 1, Rung { tactics, ..first });
        }
        rungs
    }

    /// On a complete network the fastest route is the direct one, which meets no merge. So a tree
    /// needs its strategy as soon as the sink cannot take every source's partial aggregate.
    fn is_crowded(&self, job: usize, layout: &Layout, books: &Books) -> bool {
        let rows = layout.legs.iter().filter(|leg| leg.combiner.is_some()).map(|leg| {
            let Origin::Stream(stream) = leg.origin else { return 0.0 };
            let sources = self.task.scenario.streams[stream].sources.iter();
            let stage = |node: usize| (books.free_slots[node] as usize).min(leg.chain.len() + 1);
            sources.map(|it| layout.rate_at(leg, it.rate, stage(it.node.index()))).sum()
        });
        let sink = self.task.jobs[job].sink.index() as u32;
        self.network.is_complete && rows.sum::<f64>() > books.room(self.network, sink)
    }
}

//! The ways to try for one job, from its policy's own to the least demanding.

use super::books::Books;
use super::cost::Goal;
use super::ladder::{Order, Stage};
use super::layout::{Layout, Origin};
use super::rules::{Stance, Tactics};

pub(super) const UNGUIDED: &str =
    "does not fit the tree strategy's tree, so its merges lie along the fastest routes that fit";

/// One way to try.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Rung {
    pub(super) tactics: Tactics,
    pub(super) is_guided: bool,
    pub(super) reuses: bool,
    pub(super) keeps_old: bool,
    /// What the user should know if it comes to this.
    pub(super) note: Option<&'static str>,
}

impl Stage<'_> {
    pub(super) fn rungs(
        &self,
        order: Order,
        has_offers: bool,
        layout: &dyn Fn(&Rung) -> Layout,
        books: &Books,
    ) -> Vec<Rung> {
        let mut first = Rung {
            tactics: order.tactics,
            is_guided: false,
            reuses: has_offers,
            keeps_old: false,
            note: None,
        };
        let as_ruled = layout(&first);
        first.tactics.builds_trees = as_ruled.has_tree();
        first.is_guided = as_ruled.has_tree()
            && (!self.task.tree_is_wedge || self.is_crowded(order.job, &as_ruled, books));
        let mut rungs = vec![first];
        let mut relax = |applies: bool, note: Option<&'static str>, change: &dyn Fn(&mut Rung)| {
            let mut rung = rungs[rungs.len() - 1];
            change(&mut rung);
            if applies && !rungs.iter().any(|other| Rung { note: rung.note, ..*other } == rung) {
                rungs.push(Rung { note: note.or(rung.note), ..rung });
            }
        };
        let (tactics, is_once) = (first.tactics, first.tactics.non_blocking == Stance::Once);
        let replicated = "has no room to run each operator once, so some are replicated";
        relax(is_once, Some(replicated), &|it| it.tactics.non_blocking = Stance::NearSink);
        relax(true, None, &|it| it.tactics.shares_instances = true);
        let unguided = (first.is_guided && !self.task.tree_is_wedge).then_some(UNGUIDED);
        relax(tactics.builds_trees, unguided, &|it| it.is_guided = !first.is_guided);
        let is_far = tactics.non_blocking != Stance::NearSource;
        relax(is_far, None, &|it| it.tactics.non_blocking = Stance::NearSource);
        relax(has_offers, None, &|it| it.reuses = false);
        let treeless =
            if tactics.makes_copies { None } else { Some("has no room for an aggregation tree") };
        relax(tactics.builds_trees, treeless, &|it| {
            (it.tactics.builds_trees, it.is_guided) = (false, false)
        });
        relax(tactics.makes_copies, Some("has no room for a second copy"), &|it| {
            it.tactics.makes_copies = false
        });
        relax(
            self.task.limits.max_depth.is_some(),
            Some("takes the routes of fewest links, to keep --max-depth"),
            &|it| it.tactics.goal = Goal::Hops,
        );
        // Filtering late and once leaves the most slots, where they bind and bandwidth does not.
        if !is_far && !tactics.builds_trees {
            let tactics =
                Tactics { non_blocking: Stance::NearSink, shares_instances: true, ..tactics };
            let after = rungs.iter().position(|rung| rung.tactics.shares_instances).unwrap_or(0);
            rungs.insert(after + 1, Rung { tactics, ..first });
        }
        // Whether a tree pays decides only the layout. The rule also has other windows reduce early.
        if order.tactics.builds_trees && !as_ruled.has_tree() {
            rungs.iter_mut().for_each(|rung| rung.tactics.builds_trees = true);
        }
        let Some(old) = order.old else { return rungs };
        let mut kept = Rung { is_guided: false, keeps_old: true, ..rungs[0] };
        kept.tactics.builds_trees &= old.has_tree || !old.has_union() || !as_ruled.has_tree();
        if is_once && !old.ran_all_once() {
            kept.tactics.non_blocking = Stance::NearSink;
        }
        rungs.insert(0, kept);
        rungs.truncate(if order.only_intact { 1 } else { usize::MAX });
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

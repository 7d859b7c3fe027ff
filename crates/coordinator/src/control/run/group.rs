//! What only the run of a group does, and that of a member.

use std::collections::BTreeSet;

use tributary_protocol::{Inherited, Origin, TaskState};

use super::Run;
use crate::control::{Deployable, DeploymentState, Epoch, Lowered, Ms, Renewal, Roster, Tapped};

impl Run {
    pub(in crate::control) fn has_started(&self) -> bool {
        self.started_ms.is_some()
    }

    pub(in crate::control) fn highest_epoch(&self) -> u64 {
        self.highest_epoch
    }

    /// Whether its newest epoch runs on all the workers that it needs.
    pub(in crate::control) fn is_undisturbed(&self, roster: &Roster) -> bool {
        self.is_settled() && self.epochs.last().is_some_and(|it| it.stranger(roster).is_none())
    }

    /// Makes this the run of a group's plan. With other queries, that is a new run.
    pub(in crate::control) fn admit_group(
        &mut self,
        plan: Lowered,
        Renewal { progress, positions, anew, has_running_member, unread_streams }: Renewal,
    ) -> Lowered {
        let is_live = plan.sources.iter().any(|feed| feed.duty.spec.input.is_live());
        let (plan, [has_same_queries, has_same_sources]) = self.identity.admit_group(plan);
        if has_same_queries && has_same_sources && !anew && self.has_started() {
            self.unread_streams = unread_streams;
            return plan;
        }
        self.close_log(DeploymentState::RolledBack, None, Some("the group has changed".into()));
        let old = std::mem::replace(self, Self::new(self.query));
        let goes_on = old.has_started() && (has_same_sources || is_live || has_running_member);
        self.unread_streams = unread_streams;
        if goes_on {
            let ends =
                progress.iter().filter(|it| it.0 == Origin::of_step(it.0.step)).map(|it| it.1);
            self.inherited = Some(Inherited { ends: ends.collect(), ..Inherited::default() });
            (self.started_ms, self.began_ms) = (old.started_ms, old.began_ms);
        }
        self.tally = old.tally.renewed([progress, positions], goes_on);
        (self.identity, self.highest_epoch, self.sources) =
            (old.identity, old.highest_epoch, old.sources);
        (self.deployments, self.repairs, self.has_news) = (old.deployments, old.repairs, true);
        plan
    }

    /// Tells a group's newest epoch of its readers, and of the operators that are now idle.
    pub(in crate::control) fn serve(
        &mut self,
        plan: &Deployable,
        idle: Option<BTreeSet<u32>>,
        has_many_readers: bool,
    ) {
        let Some(newest) =
            self.preparing.as_mut().or(self.epochs.last_mut()).filter(|it| it.has_plan(plan))
        else {
            return;
        };
        self.has_news |= idle.is_some() || newest.has_many_readers != has_many_readers;
        newest.has_many_readers = has_many_readers;
        newest.idle.extend(idle.into_iter().flatten());
    }

    /// Whether a member's newest epoch reads the group's.
    pub(in crate::control) fn reads(&self, group: &Self) -> bool {
        let tap = self.tapped().map(|it| (it.duty.run, it.duty.epoch));
        tap.is_some() && tap == group.epochs.last().map(|it| (group.id(), it.number))
    }

    pub(in crate::control) fn tapped(&self) -> Option<&Tapped> {
        self.epochs.last()?.plan.as_ref()?.lowered.tapped.as_ref()
    }

    /// Whether a member's sink works, and lacks results that the group's tap no longer has.
    pub(in crate::control) fn is_behind(&self, group: &Self, roster: &Roster) -> bool {
        let mut states = self.epochs.last().into_iter().flat_map(|it| it.states(self.id(), roster));
        self.reads(group)
            && self.sink().is_some_and(|sink| sink.has_started)
            && states.any(|(_, state)| state == Some(&TaskState::Limping))
    }

    /// The operators of a group's plan that have stopped, each with its node and the reason.
    pub(in crate::control) fn failed_operators(
        &self,
        plan: &Deployable,
    ) -> Vec<(String, u32, String)> {
        let epoch = self.epochs.last().filter(|it| it.has_plan(plan)).map(|it| it.number);
        let mut failed = Vec::new();
        for (node, part) in &self.tally.parts {
            let tasks = part.latest.tasks.iter().filter(|it| Some(it.epoch) == epoch);
            let own = tasks.flat_map(|it| it.failed_operators.clone());
            failed.extend(own.map(|(id, reason)| (node.clone(), id, reason)));
        }
        failed
    }

    /// A source or an operator that a member needs has failed in its group.
    pub(in crate::control) fn fail_in_group(&mut self, node: String, reason: String, now: Ms) {
        tracing::warn!(query = self.query, node, reason, "a query has failed");
        self.close_log(DeploymentState::RolledBack, None, Some(reason.clone()));
        (self.epochs, self.preparing) = (Vec::new(), None);
        self.set_back(Epoch::default(), reason, Some(node), now);
    }

    /// Whether the pause after that lasts.
    pub(in crate::control) fn is_left_out(&self, now: Ms) -> bool {
        self.setback.as_ref().is_some_and(|it| it.epoch.number == 0 && now < it.retry_at)
    }

    /// A new plan ends it.
    pub(in crate::control) fn retry_sources(&mut self) {
        self.setback.iter_mut().filter(|it| it.epoch.number == 0).for_each(|it| it.retry_at = 0);
    }

    /// Paced sources count from the group's start, also if the member should go on alone.
    pub(in crate::control) fn take_clock_of(&mut self, group: &Self) {
        self.started_ms = self.started_ms.map(|own| group.started_ms.unwrap_or(own));
    }

    /// The group whose holds on the journals keep its rows, or did until it began to run alone.
    pub(in crate::control) fn holder(&self) -> Option<u64> {
        self.member.as_ref().map(|it| it.group).or(self.inherited.as_ref()?.group)
    }

    /// The group whose sources must not forget what it has yet to write.
    pub(in crate::control) fn claimed_group(&self) -> Option<u64> {
        self.member.as_ref().or(self.former.as_ref().map(|it| &it.member)).map(|it| it.group)
    }

    /// Whether it reads the journals on a node by itself.
    pub(in crate::control) fn has_own_hold(&self, node: &str) -> bool {
        let mut tasks = self.tally.parts.get(node).into_iter().flat_map(|part| &part.latest.tasks);
        self.member.is_none() && tasks.any(|task| task.state == TaskState::Running)
    }

    /// A member goes on alone, as after an edit. False while its sink may still write for the group.
    pub(in crate::control) fn leave_group(&mut self, roster: &Roster) -> bool {
        if self.member.is_some() && !self.has_started() {
            *self = Self { has_news: true, ..Self::new(self.query) };
        } else if self.member.is_some() && self.wind_down(roster, true) {
            let (succession, claim) = (self.identity.renewal(), self.claim());
            self.hand_over(succession, self.ends());
            let member = self.member.take().unwrap_or_default();
            self.inherited.iter_mut().for_each(|it| it.group = Some(member.group));
            // The positions of live rows grow with the epoch.
            self.highest_epoch = self.highest_epoch.max(member.epoch);
            self.former = claim;
        } else if self.former.is_some() && self.source_nodes().all(|node| self.has_own_hold(node)) {
            (self.former, self.has_news) = (None, true);
        }
        self.member.is_none()
    }
}

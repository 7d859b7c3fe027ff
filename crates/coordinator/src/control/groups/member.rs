//! A member's run, which only writes, and how far the members' sinks let the group's sources forget.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tributary_protocol::{END, GROUPS_VERSION, Origin, Progress, TapDuty, Task, fingerprint};

use super::Share;
use crate::control::tally::find;
use crate::control::{Deployable, Feed, Lowered, Run};

/// What a run knows of the group that computes its results. It is stored, since a member that waits for a
/// placement still holds the group's sources back.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Membership {
    pub(crate) group: u64,
    /// How many of its windows go to the sink.
    windows: usize,
    /// The streams that they read.
    windowed: BTreeSet<String>,
    /// The steps that read a stream without a window, with that stream's name.
    unwindowed: Vec<(u32, String)>,
    /// The group's highest epoch, and the number of its last notice that the member has.
    pub(in crate::control) epoch: u64,
    pub(super) told: u64,
}

/// The rows that a group's sources must keep for one query.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Claim {
    pub(crate) member: Membership,
    progress: Progress,
    /// How far each of its windows is written.
    ends: Vec<u64>,
}

/// Where a member's epoch gets its results.
#[derive(Clone)]
pub(crate) struct Tapped {
    pub(crate) duty: TapDuty,
    pub(crate) share: Arc<Share>,
    /// The plan as the member would run it alone.
    pub(crate) own: Arc<Deployable>,
}

impl Lowered {
    /// The same for two queries if one tap can serve both.
    pub(in crate::control) fn share_key(&self) -> u64 {
        let mut tasks = self.tasks.clone();
        for task in tasks.values_mut() {
            task.sql.clear();
            for operator in &mut task.operators {
                operator.source.iter_mut().for_each(|it| (it.number, it.rate) = (0, 0.0));
                if let Some(sink) = &mut operator.sink {
                    (sink.query, sink.spec) = Default::default();
                }
            }
        }
        fingerprint(&(self.operations, tasks))
    }

    /// Whether a group counts the windows of some streams under one of its `windows`.
    fn counts(&self, step: u32, streams: &BTreeSet<String>) -> bool {
        self.clocks.is_empty() || streams.iter().any(|it| self.clocks.get(it) == Some(&step))
    }

    /// How far a group with this plan has sent a source of another plan.
    pub(super) fn position_of(&self, feed: &Feed, group: &Run) -> Option<(Origin, u64)> {
        let same = self
            .sources
            .iter()
            .filter(|it| (&it.stream, &it.duty.name) == (&feed.stream, &feed.duty.name));
        Some((
            feed.duty.origin,
            same.filter_map(|it| group.tally.position_of(it.duty.origin)).max()?,
        ))
    }

    pub(super) fn is_endless(&self) -> bool {
        !self.sources.iter().any(|feed| feed.duty.spec.input.is_finite())
    }
}

impl Tapped {
    /// The member's one task.
    pub(super) fn into_plan(self) -> Arc<Deployable> {
        let own = &self.own.lowered;
        let task = &own.tasks[&own.sink];
        let operators = task.operators.iter().filter(|it| it.sink.is_some()).cloned().collect();
        let mut task =
            Task { operators, tap: Some(self.duty), needs: GROUPS_VERSION, ..task.clone() };
        task.operators.iter_mut().for_each(|sink| sink.inputs.clear());
        task.tables.iter_mut().for_each(|table| table.text.clear());
        let tasks = [(own.sink.clone(), task)].into();
        Deployable::new(Lowered { tasks, tapped: Some(self.clone()), ..own.clone() })
    }
}

impl Run {
    /// A member with this plan of its own. If it is new, and the group reads endless streams already, it begins
    /// with the windows that are open and the rows that are next. `plan` is the one that the group has had.
    pub(super) fn enrol(&mut self, own: &Lowered, group: &Run, plan: Option<&Lowered>) {
        let unwindowed = own.sources.iter().filter(|feed| !feed.is_windowed);
        let windowed: BTreeSet<_> =
            own.sources.iter().filter(|it| it.is_windowed).map(|it| it.stream.clone()).collect();
        if let Some(plan) = plan.filter(|_| self.member.is_none() && own.is_endless()) {
            let has_same_time = |it: &&String| plan.times.get(*it) == own.times.get(*it);
            let timed: BTreeSet<_> = windowed.iter().filter(has_same_time).cloned().collect();
            let steps = plan.windows.iter().filter(|&&step| plan.counts(step, &timed));
            let lead =
                |step| group.tally.lead_of(step).filter(|_| !plan.clocks.is_empty()).unwrap_or(0);
            let time =
                steps.map(|&it| lead(it).max(group.tally.progress_of(Origin::of_step(it)))).max();
            let windows =
                own.windows.iter().filter_map(|&step| Some((Origin::of_step(step), time?)));
            let rows = unwindowed.clone().filter_map(|feed| plan.position_of(feed, group));
            self.tally.begin_after(windows.chain(rows).collect());
        }
        let mut unwindowed: Vec<_> =
            unwindowed.map(|it| (it.duty.origin.step, it.stream.clone())).collect();
        unwindowed.dedup();
        let told = self.member.as_ref().map_or(group.tally.last_notice(), |it| it.told);
        let (group, epoch) = (group.id().query, group.highest_epoch());
        self.member = Some(Membership {
            group,
            windows: own.windows.len(),
            windowed,
            unwindowed,
            epoch,
            told,
        });
        self.has_news = true;
        self.retry_sources();
    }

    /// As a member, or as one that has left and has no holds of its own yet.
    pub(in crate::control) fn claim(&self) -> Option<Claim> {
        let own =
            |member| Claim { member, progress: self.tally.progress.clone(), ends: self.ends() };
        self.member.clone().map(own).or_else(|| self.former.clone())
    }

    /// Takes over what the group's workers have to say, and what the member would need to go on alone.
    pub(super) fn follow_group(&mut self, group: &Run) {
        let Some(member) = &mut self.member else { return };
        let told = std::mem::replace(&mut member.told, group.tally.last_notice());
        let new =
            group.tally.notices.iter().rev().take_while(|it| it.number > told).collect::<Vec<_>>();
        new.into_iter().rev().for_each(|it| self.tally.add_notice(&it.node, it.text.clone()));
        (member.epoch, self.tally.last_end) = (group.highest_epoch(), group.tally.last_end);
        self.take_clock_of(group);
    }
}

/// The progress of a group with this plan: as far as all its members have come.
pub(super) fn slowest(plan: &Lowered, group: &Run, claims: &[Claim]) -> Progress {
    let written = |Claim { member, ends, .. }: &Claim| {
        ends.iter().copied().min().filter(|_| ends.len() >= member.windows).unwrap_or(0)
    };
    let windows = plan.windows.iter().map(|&step| {
        let readers = claims
            .iter()
            .filter(|it| it.member.windows > 0 && plan.counts(step, &it.member.windowed));
        (
            Origin::of_step(step),
            readers.map(written).min().or(group.tally.lead_of(step)).unwrap_or(0),
        )
    });
    let unwindowed: Vec<_> = claims
        .iter()
        .flat_map(|claim| claim.member.unwindowed.iter().map(move |it| (claim, it)))
        .collect();
    let rows = plan.sources.iter().map(|feed| {
        let readers = unwindowed.iter().filter(|(_, (_, stream))| *stream == feed.stream);
        let own = readers.map(|(claim, (step, _))| {
            find(&claim.progress, Origin { step: *step, ..feed.duty.origin }).unwrap_or(0)
        });
        (feed.duty.origin, own.min().unwrap_or(END))
    });
    let mut progress: Progress = windows.chain(rows).collect();
    progress.sort_unstable();
    progress
}

/// The streams that some query has a claim on, and the plan does not read.
pub(super) fn unread_streams(plan: &Lowered, claims: &[Claim]) -> Vec<String> {
    let members = claims.iter().map(|it| &it.member);
    let mut streams: BTreeSet<&String> = members
        .flat_map(|it| it.windowed.iter().chain(it.unwindowed.iter().map(|it| &it.1)))
        .collect();
    plan.sources.iter().for_each(|feed| _ = streams.remove(&feed.stream));
    streams.into_iter().cloned().collect()
}

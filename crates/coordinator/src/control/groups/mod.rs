//! Queries that share operators. Their group has one run, which computes all their results and writes none.
//! Each member has a run of its own, which only writes, so that no sink can stop or spoil another.

mod combined;
mod member;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use tributary_protocol::{Progress, TapDuty};

pub(super) use self::combined::Combined;
pub(crate) use self::combined::Share;
pub(crate) use self::member::{Claim, Membership, Tapped};
use super::{Control, Deployable, Lowered, Lowering, Ms, Run};
use crate::state::{Entry, State};

/// A group is deployed anew for newcomers once no further one has come for the first of these, and after
/// the second at the latest. So many submissions in a row cost its members one replay.
const GATHER: [Ms; 2] = [250, 3000];

/// The plan that a group's run has, or is about to have.
pub(super) struct GroupPlan {
    /// The error says why workers cannot run it.
    pub(super) deployable: Result<Arc<Deployable>, String>,
    /// By [key](super::Lowered::share_key), of the queries that it serves. Those that have left do not come back.
    shares: BTreeMap<u64, Arc<Share>>,
    has_idle: bool,
    /// When the first and the last newcomer came, and how many wait.
    newcomers: Option<([Ms; 2], usize)>,
}

/// What a group's run must know to take a new plan.
pub(super) struct Renewal {
    /// Where the sources are taken up, and how far they have sent.
    pub(super) progress: Progress,
    pub(super) positions: Progress,
    /// Whether it must start again even if the plan is the same.
    pub(super) anew: bool,
    /// Whether any member goes on from what it has written, and so needs the sources' clock to go on.
    pub(super) has_running_member: bool,
    /// The streams that the plan lacks, and that a member which cannot run now will need again.
    pub(super) unread_streams: Vec<String>,
}

/// The members that could run now, with the plans that they would have alone.
type Ready<'a> = Vec<(&'a Entry, Arc<Deployable>)>;

impl Control {
    /// `leavers` have been edited out of it, and still need rows that only its holds keep.
    pub(super) fn advance_group(
        &mut self,
        id: u64,
        members: &[&Entry],
        leavers: &[u64],
        state: &State,
    ) {
        let was_settled = self.runs.entry(id).or_insert_with(|| Run::new(id)).is_settled();
        let ready = members.iter().filter_map(|&entry| Some((entry, self.wanted(entry, state)?)));
        let mut ready: Ready = ready.collect();
        let has_candidates = !ready.is_empty();
        self.fail_readers(id, &ready);
        self.fail_users(id, &ready);
        ready.retain(|(entry, _)| !self.runs[&entry.id].is_left_out(self.now));
        let holders: Vec<u64> =
            members.iter().map(|it| it.id).chain(leavers.iter().copied()).collect();
        if !ready.is_empty() && self.needs_new_plan(id, &ready) {
            self.lower_group(id, &holders, &ready, state);
        }
        let plan = self.group_plans.get_mut(&id).filter(|_| has_candidates);
        let plan = plan.and_then(|plan| plan.keep_only(&ready, self.runs.get_mut(&id)?));
        let plan = plan.filter(|_| !ready.is_empty());
        self.step(id, plan.as_ref(), &[]);
        if let Some(plan) = plan.as_ref().filter(|_| was_settled && self.runs[&id].is_settled()) {
            let progress = self.slowest(id, &holders, &plan.lowered);
            self.runs.entry(id).and_modify(|run| run.tally.learn(&progress));
        }
        let helpers: Vec<String> = self.runs[&id].tally.parts.keys().cloned().collect();
        let own: BTreeMap<u64, _> = ready.iter().map(|(entry, own)| (entry.id, own)).collect();
        for entry in members {
            let reading = own.get(&entry.id).and_then(|own| self.reading_plan(id, entry.id, own));
            if let Some(mut run) = self.runs.remove(&entry.id) {
                run.follow_group(&self.runs[&id]);
                self.runs.insert(entry.id, run);
            }
            self.step_or_finish(entry, reading.as_ref(), &helpers);
        }
    }

    /// Fails the members that the group serves with a source which cannot be read.
    fn fail_readers(&mut self, id: u64, ready: &Ready) {
        let Some(GroupPlan { deployable: Ok(plan), shares, .. }) = self.group_plans.get(&id) else {
            return;
        };
        let reports = self.runs[&id].tally.parts.values().flat_map(|part| &part.latest.sources);
        let failed = reports.filter_map(|report| {
            let reason = report.failure.clone()?;
            Some((
                plan.lowered
                    .sources
                    .iter()
                    .find(|it| it.duty.origin == report.origin && !it.is_absent)?,
                reason,
            ))
        });
        for (feed, reason) in failed.collect::<Vec<_>>() {
            for (entry, own) in ready.iter().filter(|it| shares.contains_key(&it.1.share_key())) {
                let run = self.runs.get_mut(&entry.id).filter(|run| !run.is_left_out(self.now));
                if let Some(run) =
                    run.filter(|_| own.lowered.sources.iter().any(|it| it.stream == feed.stream))
                {
                    run.fail_in_group(feed.node.clone(), reason.clone(), self.now);
                }
            }
        }
    }

    /// Fails the members that need an operator which has stopped.
    fn fail_users(&mut self, id: u64, ready: &Ready) {
        let Some(GroupPlan { deployable: Ok(plan), shares, .. }) = self.group_plans.get(&id) else {
            return;
        };
        for (node, operator, reason) in self.runs[&id].failed_operators(plan) {
            let needs_it = |own: &Deployable| {
                shares.get(&own.share_key()).is_some_and(|it| it.needed.contains(&operator))
            };
            for (entry, _) in ready.iter().filter(|it| needs_it(&it.1)) {
                if let Some(run) =
                    self.runs.get_mut(&entry.id).filter(|run| !run.is_left_out(self.now))
                {
                    run.fail_in_group(node.clone(), reason.clone(), self.now);
                }
            }
        }
    }

    /// A query has a new plan of its own, and is in a group.
    pub(super) fn enrol(&mut self, id: u64, group: u64, own: &Deployable) {
        let Some(mut run) = self.runs.remove(&id) else { return };
        let plan = self.group_plans.get(&group).and_then(|it| it.deployable.as_ref().ok());
        run.enrol(&own.lowered, &self.runs[&group], plan.map(|it| &it.lowered));
        self.runs.insert(id, run);
    }

    fn claims(&self, holders: &[u64]) -> Vec<Claim> {
        holders.iter().filter_map(|id| self.runs.get(id)?.claim()).collect()
    }

    fn slowest(&self, id: u64, holders: &[u64], plan: &Lowered) -> Progress {
        member::slowest(plan, &self.runs[&id], &self.claims(holders))
    }

    /// Whether the group's plan lacks a query, or one lacks results that its tap no longer has.
    fn needs_new_plan(&mut self, id: u64, ready: &Ready) -> bool {
        let Some(plan) = self.group_plans.get(&id) else { return true };
        let run = &self.runs[&id];
        let unserved = ready.iter().filter(|(_, own)| !plan.shares.contains_key(&own.share_key()));
        let is_repair = unserved.clone().any(|(entry, _)| self.runs[&entry.id].has_started());
        let behind = ready.iter().filter(|it| self.runs[&it.0.id].is_behind(run, &self.roster));
        let waiting = unserved.count() + behind.count();
        // Its next epoch would have operators that no query needs, perhaps on nodes without a worker.
        let is_outdated = plan.has_idle && !run.is_undisturbed(&self.roster);
        let (now, plan) = (self.now, self.group_plans.get_mut(&id).expect("it was just there"));
        plan.newcomers = match plan.newcomers {
            _ if waiting == 0 => None,
            Some(([first, _], before)) if before != waiting => Some(([first, now], waiting)),
            known => known.or(Some(([now; 2], waiting))),
        };
        let are_gathered =
            |([first, last], _): ([Ms; 2], _)| now - last >= GATHER[0] || now - first >= GATHER[1];
        is_repair || is_outdated || plan.newcomers.is_some_and(are_gathered)
    }

    fn lower_group(&mut self, id: u64, holders: &[u64], ready: &Ready, state: &State) {
        let Some(group) = state.groups.get(&id) else { return };
        let job = |entry: &Entry| group.members.iter().position(|equal| equal.contains(&entry.id));
        let by_key: BTreeMap<_, _> =
            ready.iter().filter_map(|it| Some((it.1.share_key(), job(it.0)?))).collect();
        let by_job: BTreeSet<usize> = by_key.values().copied().collect();
        let jobs = Vec::from_iter(by_job);
        let Some(lowering) = Lowering::of_group(&group.placed, ready[0].0, state) else { return };
        let (deployable, shares) = match lowering.lower_group(&jobs) {
            Ok((lowered, shares)) => {
                let progress = self.slowest(id, holders, &lowered);
                let is_behind = ready
                    .iter()
                    .any(|it| self.runs[&it.0.id].is_behind(&self.runs[&id], &self.roster));
                // Idle operators have lost their state, even if the plan should be the same again.
                let anew = is_behind || self.group_plans.get(&id).is_some_and(|it| it.has_idle);
                let before = self.group_plans.get(&id).and_then(|it| it.deployable.as_ref().ok());
                let positions = lowered
                    .sources
                    .iter()
                    .filter_map(|it| before?.lowered.position_of(it, &self.runs[&id]))
                    .collect();
                let renewal = Renewal {
                    progress,
                    positions,
                    anew,
                    has_running_member: holders
                        .iter()
                        .any(|id| self.runs.get(id).is_some_and(Run::has_started)),
                    unread_streams: member::unread_streams(&lowered, &self.claims(holders)),
                };
                let run = self.runs.get_mut(&id).expect("a group has a run");
                (Ok(Deployable::new(run.admit_group(lowered, renewal))), shares)
            }
            Err(refusal) => (Err(refusal), Vec::new()),
        };
        let shares: BTreeMap<_, _> =
            jobs.into_iter().zip(shares.into_iter().map(Arc::new)).collect();
        let shares = by_key
            .into_iter()
            .filter_map(|(key, job)| Some((key, shares.get(&job)?.clone())))
            .collect();
        self.group_plans
            .insert(id, GroupPlan { deployable, shares, has_idle: false, newcomers: None });
        self.has_news = true;
    }

    /// A member's task, once an epoch of the group runs that has its tap.
    fn reading_plan(
        &mut self,
        id: u64,
        member: u64,
        own: &Arc<Deployable>,
    ) -> Option<Arc<Deployable>> {
        let (plan, run) = (self.group_plans.get(&id)?, &self.runs[&id]);
        let epoch = run
            .epochs
            .last()
            .filter(|it| plan.deployable.as_ref().is_ok_and(|plan| it.has_plan(plan)))?;
        let share = plan.shares.get(&own.share_key())?.clone();
        let (operator, is_endless) = (*share.operators.last()?, own.lowered.is_endless());
        let duty = TapDuty { run: run.id(), epoch: epoch.number, operator, is_endless };
        let known = &mut self.translations.get_mut(&member)?.reading;
        known.take_if(|it| it.lowered.tapped.as_ref().is_none_or(|it| it.duty != duty));
        Some(
            known
                .get_or_insert_with(|| Tapped { duty, share, own: own.clone() }.into_plan())
                .clone(),
        )
    }
}

impl GroupPlan {
    /// Lets the operators idle that none of these members needs. The epoch goes on, so no other notices.
    fn keep_only(&mut self, ready: &Ready, run: &mut Run) -> Option<Arc<Deployable>> {
        let (plan, before) = (self.deployable.as_ref().ok()?, self.shares.len());
        let keys: BTreeSet<u64> = ready.iter().map(|(_, own)| own.share_key()).collect();
        self.shares.retain(|key, _| keys.contains(key));
        let idle = (self.shares.len() < before).then(|| {
            let needed: BTreeSet<u32> =
                self.shares.values().flat_map(|it| &it.needed).copied().collect();
            (0..plan.lowered.rates.len() as u32).filter(|it| !needed.contains(it)).collect()
        });
        self.has_idle |= idle.is_some();
        run.serve(plan, idle, ready.len() > 1);
        Some(plan.clone())
    }
}

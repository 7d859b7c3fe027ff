//! Queries that share operators. They form a *group*, which has one plan and one reservation.
//!
//! Each member also has the part of that plan which serves it, as a placement that reserves nothing.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Instant;

use tributary_engine::{ExecutionPlan, PlanFile, Solution, Workload, sharing};
use tributary_model::query::{Query, can_share};
use tributary_model::wording::quoted;
use tributary_protocol::{FIRST_GROUP, OnMissing};

use super::placing::PlacementContext;
use super::{
    Compiled, Entry, Moves, Network, Placed, PlanRequest, Reservations, SavedQuery, State,
};
use crate::error::Result;

/// The most different queries in one group. Each is compiled on every node of its plan.
const MAX_JOBS: usize = 1000;

#[derive(Clone)]
pub(crate) struct Group {
    pub(crate) placed: Arc<Placed>,
    /// For each of the plan's queries, the ids of the submitted ones that are equal to it.
    pub(crate) members: Vec<Vec<u64>>,
    on_missing: OnMissing,
}

/// A group as it was before a change or a restart.
pub(crate) struct SavedGroup {
    pub(crate) members: Vec<Vec<u64>>,
    pub(crate) plan: PlanFile,
}

/// Which groups a query may be in. One that has run cannot take its progress to another.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Scope {
    Any,
    Only(u64),
    Alone,
}

/// A query's placement, and its group as that would be with it.
pub(crate) struct Admission {
    pub(crate) placed: Placed,
    pub(crate) group: Option<(u64, Arc<Group>)>,
}

impl Scope {
    /// For a query that has been submitted, and is in this group or in none.
    pub(crate) fn of(group: Option<u64>) -> Self {
        group.map_or(Self::Alone, Self::Only)
    }

    fn allows(self, group: u64) -> bool {
        self == Self::Any || self == Self::Only(group)
    }
}

/// Workers run only whole steps together, and no second copy.
pub(super) fn is_plain(placed: &Placed) -> bool {
    let plan = placed.solution.plan().map(|view| view.plan);
    plan.is_some_and(|plan| !plan.has_parts() && plan.roles.iter().all(|role| role.copy == 0))
}

fn run_together<'a>(workloads: impl IntoIterator<Item = &'a Workload>) -> bool {
    let queries: Vec<&Query> =
        workloads.into_iter().flat_map(sharing::jobs).map(|it| &it.query).collect();
    queries.len() <= MAX_JOBS && can_share(&queries)
}

impl PlacementContext<'_> {
    /// A member's own placement, in the plan of its group.
    fn share(&self, plan: &ExecutionPlan, job: usize, compiled: Compiled) -> Option<Placed> {
        let own = sharing::share_of(plan, job, compiled.problem.workload).ok()?;
        Some(self.placed(Solution::Plan(own), compiled.strategy_name))
    }

    /// A group's plan with one more query, if that then shares anything.
    fn extended(&self, group: &Group, request: &PlanRequest) -> Option<Placed> {
        let Compiled { problem, strategy, strategy_name } = self.compile_on_rest(request).ok()?;
        let options = self.options(request, strategy);
        let plan = sharing::beside(group.placed.plan()?, &problem.workload, &options).ok()?;
        let placed = self.placed(Solution::Plan(plan), strategy_name);
        let (roles, job) = (&placed.solution.plan()?.plan.roles, group.members.len() as u32);
        let shares = roles.iter().any(|it| it.duties.len() > 1 && it.step_in(job).is_some());
        (shares && is_plain(&placed) && self.admits_for(&placed, Some(group))).then_some(placed)
    }

    /// Whether a placement fits in place of a group's.
    fn admits_for(&self, placed: &Placed, group: Option<&Group>) -> bool {
        let mut others = Reservations::clone(self.reserved);
        group.iter().for_each(|group| others.free(&group.placed.reservation));
        PlacementContext { reserved: &others, ..*self }.admits(placed)
    }
}

impl State {
    /// Places a query on what is free, in a group if its policy asks for that. It changes nothing.
    pub(crate) fn admit(&self, id: u64, request: &PlanRequest, scope: Scope) -> Result<Admission> {
        self.admission((id, request), scope, true)
    }

    /// The same, with or without an amount in a refusal's remedy.
    pub(super) fn admission(
        &self,
        (id, request): (u64, &PlanRequest),
        scope: Scope,
        advises: bool,
    ) -> Result<Admission> {
        let started = Instant::now();
        let place = |it: PlacementContext| PlacementContext { advises, ..it }.place_query(request);
        let mut admission = match self.join(id, request, scope) {
            Some(admission) => admission,
            None => self.found(id, request, self.place_with((id, request), place)?, scope),
        };
        admission.placed.seconds = started.elapsed().as_secs_f64();
        Ok(admission)
    }

    /// In the oldest group that computes an equal query, or else in the oldest that has any of its steps.
    fn join(&self, id: u64, request: &PlanRequest, scope: Scope) -> Option<Admission> {
        let on_missing = request.on_missing.unwrap_or_default();
        let groups =
            self.groups.iter().filter(|it| scope.allows(*it.0) && it.1.on_missing == on_missing);
        groups.clone().next()?;
        // Only a group that reads one of its streams can have any of its steps.
        let (streams, _) = self.log.as_ref()?.ends_of(request.query.as_ref()?)?;
        let groups =
            groups.filter(|it| it.1.placed.streams().any(|stream| streams.contains(&stream)));
        groups.clone().next()?;
        let context = self.context().ok()?;
        let compiled = request.compile(context.network, context.policies).ok()?;
        let own = Some(&compiled.problem.workload).filter(|it| {
            sharing::asks_to_share(it) && sharing::asks_only_latency(it, &self.limits)
        })?;

        let groups: Vec<_> = groups
            .filter_map(|(&number, group)| Some((number, group, self.widened(&group.placed)?)))
            .collect();
        let twin = |(number, group, whole): &(u64, &Arc<Group>, Arc<Placed>)| {
            let job = sharing::twin_of(own, whole.solution.workload())?;
            let equal = self.queries.get(&group.members[job][0])?.standing.as_ref().ok()?;
            Some((*number, Group::clone(group), whole.clone(), job, equal.warnings.clone()))
        };
        let extended = |(number, group, whole): &(u64, &Arc<Group>, Arc<Placed>)| {
            run_together([whole.solution.workload(), own]).then_some(())?;
            let placed = Arc::new(
                context
                    .extended(&Group { placed: whole.clone(), ..Group::clone(group) }, request)?,
            );
            let (job, warnings) = (group.members.len(), placed.solution.warnings().to_vec());
            let members = [&group.members[..], &[Vec::new()]].concat();
            Some((
                *number,
                Group { placed: placed.clone(), members, on_missing },
                placed,
                job,
                warnings,
            ))
        };
        let (number, mut group, whole, job, warnings) =
            groups.iter().find_map(twin).or_else(|| groups.iter().find_map(extended))?;
        group.members[job].push(id);
        let placed = Placed { warnings, ..context.share(whole.plan()?, job, compiled)? };
        Some(Admission { placed, group: Some((number, Arc::new(group))) })
    }

    /// A query that is placed by itself founds a group, or is told why it does not.
    fn found(&self, id: u64, request: &PlanRequest, mut placed: Placed, scope: Scope) -> Admission {
        let on_missing = request.on_missing.unwrap_or_default();
        let number = if let Scope::Only(number) = scope { number } else { FIRST_GROUP + id };
        let obstacles = [
            (on_missing == OnMissing::Revise, "it revises its windows"),
            (self.limits.max_depth.is_some(), "the depth of plans is limited"),
            (!is_plain(&placed), "it has parts or a second copy"),
            (
                !sharing::asks_only_latency(placed.solution.workload(), &self.limits),
                "it has an objective or rules",
            ),
            (
                scope == Scope::Alone || self.groups.contains_key(&number),
                "it has run apart from them; submit it anew",
            ),
        ];
        let plan = placed.plan().filter(|it| sharing::asks_to_share(it.workload()));
        let Some(plan) = plan.filter(|_| !self.finished.contains(&id)) else {
            return Admission { placed, group: None };
        };
        if let Some((_, obstacle)) = obstacles.into_iter().find(|it| it.0) {
            placed.warnings.push(format!(
                "the query {} shares no operator with other queries, because {obstacle}",
                quoted(request.name.as_deref().unwrap_or("query"))
            ));
            return Admission { placed, group: None };
        }
        let joint = Arc::new(
            self.context_on(&placed.network)
                .placed(Solution::Plan(plan.clone()), placed.strategy.clone()),
        );
        let group = Group { placed: joint, members: vec![vec![id]], on_missing };
        Admission { placed, group: Some((number, Arc::new(group))) }
    }

    /// Whether what was admitted on an earlier state can be entered in this one.
    pub(crate) fn still_admits(
        &self,
        Admission { placed, group }: &Admission,
        then: &Self,
    ) -> bool {
        if self.topology_revision != then.topology_revision
            || !Arc::ptr_eq(&self.policies, &then.policies)
        {
            return false;
        }
        let context = self.context_on(&placed.network);
        let Some((number, group)) = group else { return context.admits(placed) };
        self.groups.values().map(Arc::as_ptr).eq(then.groups.values().map(Arc::as_ptr))
            && context.admits_for(&group.placed, self.groups.get(number).map(|it| &**it))
    }

    /// What was admitted, and all that would be reserved with it.
    pub(crate) fn with(
        &self,
        Admission { placed, group }: Admission,
    ) -> (Placed, Arc<Reservations>) {
        let mut next = Self {
            groups: self.groups.clone(),
            reserved: self.reserved.clone(),
            ..Self::default()
        };
        match group {
            Some((number, group)) => next.set_group(number, Some(group)),
            None => Arc::make_mut(&mut next.reserved).reserve(&placed.reservation),
        }
        (placed, next.reserved)
    }

    /// Adds a query, or replaces one that waits. One that finds no placement stays in its group.
    pub(crate) fn enter_admitted(
        &mut self,
        (id, mut request): (u64, PlanRequest),
        outcome: Result<Admission>,
        scope: Scope,
        moves: Option<Moves>,
    ) {
        let mut group = if let Scope::Only(number) = scope { Some(number) } else { None };
        let standing = outcome.map(|admission| {
            if admission.group.is_none() {
                request.take_rules_of(admission.placed.solution.workload());
            }
            group = admission.group.map(|(number, joint)| {
                self.set_group(number, Some(joint));
                number
            });
            Arc::new(admission.placed)
        });
        self.enter(Entry { id, request, standing, moves, group });
    }

    pub(super) fn set_group(&mut self, number: u64, group: Option<Arc<Group>>) {
        let group = group.map(|it| {
            Arc::new(Group { placed: self.narrowed(it.placed.clone()), ..Arc::unwrap_or_clone(it) })
        });
        let reserved = Arc::make_mut(&mut self.reserved);
        self.groups.remove(&number).iter().for_each(|old| reserved.free(&old.placed.reservation));
        group.iter().for_each(|new| reserved.reserve(&new.placed.reservation));
        self.groups.extend(group.map(|group| (number, group)));
    }

    /// Frees the operators that only this query has needed. Returns whether there were any.
    pub(super) fn leave_group(&mut self, entry: &Entry) -> Result<bool> {
        let Some((&number, group)) = entry.group.and_then(|it| self.groups.get_key_value(&it))
        else {
            return Ok(false);
        };
        let mut group = Group::clone(group);
        group.members.iter_mut().for_each(|equal| equal.retain(|&id| id != entry.id));
        let jobs: Vec<_> =
            (0..group.members.len()).filter(|&it| !group.members[it].is_empty()).collect();
        let has_freed = jobs.len() < group.members.len();
        if let Some(plan) = group.placed.plan().filter(|_| has_freed && !jobs.is_empty()) {
            let rest = Solution::Plan(sharing::only(plan, &jobs)?);
            group.placed = Arc::new(
                self.context_on(&group.placed.network).placed(rest, group.placed.strategy.clone()),
            );
            group.members.retain(|equal| !equal.is_empty());
        }
        self.set_group(number, (!jobs.is_empty()).then(|| Arc::new(group)));
        Ok(has_freed)
    }

    /// The groups that have a member, whether or not that has a placement.
    pub(crate) fn group_ids(&self) -> BTreeSet<u64> {
        let open = self.queries.values().filter(|entry| !self.finished.contains(&entry.id));
        open.filter_map(|entry| entry.group).collect()
    }

    /// Enters a group with its members, if its plan still holds or, with `repairs`, can be repaired as a whole.
    /// Returns the ids of those whose own plans have changed.
    pub(super) fn carry_group(
        &mut self,
        (number, SavedGroup { members, plan: old }): (u64, &SavedGroup),
        saved: &[SavedQuery],
        network: &Arc<Network>,
        repairs: bool,
    ) -> Option<Vec<u64>> {
        let (context, started, request) =
            (self.context_on(network), Instant::now(), &saved.first()?.row.request);
        let on_missing = request.on_missing.unwrap_or_default();
        let jobs = context.compile_each(old.queries())?;
        let workload = sharing::joint(jobs.first()?, &jobs[1..]);
        (self.limits.max_depth.is_none()
            && sharing::asks_only_latency(&workload, &self.limits)
            && run_together([&workload]))
        .then_some(())?;
        let placed = match repairs {
            true => context.repair_all(request, workload, old).ok().filter(is_plain)?,
            false => context.keep_all(workload, old, String::new())?,
        };
        let (mut entries, mut touched) = (Vec::new(), Vec::new());
        for SavedQuery { id, row, plan: before } in saved {
            let job = members.iter().position(|equal| equal.contains(id))?;
            let compiled = row.request.compile(network, context.policies).ok()?;
            sharing::twin_of(&compiled.problem.workload, jobs.get(job)?)?;
            let mut own = Placed {
                seconds: row.seconds,
                warnings: row.warnings.clone(),
                ..context.share(placed.plan()?, job, compiled)?
            };
            let mut moves = row.moves.clone();
            if let Some(new) =
                before.as_ref().filter(|_| repairs).and_then(|it| Moves::since(it, &own))
            {
                (own.seconds, moves) = (started.elapsed().as_secs_f64(), Some(new));
                touched.push(*id);
            }
            let (request, standing) = (row.request.clone(), Ok(Arc::new(own)));
            entries.push(Entry { id: *id, request, standing, moves, group: Some(number) });
        }
        let (placed, members) = (Arc::new(placed), members.clone());
        self.set_group(number, Some(Arc::new(Group { placed, members, on_missing })));
        entries.into_iter().for_each(|entry| self.enter(entry));
        Some(touched)
    }

    /// Repairs a query by itself. The members of a group whose plan is lost so form it again, the oldest first.
    /// An extract that is `near` is tried before the whole network.
    pub(super) fn repair(
        &mut self,
        SavedQuery { id, row, plan }: SavedQuery,
        near: Option<&Arc<Network>>,
        advises: bool,
    ) -> Result<()> {
        let (request, scope) = (row.request, Scope::of(row.group));
        let repaired = match (self.join(id, &request, scope), &plan) {
            (None, Some(old)) => {
                let nearby =
                    near.and_then(|it| self.context_for(id, it).repair(&request, old).ok());
                let repair =
                    |it: PlacementContext| PlacementContext { advises, ..it }.repair(&request, old);
                let placed = nearby.map_or_else(|| self.place_with((id, &request), repair), Ok);
                placed.map(|it| self.found(id, &request, it, scope))
            }
            (joined, _) => {
                joined.map_or_else(|| self.admission((id, &request), scope, advises), Ok)
            }
        };
        let moves =
            plan.zip(repaired.as_ref().ok()).and_then(|(old, new)| Moves::since(&old, &new.placed));
        self.enter_admitted((id, request), repaired, scope, moves);
        Ok(())
    }
}

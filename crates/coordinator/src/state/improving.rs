//! A repair moves only what must move. This looks for the faster placement that a returning node allows, and moves there.

use std::sync::{Arc, Mutex, PoisonError};

use serde::Serialize;
use tributary_engine::sharing;
use utoipa::ToSchema;

use super::groups::is_plain;
use super::placing::PlacementContext;
use super::{Entry, Moves, Placed, Reservations, SavedGroup, State};
use crate::error::{Result, internal};

/// A smaller gain, in ms, is rounding.
const LEAST_GAIN_MS: f64 = 0.001;

/// What a fresh placement would give. For a member of a group, it is that of the whole group.
#[derive(Clone, Copy, Debug, Serialize, ToSchema)]
pub(crate) struct Better {
    /// Its mean latency.
    pub(crate) mean_ms: f64,
    /// By how much that is lower than now.
    pub(crate) gain_ms: f64,
}

/// What a comparison with a fresh placement has found, and on which revision of the topology.
#[derive(Clone, Default)]
pub(crate) struct Review(Arc<Mutex<Option<Finding>>>);

type Finding = (u64, Option<Better>);

impl Review {
    /// Nothing if it has not been compared on this revision.
    pub(crate) fn at(&self, revision: u64) -> Option<Option<Better>> {
        let latest = *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        latest.filter(|it| it.0 == revision).map(|it| it.1)
    }

    pub(super) fn note(&self, revision: u64, better: Option<Better>) {
        let mut latest = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        *latest = latest.filter(|it| it.0 >= revision).or(Some((revision, better)));
    }
}

impl State {
    /// The running queries that have not been compared with a fresh placement since the network last changed.
    pub(crate) fn unreviewed(&self) -> impl Iterator<Item = &Entry> {
        let is_due = |entry: &&Entry| {
            entry.standing.as_ref().is_ok_and(|it| it.review.at(self.topology_revision).is_none())
        };
        self.queries
            .values()
            .map(|it| &**it)
            .filter(is_due)
            .filter(|it| !self.finished.contains(&it.id))
    }

    /// Compares a query, or its group, with a fresh placement, and notes the result.
    pub(crate) fn review(&self, entry: &Entry) {
        let better = self.faster(entry).map(|it| it.0);
        let own = self
            .moving_with(entry)
            .into_iter()
            .filter_map(|id| self.queries.get(&id)?.standing.as_ref().ok());
        own.for_each(|placed| placed.review.note(self.topology_revision, better));
    }

    fn moving_with(&self, entry: &Entry) -> Vec<u64> {
        entry
            .group
            .and_then(|it| self.groups.get(&it))
            .map_or(vec![entry.id], |it| it.members.concat())
    }

    /// A fresh placement on what the others leave free, if it is faster and survives as much.
    fn faster(&self, entry: &Entry) -> Option<(Better, Placed)> {
        let group = entry.group.and_then(|it| self.groups.get(&it));
        let now = group.map(|it| &*it.placed).or(self.booked(entry))?;
        let mut others = Reservations::clone(&self.reserved);
        others.free(&now.reservation);
        let context = PlacementContext { reserved: &others, ..self.context().ok()? };
        let jobs = context.compile_each(now.solution.workload().queries())?;
        let fresh =
            context.afresh(&entry.request, &sharing::joint(jobs.first()?, &jobs[1..])).ok()?;
        let [before_ms, mean_ms] = [now, &fresh].map(|it| it.solution.figures().latency_ms().mean);
        let is_sound = fresh.exposure() <= now.exposure()
            && (group.is_none() || is_plain(&fresh))
            && context.admits(&fresh);
        (is_sound && before_ms - mean_ms >= LEAST_GAIN_MS)
            .then_some((Better { mean_ms, gain_ms: before_ms - mean_ms }, fresh))
    }

    /// Moves a query, or its group, to a fresh placement that gains so much. Returns the ids of those that it has placed.
    pub(crate) fn improve(&mut self, id: u64, min_gain_ms: f64) -> Result<Vec<u64>> {
        let entry = self.entry(id)?.clone();
        let Some((_, fresh)) = self.faster(&entry).filter(|it| it.0.gain_ms >= min_gain_ms) else {
            return Ok(Vec::new());
        };
        let ids = self.moving_with(&entry);
        if let Some((number, group)) =
            entry.group.and_then(|it| Some((it, self.groups.get(&it)?.clone())))
        {
            let saved =
                ids.iter().map(|&id| self.entry(id)?.saved()).collect::<Result<Vec<_>>>()?;
            self.set_group(number, None);
            let plan = SavedGroup { members: group.members.clone(), plan: fresh.saved()? };
            let carried = self.carry_group((number, &plan), &saved, &fresh.network, true);
            return carried.map(|_| ids).ok_or_else(|| {
                internal("a group's fresh plan does not fit, which is a fault in Tributary")
            });
        }
        let old = self.booked(&entry).ok_or_else(|| internal("the query has no placement"))?;
        let moves = Moves::since(&old.saved()?, &fresh);
        Arc::make_mut(&mut self.reserved).free(&old.reservation);
        fresh.review.note(self.topology_revision, None);
        let standing = Ok(Arc::new(fresh));
        self.enter(Entry { id, request: entry.request.clone(), standing, moves, group: None });
        Ok(ids)
    }
}

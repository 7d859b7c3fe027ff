//! All that the coordinator knows at one moment. Readers hold on to one; a write makes the next.

pub(crate) mod amendment;
mod groups;
mod improving;
mod map_index;
mod measurements;
mod moves;
mod network;
mod overlay;
mod placed;
mod placing;
mod recent;
mod request;
mod reservations;
mod source;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Serialize};
use tributary_engine::{Catalog, PlanFile};
use tributary_model::Limits;
pub(crate) use tributary_protocol::FIRST_GROUP;

pub(crate) use self::amendment::Amendment;
pub(crate) use self::groups::{Group, SavedGroup, Scope};
pub(crate) use self::improving::Better;
use self::map_index::MapIndex;
pub(crate) use self::map_index::{Histogram, MapPoint, Role};
pub(crate) use self::measurements::{Coordinate, Measurements, ordinals, source_name};
pub(crate) use self::moves::Moves;
pub(crate) use self::network::Network;
pub(crate) use self::overlay::Overlay;
pub(crate) use self::placed::{Placed, PlacementSnapshot};
use self::placing::PlacementContext;
pub(crate) use self::recent::Recent;
use self::request::Compiled;
pub(crate) use self::request::OnMissingName;
pub use self::request::PlanRequest;
pub(crate) use self::reservations::Reservations;
pub use self::source::{Source, SourceFile};
use crate::error::{Code, Result};

static NO_RESERVATIONS: LazyLock<Reservations> = LazyLock::new(Reservations::default);

#[derive(Clone, Default)]
pub(crate) struct State {
    /// The number of writes since the start.
    pub(crate) revision: u64,
    pub(crate) topology_revision: u64,
    pub(crate) limits: Limits,
    pub(crate) network: Option<Arc<Network>>,
    /// Where the relative paths of the topology's sources and sinks start.
    pub(crate) folder: Option<String>,
    pub(crate) policies: Arc<Catalog>,
    pub(crate) queries: BTreeMap<u64, Arc<Entry>>,
    /// The queries that have run to their end. They keep a placement to show, and reserve nothing.
    pub(crate) finished: BTreeSet<u64>,
    /// Those that have a plan.
    pub(crate) groups: BTreeMap<u64, Arc<Group>>,
    /// The sum of the reservations of the groups, and of the running queries that are in none.
    pub(crate) reserved: Arc<Reservations>,
}

/// A submitted query.
pub(crate) struct Entry {
    pub(crate) id: u64,
    /// It has a query and a name.
    pub(crate) request: PlanRequest,
    /// Its placement, or why it waits.
    pub(crate) standing: Result<Arc<Placed>>,
    /// What its last repair moved.
    pub(crate) moves: Option<Moves>,
    /// The group that it is in, also while it waits.
    pub(crate) group: Option<u64>,
}

/// A query as it was before a change or a restart.
pub(crate) struct SavedQuery {
    pub(crate) id: u64,
    pub(crate) row: QueryRow,
    /// None if it was waiting.
    pub(crate) plan: Option<PlanFile>,
}

/// What the catalog keeps of a query, beside its plan.
#[derive(Serialize, Deserialize)]
pub(crate) struct QueryRow {
    pub(crate) request: PlanRequest,
    pub(crate) moves: Option<Moves>,
    pub(crate) seconds: f64,
    pub(crate) warnings: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) group: Option<u64>,
}

impl QueryRow {
    pub(crate) fn of(entry: &Entry) -> Self {
        let placed = entry.standing.as_ref().ok();
        Self {
            request: entry.request.clone(),
            moves: entry.moves.clone(),
            seconds: placed.map_or(0.0, |placed| placed.seconds),
            warnings: placed.map(|placed| placed.warnings.clone()).unwrap_or_default(),
            group: entry.group,
        }
    }
}

impl Entry {
    /// The id of its placement, while it has one.
    pub(crate) fn placement_id(&self) -> Option<String> {
        self.standing.is_ok().then(|| format!("q{}", self.id))
    }

    fn saved(&self) -> Result<SavedQuery> {
        let plan = self.standing.as_ref().ok().map(|it| it.saved()).transpose()?;
        Ok(SavedQuery { id: self.id, row: QueryRow::of(self), plan })
    }
}

impl State {
    pub(crate) fn network(&self) -> Result<&Arc<Network>> {
        let problem = "there is no topology yet; upload one with PUT /api/v1/topology";
        self.network.as_ref().ok_or_else(|| Code::NoTopology.because(problem))
    }

    pub(crate) fn context(&self) -> Result<PlacementContext<'_>> {
        let Self { topology_revision, limits, ref policies, ref reserved, .. } = *self;
        let network = self.network()?;
        Ok(PlacementContext { network, topology_revision, policies, reserved, limits })
    }

    /// A finished query reserves nothing, so it is placed as if nothing were reserved.
    fn context_for(&self, id: u64) -> Result<PlacementContext<'_>> {
        let reserved = if self.finished.contains(&id) { &NO_RESERVATIONS } else { &*self.reserved };
        Ok(PlacementContext { reserved, ..self.context()? })
    }

    /// The placement of a query, if that is what reserves its resources.
    fn booked<'a>(&self, entry: &'a Entry) -> Option<&'a Placed> {
        entry
            .standing
            .as_deref()
            .ok()
            .filter(|_| entry.group.is_none() && !self.finished.contains(&entry.id))
    }

    pub(crate) fn entry(&self, id: u64) -> Result<&Arc<Entry>> {
        let missing = || Code::NotFound.because(format!("there is no query {id}"));
        self.queries.get(&id).ok_or_else(missing)
    }

    pub(crate) fn snapshot(&self, entry: &Entry) -> Option<PlacementSnapshot> {
        let placed = entry.standing.as_ref().ok()?.clone();
        let mut reserved = self.reserved.clone();
        if self.finished.contains(&entry.id) {
            Arc::make_mut(&mut reserved).reserve(&placed.reservation);
        }
        Some(PlacementSnapshot { id: entry.placement_id()?, placed, reserved })
    }

    /// Adds a query, or replaces one that waits, and reserves what it takes.
    pub(crate) fn enter(&mut self, entry: Entry) {
        if let Some(placed) = self.booked(&entry) {
            Arc::make_mut(&mut self.reserved).reserve(&placed.reservation);
        }
        self.queries.insert(entry.id, Arc::new(entry));
    }

    pub(crate) fn remove(&mut self, id: u64) -> Result<()> {
        self.entry(id)?;
        self.finish(id)?;
        self.finished.remove(&id);
        self.queries.remove(&id);
        Ok(())
    }

    /// Frees what a query takes, for good. Returns whether it took anything.
    pub(crate) fn finish(&mut self, id: u64) -> Result<bool> {
        let Some(entry) = self.queries.get(&id).cloned() else { return Ok(false) };
        let booked = self.booked(&entry);
        if let Some(placed) = booked {
            Arc::make_mut(&mut self.reserved).free(&placed.reservation);
        }
        self.finished.insert(id);
        Ok(self.leave_group(&entry)? || booked.is_some())
    }

    /// [Settles](Self::settle) its own queries.
    pub(crate) fn move_to(&mut self, network: Network) -> Result<Vec<u64>> {
        let saved = self.queries.values().map(|entry| entry.saved()).collect::<Result<_>>()?;
        let group = |(&id, group): (&u64, &Arc<Group>)| {
            Ok((id, SavedGroup { members: group.members.clone(), plan: group.placed.saved()? }))
        };
        let groups = self.groups.iter().map(group).collect::<Result<_>>()?;
        self.settle(network, saved, &groups)
    }

    /// Puts queries on a new network. Every plan that still holds stays as it is; then the others
    /// are repaired around those; and last come the queries that were waiting, the oldest first.
    ///
    /// Returns the ids of those that were repaired or reinforced, have to wait now, or resumed.
    pub(crate) fn settle(
        &mut self,
        network: Network,
        saved: Vec<SavedQuery>,
        groups: &BTreeMap<u64, SavedGroup>,
    ) -> Result<Vec<u64>> {
        let has_grown = self.network.as_ref().is_some_and(|before| network.has_more_than(before));
        (self.network, self.reserved, self.groups) =
            (Some(Arc::new(network)), Arc::default(), BTreeMap::new());
        self.topology_revision += 1;
        // What stays or is repaired as one: a query, or the members of a group. The oldest comes first.
        let (mut units, mut waiting) = (Vec::<(Option<u64>, Vec<SavedQuery>)>::new(), Vec::new());
        for mut query in saved {
            query.row.group.take_if(|_| self.finished.contains(&query.id));
            let group = query.row.group;
            match group.and_then(|_| units.iter_mut().find(|unit| unit.0 == group)) {
                _ if query.plan.is_none() => waiting.push((query.id, query.row.request, group)),
                Some(unit) => unit.1.push(query),
                None => units.push((group, vec![query])),
            }
        }
        let carry = |state: &mut Self, group: u64, members: &[SavedQuery], repairs| {
            state.carry_group((group, groups.get(&group)?), members, repairs)
        };
        units.retain(|(group, queries)| match *group {
            Some(group) => carry(self, group, queries, false).is_none(),
            None => self.keep(&queries[0]).is_none(),
        });
        let mut touched = Vec::new();
        for (group, queries) in units {
            match group.and_then(|group| carry(self, group, &queries, true)) {
                Some(changed) => touched.extend(changed),
                None => {
                    touched.extend(queries.iter().map(|query| query.id));
                    queries.into_iter().try_for_each(|query| self.repair(query))?;
                }
            }
        }
        touched.extend(self.resume(waiting));
        if has_grown {
            for entry in self.queries.values().cloned().collect::<Vec<_>>() {
                if self.reinforce(&entry)? && !touched.contains(&entry.id) {
                    touched.push(entry.id);
                }
            }
        }
        Ok(touched)
    }

    /// Enters a query that is in no group, if its plan still holds.
    fn keep(&mut self, SavedQuery { id, row, plan }: &SavedQuery) -> Option<()> {
        let kept = self.context_for(*id).ok()?.keep(&row.request, plan.as_ref()?)?;
        let standing =
            Ok(Arc::new(Placed { seconds: row.seconds, warnings: row.warnings.clone(), ..kept }));
        let (request, moves) = (row.request.clone(), row.moves.clone());
        self.enter(Entry { id: *id, request, standing, moves, group: None });
        Some(())
    }

    /// A repair may have cost a query its second copy. It is placed afresh if that survives more.
    fn reinforce(&mut self, entry: &Entry) -> Result<bool> {
        let Some(placed) = self.booked(entry) else { return Ok(false) };
        let Some(exposure @ 1..) = placed.exposure() else { return Ok(false) };
        let mut others = Reservations::clone(&self.reserved);
        others.free(&placed.reservation);
        let context = PlacementContext { reserved: &others, ..self.context()? };
        let fresh = context.place_query(&entry.request).ok();
        let is_safer = |fresh: &Placed| fresh.exposure() < Some(exposure);
        let Some(safer) = fresh.filter(is_safer) else { return Ok(false) };
        self.reserved = Arc::new(others);
        let (id, request) = (entry.id, entry.request.clone());
        self.enter(Entry { id, request, standing: Ok(Arc::new(safer)), moves: None, group: None });
        Ok(true)
    }

    /// Tries the waiting queries again if something was freed. Returns the ids of those that run now.
    pub(crate) fn resume_if(&mut self, has_freed: bool) -> Vec<u64> {
        let waiting = self.queries.values().filter(|entry| has_freed && entry.standing.is_err());
        self.resume(waiting.map(|entry| (entry.id, entry.request.clone(), entry.group)).collect())
    }

    /// Tries each waiting query, and returns the ids of those that run now.
    fn resume(&mut self, waiting: Vec<(u64, PlanRequest, Option<u64>)>) -> Vec<u64> {
        let mut resumed = Vec::new();
        for (id, request, group) in waiting {
            let outcome = self.admit(id, &request, Scope::of(group));
            resumed.extend(outcome.is_ok().then_some(id));
            self.enter_admitted((id, request), outcome, Scope::of(group), None);
        }
        resumed
    }
}

/// JSON has no infinity.
pub(crate) fn finite(value: f64) -> Option<f64> {
    value.is_finite().then_some(value)
}

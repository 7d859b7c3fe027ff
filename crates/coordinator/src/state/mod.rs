//! All that the coordinator knows at one moment. Readers hold on to one; a write makes the next.

pub(crate) mod amendment;
mod extract;
mod groups;
mod improving;
mod layout;
mod map_index;
mod measurements;
mod moves;
mod network;
mod network_log;
mod overlay;
mod placed;
mod placing;
mod recent;
mod request;
mod reservations;
mod settling;
pub(crate) mod snapshot;
mod source;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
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
pub(crate) use self::network::{Failures, Network, PLAN_ONLY, Size};
pub(crate) use self::network_log::{NetworkLog, Reach};
pub(crate) use self::overlay::Overlay;
pub(crate) use self::placed::{Placed, PlacementSnapshot};
use self::placing::PlacementContext;
pub(crate) use self::recent::Recent;
use self::request::Compiled;
pub(crate) use self::request::OnMissingName;
pub use self::request::PlanRequest;
pub(crate) use self::reservations::Reservations;
pub(crate) use self::settling::OnLoss;
pub(crate) use self::source::Loader;
use self::source::Origin;
pub use self::source::{Source, SourceFile};
use crate::error::{ApiError, Code, Result};

/// A plan that holds more nodes than this, and than four times its own, is put on an extract.
const MOST_HELD: usize = 1000;

static NO_RESERVATIONS: LazyLock<Reservations> = LazyLock::new(Reservations::default);

#[derive(Clone, Default)]
pub(crate) struct State {
    /// The number of writes since the start.
    pub(crate) revision: u64,
    pub(crate) topology_revision: u64,
    pub(crate) limits: Limits,
    pub(crate) log: Option<Arc<NetworkLog>>,
    /// That of the topology's files, and whether anything has changed since those were read.
    pub(crate) origin: Origin,
    pub(crate) has_changes: bool,
    /// The batches of changes that the catalog has beside its snapshot.
    pub(crate) stored_batches: usize,
    /// The fingerprints of what a command line no longer brings in: the topologies that `apply` has matched or
    /// replaced, and in a shared catalog each topology and query that one has brought in before.
    pub(crate) adopted: Vec<u64>,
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

    /// Its placement, unless that is only for planning.
    pub(crate) fn runnable(&self) -> Option<&Arc<Placed>> {
        self.standing.as_ref().ok().filter(|it| !it.network.is_plan_only)
    }

    fn saved(&self) -> Result<SavedQuery> {
        let plan = self.standing.as_ref().ok().map(|it| it.saved()).transpose()?;
        Ok(SavedQuery { id: self.id, row: QueryRow::of(self), plan })
    }
}

impl State {
    pub(crate) fn log(&self) -> Result<&Arc<NetworkLog>> {
        let problem = "there is no topology yet; upload one with PUT /api/v1/topology";
        self.log.as_ref().ok_or_else(|| Code::NoTopology.because(problem))
    }

    /// The whole network. The first call after a change costs as much as that is large.
    pub(crate) fn network(&self) -> Result<&Arc<Network>> {
        Ok(self.log()?.whole())
    }

    pub(crate) fn context(&self) -> Result<PlacementContext<'_>> {
        Ok(self.context_on(self.network()?))
    }

    /// On the whole network, or on an extract.
    fn context_on<'a>(&'a self, network: &'a Arc<Network>) -> PlacementContext<'a> {
        let Self { topology_revision, limits, ref policies, ref reserved, .. } = *self;
        PlacementContext { network, topology_revision, policies, reserved, limits, advises: false }
    }

    /// A finished query reserves nothing, so it is placed as if nothing were reserved.
    fn context_for<'a>(&'a self, id: u64, network: &'a Arc<Network>) -> PlacementContext<'a> {
        let reserved = if self.finished.contains(&id) { &NO_RESERVATIONS } else { &*self.reserved };
        PlacementContext { reserved, ..self.context_on(network) }
    }

    /// Places a request on the nodes that it could use. If it is at fault, the whole network says how.
    fn place_with(
        &self,
        (id, request): (u64, &PlanRequest),
        place: impl Fn(PlacementContext) -> Result<Placed>,
    ) -> Result<Placed> {
        let names = request.sink.iter().chain(request.pins.iter().flat_map(BTreeMap::values));
        let part = self.log()?.for_placing(request.query.as_deref().unwrap_or_default(), names);
        match part.map(|it| place(self.context_for(id, &it))) {
            Some(outcome) if outcome.as_ref().err().is_none_or(ApiError::is_refusal) => outcome,
            _ => place(self.context_for(id, self.network()?)),
        }
    }

    /// Notes where a new topology comes from. Workers that are gone stay so, if that leaves it a node.
    pub(crate) fn start_from(
        &mut self,
        source: &Source,
        folder: Option<&Path>,
        network: Network,
    ) -> (NetworkLog, Reach) {
        (self.origin, self.has_changes, self.stored_batches) = (source.origin(), false, 0);
        self.folder = folder.map(|it| it.to_string_lossy().into_owned());
        let down = self
            .log
            .as_ref()
            .map(|old| old.failures.overlay.down.clone())
            .filter(|it| !it.is_empty());
        let failures = down.map(|down| Failures {
            overlay: Overlay { down, ..Overlay::default() },
            ..Failures::default()
        });
        NetworkLog::anew(
            failures.and_then(|it| network.with(network.whole.clone(), it).ok()).unwrap_or(network),
        )
    }

    /// The same placement on an extract, so that it holds no more than its own nodes.
    fn narrowed(&self, placed: Arc<Placed>) -> Arc<Placed> {
        let is_wide = placed.network.size().nodes > MOST_HELD.max(4 * placed.hosts.len());
        let narrow = || {
            let (log, plan) = (self.log.as_ref()?, placed.saved().ok()?);
            self.context_on(&log.for_plan(&plan)).carried(&placed, &plan)
        };
        is_wide.then(narrow).flatten().map_or(placed.clone(), Arc::new)
    }

    /// The same placement on the whole network, as pictures, files and reasons need it.
    pub(crate) fn widened(&self, placed: &Arc<Placed>) -> Option<Arc<Placed>> {
        match self.context().ok()? {
            context if Arc::ptr_eq(context.network, &placed.network) => Some(placed.clone()),
            context => context.carried(placed, &placed.saved().ok()?).map(Arc::new),
        }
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

    /// `placed` is the query's, [widened](Self::widened).
    pub(crate) fn snapshot(&self, entry: &Entry, placed: Arc<Placed>) -> Option<PlacementSnapshot> {
        let mut reserved = self.reserved.clone();
        if self.finished.contains(&entry.id) {
            Arc::make_mut(&mut reserved).reserve(&placed.reservation);
        }
        Some(PlacementSnapshot { id: entry.placement_id()?, placed, reserved })
    }

    /// Adds a query, or replaces one that waits, and reserves what it takes.
    pub(crate) fn enter(&mut self, mut entry: Entry) {
        entry.standing = entry.standing.map(|placed| self.narrowed(placed));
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

    /// Gives a query another request, on what the others leave free.
    pub(crate) fn replace(&mut self, id: u64, request: PlanRequest) -> Result<()> {
        let scope = Scope::of(self.entry(id)?.group);
        self.remove(id)?;
        let admission = self.admit(id, &request, scope)?;
        self.enter_admitted((id, request), Ok(admission), scope, None);
        Ok(())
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
            let outcome = self.admission((id, &request), Scope::of(group), self.is_due_advice(id));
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

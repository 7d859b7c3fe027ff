//! All that the coordinator knows at one moment. Readers hold on to one; a write makes the next.

pub(crate) mod amendment;
pub(crate) mod map_index;
pub(crate) mod measurements;
pub(crate) mod moves;
pub(crate) mod network;
pub(crate) mod overlay;
pub(crate) mod placed;
pub(crate) mod placing;
pub(crate) mod recent;
pub(crate) mod request;
pub(crate) mod reservations;
pub(crate) mod source;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Serialize};
use tributary_engine::{Catalog, PlanFile};
use tributary_formats::PlanFormat;
use tributary_model::Limits;

use self::moves::Moves;
use self::network::Network;
use self::placed::{Placed, PlacementSnapshot};
use self::placing::PlacementContext;
use self::request::PlanRequest;
use self::reservations::Reservations;
use crate::error::{Code, Result, internal};

static NO_RESERVATIONS: LazyLock<Reservations> = LazyLock::new(Reservations::default);

#[derive(Clone, Default)]
pub(crate) struct State {
    /// Writes since the start.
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
    /// The sum of the running queries' reservations.
    pub(crate) reserved: Arc<Reservations>,
}

/// A submitted query.
pub(crate) struct Entry {
    pub(crate) id: u64,
    /// It has a query and a name.
    pub(crate) request: PlanRequest,
    /// Its placement, or why it waits.
    pub(crate) standing: Result<Arc<Placed>>,
    /// Those of its last repair.
    pub(crate) moves: Option<Moves>,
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
}

impl QueryRow {
    pub(crate) fn of(entry: &Entry) -> Self {
        let placed = entry.standing.as_ref().ok();
        Self {
            request: entry.request.clone(),
            moves: entry.moves.clone(),
            seconds: placed.map_or(0.0, |placed| placed.seconds),
            warnings: placed.map(|placed| placed.warnings.clone()).unwrap_or_default(),
        }
    }
}

impl Entry {
    /// The id of its placement, while it has one.
    pub(crate) fn placement_id(&self) -> Option<String> {
        self.standing.is_ok().then(|| format!("q{}", self.id))
    }

    /// A plan's file names nodes by their ids, which outlast a change as their numbers do not.
    fn earlier(&self) -> Result<SavedQuery> {
        let bytes = self.standing.as_ref().ok().map(|it| it.file(PlanFormat::Json)).transpose()?;
        let plan = bytes.map(|bytes| PlanFile::parse("the plan", bytes)).transpose();
        Ok(SavedQuery { id: self.id, row: QueryRow::of(self), plan: plan.map_err(internal)? })
    }
}

impl State {
    pub(crate) fn network(&self) -> Result<&Arc<Network>> {
        let problem = "there is no topology yet; upload one with PUT /api/v1/topology";
        self.network.as_ref().ok_or_else(|| Code::NoTopology.because(problem))
    }

    pub(crate) fn context(&self) -> Result<PlacementContext<'_>> {
        let Self { topology_revision, limits, ref policies, ref reserved, .. } = *self;
        Ok(PlacementContext {
            network: self.network()?,
            topology_revision,
            policies,
            reserved,
            limits,
        })
    }

    /// A finished query is in nobody's way, and nobody is in its.
    fn context_for(&self, id: u64) -> Result<PlacementContext<'_>> {
        let reserved = if self.finished.contains(&id) { &NO_RESERVATIONS } else { &*self.reserved };
        Ok(PlacementContext { reserved, ..self.context()? })
    }

    /// The placement of a query, if that is in the reservations.
    fn booked<'a>(&self, entry: &'a Entry) -> Option<&'a Placed> {
        entry.standing.as_deref().ok().filter(|_| !self.finished.contains(&entry.id))
    }

    pub(crate) fn entry(&self, id: u64) -> Result<&Arc<Entry>> {
        self.queries
            .get(&id)
            .ok_or_else(|| Code::NotFound.because(format!("there is no query {id}")))
    }

    pub(crate) fn snapshot(&self, entry: &Entry) -> Option<PlacementSnapshot> {
        let placed = entry.standing.as_ref().ok()?.clone();
        let mut reserved = self.reserved.clone();
        if self.finished.contains(&entry.id) {
            Arc::make_mut(&mut reserved).reserve(&placed.reservation);
        }
        Some(PlacementSnapshot { id: entry.placement_id()?, placed, reserved })
    }

    /// Adds a query, or replaces one that waits, and reservations what it takes.
    pub(crate) fn enter(&mut self, entry: Entry) {
        if let Some(placed) = self.booked(&entry) {
            Arc::make_mut(&mut self.reserved).reserve(&placed.reservation);
        }
        self.queries.insert(entry.id, Arc::new(entry));
    }

    pub(crate) fn remove(&mut self, id: u64) -> Result<()> {
        self.entry(id)?;
        self.finish(id);
        self.finished.remove(&id);
        self.queries.remove(&id);
        Ok(())
    }

    /// Frees what a query takes, for good. Returns whether it took anything.
    pub(crate) fn finish(&mut self, id: u64) -> bool {
        let Some(entry) = self.queries.get(&id).cloned() else { return false };
        let booked = self.booked(&entry);
        if let Some(placed) = booked {
            Arc::make_mut(&mut self.reserved).free(&placed.reservation);
        }
        self.finished.insert(id);
        booked.is_some()
    }

    /// [Settles](Self::settle) its own queries.
    pub(crate) fn move_to(&mut self, network: Network) -> Result<Vec<u64>> {
        let earlier = self.queries.values().map(|entry| entry.earlier()).collect::<Result<_>>()?;
        self.settle(network, earlier)
    }

    /// Puts queries on a new network. Every plan that still holds stays as it is; then the others
    /// are repaired around those; and last come the queries that were waiting, the oldest first.
    ///
    /// Returns the ids of those that were repaired or reinforced, have to wait now, or resumed.
    pub(crate) fn settle(
        &mut self,
        network: Network,
        earlier: Vec<SavedQuery>,
    ) -> Result<Vec<u64>> {
        let has_grown = self.network.as_ref().is_some_and(|before| network.has_more_than(before));
        (self.network, self.reserved) = (Some(Arc::new(network)), Arc::default());
        self.topology_revision += 1;
        let (mut broken, mut waiting, mut touched) = (Vec::new(), Vec::new(), Vec::new());
        for SavedQuery { id, row, plan } in earlier {
            let QueryRow { request, moves, seconds, warnings } = row;
            let context = self.context_for(id)?;
            match plan.map(|plan| (context.keep(&request, &plan), plan)) {
                Some((Some(kept), _)) => {
                    let standing = Ok(Arc::new(Placed { seconds, warnings, ..kept }));
                    self.enter(Entry { id, request, standing, moves });
                }
                Some((None, plan)) => broken.push((id, request, plan)),
                None => waiting.push((id, request)),
            }
        }
        for (id, request, plan) in broken {
            let (standing, moves) = match self.context_for(id)?.repair(&request, &plan) {
                Ok((placed, moves)) => (Ok(Arc::new(placed)), Some(moves)),
                Err(problem) => (Err(problem), None),
            };
            self.enter(Entry { id, request, standing, moves });
            touched.push(id);
        }
        touched.extend(self.resume(waiting)?);
        if has_grown {
            for entry in self.queries.values().cloned().collect::<Vec<_>>() {
                if self.reinforce(&entry)? && !touched.contains(&entry.id) {
                    touched.push(entry.id);
                }
            }
        }
        Ok(touched)
    }

    /// A repair may have cost a query its second copy. It is placed afresh if that survives more.
    fn reinforce(&mut self, entry: &Entry) -> Result<bool> {
        let Some(placed) = self.booked(entry) else { return Ok(false) };
        let Some(exposure @ 1..) = placed.exposure() else { return Ok(false) };
        let mut others = Reservations::clone(&self.reserved);
        others.free(&placed.reservation);
        let fresh = PlacementContext { reserved: &others, ..self.context()? }
            .place_query(&entry.request)
            .ok();
        let Some(safer) = fresh.filter(|it| it.exposure() < Some(exposure)) else {
            return Ok(false);
        };
        self.reserved = Arc::new(others);
        let (id, request) = (entry.id, entry.request.clone());
        self.enter(Entry { id, request, standing: Ok(Arc::new(safer)), moves: None });
        Ok(true)
    }

    pub(crate) fn waiting(&self) -> Vec<(u64, PlanRequest)> {
        let waiting = self.queries.values().filter(|entry| entry.standing.is_err());
        waiting.map(|entry| (entry.id, entry.request.clone())).collect()
    }

    /// Tries each waiting query, and returns the ids of those that run now.
    pub(crate) fn resume(&mut self, waiting: Vec<(u64, PlanRequest)>) -> Result<Vec<u64>> {
        let mut resumed = Vec::new();
        for (id, request) in waiting {
            let standing = self.context_for(id)?.place_query(&request).map(Arc::new);
            resumed.extend(standing.is_ok().then_some(id));
            self.enter(Entry { id, request, standing, moves: None });
        }
        Ok(resumed)
    }
}

/// JSON has no infinity.
pub(crate) fn finite(value: f64) -> Option<f64> {
    value.is_finite().then_some(value)
}

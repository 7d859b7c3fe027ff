//! The coordinator without HTTP. Writes take turns, and publish a state only once it is on the disk.

mod apply;
mod policies;
mod queries;
mod restore;
mod reviewer;
mod snapshots;
mod ticker;
mod topology;
mod workers;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::watch;

use tributary_model::Limits;
use tributary_model::wording::quoted;

pub use self::queries::QueryFiles;
pub(crate) use self::ticker::Ticker;
use crate::allowed::Allowed;
use crate::catalog::{Database, Edit, Lease};
use crate::control::Control;
use crate::error::{Code, Result};
use crate::state::{Entry, PlacementSnapshot, PlanRequest, Recent, Scope, State};
use crate::views::Query;

/// What the operator has chosen.
#[derive(Clone)]
pub struct Settings {
    /// The catalog's folder. Without one, nothing outlasts the process.
    pub data: Option<PathBuf>,
    /// They hold for every placement.
    pub limits: Limits,
    /// What uploaded scenarios may name.
    pub allowed: Allowed,
    /// How many placements may be computed at once.
    pub planners: usize,
    /// How long a worker may be silent. The other times of monitoring follow it.
    pub worker_timeout: Duration,
    /// Whether workers delay what they send by the topology's latencies.
    pub emulate_latency: bool,
}

/// The topology, the policies and the queries, and the catalog that keeps them.
pub struct Coordinator {
    pub(crate) settings: Settings,
    database: Mutex<Database>,
    /// With a shared catalog.
    lease: Option<Lease>,
    /// Whether it has stood by first. What its command line says may be long out of date then.
    pub has_taken_over: bool,
    /// Whether its process starts the workers that queries lack.
    pub starts_workers: bool,
    /// Each stream of events holds a clone.
    pub(crate) listeners: Arc<()>,
    state: watch::Sender<Arc<State>>,
    control: Mutex<Control>,
    recent: Mutex<Recent>,
    last_query: AtomicU64,
    improving: Option<reviewer::Improving>,
}

/// The right to write, and the state that will follow if it is committed.
struct Transaction<'a> {
    database: MutexGuard<'a, Database>,
    coordinator: &'a Coordinator,
    next: State,
}

impl Transaction<'_> {
    /// Stores the edits and the queries with these ids, and then shows the state to readers.
    fn commit(mut self, edits: Vec<Edit>, queries: &[u64]) -> Result<Arc<State>> {
        let entries = || queries.iter().map(|id| &*self.next.queries[id]);
        let groups = group_edits(
            &self.coordinator.state(),
            &self.next,
            &entries().filter_map(|entry| entry.group).collect(),
        );
        let edits: Vec<_> = entries().map(Edit::Query).chain(groups).chain(edits).collect();
        self.database.write(&edits)?;
        for entry in entries() {
            let query = entry.id;
            match &entry.standing {
                Ok(placed) => tracing::info!(query, seconds = placed.seconds, "a query is placed"),
                Err(why) => tracing::warn!(query, reason = %why.message, "a query waits"),
            }
        }
        let before = self.coordinator.state();
        for edit in &edits {
            if let Edit::Stop(id) = edit
                && let Some(entry) = before.queries.get(id)
            {
                self.coordinator.control().note_stopped(entry);
            }
        }
        self.next.revision += 1;
        let state = Arc::new(self.next);
        self.coordinator.state.send_replace(state.clone());
        Ok(state)
    }
}

/// For the groups whose members have come or gone, or are `touched`. A group's row stays while it has a member.
fn group_edits<'a>(before: &State, next: &'a State, touched: &BTreeSet<u64>) -> Vec<Edit<'a>> {
    let (old_ids, ids) = (before.group_ids(), next.group_ids());
    let edit = |&id: &u64| {
        let (old, new) = (before.groups.get(&id), next.groups.get(&id));
        let has_same_members = old.map(|it| &it.members) == new.map(|it| &it.members);
        let has_same_plan = old.zip(new).is_some_and(|it| Arc::ptr_eq(&it.0.placed, &it.1.placed));
        (!has_same_members || touched.contains(&id))
            .then(|| Edit::Group(id, new.map(|it| &**it), has_same_members || !has_same_plan))
    };
    ids.iter().filter_map(edit).chain(old_ids.difference(&ids).map(|&id| Edit::Stop(id))).collect()
}

/// A panic leaves nothing half done behind these locks, so the next holder can go on.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Coordinator {
    pub(crate) fn state(&self) -> Arc<State> {
        self.state.borrow().clone()
    }

    pub(crate) fn subscribe(&self) -> watch::Receiver<Arc<State>> {
        self.state.subscribe()
    }

    /// Whether it may answer and give orders. With a shared catalog, another may have taken over.
    pub fn is_leading(&self) -> bool {
        self.lease.as_ref().is_none_or(Lease::is_held)
    }

    pub(crate) fn check_leading(&self) -> Result<()> {
        let problem = "this coordinator stands by; ask the one that leads";
        self.is_leading().then_some(()).ok_or_else(|| Code::Standby.because(problem))
    }

    /// The number that its writes and orders carry; 0 without a shared catalog.
    pub(crate) fn fence(&self) -> u64 {
        self.lease.as_ref().map_or(0, |lease| lease.fence)
    }

    fn begin(&self) -> Transaction<'_> {
        let database = lock(&self.database);
        Transaction { database, coordinator: self, next: State::clone(&self.state()) }
    }

    pub(crate) fn view(&self, entry: &Entry) -> Query {
        let state = self.state();
        Query::of(entry, &state, &self.control())
    }

    /// Whether a page, or another client, follows its events.
    pub fn is_watched(&self) -> bool {
        Arc::strong_count(&self.listeners) > 1
    }

    /// Places a request beside a state's queries, and reserves nothing.
    pub(crate) fn dry_run(
        &self,
        state: &State,
        request: &PlanRequest,
    ) -> Result<PlacementSnapshot> {
        let (placed, reserved) = match request.query {
            Some(_) => state.with(state.admit(0, request, Scope::Any)?),
            None => {
                let earlier = request.from.as_deref().map(|id| self.placement(id)).transpose()?;
                (
                    state.context()?.place_tree(request, earlier.as_ref().map(|it| &*it.placed))?,
                    state.reserved.clone(),
                )
            }
        };
        let placed = Arc::new(placed);
        let whole = state.widened(&placed).unwrap_or(placed);
        Ok(lock(&self.recent).add(whole, reserved))
    }

    /// A running query's placement, or a recent dry run.
    pub(crate) fn placement(&self, id: &str) -> Result<PlacementSnapshot> {
        let state = self.state();
        let running = || {
            let entry = state.queries.get(&id.strip_prefix('q')?.parse().ok()?)?;
            let (own, known) = (entry.standing.as_ref().ok()?, lock(&self.recent).widened.clone());
            // A map asks for the same one again and again.
            let known = known.filter(|it| {
                it.0.as_ptr() == Arc::as_ptr(own)
                    && it.1.topology_revision == state.topology_revision
            });
            let whole = known.map(|it| it.1).or_else(|| state.widened(own))?;
            lock(&self.recent).widened = Some((Arc::downgrade(own), whole.clone()));
            state.snapshot(entry, whole)
        };
        running().or_else(|| lock(&self.recent).find(id)).ok_or_else(|| {
            let id = quoted(id);
            Code::NotFound.because(format!("there is no placement {id} any more; place it again"))
        })
    }
}

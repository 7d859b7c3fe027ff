//! From the catalog back to a state.

use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex};

use tokio::sync::watch;
use tributary_engine::Catalog;
use tributary_engine::policies::compose;
use tributary_model::Limits;

use super::{Coordinator, Settings};
use crate::catalog::{Database, Edit, Folder, Stored};
use crate::control::{Control, SavedControlState, Times};
use crate::error::{Result, internal};
use crate::state::{Amendment, Network, State};

impl Coordinator {
    /// Locks the catalog and takes up what it holds. One that is refused is left as it was.
    pub fn open(settings: Settings) -> Result<Self> {
        let folder = settings.data.as_deref().map(Folder::lock).transpose()?;
        let (mut state, mut touched, mut last_query) = (State::default(), Vec::new(), 0);
        state.limits = settings.limits;
        let (mut memory, mut groups) = (SavedControlState::default(), Vec::new());
        if let Some(folder) = &folder {
            let stored = folder.read()?;
            let damaged = |cause| folder.damaged(cause);
            (last_query, groups) = (stored.last_query, stored.group_ids.clone());
            memory = SavedControlState::read(&stored).map_err(damaged)?;
            (state, touched) = restore(stored, &memory, settings.limits).map_err(damaged)?;
        }
        let kept = state.group_ids();
        let dissolved =
            groups.into_iter().filter(|id| !kept.contains(id)).map(Edit::Stop).collect();
        let times = Times::of(settings.worker_timeout);
        let coordinator = Self {
            control: Mutex::new(Control::new(times, settings.emulate_latency, memory)),
            settings,
            database: Mutex::new(Database::open(folder)?),
            state: watch::Sender::new(Arc::new(state)),
            recent: Mutex::default(),
            last_query: AtomicU64::new(last_query),
            improving: None,
        };
        coordinator.begin().commit(dissolved, &touched)?;
        Ok(coordinator)
    }
}

/// Also returns the queries whose plans had to change, as under other limits.
fn restore(
    stored: Stored,
    memory: &SavedControlState,
    limits: Limits,
) -> Result<(State, Vec<u64>)> {
    let mut policies = Catalog::new();
    for bytes in stored.policies {
        let file = serde_json::from_slice(&bytes).map_err(internal)?;
        compose(&file).and_then(|policy| policies.add(policy)).map_err(internal)?;
    }
    let mut state =
        State { limits, policies: Arc::new(policies), folder: stored.folder, ..State::default() };
    let finished = memory.runs.iter().filter(|(_, run)| run.outcome.is_some());
    state.finished = finished.map(|(&id, _)| id).collect();
    let Some(mut source) = stored.source else {
        let problem = || internal("it has queries and no topology");
        return stored.queries.is_empty().then_some((state, Vec::new())).ok_or_else(problem);
    };
    let file = source.read_stored()?;
    let mut network = Network::new(&source, file)?;
    for batch in &stored.changes {
        network = match Amendment::in_batch(batch)? {
            Some(amendment) => network.amended(&amendment)?,
            None => network.after(&network.parse_changes(batch)?.changes)?,
        };
    }
    let touched = state.settle(
        network.failing(stored.failed, stored.overlay)?,
        stored.queries,
        &stored.groups,
    )?;
    Ok((state, touched))
}

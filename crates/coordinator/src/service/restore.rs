//! From the catalog back to a state.

use std::collections::BTreeSet;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex};

use tokio::sync::watch;
use tributary_engine::Catalog;
use tributary_engine::policies::compose;
use tributary_model::{Columns, Limits};

use super::{Coordinator, Settings};
use crate::catalog::{Database, Edit, Folder, Lease, Rows, SharedCatalog, Sqlite, Stored, damaged};
use crate::control::{Control, SavedControlState, Times};
use crate::error::{Result, internal};
use crate::state::{Amendment, Network, NetworkLog, OnLoss, State, snapshot};

/// All that a coordinator starts from.
struct Restored {
    state: State,
    control: SavedControlState,
    last_query: u64,
    /// The queries whose plans had to change, as under other limits, and the groups that are no more.
    touched: Vec<u64>,
    dissolved: Vec<u64>,
}

impl Coordinator {
    /// Locks the catalog and takes up what it holds. One that is refused is left as it was.
    pub fn open(settings: Settings) -> Result<Self> {
        let folder = settings.data.as_deref().map(Folder::lock).transpose()?;
        let restored = match &folder {
            Some(folder) => restore(folder.read()?, settings.limits)
                .map_err(|it| damaged(folder.file.display(), it))?,
            None => restore(Rows::default(), settings.limits)?,
        };
        Self::from(settings, restored, Database::Sqlite(Sqlite::open(folder)?), None)
    }

    /// Takes up a shared catalog, unless another coordinator leads.
    pub fn try_to_lead(settings: &Settings, catalog: &mut SharedCatalog) -> Result<Option<Self>> {
        let Some(leader) = catalog.try_to_lead()? else { return Ok(None) };
        let restored =
            restore(catalog.read()?, settings.limits).map_err(|it| damaged(catalog, it))?;
        let lease = Some(leader.lease.clone());
        Self::from(settings.clone(), restored, Database::Postgres(leader), lease).map(Some)
    }

    /// One that holds nothing, and answers that it does not lead.
    pub fn standby(settings: &Settings) -> Result<Self> {
        let empty = Self::open(Settings { data: None, ..settings.clone() })?;
        Ok(Self { lease: Some(Lease::default()), ..empty })
    }

    fn from(
        settings: Settings,
        restored: Restored,
        database: Database,
        lease: Option<Lease>,
    ) -> Result<Self> {
        let Restored { state, control, last_query, touched, dissolved } = restored;
        let times = Times::of(settings.worker_timeout);
        let coordinator = Self {
            control: Mutex::new(Control::new(times, settings.emulate_latency, control)),
            settings,
            database: Mutex::new(database),
            lease,
            state: watch::Sender::new(Arc::new(state)),
            recent: Mutex::default(),
            last_query: AtomicU64::new(last_query),
            improving: None,
            has_taken_over: false,
            starts_workers: false,
            listeners: Arc::default(),
        };
        coordinator.begin().commit(dissolved.into_iter().map(Edit::Stop).collect(), &touched)?;
        Ok(coordinator)
    }
}

fn restore(rows: Rows, limits: Limits) -> Result<Restored> {
    let mut stored = Stored::of(rows)?;
    let (control, mut policies) = (SavedControlState::read(&stored)?, Catalog::new());
    for bytes in &stored.policies {
        let file = serde_json::from_slice(bytes).map_err(internal)?;
        compose(&file).and_then(|policy| policies.add(policy)).map_err(internal)?;
    }
    let finished = control.runs.iter().filter(|(_, run)| run.outcome.is_some());
    let mut state = State {
        limits,
        policies: Arc::new(policies),
        folder: stored.folder.take(),
        adopted: std::mem::take(&mut stored.adopted),
        finished: finished.map(|(&id, _)| id).collect(),
        stored_batches: stored.changes.len(),
        has_changes: !stored.changes.is_empty() || stored.snapshot.is_some(),
        ..State::default()
    };
    let touched = match stored.source.take() {
        Some(mut source) => {
            let file = source.read_stored()?;
            state.origin = source.origin();
            let log = replay(Network::new(&source, file)?, &stored)?;
            drop(source);
            state.settle(log, stored.queries, &stored.groups, &BTreeSet::new(), OnLoss::Wait)?
        }
        None if stored.queries.is_empty() => Vec::new(),
        None => return Err(internal("it has queries and no topology")),
    };
    let kept = state.group_ids();
    let dissolved = stored.group_ids.into_iter().filter(|id| !kept.contains(id)).collect();
    Ok(Restored { state, control, last_query: stored.last_query, touched, dissolved })
}

/// The network after the snapshot and the changes since. Users' batches that follow each other are applied as one.
fn replay(mut network: Network, stored: &Stored) -> Result<NetworkLog> {
    if let Some(bytes) = &stored.snapshot {
        network = network.on(snapshot::decode(bytes, &network.whole)?)?;
    }
    let is_measured = Columns::of(&network.whole.topology).space.measured.is_some();
    let (mut log, mut changes) = (NetworkLog::new(network), Vec::new());
    for batch in &stored.changes {
        match Amendment::in_batch(batch)? {
            Some(amendment) => {
                log = log.after(&std::mem::take(&mut changes))?.0.amended(&amendment)?.0
            }
            // Within one batch, a node that leaves and joins again would keep its measurements.
            None if is_measured => log = log.after(&log.base.parse_changes(batch)?.changes)?.0,
            None => changes.extend(log.base.parse_changes(batch)?.changes),
        }
    }
    Ok(log.after(&changes)?.0.failing(stored.failures.clone())?.0)
}

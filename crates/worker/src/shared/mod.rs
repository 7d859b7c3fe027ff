//! What the threads of one run have in common: its progress, its tasks' handles and mailboxes, and
//! the way in which threads are started.

mod fleet_clock;
mod handle;
mod mailbox;
mod notices;
mod threads;

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex};

use tokio::sync::watch;
use tributary_model::query::Query;
use tributary_protocol::{Lead, OnMissing, Origin, Progress, RunId, Traffic};

pub(crate) use self::fleet_clock::{FleetClock, Moment};
pub(crate) use self::handle::Handle;
pub(crate) use self::mailbox::{Event, Events, Mailbox};
pub(crate) use self::notices::Notices;
pub(crate) use self::threads::{NETWORK, PATIENCE, TASKS, add, guarded, lock, spawn};
use crate::compile::Group;
use crate::timing::Timing;

pub(crate) struct Shared {
    pub(crate) id: RunId,
    pub(crate) on_missing: OnMissing,
    pub(crate) clock: Arc<FleetClock>,
    pub(crate) query: Query,
    pub(crate) timing: Timing,
    /// If the query is the steps of several. Progress is then that of their slowest sink.
    pub(crate) group: Option<Group>,
    /// The sink's, as far as it is known here.
    progress: Mutex<HashMap<Origin, u64>>,
    /// How often it has grown.
    pub(crate) advances: watch::Sender<u64>,
    /// The tasks that pass progress on upstream, by epoch.
    pub(crate) listeners: Mutex<BTreeMap<u64, Mailbox>>,
    leads: Mutex<HashMap<u32, Lead>>,
    pub(crate) notices: Notices,
    pub(crate) sent: Mutex<BTreeMap<String, Traffic>>,
    pub(crate) received_rows: AtomicU64,
}

impl Shared {
    pub(crate) fn new(
        id: RunId,
        (query, group): (Query, Option<Group>),
        on_missing: OnMissing,
        clock: Arc<FleetClock>,
    ) -> Self {
        let reading = group.as_ref().and_then(|group| group.reading.as_ref());
        Self {
            id,
            on_missing,
            clock,
            timing: reading.map_or_else(|| Timing::of(&query), |it| Timing::of_group(&query, it)),
            group,
            query,
            progress: Mutex::default(),
            advances: watch::Sender::new(0),
            listeners: Mutex::default(),
            leads: Mutex::default(),
            notices: Notices::default(),
            sent: Mutex::default(),
            received_rows: AtomicU64::new(0),
        }
    }

    pub(crate) fn progress_of(&self, top: Origin) -> u64 {
        lock(&self.progress).get(&top).copied().unwrap_or(0)
    }

    pub(crate) fn progress(&self) -> Progress {
        let mut progress: Progress = lock(&self.progress).clone().into_iter().collect();
        progress.sort_unstable();
        progress
    }

    pub(crate) fn learn(&self, news: &[(Origin, u64)]) {
        let (mut progress, mut is_new) = (lock(&self.progress), false);
        for &(origin, position) in news {
            let known = progress.entry(origin).or_default();
            is_new |= position > *known;
            *known = position.max(*known);
        }
        drop(progress);
        if is_new {
            self.advances.send_modify(|count| *count += 1);
            lock(&self.listeners).values().for_each(Mailbox::wake);
        }
    }

    /// Returns when the sink is further than `known`.
    pub(crate) async fn await_progress(&self, top: Origin, known: u64) {
        drop(self.advances.subscribe().wait_for(|_| self.progress_of(top) > known).await);
    }

    pub(crate) fn lead_of(&self, step: u32) -> Lead {
        lock(&self.leads).get(&step).copied().unwrap_or_default()
    }

    pub(crate) fn follow(&self, lead: Lead) {
        lock(&self.leads).insert(lead.step, lead);
    }

    pub(crate) fn notice(&self, text: String) {
        tracing::warn!(query = self.id.query, "{text}");
        self.notices.add(text);
    }
}

//! What the threads of one run have in common: its progress, its tasks' handles and mailboxes, and
//! the way in which threads are started.

mod handle;
mod mailbox;
mod threads;

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Condvar, Mutex};

use tributary_model::query::Query;
use tributary_protocol::{Lead, Notice, Origin, Progress, Traffic};

pub(crate) use self::handle::Handle;
pub(crate) use self::mailbox::{Event, Mailbox};
pub(crate) use self::threads::{PATIENCE, add, lock, spawn};
use crate::timing::Timing;

/// Of notices, so many of the first and so many of the latest are kept.
const NOTICES_KEPT: usize = 10;

pub(crate) struct Shared {
    pub(crate) query: Query,
    pub(crate) timing: Timing,
    /// The sink's, as far as it is known here.
    progress: Mutex<HashMap<Origin, u64>>,
    progressed: Condvar,
    /// How often it has grown.
    pub(crate) advances: AtomicU64,
    /// The tasks that pass progress on upstream, by epoch.
    pub(crate) listeners: Mutex<BTreeMap<u64, Mailbox>>,
    leads: Mutex<HashMap<u32, u64>>,
    notices: Mutex<Vec<Notice>>,
    pub(crate) sent: Mutex<BTreeMap<String, Traffic>>,
    pub(crate) received_rows: AtomicU64,
}

impl Shared {
    pub(crate) fn new(query: Query) -> Self {
        Self {
            timing: Timing::of(&query),
            query,
            progress: Mutex::default(),
            progressed: Condvar::new(),
            advances: AtomicU64::new(0),
            listeners: Mutex::default(),
            leads: Mutex::default(),
            notices: Mutex::default(),
            sent: Mutex::default(),
            received_rows: AtomicU64::new(0),
        }
    }

    pub(crate) fn progress_of(&self, top: Origin) -> u64 {
        lock(&self.progress).get(&top).copied().unwrap_or(0)
    }

    pub(crate) fn progress(&self) -> Progress {
        lock(&self.progress).iter().map(|(&origin, &position)| (origin, position)).collect()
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
            self.advances.fetch_add(1, Ordering::Release);
            self.progressed.notify_all();
            lock(&self.listeners).values().for_each(Mailbox::wake);
        }
    }

    /// Returns when the sink is further than `known`, or after [`PATIENCE`].
    pub(crate) fn await_progress(&self, top: Origin, known: u64) {
        let is_same = |now: &mut HashMap<_, u64>| now.get(&top).is_none_or(|&now| now <= known);
        drop(self.progressed.wait_timeout_while(lock(&self.progress), PATIENCE, is_same));
    }

    pub(crate) fn lead_of(&self, step: u32) -> u64 {
        lock(&self.leads).get(&step).copied().unwrap_or(0)
    }

    pub(crate) fn follow(&self, lead: Lead) {
        lock(&self.leads).insert(lead.step, lead.watermark);
    }

    pub(crate) fn notice(&self, text: String) {
        tracing::warn!("{text}");
        let mut notices = lock(&self.notices);
        let number = notices.last().map_or(1, |last| last.number + 1);
        if notices.len() == 2 * NOTICES_KEPT {
            notices.remove(NOTICES_KEPT);
        }
        notices.push(Notice { number, text });
    }

    pub(crate) fn notices(&self) -> Vec<Notice> {
        lock(&self.notices).clone()
    }
}

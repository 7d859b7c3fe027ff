//! All of a worker's journals, and the stored orders from which it reads their sources when it starts.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};
use tributary_connectors::{Files, Input};
use tributary_model::query::Column;
use tributary_protocol::{FIRST_GROUP, RunId, SourceDuty, StreamSchema, fingerprint};

use super::{Hold, Journal, Recording};
use crate::disk::{Disk, ORDERS};
use crate::error::{Error, Result};
use crate::shared::{FleetClock, lock};

pub(crate) struct Journals {
    disk: Option<Disk>,
    /// For all together.
    bytes: u64,
    files: Files,
    clock: Arc<FleetClock>,
    /// Tells its sessions at a broker from other workers'.
    identity: u64,
    /// By the names of their files.
    open: Mutex<BTreeMap<String, Entry>>,
}

struct Entry {
    journal: Arc<Journal>,
    queries: BTreeSet<u64>,
}

/// What a journal records.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Definition {
    pub(crate) stream: StreamSchema,
    pub(crate) duty: SourceDuty,
}

#[derive(Serialize, Deserialize)]
struct Order {
    definition: Definition,
    queries: BTreeSet<u64>,
}

impl Definition {
    pub(crate) fn columns(&self) -> Result<Vec<Column>> {
        self.stream.to_columns().ok_or_else(|| Error::fault("a column has an unknown type"))
    }
}

impl Journals {
    /// Starts to read the sources of the last orders.
    pub(crate) fn open(
        disk: Option<Disk>,
        bytes: u64,
        files: Files,
        clock: Arc<FleetClock>,
    ) -> Result<Self> {
        let orders: Option<BTreeMap<String, Order>> =
            disk.as_ref().map(|it| it.read(ORDERS)).transpose()?.flatten();
        let identity =
            disk.as_ref().map_or_else(getrandom::u64, |it| Ok(it.boot.disk)).map_err(Error::new)?;
        let journals = Self { disk, bytes, files, clock, identity, open: Mutex::default() };
        let mut open = lock(&journals.open);
        for Order { definition, queries } in orders.into_iter().flat_map(BTreeMap::into_values) {
            let name = journals.name(&definition, 0);
            open.insert(
                name.clone(),
                Entry { journal: journals.new_journal(&name, definition)?, queries },
            );
        }
        journals.share_out(&open);
        open.values().try_for_each(|entry| entry.journal.record(false))?;
        drop(open);
        Ok(journals)
    }

    /// Whether a coordinator has served a worker from this disk.
    pub(crate) fn has_orders(&self) -> bool {
        self.disk.as_ref().is_some_and(|disk| disk.path.join(ORDERS).exists())
    }

    /// A TCP server may give each connection all its rows, so from memory each query or group has its own.
    fn name(&self, Definition { stream, duty }: &Definition, query: u64) -> String {
        let reader = (self.disk.is_none() && matches!(duty.spec.input, Input::Tcp(_)))
            .then_some((query, if query < FIRST_GROUP { duty.origin.step } else { 0 }));
        format!(
            "{:016x}",
            fingerprint(&(&stream.name, &duty.name, duty.spec.input.identity(), reader))
        )
    }

    fn new_journal(&self, name: &str, definition: Definition) -> Result<Arc<Journal>> {
        let recording =
            Recording::new(definition, self.files.clone(), fingerprint(&(self.identity, name)));
        Journal::open(
            self.disk.as_ref().map(|it| it.path.join(name)),
            recording,
            self.clock.clone(),
        )
        .map(Arc::new)
    }

    /// A source's journal, if it has one.
    pub(crate) fn find(&self, definition: &Definition, query: u64) -> Option<Arc<Journal>> {
        lock(&self.open).get(&self.name(definition, query)).map(|entry| entry.journal.clone())
    }

    /// A source's journal, which now is kept for this query too, and has this schema.
    pub(crate) fn join(&self, definition: Definition, query: u64) -> Result<Arc<Journal>> {
        let (mut open, name) = (lock(&self.open), self.name(&definition, query));
        if !open.contains_key(&name) {
            let journal = self.new_journal(&name, definition.clone())?;
            open.insert(name.clone(), Entry { journal, queries: BTreeSet::new() });
        }
        let entry = open.get_mut(&name).expect("it was just put there");
        let (journal, is_new) = (entry.journal.clone(), entry.queries.insert(query));
        let before =
            std::mem::replace(&mut *lock(&journal.recording.definition), definition.clone());
        if is_new || (before.stream, before.duty.spec) != (definition.stream, definition.duty.spec)
        {
            self.store(&open);
        }
        Ok(journal)
    }

    /// Drops the journals that none of these queries reads.
    pub(crate) fn keep_only(&self, queries: &[u64]) {
        let queries: BTreeSet<_> = queries.iter().collect();
        self.retain(&[], |query, _| queries.contains(&query));
        if !self.has_orders() {
            self.store(&lock(&self.open));
        }
    }

    /// A run has taken over what it needs from the one before, but for the holds on some streams.
    pub(crate) fn forget_runs_before(&self, run: RunId, spared_streams: &[String]) {
        self.retain(spared_streams, |query, nonce| {
            query != run.query || nonce.is_none_or(|it| it == run.nonce)
        });
    }

    /// `is_kept` is asked of each hold with its run's nonce, and of a query without one.
    fn retain(&self, spared_streams: &[String], is_kept: impl Fn(u64, Option<u64>) -> bool) {
        let (mut open, mut has_changed) = (lock(&self.open), false);
        for Entry { journal, queries } in open.values_mut() {
            if spared_streams.contains(&lock(&journal.recording.definition).stream.name) {
                continue;
            }
            let (mut holds, before) = (lock(&journal.holds), queries.len());
            let is_over = |hold: &mut Arc<Hold>| {
                let RunId { query, nonce } = lock(&hold.cursor).run;
                !is_kept(query, Some(nonce))
            };
            let mut dropped: BTreeSet<_> =
                holds.extract_if(.., is_over).map(|it| lock(&it.cursor).run.query).collect();
            holds.iter().for_each(|hold| _ = dropped.remove(&lock(&hold.cursor).run.query));
            queries.retain(|&query| is_kept(query, None) && !dropped.contains(&query));
            has_changed |= queries.len() < before;
        }
        let unread: Vec<_> = open.extract_if(.., |_, entry| entry.queries.is_empty()).collect();
        unread.iter().for_each(|(_, entry)| entry.journal.close(true));
        unread.iter().for_each(|(_, entry)| entry.journal.await_close());
        if has_changed {
            self.store(&open);
        }
    }

    /// When the worker stops.
    pub(crate) fn close(&self) {
        let open = lock(&self.open);
        open.values().for_each(|entry| entry.journal.close(self.disk.is_none()));
        open.values().for_each(|entry| entry.journal.await_close());
    }

    fn share_out(&self, open: &BTreeMap<String, Entry>) {
        open.values()
            .for_each(|entry| entry.journal.limit.store(self.bytes / open.len() as u64, Relaxed));
    }

    fn store(&self, open: &BTreeMap<String, Entry>) {
        let Some(disk) = &self.disk else { return };
        self.share_out(open);
        let order = |Entry { journal, queries }: &Entry| Order {
            definition: lock(&journal.recording.definition).clone(),
            queries: queries.clone(),
        };
        let orders: BTreeMap<_, _> =
            open.iter().map(|(name, entry)| (name, order(entry))).collect();
        if let Err(cause) = disk.write(ORDERS, &orders) {
            let notice = format!(
                "the worker's orders cannot be stored ({cause}), so after a reboot it may wait for the coordinator"
            );
            open.values().for_each(|entry| entry.journal.notices.add(notice.clone()));
        }
    }
}

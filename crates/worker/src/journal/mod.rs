//! What a live source has brought: read and parsed once, and kept for all its queries.
//!
//! A `recorder` appends `record`s, which go to the `store` on the disk if the worker has one. Each query
//! reads on from its `cursor`. The `shelf` has all of a worker's journals.

mod cursor;
mod record;
mod recorder;
mod shelf;
mod store;

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use tokio::sync::watch;

pub(crate) use self::cursor::{Beginning, Cadence, Checkpoint, Cursor, Hold};
pub(crate) use self::record::Record;
use self::recorder::Recording;
pub(crate) use self::shelf::{Definition, Journals};
use self::store::{Fault, Found, Store};
use crate::disk::newer_than;
use crate::error::{Error, Result};
use crate::shared::{FleetClock, Moment, Notices, lock};

/// What a journal keeps in memory: without a disk, and with one.
const MEMORY_BYTES: [usize; 2] = [64 << 20, 8 << 20];

pub(crate) struct Journal {
    /// Its files without their extensions, if the worker has a disk.
    stem: Option<PathBuf>,
    /// None while the disk does not take it.
    store: Mutex<Option<Store>>,
    /// The most that it may take there.
    limit: AtomicU64,
    tail: Mutex<Tail>,
    holds: Mutex<Vec<Arc<Hold>>>,
    /// The cursors as they are on the disk.
    saved: Mutex<Vec<Cursor>>,
    pub(crate) status: watch::Sender<Status>,
    pub(crate) notices: Notices,
    /// The first record of this process.
    pub(crate) opened_at: u64,
    clock: Arc<FleetClock>,
    recording: Recording,
    is_failing: AtomicBool,
    has_told_damage: AtomicBool,
}

/// The newest records, without a hole. The last one always stays.
#[derive(Default)]
struct Tail {
    records: VecDeque<Arc<Record>>,
    bytes: usize,
    next: u64,
    rows: u64,
}

/// How the source stands. It is sent anew at least ten times a second.
#[derive(Clone, Default)]
pub(crate) struct Status {
    /// When it was last asked for rows. What it gave is in the journal.
    pub(crate) asked_ms: u64,
    /// By the worker's own clock, when it last had no row. None can have arrived earlier.
    pub(crate) quiet_ms: u64,
    /// Since when it is connected, or why it is not.
    pub(crate) connection: Option<std::result::Result<u64, String>>,
    /// Why it cannot be read at all.
    pub(crate) failure: Option<Error>,
}

impl Tail {
    fn pop(&mut self, below: u64) -> bool {
        let may_go = self.records.len() > 1;
        let oldest = self.records.pop_front_if(|it| may_go && it.head.number < below);
        oldest.map(|it| self.bytes -= it.bytes()).is_some()
    }
}

/// Sets a damaged journal aside, which must be closed, and says so.
fn begin_anew(
    stem: &Path,
    fault: &Fault,
    notices: &Notices,
) -> std::result::Result<(Store, Found), Fault> {
    notices.add(format!("its journal is damaged ({fault}), and begins anew; its rows are lost uncounted, and windows that lack them are marked"));
    store::remove(stem, true);
    Store::open(stem)
}

impl Journal {
    /// It fails only on a journal of a newer release.
    fn open(
        stem: Option<PathBuf>,
        mut recording: Recording,
        clock: Arc<FleetClock>,
    ) -> Result<Self> {
        let notices = Notices::default();
        let mut opened = stem.as_deref().map(Store::open);
        if let Some((stem, Err(fault))) = stem.as_deref().zip(opened.as_ref()) {
            if let Fault::Newer(version) = *fault {
                return Err(newer_than(
                    &stem.with_extension("journal"),
                    version as u64,
                    store::VERSION as u64,
                ));
            } else if fault.is_damage() {
                opened = Some(begin_anew(stem, fault, &notices));
            }
        }
        let unusable = |fault| {
            notices.add(format!(
                "its journal cannot be opened ({fault}), so rows are kept in memory only"
            ))
        };
        let (store, found) = opened.and_then(|it| it.map_err(unusable).ok()).unzip();
        let Found { last, given, cursors, receipts } =
            found.unwrap_or(Found { given: Some(0), ..Found::default() });
        let (number, rows) =
            last.as_ref().map_or((0, 0), |it| (it.head.number, it.head.rows_before + it.len()));
        let is_whole = given.is_some_and(|given| given <= number);
        if !is_whole && notices.after(0).is_empty() {
            notices.add(
                "the end of its journal is torn off; windows that may lack its rows are marked"
                    .into(),
            );
        }
        // A hole in the numbers tells every reader of a loss.
        let next = given.unwrap_or(number + 1).max(number) + 1;
        let has_ended = last.as_ref().is_some_and(|it| it.head.is_last);
        (recording.receipts, recording.has_ended) = (receipts.into(), has_ended.into());
        let hold = |cursor: &Cursor| {
            Arc::new(Hold { spare: cursor.checkpoint.record.into(), cursor: cursor.clone().into() })
        };
        let journal = Self {
            stem,
            store: store.into(),
            limit: u64::MAX.into(),
            tail: Tail { next, rows, ..Tail::default() }.into(),
            holds: Mutex::new(cursors.iter().map(hold).collect()),
            saved: cursors.into(),
            status: watch::Sender::default(),
            notices,
            opened_at: next,
            clock,
            recording,
            is_failing: false.into(),
            has_told_damage: false.into(),
        };
        journal.append(
            vec![(Record::of(None, number == 0, has_ended), Vec::new())],
            journal.clock.now(),
        );
        Ok(journal)
    }

    /// The number that the next record will have, and the rows before it.
    pub(crate) fn end(&self) -> (u64, u64) {
        let tail = lock(&self.tail);
        (tail.next, tail.rows)
    }

    /// The record with this number, or if that is lost the next that is kept. Nothing if it has yet to come.
    pub(crate) fn read(&self, mut number: u64) -> Option<Arc<Record>> {
        loop {
            let tail = lock(&self.tail);
            let oldest = tail.records.front()?.clone();
            if let Some(at) = number.checked_sub(oldest.head.number) {
                return tail.records.get(at as usize).cloned();
            }
            drop(tail);
            match lock(&self.store).as_ref().map(|store| store.read(number)) {
                Some(Ok(Some(Some(record)))) if record.head.number < oldest.head.number => {
                    return Some(record.into());
                }
                Some(Ok(Some(None)) | Err(_)) => {
                    if !self.has_told_damage.swap(true, Relaxed) {
                        self.notices.add("a part of its journal is damaged; windows that lack its rows are marked".into());
                    }
                    number += 1;
                }
                _ => return Some(oldest),
            }
        }
    }

    /// A record before which all came before a time. It is 0 unless the journal reaches back that far.
    pub(crate) fn seek(&self, time_ms: u64) -> u64 {
        let tail = lock(&self.tail);
        let at = tail.records.iter().position(|it| {
            it.head.arrived.latest_ms() >= time_ms || it.head.arrived.skew_ms.is_none()
        });
        let in_memory =
            at.map_or(tail.next, |at| if at == 0 { 0 } else { tail.records[at].head.number });
        drop(tail);
        match lock(&self.store).as_ref().map(|store| store.seek(time_ms)) {
            Some(Ok(Some(stored))) if in_memory == 0 => stored,
            Some(Ok(Some(stored))) => stored.min(in_memory),
            Some(Err(_)) => 0,
            _ => in_memory,
        }
    }

    /// Numbers records, stores them with their receipts, and then shows them to the readers.
    fn append(&self, mut records: Vec<(Record, Vec<u64>)>, arrived: Moment) {
        let (mut next, mut rows) = self.end();
        for (record, _) in &mut records {
            (record.head.number, record.head.rows_before, record.head.arrived) =
                (next, rows, arrived);
            (next, rows) = (next + 1, rows + record.len());
        }
        if self.stem.is_some() {
            let encoded = records.iter().filter_map(|(record, receipts)| {
                Some((record, record.encode().ok()?, &receipts[..]))
            });
            self.commit(&encoded.collect::<Vec<_>>(), None);
        }
        let mut tail = lock(&self.tail);
        (tail.next, tail.rows) = (next, rows);
        for (record, _) in records {
            tail.bytes += record.bytes();
            tail.records.push_back(record.into());
        }
    }

    /// What the disk does not take is still in memory. If that is lost too, the hole shows.
    fn commit(&self, records: &[(&Record, Vec<u8>, &[u64])], cursors: Option<&[Cursor]>) -> bool {
        let needed = self.least(|hold| lock(&hold.cursor).checkpoint.record);
        let mut slot = lock(&self.store);
        let Some(store) = slot.as_mut() else { return false };
        let first_try = store.commit(records, cursors);
        let outcome = first_try.or_else(|fault| {
            if let Some(stem) = self.stem.as_deref().filter(|_| fault.is_damage()) {
                *slot = None;
                let cursors = lock(&self.saved).clone();
                return slot
                    .insert(begin_anew(stem, &fault, &self.notices)?.0)
                    .commit(records, Some(&cursors));
            }
            let store = slot.as_mut().expect("it was there a moment ago");
            // The pages of what no query needs can be used again.
            store.drop_oldest(store.extent()?.0 / 8, needed)?;
            store.commit(records, cursors).map_err(|_| fault)
        });
        if let (Err(_), Some(store), Some((last, ..))) = (&outcome, slot.as_mut(), records.last()) {
            drop(store.note_last(last.head.number, true));
        }
        if outcome.is_ok() && records.is_empty() {
            return true;
        }
        match (&outcome, self.is_failing.swap(outcome.is_err(), Relaxed)) {
            (Err(fault), false) => self.notices.add(format!(
                "its journal cannot be written ({fault}), so new rows are kept in memory only; windows that lose some are marked"
            )),
            (Ok(()), true) => self.notices.add("its journal is written again".into()),
            _ => {}
        }
        outcome.is_ok()
    }

    /// The lowest of something over all holds. Before there is one, nothing may go.
    fn least(&self, of: impl Fn(&Hold) -> u64) -> u64 {
        lock(&self.holds).iter().map(|hold| of(hold)).min().unwrap_or(0)
    }

    /// The holds of a query, also those of its earlier runs.
    pub(crate) fn holds_of(&self, query: u64) -> Vec<Arc<Hold>> {
        lock(&self.holds)
            .iter()
            .filter(|hold| lock(&hold.cursor).run.query == query)
            .cloned()
            .collect()
    }

    /// It is on the disk when this returns, so that a successor gives its rows the same positions.
    pub(crate) fn hold(&self, cursor: Cursor) -> Arc<Hold> {
        let hold = Arc::new(Hold { spare: cursor.checkpoint.record.into(), cursor: cursor.into() });
        lock(&self.holds).push(hold.clone());
        self.save_cursors();
        hold
    }

    fn save_cursors(&self) {
        if self.stem.is_some() {
            let cursors: Vec<Cursor> =
                lock(&self.holds).iter().map(|hold| lock(&hold.cursor).clone()).collect();
            let has_changed = *lock(&self.saved) != cursors;
            if has_changed && self.commit(&[], Some(&cursors)) {
                *lock(&self.saved) = cursors;
            }
        }
    }
}

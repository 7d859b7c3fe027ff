//! The thread that reads a live source into its journal, and keeps that within its size.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tributary_connectors::{Files, Input, Live, Session, SourceEvent};

use super::{Definition, Journal, MEMORY_BYTES, Record, store};
use crate::error::Result;
use crate::shared::{PATIENCE, lock, spawn};

/// After fewer rows than this, more are left to gather for so long. It keeps the journal from filling
/// with the overhead of single rows.
const GATHER: (u64, Duration) = (16, Duration::from_millis(4));
/// While pieces of so many rows keep coming, those of this long are synced at once.
const GROUP: (u64, Duration) = (256, Duration::from_millis(20));
const SAVE_EVERY: Duration = Duration::from_secs(1);
/// A full journal waits for a query that keeps reading, and for this long for one that has stopped.
const STALL_TIME: Duration = Duration::from_secs(10);

/// What the recorder reads, and how it stands.
pub(super) struct Recording {
    pub(super) definition: Mutex<Definition>,
    files: Files,
    session: u64,
    pub(super) receipts: Mutex<Vec<u64>>,
    pub(super) has_ended: AtomicBool,
    is_running: AtomicBool,
    is_closed: AtomicBool,
    /// Whether its files and its session are to go.
    is_discarded: AtomicBool,
}

struct Recorder {
    journal: Arc<Journal>,
    /// The record that a full journal waits for, and since when.
    blocked: Option<(u64, Instant)>,
    has_warned: bool,
    limit: u64,
}

impl Recording {
    pub(super) fn new(definition: Definition, files: Files, session: u64) -> Self {
        let (receipts, has_ended, is_running, is_closed, is_discarded) = Default::default();
        Self {
            definition: definition.into(),
            files,
            session,
            receipts,
            has_ended,
            is_running,
            is_closed,
            is_discarded,
        }
    }
}

impl Journal {
    /// Reads the source, unless that goes on already. One that has ended is read again only `anew`.
    pub(crate) fn record(self: &Arc<Self>, anew: bool) -> Result<()> {
        let Recording { has_ended, is_running, .. } = &self.recording;
        if has_ended.fetch_and(!anew, Relaxed) && !anew || is_running.swap(true, Relaxed) {
            return Ok(());
        }
        self.status.send_modify(|status| status.failure = None);
        let (recorder, journal) = (
            Recorder { journal: self.clone(), blocked: None, has_warned: false, limit: 0 },
            self.clone(),
        );
        let failed = move |error| {
            journal.recording.is_running.store(false, Relaxed);
            journal.status.send_modify(|status| status.failure = Some(error));
        };
        spawn("recorder", move || recorder.run(), failed)
            .inspect_err(|_| is_running.store(false, Relaxed))
    }

    /// Tells the recorder to stop. [`Self::await_close`] waits for that.
    pub(super) fn close(&self, is_discarded: bool) {
        self.recording.is_discarded.store(is_discarded, Relaxed);
        self.recording.is_closed.store(true, Relaxed);
    }

    pub(super) fn await_close(&self) {
        let since = Instant::now();
        while self.recording.is_running.load(Relaxed) && since.elapsed() < 10 * PATIENCE {
            std::thread::sleep(PATIENCE / 20);
        }
        match self.stem.as_deref().filter(|_| self.recording.is_discarded.load(Relaxed)) {
            Some(stem) => {
                *lock(&self.store) = None;
                store::remove(stem, false);
            }
            None => {
                self.save_cursors();
                *lock(&self.store) = None;
            }
        }
    }
}

impl Recorder {
    fn run(mut self) -> Result<()> {
        let journal = self.journal.clone();
        let Recording { definition, files, receipts, is_closed, .. } = &journal.recording;
        let open = |defined: &Definition| {
            let (id, is_durable) = (journal.recording.session, journal.stem.is_some());
            let session = Session { id, is_durable, receipts: lock(receipts).clone() };
            Result::Ok(Live::resume(&defined.duty, &defined.columns()?, files, session)?)
        };
        let mut defined = lock(definition).clone();
        let mut live = open(&defined)?;
        let (mut saved, mut knows_the_time) = (Instant::now(), false);
        while !is_closed.load(Relaxed) && !journal.recording.has_ended.load(Relaxed) {
            if *lock(definition) != defined {
                let before = std::mem::replace(&mut defined, lock(definition).clone());
                match (&before.duty.spec.input, &defined.duty.spec.input) {
                    (old, new) if old == new => {
                        live.redefine(&defined.duty, &defined.columns()?, files)?
                    }
                    // Under another login or address, the broker may still have the session's messages.
                    (Input::Mqtt(old), Input::Mqtt(new)) if old.topic == new.topic => {
                        drop(live);
                        live = open(&defined)?;
                    }
                    _ => {
                        live.end_session();
                        live = open(&defined)?;
                    }
                }
            }
            if !knows_the_time && journal.clock.now().skew_ms.is_some() {
                let now_ms = journal.clock.now().latest_ms();
                lock(&journal.store)
                    .iter()
                    .for_each(|store| drop(store.note_time(journal.opened_at, now_ms)));
                knows_the_time = true;
            }
            if self.make_room() {
                self.read(&mut live)?;
            } else {
                std::thread::sleep(GATHER.1);
            }
            if saved.elapsed() >= SAVE_EVERY {
                journal.save_cursors();
                saved = Instant::now();
            }
        }
        if journal.recording.is_discarded.load(Relaxed) {
            live.end_session();
        }
        journal.recording.is_running.store(false, Relaxed);
        Ok(())
    }

    /// Stores what the source has, and only then acknowledges it.
    fn read(&mut self, live: &mut Live) -> Result<()> {
        let (journal, mut records) = (&*self.journal, Vec::new());
        let (asked, mut first, mut rows) = (journal.clock.now(), None, 0);
        let is_quiet = loop {
            let (mut piece, event) =
                (None, live.next(if first.is_none() { PATIENCE } else { Duration::ZERO })?);
            let (is_quiet, is_last, has_gap) =
                (event == SourceEvent::Quiet, event == SourceEvent::End, live.take_gap());
            match event {
                SourceEvent::Rows(rows) => piece = Some(rows),
                SourceEvent::Notice(text) => journal.notices.add(text),
                SourceEvent::Quiet | SourceEvent::End => {}
            }
            let count = piece.as_ref().map_or(0, |it| it.batch.num_rows() as u64);
            if piece.is_some() || has_gap || is_last {
                records.push((Record::of(piece, has_gap, is_last), live.take_receipts()));
            }
            rows += count;
            if count < GROUP.0
                || journal.stem.is_none()
                || first.get_or_insert_with(Instant::now).elapsed() > GROUP.1
            {
                break is_quiet && rows == 0;
            }
        };
        let has_ended = records.last().is_some_and(|it| it.0.head.is_last);
        if !records.is_empty() {
            let mut receipts = lock(&journal.recording.receipts);
            receipts.extend(records.iter().flat_map(|it| &it.1));
            if receipts.len() > 2 * Session::MOST_RECEIPTS {
                receipts.drain(..Session::MOST_RECEIPTS);
            }
            drop(receipts);
            journal.append(records, journal.clock.now());
        }
        live.acknowledge();
        journal.recording.has_ended.store(has_ended, Relaxed);
        journal.status.send_modify(|status| {
            status.asked_ms = asked.fleet_ms();
            status.quiet_ms = if is_quiet { asked.own_ms } else { status.quiet_ms };
            let since = status.connection.take().and_then(|it| it.ok()).unwrap_or(asked.fleet_ms());
            status.connection = Some(live.problem().map_or(Ok(since), Err));
        });
        if (1..GATHER.0).contains(&rows) {
            std::thread::sleep(GATHER.1);
        }
        Ok(())
    }

    /// Drops what it can, and says whether there is room for more.
    fn make_room(&mut self) -> bool {
        let journal = self.journal.clone();
        let (needed, spare) = (
            journal.least(|it| lock(&it.cursor).checkpoint.record),
            journal.least(|it| it.spare.load(Relaxed)),
        );
        let holds = lock(&journal.holds).clone();
        let has_stalled =
            self.blocked.is_some_and(|(at, since)| at == spare && since.elapsed() > STALL_TIME);
        // From memory, a source that only one query reads waits for as long as it takes.
        let below = if has_stalled && (journal.stem.is_some() || holds.len() > 1) {
            u64::MAX
        } else {
            spare
        };
        let on_disk = lock(&journal.store).is_some() && !journal.is_failing.load(Relaxed);
        let keeps_history =
            journal.stem.is_some() || holds.iter().any(|it| lock(&it.cursor).revises);
        let mut tail = lock(&journal.tail);
        while !keeps_history && tail.pop(needed) {}
        let most = MEMORY_BYTES[usize::from(on_disk)];
        while tail.bytes >= most && tail.pop(if on_disk { u64::MAX } else { below }) {}
        let (has_memory, next) = (tail.bytes < most || tail.records.len() == 1, tail.next);
        drop(tail);
        let has_room = if on_disk {
            self.make_room_on_disk([needed, below, next]).unwrap_or(true)
        } else {
            has_memory
        };
        if !has_room && self.blocked.is_none_or(|(at, _)| at != spare) {
            self.blocked = Some((spare, Instant::now()));
        }
        has_room
    }

    /// History stays for as long as there is room, for revisions and for new queries' first windows.
    fn make_room_on_disk(&mut self, [needed, below, next]: [u64; 3]) -> Option<bool> {
        let (journal, mut store) = (&*self.journal, lock(&self.journal.store));
        let (store, limit) = (store.as_mut()?, journal.limit.load(Relaxed));
        let log = (limit / 16).min(4 << 20);
        let (room, (bytes, oldest)) = (limit - 2 * log, store.extent().ok()?);
        if std::mem::replace(&mut self.limit, limit) != limit {
            store.bound_log(log).ok()?;
        }
        let needed_bytes = bytes as f64 * next.saturating_sub(needed.max(oldest)) as f64
            / (next - oldest).max(1) as f64;
        if needed_bytes > 0.75 * room as f64 && !std::mem::replace(&mut self.has_warned, true) {
            journal.notices.add("its journal is nearly full of rows whose results are not written; the oldest will be dropped, and their windows marked if they are needed again; raise --journal-size".into());
        }
        self.has_warned &= needed_bytes > 0.25 * room as f64;
        if bytes < room {
            return Some(true);
        }
        let has_dropped = store.drop_oldest(bytes - room + room / 32, below).ok()?;
        store.shrink_to(room + log).ok()?;
        Some(has_dropped || below >= next)
    }
}

//! What a live source has brought, kept until the sink no longer needs it.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Condvar, Mutex, PoisonError};

use tributary_protocol::END;

use super::{BUFFER_BYTES, Feed, ReleaseTerms, Stamped};
use crate::error::{Error, Result};
use crate::shared::{PATIENCE, lock};

#[derive(Default)]
pub(super) struct ReplayBuffer {
    reel: Mutex<BufferState>,
    changed: Condvar,
}

#[derive(Default)]
struct BufferState {
    entries: VecDeque<Entry>,
    bytes: usize,
    /// What was dropped for room, and would be needed after a failure.
    dropped: VecDeque<Dropped>,
    /// By epoch, the last position that it has been given.
    cursors: BTreeMap<u64, u64>,
    outcome: Option<Result<()>>,
    is_closed: bool,
}

pub(super) struct Entry {
    pub(super) stamped: Stamped,
    pub(super) terms: ReleaseTerms,
    /// The highest time in it or before it.
    pub(super) highest: u64,
}

struct Dropped {
    release: u64,
    highest: u64,
    /// Those that have not been counted as lost yet.
    rows: u64,
}

impl BufferState {
    fn pop_if(&mut self, may_go: impl FnOnce(&mut Entry) -> bool) -> Option<Entry> {
        self.entries.pop_front_if(may_go).inspect(|entry| self.bytes -= entry.stamped.bytes())
    }

    /// The last entry always stays, for its watermark.
    fn release(&mut self, progress: u64) {
        while self.entries.len() > 1 && self.pop_if(|it| it.terms.release <= progress).is_some() {}
        while self.dropped.pop_front_if(|it| it.release <= progress).is_some() {}
    }

    /// A window that is larger than the buffer could never close if the source waited for it. So
    /// its oldest rows go, once they have been sent.
    fn make_room(&mut self) {
        let promise = self.entries.back().map_or(0, |last| last.terms.promise);
        let sent = self.cursors.values().min().copied().unwrap_or(0);
        let may_go = |it: &mut Entry| it.terms.release > promise && it.stamped.position <= sent;
        while self.bytes >= BUFFER_BYTES
            && let Some(entry) = self.pop_if(may_go)
        {
            let (release, highest) = (entry.terms.release, entry.highest);
            let before =
                self.dropped.pop_back_if(|it| it.release == release).map_or(0, |it| it.rows);
            let rows = before + entry.stamped.rows.map_or(0, |rows| rows.len() as u64);
            self.dropped.push_back(Dropped { release, highest, rows });
        }
    }
}

impl ReplayBuffer {
    /// Frees what it can, and says whether there is room for more.
    pub(super) fn has_room(&self, progress: u64) -> bool {
        let mut reel = lock(&self.reel);
        reel.release(progress);
        reel.make_room();
        reel.bytes < BUFFER_BYTES
    }

    pub(super) fn record(&self, entry: Entry) {
        let mut reel = lock(&self.reel);
        reel.bytes += entry.stamped.bytes();
        reel.entries.push_back(entry);
        self.changed.notify_all();
    }

    pub(super) fn finish(&self, outcome: Result<()>) {
        lock(&self.reel).outcome = Some(outcome);
        self.changed.notify_all();
    }

    pub(super) fn has_failed(&self) -> bool {
        matches!(lock(&self.reel).outcome, Some(Err(_)))
    }

    pub(super) fn close(&self) {
        lock(&self.reel).is_closed = true;
    }

    pub(super) fn is_closed(&self) -> bool {
        lock(&self.reel).is_closed
    }

    /// Gives an epoch all that is kept, and then what comes.
    pub(super) fn play(&self, mut feed: Feed) -> Result<()> {
        let (source, epoch) = (feed.source.clone(), feed.epoch());
        let mut reel = lock(&self.reel);
        reel.release(source.progress());
        reel.cursors.insert(epoch, 0);
        let lost: u64 = reel.dropped.iter_mut().map(|it| std::mem::take(&mut it.rows)).sum();
        let gap = |last: &Dropped| {
            source.shared.timing.gap(source.step(), &source.duty.name, [0, last.highest])
        };
        let mut gap = reel.dropped.back().map(gap);
        drop(reel);
        if lost > 0 {
            lock(&source.standing).counts.lost += lost;
            source.notice(&format!("{lost} rows are lost, because their window outgrew the buffer before the plan changed"));
        }
        let outcome = loop {
            match self.next(epoch, &feed) {
                Ok(Some(mut stamped)) => {
                    let has_ended = stamped.position == END;
                    stamped.gaps.extend(gap.take());
                    if !feed.send(stamped) || has_ended {
                        break Ok(());
                    }
                }
                other => break other.map(drop),
            }
        };
        lock(&self.reel).cursors.remove(&epoch);
        outcome
    }

    /// Nothing if the task has stopped.
    fn next(&self, epoch: u64, feed: &Feed) -> Result<Option<Stamped>> {
        let mut reel = lock(&self.reel);
        while !feed.is_stopped() {
            let given = reel.cursors.get(&epoch).copied().unwrap_or(0);
            let at = reel.entries.partition_point(|entry| entry.stamped.position <= given);
            if let Some(stamped) = reel.entries.get(at).map(|entry| entry.stamped.clone()) {
                reel.cursors.insert(epoch, stamped.position);
                return Ok(Some(stamped));
            } else if let Some(outcome) = &reel.outcome {
                return outcome.as_ref().map(|()| Some(Stamped::end())).map_err(Error::clone);
            }
            reel =
                self.changed.wait_timeout(reel, PATIENCE).unwrap_or_else(PoisonError::into_inner).0;
        }
        Ok(None)
    }
}

//! The written rows that the coordinator has yet to get for its history. They outlast their sink.

use std::collections::VecDeque;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tributary_model::query::{Column, ColumnRole};
use tributary_operators::Rows;
use tributary_protocol::{Excerpt, ExcerptRow, RunId};

use super::tally::shown_cells;
use crate::shared::lock;

/// The oldest rows go when more than these wait, or for longer.
const MOST_ROWS: usize = 25_000;
const MOST_BYTES: usize = 16 << 20;
const MOST_WAIT: Duration = Duration::from_secs(30);
const CELL_CHARS: usize = 1000;
/// While rows come faster than they could be sent, a sample costs the query less.
const SAMPLE_ROWS: usize = 20;

/// Those of all sinks of a worker.
#[derive(Default)]
pub(crate) struct Outboxes(Mutex<Vec<Arc<Mutex<Outbox>>>>);

pub(super) struct Outbox {
    /// Without rows. `first` and `waiting` count those in `writes`.
    head: Excerpt,
    writes: VecDeque<Write>,
    bytes: usize,
    /// The number after the last row of the latest report.
    offered: u64,
    has_overflowed: bool,
}

struct Write {
    /// With times if they are those of windows.
    rows: Rows,
    missing: Vec<String>,
    bytes: usize,
    at: Instant,
    fleet_ms: u64,
}

impl Outboxes {
    pub(super) fn open(
        &self,
        run: RunId,
        columns: &[Column],
        roles: &[ColumnRole],
    ) -> Arc<Mutex<Outbox>> {
        let describe = |(column, role): (&Column, &ColumnRole)| {
            [column.name.clone(), column.data_type.name().to_owned(), role.name().to_owned()]
        };
        let (columns, writer) = (
            columns.iter().zip(roles).map(describe).collect(),
            RandomState::new().hash_one(0) as u32,
        );
        let head = Excerpt { run, writer, columns, first: 0, rows: Vec::new(), waiting: 0 };
        let outbox =
            Outbox { head, writes: VecDeque::new(), bytes: 0, offered: 0, has_overflowed: false };
        let outbox = Arc::new(Mutex::new(outbox));
        lock(&self.0).push(outbox.clone());
        outbox
    }

    /// About `room` bytes of rows, but at least one. The sinks that get no turn come first next time.
    pub(crate) fn excerpts(&self, room: usize) -> Vec<Excerpt> {
        let (mut all, mut room, mut excerpts) = (lock(&self.0), room.max(1), Vec::new());
        all.retain(|it| Arc::strong_count(it) > 1 || !lock(it).writes.is_empty());
        let mut served = 0;
        for outbox in all.iter() {
            served += usize::from(room > 0);
            excerpts.extend(lock(outbox).offer(&mut room));
        }
        all.rotate_left(served);
        excerpts
    }

    /// The coordinator has the last excerpts.
    pub(crate) fn acknowledge(&self) {
        for outbox in lock(&self.0).iter() {
            let mut outbox = lock(outbox);
            let taken = outbox.offered.saturating_sub(outbox.head.first);
            outbox.drop_first(taken as usize);
        }
    }
}

impl Outbox {
    pub(super) fn add(&mut self, rows: Rows, missing: Vec<String>, fleet_ms: u64) {
        if rows.is_empty() {
            return;
        }
        let bytes = rows.batch.get_array_memory_size();
        (self.head.waiting, self.bytes) =
            (self.head.waiting + rows.len() as u64, self.bytes + bytes);
        self.writes.push_back(Write { rows, missing, bytes, at: Instant::now(), fleet_ms });
        let first = self.head.first;
        self.drop_first((self.head.waiting as usize).saturating_sub(MOST_ROWS));
        while self.writes.len() > 1 && self.bytes > MOST_BYTES {
            self.drop_first(self.writes[0].rows.len());
        }
        self.has_overflowed |= self.head.first > first;
    }

    fn drop_first(&mut self, mut count: usize) {
        while let Some(Write { rows, bytes, .. }) = self.writes.front_mut().filter(|_| count > 0) {
            let (gone, left) = (count.min(rows.len()), rows.len().saturating_sub(count));
            (self.head.first, self.head.waiting) =
                (self.head.first + gone as u64, self.head.waiting - gone as u64);
            count -= gone;
            if left == 0 {
                self.bytes -= *bytes;
                self.writes.pop_front();
            } else {
                *rows = Rows {
                    batch: rows.batch.slice(gone, left),
                    times: rows.times.as_ref().map(|it| it.slice(gone, left)),
                };
            }
        }
    }

    fn offer(&mut self, room: &mut usize) -> Option<Excerpt> {
        let stale = self.writes.iter().take_while(|it| it.at.elapsed() > MOST_WAIT);
        self.drop_first(stale.map(|it| it.rows.len()).sum());
        let most = if std::mem::take(&mut self.has_overflowed) { SAMPLE_ROWS } else { MOST_ROWS };
        let all =
            self.writes.iter().flat_map(|write| (0..write.rows.len()).map(move |row| (write, row)));
        let mut rows = Vec::new();
        for (Write { rows: written, missing, fleet_ms, .. }, row) in all.take(most) {
            if *room == 0 {
                break;
            }
            let cells = shown_cells(written, row, CELL_CHARS);
            let bytes: usize = cells.iter().flatten().chain(missing).map(|it| it.len() + 4).sum();
            *room = room.saturating_sub(bytes + 24);
            let time_ms = written.times.as_ref().map_or(*fleet_ms, |ends| ends.value(row));
            rows.push(ExcerptRow(time_ms, cells, missing.clone()));
        }
        self.offered = self.head.first + rows.len() as u64;
        let waiting = self.head.waiting - rows.len() as u64;
        (!rows.is_empty()).then(|| Excerpt { rows, waiting, ..self.head.clone() })
    }
}

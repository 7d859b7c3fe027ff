//! A live source in one query: its hold on the journal, and what it owes to revisions.

mod epoch;
mod reader;
mod revision;
mod waiting;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use tributary_model::query::Operation;
use tributary_protocol::{
    END, OnMissing, Revision, SourceReport, SourceState, Start, StreamSchema,
};

use self::reader::max_future_ms;
use self::waiting::Waiting;
use super::{Feed, Source};
use crate::error::Result;
use crate::journal::{Beginning, Checkpoint, Cursor, Definition, Hold, Journal};
use crate::shared::lock;

/// Positions start at the epoch times 2 to this power, and so lie above those from a journal that is lost.
const POSITION_BITS: u32 = 40;

pub(super) struct Live {
    journal: Arc<Journal>,
    hold: Arc<Hold>,
    waiting: Mutex<Waiting>,
    /// The number of the journal's last notice that the query has.
    told: AtomicU64,
}

pub(super) async fn play(feed: Feed) -> Result<()> {
    let source = feed.source.clone();
    let Some(live) = source.live.get() else { return Ok(()) };
    match feed.revision() {
        Some(revision) => revision::play(feed, &source, live, revision).await,
        None => epoch::play(feed, &source, live).await,
    }
}

fn definition(source: &Source) -> Definition {
    let query = &source.shared.query;
    let name = match &query.steps[source.step() as usize].operation {
        Operation::Source(stream) => query.stream_names.get(stream).map_or("", |it| it),
        _ => "",
    };
    Definition { stream: StreamSchema::new(name, source.schema()), duty: source.duty.clone() }
}

impl Live {
    /// Takes up the hold that an earlier process had for this run, if there is one.
    pub(super) fn restore(source: &Source) {
        let run = source.shared.id;
        let is_own = |hold: &Arc<Hold>| {
            let cursor = lock(&hold.cursor);
            (cursor.run, cursor.step) == (run, source.step())
        };
        if let Some(journal) = source.context.journals.find(&definition(source), run.query)
            && let Some(hold) = journal.holds_of(run.query).into_iter().find(is_own)
        {
            // The rows before its checkpoint are not sent again, so no window may be computed without them.
            let progress = lock(&hold.cursor).progress;
            source.shared.learn(&[(source.top, progress)]);
            Self::adopt(source, journal, hold, 0);
        }
    }

    fn adopt(source: &Source, journal: Arc<Journal>, hold: Arc<Hold>, told: u64) {
        let Cursor { counts, counted, late, .. } = lock(&hold.cursor).clone();
        let mut standing = lock(&source.standing);
        (standing.counts, standing.pieces, standing.late) = (counts, counted, late);
        _ = source.live.set(Self { journal, hold, waiting: Mutex::default(), told: told.into() });
    }

    /// Makes sure that the source is read, and that this run has a hold on its journal.
    pub(super) fn attach(source: &Source, start: &Start, epoch: u64) -> Result<()> {
        let query = source.shared.id.query;
        let is_running = source.context.journals.find(&definition(source), query).is_some();
        let (journal, mut is_new) =
            (source.context.journals.join(definition(source), query)?, false);
        if source.live.get().is_none() {
            let group = start.inherited.as_ref().and_then(|it| it.group);
            let holds = journal
                .holds_of(query)
                .into_iter()
                .chain(group.into_iter().flat_map(|it| journal.holds_of(it)));
            let earlier = holds.map(|hold| lock(&hold.cursor).clone());
            let earlier =
                earlier.filter(|it| start.inherited.is_some() && it.run != source.shared.id);
            let earlier = earlier.min_by_key(|it| it.step != source.step());
            // A source that has ended is read again for a query that began after that.
            let last_ms =
                journal.read(journal.end().0 - 1).map_or(0, |it| it.head.arrived.fleet_ms());
            is_new = earlier.is_none()
                && source.progress() < END
                && (start.is_first || last_ms < start.began_ms);
            // What went wrong before a query began is no news to it, unless it lasts.
            let is_sound = matches!(journal.status.borrow().connection, Some(Ok(_)));
            let told = journal
                .notices
                .after(0)
                .last()
                .filter(|_| is_running && is_sound && (start.is_first || start.inherited.is_some()))
                .map_or(0, |it| it.number);
            let hold = journal.hold(cursor(source, &journal, earlier, start, epoch));
            Self::adopt(source, journal.clone(), hold, told);
        }
        journal.record(is_new)
    }

    /// Notes windows that are due for a revision.
    fn owe(&self, source: &Source, ends: [u64; 2]) {
        if source.shared.on_missing == OnMissing::Revise {
            lock(&self.hold.cursor).owed.add(ends);
        }
    }

    /// What a revision has not written whole is due again.
    pub(super) fn settle(&self, revised: u64, running: Option<Revision>) {
        let mut cursor = lock(&self.hold.cursor);
        let ended =
            cursor.revising.take_if(|it| running.is_none_or(|running| running.number != it.0));
        let unpaid = ended.filter(|it| it.0 != revised).into_iter().flat_map(|it| it.1.0);
        unpaid.for_each(|ends| cursor.owed.add(ends));
    }

    /// Also passes the journal's notices on.
    pub(super) fn report(&self, source: &Source, report: SourceReport) -> SourceReport {
        for notice in self.journal.notices.after(self.told.load(Relaxed)) {
            self.told.store(notice.number, Relaxed);
            source.notice(&notice.text);
        }
        let (owed, outage) =
            (lock(&self.hold.cursor).owed.clone(), self.journal.status.borrow().connection.clone());
        let Waiting { state, wants_lead, reached, ref problem, .. } = *lock(&self.waiting);
        if report.state == SourceState::Ended {
            return SourceReport { owed, reached: END, ..report };
        }
        let reached = if source.shared.on_missing == OnMissing::Revise { reached } else { 0 };
        let problem = outage.and_then(|it| it.err()).or_else(|| problem.clone());
        SourceReport { state, wants_lead, problem, owed, reached, ..report }
    }
}

/// Where a run begins to read. After an edit, `earlier` is where the run before was.
fn cursor(
    source: &Source,
    journal: &Journal,
    earlier: Option<Cursor>,
    start: &Start,
    epoch: u64,
) -> Cursor {
    let (timing, step, progress) = (&source.shared.timing, source.step(), source.progress());
    let (is_windowed, (own, rows_before)) = (source.next_window().is_some(), journal.end());
    // The first record that can hold a row of the windows that end after some time.
    let first_for = |end: u64| {
        journal
            .seek(end.saturating_sub(timing.reach_ms(step)).saturating_sub(max_future_ms(source)))
            .max(1)
    };
    let is_shared = source.shared.group.is_some()
        || start.inherited.as_ref().is_some_and(|it| it.group.is_some());
    let mut cursor = match earlier.filter(|it| is_shared || it.is_windowed == is_windowed) {
        Some(earlier) if is_shared => rewound(source, earlier, first_for),
        Some(mut earlier) => {
            let Checkpoint { record, highest, .. } = earlier.checkpoint;
            if is_windowed
                && record > earlier.beginning.first
                && timing.release(step, highest) > progress
            {
                earlier.checkpoint =
                    Checkpoint { record: first_for(progress), ..Checkpoint::default() };
                earlier.beginning.first = earlier.beginning.first.min(earlier.checkpoint.record);
                earlier.beginning.has_past = true;
            }
            earlier
        }
        None => {
            let has_past =
                !start.is_first || start.inherited.as_ref().is_some_and(|it| !it.ends.is_empty());
            let query_ms = if start.inherited.is_some() && progress > 0 {
                progress.min(start.began_ms)
            } else {
                start.began_ms
            };
            let first = match is_windowed {
                true => first_for(query_ms),
                false if start.is_first => own,
                false => journal.seek(query_ms).max(1),
            };
            let here_ms = source.shared.clock.now().fleet_ms();
            let (beginning, record) =
                (Beginning { first, own, rows_before, query_ms, here_ms, has_past }, first);
            let (offset, checkpoint) = (
                epoch.saturating_sub(1) << POSITION_BITS,
                Checkpoint { record, ..Checkpoint::default() },
            );
            Cursor { is_windowed, beginning, offset, checkpoint, ..Cursor::default() }
        }
    };
    (cursor.run, cursor.step, cursor.progress) = (source.shared.id, step, progress);
    cursor.revises = is_windowed && source.shared.on_missing == OnMissing::Revise;
    cursor
}

/// A group's cursor, moved back to the first record that its queries now need. Positions stay as they are.
fn rewound(source: &Source, mut cursor: Cursor, first_for: impl Fn(u64) -> u64) -> Cursor {
    let (Checkpoint { record, rows_before, highest, .. }, written) =
        (cursor.checkpoint, source.written());
    let was_windowed = std::mem::replace(&mut cursor.is_windowed, source.next_window().is_some());
    let has_moved = record > cursor.beginning.first;
    let is_enough = was_windowed
        && has_moved
        && source.shared.timing.release(source.step(), highest) <= written.top;
    let for_windows = (cursor.is_windowed && !is_enough)
        .then(|| first_for(if written.top == 0 { cursor.beginning.query_ms } else { written.top }));
    let rows = if cursor.is_windowed { written.rows } else { written.top };
    let for_rows =
        rows.checked_sub(cursor.offset).filter(|&it| it > 0).map(|last| last.saturating_add(1));
    if let Some(first) =
        for_windows.into_iter().chain(for_rows).min().filter(|&first| first < record)
    {
        cursor.checkpoint = Checkpoint { record: first, ..Checkpoint::default() };
        cursor.beginning.first = cursor.beginning.first.min(first);
        cursor.beginning.has_past |= has_moved;
        // The queries that ran have had those rows. The windows of one that lacks them are marked.
        cursor.lost_until = cursor.lost_until.max(rows_before.unwrap_or(0));
    }
    cursor
}

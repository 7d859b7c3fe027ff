//! Gives an epoch a journal's rows from the query's checkpoint on, and then what comes.

use std::sync::atomic::Ordering::Relaxed;

use tokio::task::coop::consume_budget;
use tributary_model::wording::counted;
use tributary_operators::Rows;
use tributary_operators::slices::{MAX_TIME, slice_start};
use tributary_protocol::{Gap, SourceState};

use super::super::feed::Written;
use super::super::ledger::Ledger;
use super::super::{BUFFER_BYTES, Feed, Source, Stamped};
use super::Live;
use super::reader::{Admitted, Read, Reader};
use crate::error::Result;
use crate::journal::Checkpoint;
use crate::shared::lock;

struct Player<'a> {
    feed: Feed,
    live: &'a Live,
    reader: Reader<'a>,
    ledger: Ledger<Checkpoint>,
    /// That of the last chunk.
    position: u64,
    promise: u64,
    /// The last that it has told the windows of.
    passed: u64,
}

pub(super) async fn play(feed: Feed, source: &Source, live: &Live) -> Result<()> {
    let cursor = lock(&live.hold.cursor).clone();
    let mut reader = Reader::new(source, &live.journal, cursor.beginning, cursor.checkpoint, None)?;
    cursor.future.0.into_iter().for_each(|times| _ = reader.mark(times));
    let mut player = Player {
        feed,
        live,
        reader,
        ledger: Ledger::default(),
        position: 0,
        promise: 0,
        passed: 0,
    };
    let mut statuses = live.journal.status.subscribe();
    while !player.feed.unneeded().is_all() {
        player.await_room(cursor.offset).await;
        let status = statuses.borrow_and_update().clone();
        match player.reader.next()? {
            Read::Record(admitted) => player.take(admitted, cursor.offset).await,
            Read::Nothing => {
                status.failure.clone().map_or(Ok(()), Err)?;
                let passed = lock(&live.waiting).pass_time(&mut player.reader, &status);
                if let Some((own, owed)) = passed {
                    owed.into_iter().for_each(|[first, last]| {
                        live.owe(source, [first.max(source.progress() + 1), last])
                    });
                    source.note_time(&player.reader.clock, own, player.reader.latest);
                    player.send(None, None).await;
                }
                drop(statuses.changed().await);
            }
            Read::End => break,
        }
    }
    if player.reader.missed.is_some_and(|it| it.is_certain) {
        player.reader.mark([player.reader.clock.watermark, MAX_TIME]);
    }
    source.set_state(SourceState::Ended);
    player.feed.send(Stamped { gaps: player.reader.gaps, ..Stamped::end() }).await;
    Ok(())
}

impl Player<'_> {
    /// Moves the checkpoint past what the sink has written, and waits while it is too far ahead of the sink.
    async fn await_room(&mut self, offset: u64) {
        let (source, hold) = (self.reader.source, &self.live.hold);
        loop {
            let written @ Written { top: progress, .. } = source.written();
            if let Some(after) = self.ledger.release(written, |after| offset + after.record - 1) {
                let mut cursor = lock(&hold.cursor);
                if after.record > cursor.checkpoint.record {
                    (cursor.checkpoint, cursor.progress) = (after, progress);
                }
            }
            // A window that is larger than the journal could never close if the journal waited for it.
            let ahead = source.bytes_ahead(&self.ledger, self.promise);
            hold.spare.store(
                if ahead == 0 {
                    self.reader.at.record
                } else {
                    lock(&hold.cursor).checkpoint.record
                },
                Relaxed,
            );
            if ahead < BUFFER_BYTES as u64 {
                return consume_budget().await;
            }
            source.shared.await_progress(source.top, progress).await;
        }
    }

    async fn take(&mut self, admitted: Admitted, offset: u64) {
        let (source, clock) = (self.reader.source, &self.reader.clock);
        let position = offset + admitted.record.head.number;
        let terms = source.terms(position, self.reader.latest, clock.watermark);
        let is_needed = !self.feed.unneeded().releases(&terms) && !admitted.is_before_start;
        self.count(&admitted, is_needed);
        let (is_windowed, mut bytes) = (source.next_window().is_some(), 0);
        if is_needed {
            let is_numbered = !is_windowed || source.shared.group.is_some();
            bytes = self.send(is_numbered.then_some(position), admitted.rows).await;
        }
        // A reader that starts behind a gap would not know of it.
        if self.reader.missed.is_none() || !is_windowed {
            self.ledger.enter(terms.release, bytes, self.reader.at);
        }
        self.promise = terms.promise;
    }

    /// Counts a record's rows and what is owed for them, unless an earlier epoch has.
    fn count(
        &self,
        Admitted { record, verdict, is_before_start, lost, .. }: &Admitted,
        is_needed: bool,
    ) {
        let (Reader { source, clock, .. }, live, head) = (&self.reader, self.live, &record.head);
        let mut cursor = lock(&live.hold.cursor);
        let lost_rows = lost.end.saturating_sub(lost.start.max(cursor.lost_until));
        let was_written = !is_needed && !cursor.is_windowed;
        if lost_rows > 0 && head.number >= cursor.beginning.own && !was_written {
            cursor.lost_until = lost.end;
            lock(&source.standing).counts.lost += lost_rows;
            let rows = counted(lost_rows as usize, "row");
            source.notice(&format!("{rows} are lost, because its journal no longer held them, or lacked a column; their windows are marked"));
        }
        let read = (record.len(), head.malformed, &head.complaints[..]);
        if !is_before_start && source.count(head.number, read, verdict, clock) {
            verdict.slices[1].0.iter().for_each(|&times| cursor.future.add(times));
            // An earlier process may have taken these rows for late, and not lived to say so.
            let is_in_doubt = !is_needed || head.number < live.journal.opened_at;
            let doubted =
                verdict.span.filter(|_| is_in_doubt).map(|[lowest, _]| [lowest, verdict.latest]);
            for times in verdict.slices[0]
                .0
                .iter()
                .copied()
                .chain(doubted)
                .filter(|_| cursor.revises)
                .collect::<Vec<_>>()
            {
                let gap = source.shared.timing.gap(source.step(), "", times);
                cursor.owed.add([gap.first_end, gap.last_end]);
            }
            cursor.counted = head.number + 1;
        }
        let standing = lock(&source.standing);
        (cursor.counts, cursor.late) = (standing.counts, standing.late.clone());
        drop(standing);
        drop(cursor);
        if record.len() > verdict.untimed
            && verdict.span.is_none()
            && !is_before_start
            && verdict.future + verdict.latest > 0
        {
            lock(&live.waiting).note_future();
        }
        let own = clock
            .highest
            .saturating_sub(source.duty.spec.lateness_ms.unwrap_or(0))
            .min(source.shared.clock.now().fleet_ms());
        if let Some(next) = source.next_window() {
            source.note_time(clock, slice_start(next.window, own), self.reader.latest);
        }
    }

    /// Sends rows, or news of the watermark or of gaps if there is any. Returns the chunk's bytes.
    async fn send(&mut self, position: Option<u64>, rows: Option<Rows>) -> usize {
        let (progress, watermark) = (self.reader.source.progress(), self.reader.clock.watermark);
        let mut gaps = std::mem::take(&mut self.reader.gaps);
        gaps.retain(|gap| gap.last_end > progress);
        let rows = rows.filter(|rows| !rows.is_empty());
        if position.is_none()
            && rows.is_none()
            && gaps.is_empty()
            && watermark <= self.feed.watermark
            && self.reader.passed <= self.passed.max(watermark)
        {
            return 0;
        }
        let Source { shared, duty, .. } = self.reader.source;
        let is_flagged = rows.as_ref().is_some_and(|it| it.times.is_some())
            && !self.reader.clock.goes_by_ingestion();
        self.passed = self.reader.passed;
        gaps.extend(
            (is_flagged || self.passed > self.feed.watermark)
                .then(|| Gap::naming(&duty.name, self.passed)),
        );
        // In a group, queries without a window read these chunks too, and go by the records' numbers.
        self.position = position.unwrap_or(self.position + u64::from(shared.group.is_none()));
        self.promise = self.reader.source.terms(self.position, 0, watermark).promise;
        let stamped = Stamped { position: self.position, rows, watermark, gaps };
        let bytes = stamped.bytes();
        self.feed.send(stamped).await;
        bytes
    }
}

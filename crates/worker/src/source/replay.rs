//! Files and generators. They give the same pieces each time, so each epoch reads them anew.

use std::time::Duration;

use tokio::task::yield_now;
use tributary_connectors::{Bookmark, Input, Piece, Replay};
use tributary_protocol::SourceState;

use super::feed::Written;
use super::ledger::Ledger;
use super::{BUFFER_BYTES, Clock, Feed, ReleaseTerms, Source, Stamped, Verdict};
use crate::chunk::now_us;
use crate::error::Result;
use crate::shared::{PATIENCE, lock};
use crate::timing::Next;

/// A place to read on from.
#[derive(Clone, Copy, Default)]
pub(super) struct Resume {
    bookmark: Bookmark,
    /// The highest time before it.
    highest: u64,
}

struct Reader<'a> {
    source: &'a Source,
    replay: Replay,
    clock: Clock,
    started_ms: u64,
}

struct Read {
    piece: Piece,
    verdict: Verdict,
    stamped: Stamped,
    terms: ReleaseTerms,
}

/// For a revision it reads only the rows of that one's windows, and counts nothing.
pub(super) async fn play(mut feed: Feed, started_ms: u64) -> Result<()> {
    let (source, revised) = (feed.source.clone(), feed.revision().map(|it| it.ends));
    let is_paced = !source.duty.spec.input.is_unpaced();
    let is_silent = is_paced && source.duty.rate <= 0.0;
    if is_silent {
        source.notice_once("its rate is 0, so it emits nothing".into());
    } else if !feed.unneeded().is_all() {
        let resume = if revised.is_some() { Resume::default() } else { *lock(&source.resume) };
        let clock = Clock::new(&source, lateness_ms(&source, started_ms).await?, resume.highest)?;
        let mut reader = Reader {
            source: &source,
            replay: open(&source, started_ms, resume.bookmark)?,
            clock,
            started_ms,
        };
        reader.skip_released(feed.unneeded())?;
        let mut ledger = Ledger::default();
        while let Some(Read { piece, verdict, stamped, terms }) = reader.next()? {
            if feed.unneeded().releases(&terms) {
                yield_now().await;
                continue;
            } else if let Some([_, last]) = revised {
                feed.send(stamped).await;
                if terms.promise >= last {
                    break;
                }
                continue;
            }
            let after =
                Resume { bookmark: reader.replay.bookmark(), highest: reader.clock.highest };
            if is_paced {
                sleep_until(due_us(
                    started_ms,
                    source.duty.rate,
                    after.bookmark.rows.saturating_sub(1),
                ))
                .await;
            }
            let read = (piece.batch.num_rows() as u64, piece.malformed, &piece.complaints[..]);
            source.count(stamped.position, read, &verdict, &reader.clock);
            source.note_time(&reader.clock, reader.clock.watermark, reader.clock.highest);
            ledger.enter(terms.release, stamped.bytes(), after);
            feed.send(stamped).await;
            await_room(&mut ledger, terms.promise, &source).await;
        }
    }
    if revised.is_none() {
        source.set_state(SourceState::Ended);
    }
    feed.send(Stamped::end()).await;
    Ok(())
}

fn open(source: &Source, started_ms: u64, from: Bookmark) -> Result<Replay> {
    let what = (&source.duty, source.schema(), &source.context.files);
    Ok(Replay::shared(source.shared.id.query, what, started_ms, from)?)
}

/// Unless the scenario says otherwise, a file is read through once, so that none of its rows is late.
async fn lateness_ms(source: &Source, started_ms: u64) -> Result<u64> {
    let next = source.next_window();
    let is_measured = matches!(source.duty.spec.input, Input::File(_))
        && next.is_some_and(|next| next.column.is_some());
    let known = source.duty.spec.lateness_ms.or(source.disorder_ms.get().copied());
    if known.is_some() || !is_measured {
        return Ok(known.unwrap_or(0));
    }
    let (mut clock, mut disorder_ms) = (Clock::new(source, 0, 0)?, 0);
    let mut replay = open(source, started_ms, Bookmark::default())?;
    while let Some(piece) = replay.next()? {
        disorder_ms = clock.disorder_of(&piece.batch)?.max(disorder_ms);
        yield_now().await;
    }
    Ok(*source.disorder_ms.get_or_init(|| disorder_ms))
}

/// The clock may be set meanwhile.
async fn sleep_until(due_us: u64) {
    while let Some(left_us @ 1..) = due_us.checked_sub(now_us()) {
        tokio::time::sleep(Duration::from_micros(left_us).min(10 * PATIENCE)).await;
    }
}

async fn await_room(ledger: &mut Ledger<Resume>, promise: u64, source: &Source) {
    loop {
        let written = source.written();
        if let Some(after) = ledger.release(written, |after| after.bookmark.pieces) {
            let mut resume = lock(&source.resume);
            if after.bookmark.pieces > resume.bookmark.pieces {
                *resume = after;
            }
        }
        if source.bytes_ahead(ledger, promise) < BUFFER_BYTES as u64 {
            return;
        }
        source.shared.await_progress(source.top, written.top).await;
    }
}

impl Reader<'_> {
    fn next(&mut self) -> Result<Option<Read>> {
        let first_row = self.replay.bookmark().rows;
        let piece = self.replay.next()?;
        self.replay.take_notices().into_iter().for_each(|it| self.source.notice_once(it));
        let Some(piece) = piece else { return Ok(None) };
        let (started_ms, rate) = (self.started_ms, self.source.duty.rate);
        let came_at = |row| due_us(started_ms, rate, first_row + row) / 1000;
        let (rows, verdict) = self.clock.admit(&piece.batch, came_at, None)?;
        let (position, watermark) = (self.replay.bookmark().pieces, self.clock.watermark);
        let terms = self.source.terms(position, self.clock.highest, watermark);
        let stamped = Stamped { position, rows: Some(rows), watermark, gaps: Vec::new() };
        Ok(Some(Read { piece, verdict, stamped, terms }))
    }

    /// A generator that has run for long need not make all its rows again after a restart. It
    /// jumps ever further while the piece there is released, and then ever less far.
    fn skip_released(&mut self, written: Written) -> Result<()> {
        let may_fall = |next: &Next| {
            let rises = |column| next.projections.is_empty() && self.replay.never_falls(column);
            next.column.is_some_and(|column| !rises(column))
        };
        if self.source.next_window().is_some_and(may_fall) {
            return Ok(());
        }
        let mut at = self.replay.bookmark().pieces;
        let (mut stride, mut is_growing) = (1_u64, true);
        while written.top > 0 && stride > 0 && self.replay.skip_to(at.saturating_add(stride - 1)) {
            let before = (self.clock.highest, self.clock.watermark);
            if stride < 1 << 40 && self.next()?.is_some_and(|read| written.releases(&read.terms)) {
                at += stride;
            } else {
                (self.clock.highest, self.clock.watermark) = before;
                is_growing = false;
            }
            stride = if is_growing { stride * 2 } else { stride / 2 };
        }
        self.replay.skip_to(at);
        Ok(())
    }
}

/// When a row comes in, at its source's rate.
fn due_us(started_ms: u64, rate: f64, row: u64) -> u64 {
    let after_us = if rate > 0.0 { (row as f64 * 1e6 / rate) as u64 } else { 0 };
    started_ms.saturating_mul(1000).saturating_add(after_us)
}

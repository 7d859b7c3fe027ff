//! Files and generators. They give the same pieces each time, so each epoch reads them anew.

use std::time::Duration;

use tributary_connectors::{Bookmark, Input, Piece, Replay};
use tributary_protocol::{END, SourceState};

use super::ledger::Ledger;
use super::{BUFFER_BYTES, Clock, Feed, LeftOut, ReleaseTerms, Source, Stamped};
use crate::chunk::now_us;
use crate::error::Result;
use crate::shared::{PATIENCE, lock};
use crate::timing::Next;

/// So much of a file is kept while its disorder is measured, and need not be decoded twice.
const KEPT_BYTES: usize = 16 << 20;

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
    left_out: LeftOut,
    stamped: Stamped,
    terms: ReleaseTerms,
}

pub(super) fn play(mut feed: Feed, started_ms: u64) -> Result<()> {
    let source = feed.source.clone();
    let is_paced = !source.duty.spec.input.is_unpaced();
    let is_silent = is_paced && source.duty.rate <= 0.0;
    if is_silent {
        source.notice("its rate is 0, so it emits nothing");
    } else if source.progress() < END {
        let resume = *lock(&source.resume);
        let mut replay = open(&source, started_ms, resume.bookmark)?;
        let Some(lateness_ms) = lateness_ms(&feed, &mut replay, started_ms)? else { return Ok(()) };
        let clock = Clock::new(&source, lateness_ms, resume.highest)?;
        let mut reader = Reader { source: &source, replay, clock, started_ms };
        reader.skip_released()?;
        let mut ledger = Ledger::default();
        while let Some(Read { piece, left_out, stamped, terms }) = reader.next()? {
            if feed.is_stopped() {
                return Ok(());
            } else if terms.release <= source.progress() {
                continue;
            }
            let after =
                Resume { bookmark: reader.replay.bookmark(), highest: reader.clock.highest };
            if is_paced {
                let last_row = after.bookmark.rows.saturating_sub(1);
                sleep_until(due_us(started_ms, source.duty.rate, last_row), &feed);
            }
            source.count(stamped.position, &piece, left_out, &reader.clock);
            ledger.enter(terms.release, stamped.bytes(), after);
            feed.send(stamped);
            await_room(&mut ledger, terms.promise, &feed);
        }
    }
    source.set_state(SourceState::Ended);
    feed.send(Stamped::end());
    Ok(())
}

fn open(source: &Source, started_ms: u64, from: Bookmark) -> Result<Replay> {
    Ok(Replay::open(&source.duty, source.schema(), &source.files, started_ms, from)?)
}

/// Unless the scenario says otherwise, a file is read through once, so that none of its rows is late.
fn lateness_ms(feed: &Feed, replay: &mut Replay, started_ms: u64) -> Result<Option<u64>> {
    let source = &*feed.source;
    let next = source.next_window();
    let is_measured = matches!(source.duty.spec.input, Input::File(_))
        && next.is_some_and(|next| next.column.is_some());
    let known = source.duty.spec.lateness_ms.or(source.disorder_ms.get().copied());
    if known.is_some() || !is_measured {
        return Ok(known.or(Some(0)));
    }
    let (mut clock, mut disorder_ms) = (Clock::new(source, 0, 0)?, 0);
    let (mut measured, mut kept_bytes) = (Bookmark::default(), 0);
    while replay.bookmark() == Bookmark::default()
        && kept_bytes < KEPT_BYTES
        && !feed.is_stopped()
        && let Some((piece, after)) = replay.read_ahead()?
    {
        disorder_ms = clock.disorder_of(&piece.batch)?.max(disorder_ms);
        (measured, kept_bytes) = (*after, kept_bytes + piece.batch.get_array_memory_size());
    }
    let mut rest = open(source, started_ms, measured)?;
    while let Some(piece) = rest.next()? {
        if feed.is_stopped() {
            return Ok(None);
        }
        disorder_ms = clock.disorder_of(&piece.batch)?.max(disorder_ms);
    }
    Ok(Some(*source.disorder_ms.get_or_init(|| disorder_ms)))
}

fn sleep_until(due_us: u64, feed: &Feed) {
    while let Some(left_us @ 1..) = due_us.checked_sub(now_us())
        && !feed.is_stopped()
    {
        std::thread::sleep(Duration::from_micros(left_us).min(PATIENCE));
    }
}

fn await_room(ledger: &mut Ledger<Resume>, promise: u64, feed: &Feed) {
    let source = &*feed.source;
    while !feed.is_stopped() {
        let progress = source.progress();
        if let Some(after) = ledger.release(progress) {
            let mut resume = lock(&source.resume);
            if after.bookmark.pieces > resume.bookmark.pieces {
                *resume = after;
            }
        }
        if ledger.bytes_ahead(promise) < BUFFER_BYTES as u64 {
            return;
        }
        source.shared.await_progress(source.top, progress);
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
        let (rows, left_out) = self.clock.admit(&piece.batch, came_at)?;
        let (position, watermark) = (self.replay.bookmark().pieces, self.clock.watermark);
        let terms = self.source.terms(position, self.clock.highest, watermark);
        let stamped = Stamped { position, rows: Some(rows), watermark, gaps: Vec::new() };
        Ok(Some(Read { piece, left_out, stamped, terms }))
    }

    /// A generator that has run for long need not make all its rows again after a restart. It
    /// jumps ever further while the piece there is released, and then ever less far.
    fn skip_released(&mut self) -> Result<()> {
        let may_fall = |next: &Next| {
            let rises = |column| next.projections.is_empty() && self.replay.never_falls(column);
            next.column.is_some_and(|column| !rises(column))
        };
        if self.source.next_window().is_some_and(may_fall) {
            return Ok(());
        }
        let (progress, mut at) = (self.source.progress(), self.replay.bookmark().pieces);
        let (mut stride, mut is_growing) = (1_u64, true);
        while progress > 0 && stride > 0 && self.replay.skip_to(at.saturating_add(stride - 1)) {
            let before = (self.clock.highest, self.clock.watermark);
            if stride < 1 << 40 && self.next()?.is_some_and(|read| read.terms.release <= progress) {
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

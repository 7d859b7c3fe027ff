//! The chunks that a source gives one epoch.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tributary_operators::Rows;
use tributary_protocol::{END, Gap, Revision};

use super::ledger::Ledger;
use super::{BUFFER_BYTES, Source};
use crate::chunk::{Chunk, Head, bytes_of, now_us};
use crate::shared::lock;
use crate::task::Intake;

/// Where a filter leaves no row, the sink still hears of a source this often, and after so many
/// bytes, so that the source's buffer empties.
const SIGN_EVERY: (Duration, usize) = (Duration::from_secs(1), BUFFER_BYTES / 16);

/// Once all sources have ended, a query is over for good. So they give one that is absent this
/// long to come back before they say so.
const WAIT_FOR_ABSENT: Duration = Duration::from_secs(10);

pub(super) struct Feed {
    pub(super) source: Arc<Source>,
    intake: Intake,
    /// The last that was sent.
    pub(super) watermark: u64,
    may_end_at: Instant,
    /// Since the last chunk that had to arrive.
    unsigned: Option<(Instant, usize)>,
    /// In a group, where the epoch began.
    began: Option<Written>,
}

/// A piece after its source's clock has seen it.
pub(super) struct Stamped {
    /// From 1.
    pub(super) position: u64,
    pub(super) rows: Option<Rows>,
    pub(super) watermark: u64,
    pub(super) gaps: Vec<Gap>,
}

impl Feed {
    pub(super) fn new(source: Arc<Source>, intake: Intake, others_are_absent: bool) -> Self {
        let may_end_at = Instant::now()
            + if others_are_absent && intake.task.revision.is_none() {
                WAIT_FOR_ABSENT
            } else {
                Duration::ZERO
            };
        let began = source.shared.group.as_ref().map(|_| source.written());
        Self { source, intake, watermark: 0, may_end_at, unsigned: None, began }
    }

    /// What it need not send. A group sends all from its start on, since a query may yet join that lacks it.
    pub(super) fn unneeded(&self) -> Written {
        match self.revision() {
            Some(Revision { ends: [first, _], .. }) => {
                Written { top: first.saturating_sub(1), rows: END }
            }
            None => self.began.unwrap_or_else(|| self.source.written()),
        }
    }

    pub(super) fn revision(&self) -> Option<Revision> {
        self.intake.task.revision
    }

    /// Waits for room.
    pub(super) async fn send(&mut self, Stamped { position, rows, watermark, gaps }: Stamped) {
        if position == END {
            tokio::time::sleep_until(self.may_end_at.into()).await;
        }
        let origin = self.source.duty.origin;
        let must_arrive = watermark > self.watermark || position == END || !gaps.is_empty();
        let head =
            Head { origin, piece: None, position, watermark, sent_us: now_us(), must_arrive, gaps };
        let mut chunk = Chunk::new(head, rows);
        let is_windowed = origin != self.source.top;
        match &mut self.unsigned {
            Some(_) if is_windowed => {}
            Some((since, bytes)) if since.elapsed() < SIGN_EVERY.0 && *bytes < SIGN_EVERY.1 => {
                *bytes += chunk.bytes();
            }
            _ => (self.unsigned, chunk.head.must_arrive) = (Some((Instant::now(), 0)), true),
        }
        if self.began.is_some() && position < END {
            lock(&self.source.standing).position = position;
        }
        self.watermark = watermark;
        self.intake.send(chunk).await;
    }
}

impl Stamped {
    /// Its bytes, counted as for the chunk that it becomes.
    pub(super) fn bytes(&self) -> usize {
        bytes_of(self.rows.as_ref())
    }

    pub(super) fn end() -> Self {
        Self { position: END, rows: None, watermark: END, gaps: Vec::new() }
    }
}

/// What it takes for a source's pieces not to be needed any more.
#[derive(Clone, Copy)]
pub(super) struct ReleaseTerms {
    /// The sink's progress from which this piece and all before are not needed.
    pub(super) release: u64,
    /// The progress that the sink can make if the source sends nothing after this piece.
    pub(super) promise: u64,
    /// The piece's own.
    position: u64,
}

/// How far a source's results are written.
#[derive(Clone, Copy)]
pub(super) struct Written {
    /// The sink's progress.
    pub(super) top: u64,
    /// In a group, the position that its queries without a window have all reached.
    pub(super) rows: u64,
}

impl Written {
    pub(super) fn releases(self, terms: &ReleaseTerms) -> bool {
        terms.release <= self.top && terms.position <= self.rows
    }

    pub(super) fn is_all(self) -> bool {
        self.top.min(self.rows) == END
    }
}

impl Source {
    pub(super) fn written(&self) -> Written {
        let rows = self.shared.group.as_ref().map(|_| self.shared.progress_of(self.duty.origin));
        Written { top: self.progress(), rows: rows.unwrap_or(END) }
    }

    /// A group's sources wait for no sink. Its taps hold them back, and go on without one that is stuck.
    pub(super) fn bytes_ahead<M>(&self, ledger: &Ledger<M>, promise: u64) -> u64 {
        if self.shared.group.is_some() { 0 } else { ledger.bytes_ahead(promise) }
    }

    pub(super) fn terms(&self, position: u64, highest: u64, watermark: u64) -> ReleaseTerms {
        let (timing, step) = (&self.shared.timing, self.step());
        match timing.next(step) {
            None => ReleaseTerms { release: position, promise: position, position },
            Some(_) => ReleaseTerms {
                release: timing.release(step, highest),
                promise: timing.promise(step, watermark),
                position,
            },
        }
    }
}

//! The thread that listens to a live source, and fills a replay buffer.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tributary_connectors::{Live, Piece, SourceEvent};
use tributary_operators::Rows;
use tributary_operators::slices::MAX_TIME;
use tributary_protocol::{END, Gap, SourceState};

use super::{Clock, Entry, ReplayBuffer, Source, Stamped};
use crate::chunk::now_us;
use crate::error::Result;
use crate::shared::{PATIENCE, spawn};

const USUAL_IDLE: Duration = Duration::from_secs(10);
/// After a piece of fewer rows than this, more are left to gather for so long. It keeps the
/// buffer from filling with the overhead of single rows.
const GATHER: (usize, Duration) = (64, Duration::from_millis(4));
/// Positions start at the epoch times 2 to this power, and so lie above those of an earlier process.
const POSITION_BITS: u32 = 40;

struct Recorder {
    source: Arc<Source>,
    buffer: Arc<ReplayBuffer>,
    clock: Clock,
    position: u64,
    last_row: Instant,
    /// When the source was last asked for rows. If it had none, no row can have arrived earlier.
    asked_ms: u64,
    /// Whether it has joined a run in progress, and not yet said which windows that affects.
    lacks_the_past: bool,
}

pub(super) fn start(source: Arc<Source>, epoch: u64, is_first: bool) -> Result<Arc<ReplayBuffer>> {
    let clock = Clock::new(&source, source.duty.spec.lateness_ms.unwrap_or(0), 0)?;
    let (buffer, last_row) = (Arc::new(ReplayBuffer::default()), Instant::now());
    let (position, lacks_the_past) = (epoch.saturating_sub(1) << POSITION_BITS, !is_first);
    let (replayed, failed) = (buffer.clone(), buffer.clone());
    let recorder =
        Recorder { source, buffer, clock, position, last_row, asked_ms: 0, lacks_the_past };
    spawn("recorder", move || recorder.run(), move |error| failed.finish(Err(error)))?;
    Ok(replayed)
}

impl Recorder {
    fn run(mut self) -> Result<()> {
        if self.source.progress() < END {
            self.listen()?;
        }
        self.source.set_state(SourceState::Ended);
        self.buffer.finish(Ok(()));
        Ok(())
    }

    fn listen(&mut self) -> Result<()> {
        let source = self.source.clone();
        let mut live = Live::open(&source.duty, source.schema(), &source.files)?;
        while !self.buffer.is_closed() {
            let progress = source.progress();
            if !self.buffer.has_room(progress) {
                source.shared.await_progress(source.top, progress);
                self.last_row = Instant::now();
                continue;
            }
            self.asked_ms = now_us() / 1000;
            match live.next(PATIENCE)? {
                SourceEvent::Rows(piece) => self.take(&piece)?,
                SourceEvent::Notice(text) => source.notice(&text),
                SourceEvent::Quiet => self.pass_time(source.goes_by_arrival()),
                SourceEvent::End => break,
            }
        }
        if self.lacks_the_past {
            // Whatever it had sent from an earlier process is gone.
            self.record(None, self.gap(0, MAX_TIME));
        }
        Ok(())
    }

    fn take(&mut self, piece: &Piece) -> Result<()> {
        let now_ms = now_us() / 1000;
        let (rows, left_out) = self.clock.admit(&piece.batch, |_| now_ms)?;
        self.source.count(self.position + 1, piece, left_out, &self.clock);
        if piece.batch.num_rows() == 0 {
            self.position += 1;
            self.pass_time(false);
            return Ok(());
        }
        self.last_row = Instant::now();
        self.source.set_state(SourceState::Reading);
        let gaps = match std::mem::take(&mut self.lacks_the_past) {
            true => self.gap(0, self.clock.highest),
            false => Vec::new(),
        };
        self.record(Some(rows), gaps);
        if piece.batch.num_rows() < GATHER.0 {
            std::thread::sleep(GATHER.1);
        }
        Ok(())
    }

    /// Ingestion time and the time of arrival go on without rows. In event time, an idle source
    /// follows the others.
    fn pass_time(&mut self, is_arrival: bool) {
        let Some(next) = self.source.next_window() else { return };
        let idle = self.source.duty.spec.idle_ms.map_or(USUAL_IDLE, Duration::from_millis);
        let (before, mut gaps) = (self.clock.watermark, Vec::new());
        if self.clock.goes_by_ingestion() || is_arrival {
            self.clock.reach(if is_arrival { self.asked_ms } else { now_us() / 1000 });
            if std::mem::take(&mut self.lacks_the_past) {
                gaps = self.gap(0, self.clock.highest);
            }
        } else if self.last_row.elapsed() >= idle {
            self.source.set_state(SourceState::Idle);
            self.clock.close_before(self.source.shared.lead_of(next.step as u32));
            gaps = self.gap(before, self.clock.watermark.saturating_sub(1));
        }
        if self.clock.watermark > before {
            self.record(None, gaps);
        }
    }

    /// None if no window reads the source.
    fn gap(&self, from: u64, to: u64) -> Vec<Gap> {
        let source = &*self.source;
        let gap = |_| source.shared.timing.gap(source.step(), &source.duty.name, [from, to]);
        Vec::from_iter(source.next_window().map(gap))
    }

    fn record(&mut self, rows: Option<Rows>, gaps: Vec<Gap>) {
        self.position += 1;
        let (position, watermark) = (self.position, self.clock.watermark);
        // A gap is needed for as long as rows of its times would be.
        let highest = self.clock.highest.max(watermark.saturating_sub(1));
        let terms = self.source.terms(position, highest, watermark);
        let stamped = Stamped { position, rows, watermark, gaps };
        self.buffer.record(Entry { stamped, terms, highest });
    }
}

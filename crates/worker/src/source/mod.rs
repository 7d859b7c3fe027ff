//! A source, which outlasts plans and gives each epoch all that the sink may still need.
//!
//! Files and generators are read again (`replay`). What a live source brings is kept (`buffer`).

mod buffer;
mod clock;
mod feed;
mod ledger;
mod recorder;
mod replay;

use std::sync::{Arc, Mutex, OnceLock};

use tributary_connectors::{Files, Input, Meta, Piece, check_source};
use tributary_model::query::Column;
use tributary_model::time::{self, likely_unit, unit_in_words};
use tributary_model::wording::quoted;
use tributary_operators::Transform;
use tributary_protocol::{Counts, Lead, Origin, SourceDuty, SourceReport, SourceState, Start};

use self::buffer::{Entry, ReplayBuffer};
use self::clock::{Clock, LeftOut};
use self::feed::{Feed, ReleaseTerms, Stamped};
use self::replay::Resume;
use crate::error::{Error, Result};
use crate::shared::{Shared, lock, spawn};
use crate::task::Intake;
use crate::timing::Next;

/// The most that a source keeps, or runs ahead of the sink.
const BUFFER_BYTES: usize = 64 << 20;
/// So many malformed rows of a source get a notice each. All are counted.
const MOST_COMPLAINTS: u64 = 5;

pub(crate) struct Source {
    duty: SourceDuty,
    shared: Arc<Shared>,
    files: Files,
    /// The origin under which the sink records the progress of these rows.
    top: Origin,
    standing: Mutex<Standing>,
    resume: Mutex<Resume>,
    /// How far a file is out of order, once it has been read through for that.
    disorder_ms: OnceLock<u64>,
    buffer: Mutex<Option<Arc<ReplayBuffer>>>,
}

#[derive(Default)]
struct Standing {
    state: SourceState,
    counts: Counts,
    /// Pieces before this one are in `counts`, if they were sent at all.
    pieces: u64,
    /// By its own rows.
    watermark: Option<u64>,
    /// What a file has said of its rows. It says it again when it is read again.
    told: Vec<String>,
}

impl Source {
    pub(crate) fn new(duty: SourceDuty, shared: Arc<Shared>, files: Files) -> Arc<Self> {
        let top = shared.timing.top(duty.origin);
        let (standing, resume, disorder_ms, buffer) = Default::default();
        Arc::new(Self { duty, shared, files, top, standing, resume, disorder_ms, buffer })
    }

    /// Whether it can be read. This changes nothing.
    pub(crate) fn check(&self) -> Result<()> {
        Ok(check_source(&self.duty, self.schema(), &self.files)?)
    }

    /// Feeds a task from where the sink is, until either ends.
    pub(crate) fn feed(
        self: &Arc<Self>,
        intake: Intake,
        start: &Start,
        lacks_sources: bool,
    ) -> Result<()> {
        let (task, started_ms) = (intake.task.clone(), start.started_ms);
        let is_live = self.duty.spec.input.is_live();
        let buffer = is_live.then(|| self.buffer(task.epoch, start.is_first)).transpose()?;
        let feed = Feed::new(self.clone(), intake, lacks_sources);
        let work = move || match buffer {
            Some(buffer) => buffer.play(feed),
            None => replay::play(feed, started_ms),
        };
        spawn("source", work, move |error| task.fail(error))
    }

    fn buffer(self: &Arc<Self>, epoch: u64, is_first: bool) -> Result<Arc<ReplayBuffer>> {
        let mut slot = lock(&self.buffer);
        if let Some(buffer) = slot.as_ref().filter(|buffer| !buffer.has_failed()) {
            return Ok(buffer.clone());
        }
        Ok(slot.insert(recorder::start(self.clone(), epoch, is_first)?).clone())
    }

    /// Ends its connection.
    pub(crate) fn close(&self) {
        lock(&self.buffer).take().iter().for_each(|buffer| buffer.close());
    }

    pub(crate) fn report(&self) -> SourceReport {
        let Standing { state, counts, watermark, .. } = *lock(&self.standing);
        let next = self.next_window().zip(watermark);
        let lead = next.map(|(next, watermark)| Lead { step: next.step as u32, watermark });
        SourceReport { origin: self.duty.origin, name: self.duty.name.clone(), state, counts, lead }
    }

    fn step(&self) -> u32 {
        self.duty.origin.step
    }

    fn schema(&self) -> &[Column] {
        &self.shared.query.steps[self.step() as usize].schema
    }

    /// Whether its window reads the column of the time of arrival.
    fn goes_by_arrival(&self) -> bool {
        let column = self.next_window().and_then(|next| {
            let mut steps = next.projections.iter().rev();
            steps.try_fold(next.column?, |column, &step| self.shared.query.passed_on(step, column))
        });
        let mut arrivals =
            self.duty.spec.columns.iter().filter(|it| it.1.meta == Some(Meta::Received));
        column.is_some_and(|at| arrivals.any(|it| it.0 == self.schema()[at].name))
    }

    /// The next join or aggregation that its rows reach.
    fn next_window(&self) -> Option<&Next> {
        self.shared.timing.next(self.step())
    }

    fn transform(&self, step: usize) -> Result<Transform> {
        Transform::new(&self.shared.query, step).map_err(Error::from)
    }

    fn progress(&self) -> u64 {
        self.shared.progress_of(self.top)
    }

    fn notice(&self, text: &str) {
        self.shared.notice(format!("the source on {}: {text}", quoted(&self.duty.name)));
    }

    fn notice_once(&self, text: String) {
        let mut standing = lock(&self.standing);
        if !standing.told.contains(&text) {
            standing.told.push(text.clone());
            drop(standing);
            self.notice(&text);
        }
    }

    /// A window takes an integer for milliseconds, so another unit gives wrong windows and no error.
    fn check_unit(&self, time: u64) {
        let Some(unit) = likely_unit(time as f64).filter(|&unit| unit != "ms") else { return };
        let Some(next) = self.next_window() else { return };
        let is_read =
            next.projections.is_empty() && !matches!(self.duty.spec.input, Input::Generate(_));
        let column = next.column.filter(|_| is_read).and_then(|at| self.schema().get(at));
        if let Some(column) = column.filter(|column| column.data_type.is_integer()) {
            let (name, looks) = (quoted(&column.name), unit_in_words(unit));
            self.notice_once(format!(
                "{name} looks like {looks}, and a window takes it for milliseconds; give the column type: timestamp, unit: {unit}"
            ));
        }
    }

    /// Counts a piece, unless an earlier epoch has. `clock` has just admitted it.
    fn count(&self, number: u64, piece: &Piece, left_out: LeftOut, clock: &Clock) {
        let Clock { highest, watermark, .. } = *clock;
        let mut standing = lock(&self.standing);
        if number < standing.pieces {
            return;
        }
        let before = standing.counts;
        (standing.pieces, standing.watermark) = (number + 1, Some(watermark));
        standing.counts.rows += piece.batch.num_rows() as u64;
        standing.counts.malformed += piece.malformed;
        standing.counts.late += left_out.late;
        standing.counts.untimed += left_out.untimed;
        drop(standing);
        if before.rows == before.untimed {
            self.check_unit(highest);
        }
        let complaints = piece.complaints.iter();
        let complaints = complaints.take(MOST_COMPLAINTS.saturating_sub(before.malformed) as usize);
        complaints.for_each(|it| self.notice(&format!("a malformed row is left out: {it}")));
        if let Some(earliest) = left_out.earliest_late.filter(|_| before.late == 0) {
            let behind = highest.saturating_sub(earliest);
            let highest = time::spell(highest.min(*time::RANGE.end() as u64) as i64);
            self.notice(&format!(
                "rows come after their time has closed, and are left out: one is {behind} ms behind the highest time, {highest}; unless a wrong clock gave that, raise lateness_ms to wait for them"
            ));
        }
        if left_out.untimed > 0 && before.untimed == 0 {
            self.notice("rows have a NULL or negative timestamp, so they are in no window");
        }
    }

    fn set_state(&self, state: SourceState) {
        lock(&self.standing).state = state;
    }
}

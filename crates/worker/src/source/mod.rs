//! A source, which outlasts plans and gives each epoch all that the sink may still need.
//!
//! Files and generators are read again (`replay`). A `live` source's rows are read from its journal.

mod clock;
mod feed;
mod ledger;
mod live;
mod replay;

use std::sync::{Arc, Mutex, OnceLock};

use tributary_connectors::{Input, Meta, check_source};
use tributary_model::query::{Column, Query};
use tributary_model::time::{self, likely_unit, unit_in_words};
use tributary_model::wording::quoted;
use tributary_operators::Transform;
use tributary_operators::slices::slice_start;
use tributary_protocol::{
    Counts, END, Lead, OnMissing, Origin, Revision, SourceDuty, SourceReport, SourceState, Start,
};

use self::clock::{Clock, Limits, Verdict};
use self::feed::{Feed, ReleaseTerms, Stamped};
use self::live::Live;
use self::replay::Resume;
use crate::error::{Error, Result};
use crate::run::WorkerContext;
use crate::shared::{Shared, lock};
use crate::task::Intake;
use crate::timing::Next;

/// The most that a source runs ahead of the sink.
const BUFFER_BYTES: usize = 64 << 20;
/// So many malformed rows of a source get a notice each. All are counted.
const MOST_COMPLAINTS: u64 = 5;

pub(crate) struct Source {
    duty: SourceDuty,
    shared: Arc<Shared>,
    context: Arc<WorkerContext>,
    /// The origin under which the sink records the progress of these rows.
    top: Origin,
    standing: Mutex<Standing>,
    resume: Mutex<Resume>,
    /// How far a file is out of order, once it has been read through for that.
    disorder_ms: OnceLock<u64>,
    /// A live source's, once it has a hold on its journal.
    live: OnceLock<Live>,
}

#[derive(Default)]
struct Standing {
    state: SourceState,
    counts: Counts,
    /// Pieces before this one are in `counts`, if they were sent at all.
    pieces: u64,
    /// How far it has come by itself, and the watermark that it has sent, if a window reads it.
    lead: Option<Lead>,
    watermark: Option<u64>,
    /// The number of the last revision that it knows of.
    revision: u64,
    /// What a file has said of its rows. It says it again when it is read again.
    told: Vec<String>,
    /// In a group: the position of its last chunk, and the rows that were late for the windows of each slicing.
    position: u64,
    late: Vec<([u64; 2], u64)>,
    /// In a group, why it cannot be read.
    failure: Option<String>,
}

impl Standing {
    fn count_late(&mut self, query: &Query, stragglers: &[[u64; 2]]) {
        let mut windows: Vec<_> =
            query.steps.iter().filter_map(|it| Some(it.operation.window()?.0)).collect();
        windows.sort_by_key(|window| window.slicing());
        windows.dedup_by_key(|window| window.slicing());
        for window in windows {
            let late =
                stragglers.iter().filter(|&&[time, at]| time < slice_start(window, at)).count()
                    as u64;
            match self.late.iter_mut().find(|it| it.0 == window.slicing()) {
                Some(known) => known.1 += late,
                None => self.late.push((window.slicing(), late)),
            }
        }
    }
}

impl Source {
    pub(crate) fn new(
        duty: SourceDuty,
        shared: Arc<Shared>,
        context: Arc<WorkerContext>,
    ) -> Arc<Self> {
        let top = shared.timing.top(duty.origin);
        let (standing, resume, disorder_ms, live) = Default::default();
        let source = Self { duty, shared, context, top, standing, resume, disorder_ms, live };
        Live::restore(&source);
        Arc::new(source)
    }

    /// Whether it can be read. This changes nothing outside.
    pub(crate) fn check(&self) -> Result<()> {
        lock(&self.standing).failure = None;
        self.contain(
            check_source(&self.duty, self.schema(), &self.context.files).map_err(Error::from),
        )
    }

    /// A group's task goes on without a source that fails, since some of its queries may not read that.
    fn contain(&self, outcome: Result<()>) -> Result<()> {
        let Some(error) = outcome.as_ref().err().filter(|_| self.shared.group.is_some()) else {
            return outcome;
        };
        lock(&self.standing).failure = Some(error.to_string());
        Ok(())
    }

    /// Feeds a task from where the sink is, until either ends.
    pub(crate) fn feed(
        self: &Arc<Self>,
        intake: Intake,
        start: &Start,
        lacks_sources: bool,
    ) -> Result<()> {
        let (task, source, started_ms) = (intake.task.clone(), self.clone(), start.started_ms);
        let mut feed = Feed::new(self.clone(), intake, lacks_sources);
        if lock(&self.standing).failure.is_some() {
            return Ok(());
        } else if task.revision.is_some() && self.next_window().is_none() {
            task.spawn(async move {
                feed.send(Stamped::end()).await;
                Ok(())
            });
        } else if self.duty.spec.input.is_live() {
            let play = async move { source.contain(live::play(feed).await) };
            self.contain(Live::attach(self, start, task.epoch).map(|()| task.spawn(play)))?;
        } else {
            let play = async move { source.contain(replay::play(feed, started_ms).await) };
            if self.duty.spec.input.is_unpaced() {
                task.spawn_apart(play)?
            } else {
                task.spawn(play)
            }
        }
        Ok(())
    }

    /// The sink has written the revision `revised` whole, and `running` is the one that runs.
    pub(crate) fn settle(&self, revised: u64, running: Option<Revision>) {
        self.live.get().iter().for_each(|live| live.settle(revised, running));
        lock(&self.standing).revision = revised;
    }

    pub(crate) fn report(&self) -> SourceReport {
        let Standing { state, counts, lead, watermark, revision, position, .. } =
            *lock(&self.standing);
        let late = lock(&self.standing).late.clone();
        let failure = lock(&self.standing).failure.clone();
        let (origin, name) = (self.duty.origin, self.duty.name.clone());
        // A file or a generator has all its rows at any time.
        let reached = if self.duty.spec.input.is_live() { 0 } else { END };
        let report = SourceReport {
            origin,
            name,
            state,
            counts,
            lead,
            watermark,
            revision,
            reached,
            position,
            late,
            failure,
            ..SourceReport::default()
        };
        self.live.get().into_iter().fold(report, |report, live| live.report(self, report))
    }

    /// `own` is its watermark by its own rows or clock, and `latest` the highest time of a row that it has kept.
    fn note_time(&self, clock: &Clock, own: u64, latest: u64) {
        if let Some(next) = self.next_window() {
            let last_end =
                if latest == 0 { 0 } else { self.shared.timing.release(self.step(), latest) };
            let mut standing = lock(&self.standing);
            let known = standing.lead.unwrap_or_default();
            let (watermark, last_end) = (own.max(known.watermark), last_end.max(known.last_end));
            standing.lead = Some(Lead { step: next.step as u32, watermark, last_end });
            standing.watermark = Some(clock.watermark);
        }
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

    /// Counts a piece's rows, malformed records and complaints, and says whether no earlier epoch has.
    /// `clock` has just admitted it.
    fn count(
        &self,
        number: u64,
        (rows, malformed, complaints): (u64, u64, &[String]),
        verdict: &Verdict,
        clock: &Clock,
    ) -> bool {
        let (highest, mut standing) = (clock.highest, lock(&self.standing));
        if number < standing.pieces {
            return false;
        }
        let before = standing.counts;
        standing.pieces = number + 1;
        standing.counts.rows += rows;
        standing.counts.malformed += malformed;
        standing.counts.late += verdict.late;
        standing.counts.future += verdict.future;
        standing.counts.untimed += verdict.untimed;
        let is_shared = self.shared.timing.cover.is_some();
        if is_shared && verdict.late > 0 {
            standing.count_late(&self.shared.query, &verdict.stragglers);
        }
        drop(standing);
        if before.rows == before.untimed {
            self.check_unit(highest);
        }
        let complaints =
            complaints.iter().take(MOST_COMPLAINTS.saturating_sub(before.malformed) as usize);
        complaints.for_each(|it| self.notice(&format!("a malformed row is left out: {it}")));
        let earliest = verdict.stragglers.iter().map(|it| it[0]).min();
        if let Some(earliest) = earliest.filter(|_| before.late == 0) {
            let behind = highest.saturating_sub(earliest);
            let highest = time::spell(highest.min(*time::RANGE.end() as u64) as i64);
            let is_revised =
                self.shared.on_missing == OnMissing::Revise && self.duty.spec.input.is_live();
            let fate = match (is_revised, is_shared) {
                (true, _) => "their windows are revised",
                (_, true) => "are left out of the windows that had closed",
                _ => "are left out",
            };
            let cause = match behind <= self.duty.spec.lateness_ms.unwrap_or(0) {
                true => "windows had gone on without this source; raise idle_ms or max_lag_ms to wait for it".into(),
                false => format!("one is {behind} ms behind the highest time, {highest}; unless a wrong clock gave that, raise lateness_ms to wait for them"),
            };
            self.notice(&format!("rows come after their time has closed, and {fate}: {cause}"));
        }
        if verdict.untimed > 0 && before.untimed == 0 {
            self.notice("rows have a NULL or negative timestamp, so they are in no window");
        }
        if let Some(&[first, _]) = verdict.slices[1].0.first().filter(|_| before.future == 0) {
            let first = time::spell(first.min(*time::RANGE.end() as u64) as i64);
            self.notice(&format!(
                "rows are dated in the future, from {first} on, and are left out; set the device's clock, or raise max_future_ms"
            ));
        }
        true
    }

    fn set_state(&self, state: SourceState) {
        lock(&self.standing).state = state;
    }
}

//! Writes each result once, and only when it is committed lets the sources forget it.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use arrow::array::{ArrayRef, RecordBatch, UInt64Array, new_empty_array};
use tributary_connectors::{Positions, Results, Writer};
use tributary_model::query::Window;
use tributary_model::wording::{listed, quoted};
use tributary_operators::slices::{first_open_at, last_end_by};
use tributary_operators::{Rows, arrow_type};
use tributary_protocol::{
    END, Gap, Inherited, OnMissing, Origin, Predecessor, Progress, Revision, Spans, Start,
};

use super::lane::Lane;
use super::outbox::Outbox;
use super::{SinkBacklog, State};
use crate::chunk::{Chunk, Head, now_us};
use crate::error::{Error, Result};
use crate::flow::Seen;
use crate::shared::{Shared, lock};

type Written<T> = std::result::Result<T, tributary_connectors::Error>;

/// A sink that is never idle still commits this often.
const COMMIT_EVERY: Duration = Duration::from_millis(200);

pub(super) enum Order {
    Open(Lane, Box<Start>),
    Write(Arc<SinkBacklog>, Chunk),
}

pub(super) struct SinkWriter {
    writer: Writer,
    shared: Arc<Shared>,
    state: Arc<State>,
    outbox: Arc<Mutex<Outbox>>,
    seen: Seen,
    /// What is written and not committed.
    written: Progress,
    lanes: BTreeMap<u64, Lane>,
    is_started: bool,
}

impl Drop for SinkWriter {
    fn drop(&mut self) {
        if self.state.is_retired.load(Ordering::Acquire) {
            self.writer.retire();
        }
    }
}

impl SinkWriter {
    pub(super) fn new(
        writer: Writer,
        shared: Arc<Shared>,
        state: Arc<State>,
        outbox: Arc<Mutex<Outbox>>,
    ) -> Self {
        let (seen, written, lanes) = Default::default();
        Self { writer, shared, state, outbox, seen, written, lanes, is_started: false }
    }

    pub(super) fn work(&mut self, orders: Vec<Order>) -> Result<()> {
        let mut committed = Instant::now();
        for order in orders {
            match order {
                _ if self.state.is_stopped.load(Ordering::Acquire) => break,
                Order::Open(lane, start) => self.open(lane, &start)?,
                Order::Write(gauge, chunk) => {
                    let bytes = chunk.bytes();
                    lock(&self.state.uncommitted).push(gauge.task.clone());
                    // What a stopped epoch has left over comes again in the next.
                    if !gauge.task.is_stopped() {
                        self.take(gauge.task.epoch, chunk)?;
                    }
                    gauge.bytes.fetch_sub(bytes, Ordering::AcqRel);
                    gauge.task.mailbox.wake();
                }
            }
            if committed.elapsed() > COMMIT_EVERY {
                self.commit()?;
                committed = Instant::now();
            }
        }
        self.commit()
    }

    fn commit(&mut self) -> Result<()> {
        let stored = self.writer.commit()?;
        self.shared.learn(&std::mem::take(&mut self.written));
        let report = &mut lock(&self.state.tally).report;
        if let Some(stored) = stored.filter(|_| self.is_started) {
            self.shared.learn(&stored.progress);
            (report.rows, report.has_totals) = (stored.rows, true);
            (report.incomplete_rows, report.refused_rows) =
                (stored.incomplete_rows, stored.refused_rows);
        }
        for (&epoch, lane) in &self.lanes {
            match lane.task.revision {
                Some(revision) if lane.has_ended() => {
                    report.revised = report.revised.max(revision.number)
                }
                Some(_) => {}
                None => {
                    report.caught_up =
                        report.caught_up.max(if lane.has_caught_up() { epoch } else { 0 });
                    report.is_finished |= lane.is_over();
                }
            }
        }
        lock(&self.state.uncommitted).clear();
        Ok(())
    }

    fn open(&mut self, mut lane: Lane, start: &Start) -> Result<()> {
        if !std::mem::replace(&mut self.is_started, true) {
            if start.inherited.is_some() {
                self.writer.inherit();
            }
            self.attended(|writer, keep_going| writer.start(start.empties_sink, keep_going))?;
            start.inherited.as_ref().map_or(Ok(()), |it| self.take_over(it))?;
            self.commit()?;
            lock(&self.state.tally).report.has_started = true;
        }
        // A sink that is new to the run relies on what it has stored, and on the progress that other workers reported.
        self.shared.progress().into_iter().for_each(|(origin, at)| self.seen.skip_to(origin, at));
        let last = self.lanes.values().next_back();
        if !lane.absent.is_empty() && last.is_none_or(|last| last.absent != lane.absent) {
            let names = listed(lane.absent.iter().map(|absent| absent.name.as_str()));
            self.shared
                .notice(format!("results go on without the sources on {names}, which have failed"));
        }
        lane.note_absent(&self.shared.timing, &start.removed);
        self.lanes.retain(|_, lane| !lane.task.is_stopped());
        self.lanes.insert(lane.task.epoch, lane);
        Ok(())
    }

    /// The run before an edit may have written more than the coordinator has heard of.
    fn take_over(&mut self, Inherited { ends, writer, .. }: &Inherited) -> Result<()> {
        let Some(Predecessor { run, origins }) = writer else { return Ok(()) };
        let stored = self.attended(|writer, keep_going| writer.stored_of(*run, keep_going))?;
        let Some(stored) = stored else { return Ok(()) };
        let positions = BTreeMap::from_iter(stored.progress);
        let of_sources = origins.iter().filter_map(|(old, new)| Some((*new, *positions.get(old)?)));
        self.shared.learn(&of_sources.collect::<Progress>());
        let of_windows = positions.iter().filter(|it| *it.0 == Origin::of_step(it.0.step));
        let stored_ends: Vec<u64> = of_windows.map(|it| *it.1).collect();
        if stored_ends.len() >= ends.len().max(1) {
            self.shared.learn(&self.shared.timing.progress_after(&stored_ends));
        }
        lock(&self.state.tally).report.inherited =
            Some([stored.rows, stored.incomplete_rows, stored.refused_rows]);
        Ok(())
    }

    fn take(&mut self, epoch: u64, chunk: Chunk) -> Result<()> {
        let Some(lane) = self.lanes.get_mut(&epoch) else { return Ok(()) };
        let (origin, position, revision) =
            (chunk.head.origin, chunk.head.position, lane.task.revision);
        let written = if revision.is_some() { &lane.revised } else { &self.seen }.position(origin);
        lane.note(&chunk.head, written);
        let gaps = lane.gaps(origin).to_vec();
        let admitted =
            if revision.is_some() { &mut lane.revised } else { &mut self.seen }.admit(chunk);
        let Some(Chunk { head, rows }) = admitted else { return Ok(()) };
        if let Some(Revision { number, ends: [first, last] }) = revision {
            let mut ends = Spans::default();
            ends.add([first.max(written + 1), last.min(position)]);
            let unwritten = gaps.iter().filter(|gap| gap.source == Gap::UNWRITTEN);
            unwritten.for_each(|gap| _ = ends.take([gap.first_end, gap.last_end]));
            return ends
                .0
                .into_iter()
                .try_for_each(|it| self.revise(&head, rows.clone(), &gaps, (number, it)));
        }
        if let Some(rows) = rows {
            lock(&self.state.tally).note_latency(now_us().saturating_sub(head.sent_us));
            self.write(&head, &rows, &gaps, None)?;
        }
        gaps.iter().for_each(|gap| self.tell(gap, origin, [written, position]));
        self.written.push((origin, position));
        Ok(())
    }

    /// Writes the windows with some ends again. Those that now have no row lose their old ones.
    fn revise(
        &mut self,
        head: &Head,
        rows: Option<Rows>,
        gaps: &[Gap],
        (number, [first, last]): (u64, [u64; 2]),
    ) -> Result<()> {
        let Some(window) = self.window_of(head.origin).filter(|_| first <= last) else {
            return Ok(());
        };
        let rows = rows.map_or_else(|| self.no_rows(), |rows| Ok(rows.after(first - 1)))?;
        let count =
            rows.times.as_ref().map_or(0, |ends| ends.values().partition_point(|&end| end <= last));
        let rows = Rows {
            batch: rows.batch.slice(0, count),
            times: rows.times.map(|it| it.slice(0, count)),
        };
        self.write(head, &rows, gaps, Some((number, [first, last])))?;
        let [from, to] = [first_open_at(window, first - 1).end, last_end_by(window, last)];
        let within = |it: &Gap| Gap {
            first_end: it.first_end.max(from),
            last_end: it.last_end.min(to),
            ..it.clone()
        };
        let new = gaps.iter().filter(|it| it.source != Gap::UNWRITTEN).map(within);
        lock(&self.state.tally)
            .replace_gaps([last_end_by(window, first - 1), first_open_at(window, last).end], new);
        Ok(())
    }

    fn no_rows(&self) -> Result<Rows> {
        let columns = self.shared.query.steps.last().into_iter().flat_map(|sink| &sink.schema);
        let batch = RecordBatch::try_from_iter(
            columns.map(|it| ("", new_empty_array(&arrow_type(it.data_type)))),
        );
        Ok(Rows { batch: batch.map_err(Error::new)?, times: None })
    }

    fn window_of(&self, origin: Origin) -> Option<Window> {
        Some(self.shared.query.steps.get(origin.step as usize)?.operation.window()?.0)
    }

    /// Notes the part of a gap that lies between two positions. Those windows may have had no rows.
    fn tell(&self, gap: &Gap, origin: Origin, [written, position]: [u64; 2]) {
        let Some(window) = self.window_of(origin).filter(|_| gap.source != Gap::UNWRITTEN) else {
            return;
        };
        let next_end = first_open_at(window, written).end;
        let (first_end, last_end) = (gap.first_end.max(next_end), gap.last_end.min(position));
        let part = Gap { source: gap.source.clone(), first_end, last_end };
        if first_end <= last_end && lock(&self.state.tally).note_gap(part, written) {
            let source = quoted(&gap.source);
            self.shared.notice(format!(
                "windows miss rows of the source on {source}, from the one that ends at {first_end}"
            ));
        }
    }

    /// Writes each run of rows that miss the same sources. A revision has its number and its ends.
    fn write(
        &mut self,
        head: &Head,
        rows: &Rows,
        gaps: &[Gap],
        revision: Option<(u64, [u64; 2])>,
    ) -> Result<()> {
        let ends = rows.times.as_ref().map_or(&[][..], |times| times.values());
        let (mut from, mut replaces) = (0, revision.map(|it| it.1));
        while from < rows.len() || replaces.is_some() {
            let end = ends.get(from).copied().unwrap_or(0);
            let edges = gaps.iter().flat_map(|gap| [gap.first_end, gap.last_end.saturating_add(1)]);
            let edge = edges.filter(|&edge| edge > end).min().unwrap_or(END);
            let to =
                if ends.is_empty() { rows.len() } else { ends.partition_point(|&end| end < edge) };
            let missed = gaps
                .iter()
                .filter(|gap| from < to && (gap.first_end..=gap.last_end).contains(&end));
            let mut missing: Vec<_> = missed.map(|gap| gap.source.clone()).collect();
            missing.sort();
            missing.dedup();
            let (batch, next) =
                (self.numbered(rows.batch.slice(from, to - from), revision)?, ends.get(to));
            let positions = match head.is_result() {
                true => Positions::Ends(&ends[from..to]),
                false => Positions::Batch(head.position),
            };
            let own = replaces.map(|[first, last]| [first, next.map_or(last, |end| end - 1)]);
            (from, replaces) = (to, replaces.zip(next).map(|([_, last], &end)| [end, last]));
            if missing.first().is_none_or(|it| it != Gap::UNWRITTEN) {
                let results = Results {
                    batch: &batch,
                    missing: &missing,
                    origin: head.origin,
                    positions,
                    replaces: own,
                };
                let refused =
                    self.attended(|writer, keep_going| writer.write(&results, keep_going))?;
                let (mut tally, now_ms) =
                    (lock(&self.state.tally), self.shared.clock.now().fleet_ms());
                if batch.num_rows() as u64 > refused {
                    tally.report.written_ms = Some(now_ms);
                }
                let times = rows.times.as_ref().filter(|_| head.is_result());
                let times = times.map(|ends| ends.slice(to - batch.num_rows(), batch.num_rows()));
                lock(&self.outbox).add(
                    Rows { batch: batch.clone(), times },
                    missing.clone(),
                    now_ms,
                );
                tally.note_rows(Rows { batch, times: None }, missing, refused);
            }
        }
        Ok(())
    }

    /// Under `revise`, with the column that has the revision's number. A window's first writing has 0.
    fn numbered(
        &self,
        batch: RecordBatch,
        revision: Option<(u64, [u64; 2])>,
    ) -> Result<RecordBatch> {
        if self.shared.on_missing != OnMissing::Revise {
            return Ok(batch);
        }
        let numbers: ArrayRef =
            Arc::new(UInt64Array::from_value(revision.map_or(0, |it| it.0), batch.num_rows()));
        let columns = batch.columns().iter().cloned().chain([numbers]);
        RecordBatch::try_from_iter(columns.map(|column| ("", column))).map_err(Error::new)
    }

    /// Has the writer do something, and passes its notices on, also while it waits.
    fn attended<T>(
        &mut self,
        work: impl FnOnce(&mut Writer, &dyn Fn() -> bool) -> Written<T>,
    ) -> Result<T> {
        let notices = self.writer.notices();
        let keep_going = || {
            notices.take().into_iter().for_each(|it| self.shared.notice(format!("the sink: {it}")));
            lock(&self.state.tally).report.outage = notices.outage();
            !self.state.is_stopped.load(Ordering::Acquire)
        };
        let outcome = work(&mut self.writer, &keep_going);
        keep_going();
        outcome.map_err(Error::from)
    }
}

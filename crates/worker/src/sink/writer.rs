//! The sink's thread: it writes each result once, and only then lets the sources forget it.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;
use std::sync::{Arc, mpsc};

use tributary_connectors::{Positions, Results, Writer};
use tributary_model::wording::{listed, quoted};
use tributary_operators::Rows;
use tributary_operators::slices::first_open_at;
use tributary_protocol::{END, Gap, Origin};

use super::lane::Lane;
use super::{SinkBacklog, State};
use crate::chunk::{Chunk, Head, now_us};
use crate::error::{Error, Result};
use crate::flow::Seen;
use crate::shared::{Shared, lock};
use crate::timing::window_of;

type Written<T> = std::result::Result<T, tributary_connectors::Error>;

pub(super) enum Order {
    /// With whether the output begins anew.
    Open(Lane, bool),
    Write(Arc<SinkBacklog>, Chunk),
}

pub(super) struct SinkWriter {
    writer: Writer,
    shared: Arc<Shared>,
    state: Arc<State>,
    seen: Seen,
    lanes: BTreeMap<u64, Lane>,
    is_started: bool,
}

impl SinkWriter {
    pub(super) fn new(writer: Writer, shared: Arc<Shared>, state: Arc<State>) -> Self {
        let (seen, lanes) = (Seen::default(), BTreeMap::new());
        Self { writer, shared, state, seen, lanes, is_started: false }
    }

    pub(super) fn run(mut self, orders: &mpsc::Receiver<Order>) -> Result<()> {
        for order in orders {
            match order {
                _ if self.state.is_stopped.load(Ordering::Acquire) => break,
                Order::Open(lane, is_afresh) => self.open(lane, is_afresh)?,
                Order::Write(gauge, chunk) => {
                    let bytes = chunk.bytes();
                    self.take(gauge.task.epoch, chunk)?;
                    gauge.bytes.fetch_sub(bytes, Ordering::AcqRel);
                    gauge.task.mailbox.wake();
                }
            }
        }
        Ok(())
    }

    fn open(&mut self, mut lane: Lane, is_afresh: bool) -> Result<()> {
        if !std::mem::replace(&mut self.is_started, true) {
            self.attended(|writer, keep_going| writer.start(is_afresh, keep_going))?;
            lock(&self.state.tally).report.has_started = true;
        }
        // A sink that is new to the run relies on the progress that other workers reported.
        self.shared.progress().into_iter().for_each(|(origin, at)| self.seen.skip_to(origin, at));
        let last = self.lanes.values().next_back();
        if !lane.absent.is_empty() && last.is_none_or(|last| last.absent != lane.absent) {
            let names = listed(lane.absent.iter().map(|absent| absent.name.as_str()));
            self.shared
                .notice(format!("results go on without the sources on {names}, which have failed"));
        }
        // Its streams may have no sources at all.
        lock(&self.state.tally).report.is_finished |= lane.has_ended() && lane.absent.is_empty();
        lane.note_absent(&self.shared.timing);
        self.lanes.retain(|_, lane| !lane.task.is_stopped());
        self.lanes.insert(lane.task.epoch, lane);
        Ok(())
    }

    fn take(&mut self, epoch: u64, chunk: Chunk) -> Result<()> {
        // What a stopped epoch had left over comes again in the next.
        let Some(lane) = self.lanes.get_mut(&epoch) else { return Ok(()) };
        let (origin, position) = (chunk.head.origin, chunk.head.position);
        let written = self.seen.position(origin);
        lane.note(&chunk.head, written);
        let (gaps, has_caught_up, has_ended) =
            (lane.gaps(origin).to_vec(), lane.has_caught_up(), lane.has_ended());
        if let Some(Chunk { head, rows }) = self.seen.admit(chunk) {
            if let Some(rows) = rows {
                lock(&self.state.tally).note_latency(now_us().saturating_sub(head.sent_us));
                self.write(&head, &rows, &gaps)?;
            }
            gaps.iter().for_each(|gap| self.tell(gap, origin, [written, position]));
            self.shared.learn(&[(origin, position)]);
        }
        let report = &mut lock(&self.state.tally).report;
        report.caught_up = report.caught_up.max(if has_caught_up { epoch } else { 0 });
        report.is_finished |= has_ended;
        Ok(())
    }

    /// Notes the part of a gap that lies between two positions. Those windows may have had no rows.
    fn tell(&self, gap: &Gap, origin: Origin, [written, position]: [u64; 2]) {
        let step = self.shared.query.steps.get(origin.step as usize);
        let Some((window, _)) = step.and_then(|step| window_of(&step.operation)) else { return };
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

    /// Writes each run of rows that miss the same sources.
    fn write(&mut self, head: &Head, rows: &Rows, gaps: &[Gap]) -> Result<()> {
        let ends = rows.times.as_ref().map_or(&[][..], |times| times.values());
        let mut from = 0;
        while from < rows.len() {
            let end = ends.get(from).copied().unwrap_or(0);
            let edges = gaps.iter().flat_map(|gap| [gap.first_end, gap.last_end.saturating_add(1)]);
            let edge = edges.filter(|&edge| edge > end).min().unwrap_or(END);
            let to =
                if ends.is_empty() { rows.len() } else { ends.partition_point(|&end| end < edge) };
            let missed = gaps.iter().filter(|gap| (gap.first_end..=gap.last_end).contains(&end));
            let mut missing: Vec<_> = missed.map(|gap| gap.source.clone()).collect();
            missing.sort();
            missing.dedup();
            let batch = rows.batch.slice(from, to - from);
            let positions = match head.is_result() {
                true => Positions::Ends(&ends[from..to]),
                false => Positions::Batch(head.position),
            };
            let results =
                Results { batch: &batch, missing: &missing, origin: head.origin, positions };
            let refused = self.attended(|writer, keep_going| writer.write(&results, keep_going))?;
            lock(&self.state.tally).note_rows(Rows { batch, times: None }, missing, refused);
            from = to;
        }
        Ok(())
    }

    /// Has the writer do something, and passes its notices on, also while it waits.
    fn attended<T>(
        &mut self,
        work: impl FnOnce(&mut Writer, &dyn Fn() -> bool) -> Written<T>,
    ) -> Result<T> {
        let notices = self.writer.notices();
        let keep_going = || {
            notices.take().into_iter().for_each(|it| self.shared.notice(format!("the sink: {it}")));
            !self.state.is_stopped.load(Ordering::Acquire)
        };
        let outcome = work(&mut self.writer, &keep_going);
        keep_going();
        outcome.map_err(Error::from)
    }
}

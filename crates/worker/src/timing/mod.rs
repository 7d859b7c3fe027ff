//! How time runs through a query: which window reads each origin, and what that means for the sink.

use std::collections::{BTreeMap, BTreeSet};

use tributary_model::query::{Expr, Op, Operation, Query, Reading, Statistic, Window};
use tributary_model::time::HOUR;
use tributary_operators::slices::{
    first_open_at, last_end_by, last_end_with, slice_start, start_of,
};
use tributary_protocol::{END, Gap, Origin, Progress, clocks};

use crate::error::{Error, Result};

const BOUNDS: usize = Window::BOUNDS.len();

/// For each step, the join or aggregation that its rows reach next.
pub(crate) struct Timing {
    next: Vec<Option<Next>>,
    is_source: Vec<bool>,
    /// In a group, the windows by which all its sources go.
    pub(crate) cover: Option<Window>,
    /// The windows of a group that read streams of several clocks, and for each clock the others that it meets there.
    pub(crate) joint: BTreeSet<usize>,
    pub(crate) partners: BTreeMap<u32, BTreeSet<u32>>,
}

pub(crate) struct Next {
    pub(crate) step: usize,
    /// 1 for a join's right input.
    pub(crate) side: usize,
    pub(crate) window: Window,
    /// The projections and lookups on the way there.
    pub(crate) projections: Vec<usize>,
    /// The column of times after those; none for ingestion time.
    pub(crate) column: Option<usize>,
    /// Only if the rows are themselves results of windows.
    earlier: Option<(Window, ResultTime)>,
}

/// Where the time of a window's result lies.
#[derive(Clone, Copy, PartialEq)]
enum ResultTime {
    /// From the window's start to its end.
    Within,
    AtEnd,
    /// Ingestion time: a result counts as coming in at its window's last millisecond.
    JustBeforeEnd,
    Anywhere,
}

impl Timing {
    pub(crate) fn of(query: &Query) -> Self {
        let mut readers = vec![None; query.steps.len()];
        for (reader, step) in query.steps.iter().enumerate() {
            step.inputs.iter().zip(0..).for_each(|(&at, side)| readers[at] = Some((reader, side)));
        }
        let next = (0..query.steps.len()).map(|step| Next::find(query, &readers, step)).collect();
        let is_source = query.steps.iter().map(|step| step.inputs.is_empty()).collect();
        Self { next, is_source, cover: None, joint: BTreeSet::new(), partners: BTreeMap::new() }
    }

    /// A group's sources go as if one window read them, which covers the real ones and has their clock for its step.
    pub(crate) fn of_group(query: &Query, Reading { window, times }: &Reading) -> Self {
        let (mut timing, clocks) = (Self { cover: *window, ..Self::of(query) }, clocks(query));
        timing.next.fill_with(|| None);
        for (source, stream) in query.sources() {
            let column = times.get(&stream).copied().flatten();
            timing.next[source] = window.zip(clocks.get(&stream)).map(|(window, &clock)| Next {
                step: clock as usize,
                side: 0,
                window,
                projections: Vec::new(),
                column,
                earlier: None,
            });
        }
        for step in (0..query.steps.len()).filter(|&it| query.steps[it].is_blocking()) {
            let own: BTreeSet<u32> =
                query.streams_below(step).iter().map(|it| clocks[it]).collect();
            for clock in own.iter().filter(|_| own.len() > 1) {
                timing
                    .partners
                    .entry(*clock)
                    .or_default()
                    .extend(own.iter().filter(|it| *it != clock));
                timing.joint.insert(step);
            }
        }
        timing
    }

    /// Refuses a query whose windows could close only at the end of its input.
    pub(crate) fn check_endless(&self) -> Result<()> {
        let is_unbounded = |next: &&Next| matches!(next.earlier, Some((_, ResultTime::Anywhere)));
        match self.next.iter().flatten().find(is_unbounded) {
            None => Ok(()),
            Some(next) => Err(Error(format!(
                "the window of step {} reads the result of another window by a time that need not lie in it, so on endless sources it would never close; use that window's start, its end, its timestamp, or MIN, MAX, FIRST or LAST of that",
                next.step
            ))),
        }
    }

    pub(crate) fn next(&self, step: u32) -> Option<&Next> {
        self.next.get(step as usize)?.as_ref()
    }

    pub(crate) fn is_source(&self, origin: Origin) -> bool {
        self.is_source.get(origin.step as usize) == Some(&true)
    }

    fn above(&self, step: u32) -> impl Iterator<Item = &Next> {
        std::iter::successors(self.next(step), |next| self.next(next.step as u32))
    }

    /// The origin under which the sink counts what comes of this one.
    pub(crate) fn top(&self, origin: Origin) -> Origin {
        match self.above(origin.step).last() {
            Some(last) => Origin::of_step(last.step as u32),
            None if self.is_source(origin) => origin,
            None => Origin::of_step(origin.step),
        }
    }

    /// The sink's progress from which a source's rows up to this time are not needed any more.
    pub(crate) fn release(&self, source: u32, time: u64) -> u64 {
        self.above(source).fold(time, |time, next| match next.earlier {
            Some((_, ResultTime::Anywhere)) => END,
            _ => last_end_with(next.window, time),
        })
    }

    /// The progress that the sink can make while a source stays at this watermark.
    pub(crate) fn promise(&self, source: u32, watermark: u64) -> u64 {
        let close = |reached, next: &Next| closed_by(next.window, next.watermark_after(reached));
        self.above(source).fold(watermark, close)
    }

    /// How long before the end of a result's window a source's row may lie, at most.
    pub(crate) fn reach_ms(&self, source: u32) -> u64 {
        // A day of a zone's clocks may be two hours longer.
        let length = |next: &Next| {
            next.window.size_ms.saturating_add(next.window.zone.map_or(0, |_| 2 * HOUR as u64))
        };
        self.above(source).map(length).fold(0, u64::saturating_add)
    }

    /// The windows whose results go to the sink.
    pub(crate) fn last_windows(&self) -> BTreeMap<Origin, Window> {
        let sources = (0..self.next.len() as u32).filter(|&step| self.is_source[step as usize]);
        let last = sources.filter_map(|it| self.above(it).last());
        last.map(|it| (Origin::of_step(it.step as u32), it.window)).collect()
    }

    /// Where a run begins that follows an edit. `ends` are how far the one before wrote its last windows.
    pub(crate) fn progress_after(&self, ends: &[u64]) -> Progress {
        let tops = self.last_windows();
        let (is_alike, least) = (tops.len() == ends.len(), ends.iter().min().copied().unwrap_or(0));
        let written = |(at, (origin, window)): (usize, (Origin, Window))| {
            (origin, closed_by(window, if is_alike { ends[at] } else { least }))
        };
        tops.into_iter().enumerate().map(written).collect()
    }

    /// The results that rows of a source from one time to another would have been part of.
    pub(crate) fn gap(&self, source: u32, name: &str, [from, to]: [u64; 2]) -> Gap {
        let first_end = self.above(source).fold(from, |reached, next| {
            let time = match next.earlier {
                None => reached,
                Some((_, ResultTime::Anywhere)) => 0,
                Some((window, ResultTime::Within)) => start_of(window, reached),
                Some((_, ResultTime::AtEnd)) => reached,
                Some((_, ResultTime::JustBeforeEnd)) => reached - 1,
            };
            // A shorter window than the cover may end before its first.
            let end = first_open_at(next.window, time).end;
            if self.cover.is_some() { time.saturating_add(1) } else { end }
        });
        Gap { source: name.to_owned(), first_end, last_end: self.release(source, to) }
    }
}

/// The position of a window's results at a watermark.
pub(crate) fn closed_by(window: Window, watermark: u64) -> u64 {
    if watermark == END { END } else { last_end_by(window, watermark) }
}

impl Next {
    fn find(query: &Query, readers: &[Option<(usize, usize)>], origin: usize) -> Option<Self> {
        let (mut at, mut projections) = (origin, Vec::new());
        loop {
            let (step, side) = readers[at]?;
            let operation = &query.steps[step].operation;
            if let Some((window, columns)) = operation.window() {
                let mut next =
                    Self { step, side, window, projections, column: columns[side], earlier: None };
                next.skip_plain_projections(query);
                let earlier = query.steps[origin].operation.window();
                next.earlier = earlier.map(|(window, _)| (window, next.lies(query, origin)));
                return Some(next);
            }
            let reshapes = matches!(operation, Operation::Project(_) | Operation::Lookup(_));
            projections.extend(reshapes.then_some(step));
            at = step;
        }
    }

    /// Those that only pass the time on need not run to find it.
    fn skip_plain_projections(&mut self, query: &Query) {
        while let Some(&step) = self.projections.last() {
            if let (Some(at), Operation::Project(project)) =
                (self.column, &query.steps[step].operation)
            {
                let Some(earlier) = plain_column(&project.outputs[at]) else { return };
                self.column = Some(earlier);
            }
            self.projections.pop();
        }
    }

    fn lies(&self, query: &Query, origin: usize) -> ResultTime {
        let Some(column) = self.column else { return ResultTime::JustBeforeEnd };
        if !self.projections.is_empty() {
            return ResultTime::Anywhere;
        }
        let step = &query.steps[origin];
        let (at, is_own_time) = match &step.operation {
            Operation::Join(join) => {
                let (at, width) = (join.outputs[column], query.steps[step.inputs[0]].schema.len());
                let times = join.timestamps.map(|[left, right]| [left, width + right]);
                (at, times.is_some_and(|times| times.iter().any(|time| BOUNDS + time == at)))
            }
            Operation::Aggregate(aggregate) => {
                let at = aggregate.outputs[column];
                let extremes = aggregate.calls.iter().map(|call| match call.statistic {
                    Statistic::Min | Statistic::Max | Statistic::First | Statistic::Last => {
                        call.argument.as_ref()
                    }
                    _ => None,
                });
                let mut values = aggregate.keys.iter().map(Some).chain(extremes);
                let value = at.checked_sub(BOUNDS).and_then(|at| values.nth(at)?);
                (at, value.and_then(plain_column).is_some_and(|it| Some(it) == aggregate.timestamp))
            }
            _ => return ResultTime::Anywhere,
        };
        match at {
            1 => ResultTime::AtEnd,
            _ if at == 0 || is_own_time => ResultTime::Within,
            _ => ResultTime::Anywhere,
        }
    }

    /// The watermark that an origin has here: a source by its own, and results by their position.
    pub(crate) fn watermark_after(&self, reached: u64) -> u64 {
        let time = match self.earlier {
            _ if reached == END => return END,
            None => reached,
            Some((_, ResultTime::Anywhere)) => 0,
            Some((window, lies)) => {
                let open = first_open_at(window, reached);
                match lies {
                    ResultTime::AtEnd => open.end,
                    ResultTime::JustBeforeEnd => open.end.saturating_sub(1),
                    _ => open.start,
                }
            }
        };
        slice_start(self.window, time)
    }
}

/// The column whose integers an expression has, perhaps widened.
fn plain_column(expr: &Expr) -> Option<usize> {
    match (&expr.op, expr.args.first()) {
        (Op::Cast, Some(inner))
            if inner.data_type.is_time()
                && expr.data_type.is_integer()
                && inner.data_type.fits_in(expr.data_type) =>
        {
            plain_column(inner)
        }
        _ => expr.as_column(),
    }
}

#[cfg(test)]
mod tests;

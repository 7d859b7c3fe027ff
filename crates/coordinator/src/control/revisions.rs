//! Under `revise`: which windows are due to be computed again, and the deployment that does it.
//!
//! A window is due if a plan lacked one of its sources, which is known here, or if a source says so.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tributary_protocol::{END, OnMissing, Revision, RunId, SourceReport, Spans, Start};

use super::{Context, Deployable, Epoch, Feed, Ms, Tally};

/// A revision's epoch is this plus its number.
const FIRST_EPOCH: u64 = 1 << 32;
/// After a revision, and after one that has failed.
const PAUSES: [Ms; 2] = [1000, 10_000];
/// One revision holds all its windows in memory, so it covers this long at most. A range that is
/// longer than the second is one without a known beginning, and is taken whole.
const LONGEST_MS: [u64; 2] = [3_600_000, 30 * 86_400_000];

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Revisions {
    /// By step and name.
    absences: BTreeMap<String, Absence>,
    /// The windows up to here were written before an edit or the removal of a source, and stay as they are.
    pub(super) floor: u64,
    /// The number of the last that was begun, and of the last that was written whole.
    begun: u64,
    pub(crate) done: u64,
    #[serde(skip)]
    pub(super) running: Option<Epoch>,
    #[serde(skip)]
    next_at: Ms,
}

/// The ends of the windows that were written while the plan lacked a source.
#[derive(Default, Serialize, Deserialize)]
struct Absence {
    /// The first of them, until the sink writes nothing without the source any more.
    since: Option<u64>,
    earlier: Spans,
}

fn key(feed: &Feed) -> String {
    format!("{}/{}", feed.duty.origin.step, feed.duty.name)
}

fn report<'a>(tally: &'a Tally, feed: &Feed) -> Option<&'a SourceReport> {
    tally.parts.get(&feed.node)?.latest.sources.iter().find(|it| it.origin == feed.duty.origin)
}

impl Revisions {
    /// Those of a run that may not touch what was written so far.
    pub(super) fn after(&self, floor: u64) -> Self {
        Self { floor, begun: self.begun, done: self.done, ..Self::default() }
    }

    /// An epoch of this plan starts.
    pub(super) fn note_plan(&mut self, plan: &Deployable, tally: &Tally) {
        let feeds =
            plan.lowered.sources.iter().filter(|_| plan.lowered.on_missing == OnMissing::Revise);
        let first = tally.ends().min().unwrap_or(0).saturating_add(1);
        let mut before = std::mem::take(&mut self.absences);
        for feed in feeds {
            let mut absence = before.remove(&key(feed)).unwrap_or_default();
            absence.since = absence.since.or(feed.is_absent.then_some(first));
            if absence.since.is_some() || !absence.earlier.0.is_empty() {
                self.absences.insert(key(feed), absence);
            }
        }
    }

    /// Ends the absences of the sources that the plan has. The sink must write for no earlier epoch any more.
    pub(super) fn close_absences(&mut self, plan: &Deployable, tally: &Tally) -> bool {
        let mut has_closed = false;
        for feed in plan.lowered.sources.iter().filter(|feed| !feed.is_absent) {
            if let Some(absence) = self.absences.get_mut(&key(feed))
                && let Some(first) = absence.since.take()
            {
                absence.earlier.add([first, tally.ends().max().unwrap_or(0)]);
                has_closed = true;
            }
        }
        has_closed
    }

    /// The ends of some windows that are written, and that a source now has more rows for.
    pub(super) fn due(&self, plan: &Deployable, tally: &Tally) -> Option<[u64; 2]> {
        let (mut due, mut first) = (Spans::default(), self.floor.saturating_add(1));
        let written =
            tally.ends().min().filter(|_| plan.lowered.on_missing == OnMissing::Revise)?;
        for feed in &plan.lowered.sources {
            let absence = self.absences.get(&key(feed));
            // Windows that have the rows of a source that is away now would lose them.
            first =
                first.max(absence.and_then(|it| it.since).filter(|_| feed.is_absent).unwrap_or(0));
            if let Some(source) =
                report(tally, feed).filter(|it| !feed.is_absent && it.revision >= self.done)
            {
                let owed = absence.into_iter().flat_map(|it| &it.earlier.0).chain(&source.owed.0);
                owed.for_each(|&[first, last]| due.add([first, last.min(source.reached)]));
            }
        }
        let [first, last] = due.take([first, written]).0.pop()?;
        Some([
            if last - first > LONGEST_MS[1] {
                first
            } else {
                first.max(last.saturating_sub(LONGEST_MS[0]))
            },
            last,
        ])
    }

    /// Begins, starts or ends a revision beside an epoch that runs undisturbed. Says whether anything has changed.
    pub(super) fn step(
        &mut self,
        (run, main, sink): (RunId, &Epoch, &str),
        tally: &mut Tally,
        cx: &Context,
    ) -> bool {
        let Some((plan, start)) = main.plan.as_ref().zip(main.start.as_ref()) else { return false };
        let Some(mut epoch) = self.running.take() else { return self.begin(plan, tally, cx) };
        let Revision { number, ends } =
            epoch.revision.unwrap_or(Revision { number: 0, ends: [END, 0] });
        let is_late = epoch.states(run, cx.roster).any(|(_, state)| state.is_none());
        if let Some((node, reason)) = epoch.failure(run, cx.roster) {
            tally.add_notice(&node, format!("a revision has failed, and is tried again: {reason}"));
            self.next_at = cx.now + PAUSES[1];
        } else if tally.sink_on(sink).is_some_and(|sink| sink.revised == number) {
            let present = plan.lowered.sources.iter().filter(|feed| !feed.is_absent);
            present.for_each(|feed| {
                self.absences
                    .get_mut(&key(feed))
                    .into_iter()
                    .for_each(|it| _ = it.earlier.take(ends))
            });
            tally.revise_gaps(ends);
            (self.done, self.next_at) = (number, cx.now + PAUSES[0]);
        } else if epoch.start.is_none() || !is_late {
            let starts = epoch.start.is_none() && !is_late;
            if starts {
                epoch.start = Some(Start { empties_sink: false, ..start.clone() });
            }
            self.running = Some(epoch);
            return starts;
        }
        true
    }

    fn begin(&mut self, plan: &Arc<Deployable>, tally: &Tally, cx: &Context) -> bool {
        let Some(ends) = self.due(plan, tally).filter(|_| cx.now >= self.next_at) else {
            return false;
        };
        self.begun += 1;
        let epoch = Epoch::new(FIRST_EPOCH + self.begun, plan, cx.roster, cx.now);
        self.running =
            Some(Epoch { revision: Some(Revision { number: self.begun, ends }), ..epoch });
        true
    }
}

//! What the sink knows of one epoch.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use tributary_operators::slices::first_open_at;
use tributary_protocol::{Absent, END, Gap, Origin};

use crate::chunk::Head;
use crate::flow::{Seen, note_gap};
use crate::shared::Handle;
use crate::timing::Timing;

pub(super) struct Lane {
    pub(super) task: Arc<Handle>,
    pub(super) absent: Vec<Absent>,
    /// A revision counts its windows apart from the others.
    pub(super) revised: Seen,
    origins: usize,
    /// The windows that this epoch computes without all rows of a source.
    gaps: HashMap<Origin, Vec<Gap>>,
    /// The origins that it has brought as far as the sink was.
    level: HashSet<Origin>,
    ended: HashSet<Origin>,
}

impl Lane {
    pub(super) fn new(task: Arc<Handle>, absent: Vec<Absent>, origins: u32) -> Self {
        let (revised, gaps, level, ended) = Default::default();
        Self { task, absent, revised, origins: origins as usize, gaps, level, ended }
    }

    /// A source that the plan lacks is missing from every window. One that was `removed` may have had rows
    /// for one more window than it has reported.
    pub(super) fn note_absent(&mut self, timing: &Timing, removed: &[Gap]) {
        for (origin, window) in timing.last_windows() {
            for gap in removed {
                let last_end = first_open_at(window, gap.last_end).end;
                note_gap(self.gaps.entry(origin).or_default(), Gap { last_end, ..gap.clone() });
            }
        }
        for Absent { step, name } in self.absent.iter().filter(|it| timing.next(it.step).is_some())
        {
            let gap = Gap { source: name.clone(), first_end: 0, last_end: END };
            note_gap(self.gaps.entry(timing.top(Origin::of_step(*step))).or_default(), gap);
        }
    }

    /// `written` is how far the sink has come with the chunk's origin.
    pub(super) fn note(&mut self, head: &Head, written: u64) {
        let gaps = self.gaps.entry(head.origin).or_default();
        head.gaps.iter().for_each(|gap| note_gap(gaps, gap.clone()));
        gaps.retain(|gap| gap.last_end > written);
        self.level.extend((head.position >= written).then_some(head.origin));
        self.ended.extend((head.position == END).then_some(head.origin));
    }

    pub(super) fn gaps(&self, origin: Origin) -> &[Gap] {
        self.gaps.get(&origin).map_or(&[], Vec::as_slice)
    }

    pub(super) fn has_caught_up(&self) -> bool {
        self.level.len() >= self.origins
    }

    /// A query's streams may have no sources at all, but it does not end only because all are absent.
    pub(super) fn is_over(&self) -> bool {
        self.has_ended() && (self.origins > 0 || self.absent.is_empty())
    }

    pub(super) fn has_ended(&self) -> bool {
        self.ended.len() >= self.origins
    }
}

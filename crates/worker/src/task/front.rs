//! How far in time an inlet has come. Reading the one that is behind first keeps a window's state
//! small: rows of an input that is ahead can only wait there.

use foldhash::HashMap;
use tributary_protocol::Origin;

use crate::chunk::Head;
use crate::timing::Timing;

#[derive(Default)]
pub(super) struct Front {
    /// The join or aggregation that its rows reach next, once that is known.
    step: Option<usize>,
    watermarks: HashMap<Origin, u64>,
    /// The lowest of those.
    pub(super) watermark: u64,
}

impl Front {
    pub(super) fn note(&mut self, head: &Head, timing: &Timing) {
        let is_partial = !head.is_result() && !timing.is_source(head.origin);
        let next = timing.next(head.origin.step).map(|next| next.step);
        self.step = if is_partial { Some(head.origin.step as usize) } else { next };
        if self.watermarks.insert(head.stream(), head.watermark) != Some(head.watermark) {
            self.watermark = self.watermarks.values().copied().min().unwrap_or(0);
        }
    }

    /// Where it stands, if a window reads it.
    pub(super) fn place(&self) -> Option<(usize, u64)> {
        self.step.map(|step| (step, self.watermark))
    }
}

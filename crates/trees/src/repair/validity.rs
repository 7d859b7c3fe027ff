//! Makes a tree valid again: by local moves, or else from a fresh placement.

use tributary_model::wording::counted;
use tributary_model::{Message, Progress, Setting, message};

use super::replan::Fresh;
use super::report::too_many_moves;
use super::{Live, Outcome, RepairError};
use crate::problem::PLACED_AFRESH;

impl Live {
    /// First with the moves that keep latency low; if those are too many, with the fewest; and if
    /// local moves find no room, from a fresh placement.
    pub(super) fn make_valid(
        &mut self,
        touched: &[u32],
        most_moves: usize,
        progress: Progress,
    ) -> Outcome {
        let (mark, splits) = (self.state.mark(), self.state.split_streams());
        let mut fewest = usize::MAX;
        for is_frugal in [false, true] {
            let is_valid = self.mend_locally(touched, is_frugal);
            if is_valid && self.state.totals.moves <= most_moves {
                let split = self.state.split_streams().saturating_sub(splits);
                return Ok((split > 0).then(|| split_warning(split)).into_iter().collect());
            }
            fewest = if is_valid { fewest.min(self.state.totals.moves) } else { fewest };
            self.state.roll_back(mark);
            if !is_valid {
                break;
            }
        }
        if fewest == usize::MAX {
            let mut fresh = self.fresh(progress)?;
            self.search().take_over(&fresh);
            self.search().go_back();
            fewest = self.state.totals.moves;
            fresh.warnings.push(PLACED_AFRESH.into());
            if fewest <= most_moves {
                return Ok(fresh.warnings);
            }
        }
        Err(too_many_moves(fewest, most_moves))
    }

    /// Returns whether the tree is valid now.
    fn mend_locally(&mut self, touched: &[u32], is_frugal: bool) -> bool {
        let most_aggregators = self.settings.limits.max_aggregators;
        let mut search = self.search();
        if is_frugal {
            let preferences = &mut search.preferences;
            preferences.min_gain_ms += 1e9 * preferences.tie_ms;
            preferences.displacement_ms += preferences.min_gain_ms;
        }
        let orphans = search.cut_violations(touched);
        let attached = orphans.iter().copied().filter(|&node| search.state.reaches_sink(node));
        search.hints = attached.take(8).collect();
        search.adopt(orphans, 1).is_empty()
            && most_aggregators.is_none_or(|most| self.state.aggregators() <= most as usize)
    }

    pub(super) fn fresh(&self, progress: Progress) -> Result<Fresh, RepairError> {
        Fresh::of(&self.state, &self.settings, progress).map_err(super::failed)
    }
}

fn split_warning(streams: usize) -> Message {
    let whole = format!("no node can take {} whole", counted(streams, "stream"));
    message!(
        "{}, so the tree splits it over several parents ({} refuses instead)",
        whole,
        Setting::NoSplit
    )
}

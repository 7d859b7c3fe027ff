//! Stops a tree from drifting, with moves that the changes have earned.

use tributary_model::Progress;

use super::Live;
use super::events::Touched;

/// A tree is reviewed when it has drifted by this share of its latency, and replaced when a fresh
/// one is better by this share.
const DRIFT: f64 = 0.003;
/// A tree that a fresh one beats by this share is replaced even without credit.
const SHOCK: f64 = 0.02;
/// No review for drift starts with less credit.
pub(super) const LEAST_CREDIT: usize = 150;

impl Live {
    pub(super) fn review_if_due(
        &mut self,
        touched: &Touched,
        credit: usize,
        most_moves: usize,
        progress: Progress,
    ) {
        let full_credit = self.state.network.present.max(LEAST_CREDIT);
        self.credit = (self.credit + credit).min(full_credit);
        // A tree that was carried over has no earlier stretch to compare with.
        let has_drifted = touched.sweeps || self.has_worsened(DRIFT);
        let awaited = if has_drifted { self.awaited_credit.min(full_credit) } else { full_credit };
        if touched.sink_moved || self.credit >= awaited {
            self.review(touched.sink_moved, most_moves, progress);
        }
        if self.has_worsened(SHOCK) || (touched.sweeps && !self.is_within(SHOCK)) {
            let mark = self.state.mark();
            self.replace_if_better(SHOCK, false, most_moves, progress);
            if self.state.mark() != mark {
                self.search().sweep(most_moves);
            }
            self.recompute();
        }
    }

    fn has_worsened(&self, share: f64) -> bool {
        self.state.stretch() > self.reviewed_stretch * (1.0 + share)
    }

    /// Whether no tree can be better by this share. Measurements have no such simple bound.
    fn is_within(&self, share: f64) -> bool {
        self.state.network.measured().is_none() && self.state.stretch() <= 1.0 + share
    }

    /// Spends the credit: on single moves, and if a fresh tree is still clearly better, on that.
    /// Single moves cannot follow a sink, so they then come second.
    fn review(&mut self, sink_moved: bool, most_moves: usize, progress: Progress) {
        progress(&"reviewing the whole tree");
        let before = self.state.totals.moves;
        let most_moves = most_moves.min(before + self.credit);
        self.state.recount();
        if !sink_moved {
            self.search().sweep(most_moves);
        }
        let is_too_deep = sink_moved && self.state.depth() > self.preferences.depth;
        let mark = self.state.mark();
        let is_settled = match self.is_within(DRIFT) && !is_too_deep {
            true => self.state.totals.moves < most_moves,
            false => self.replace_if_better(DRIFT, is_too_deep, most_moves, progress),
        };
        if sink_moved || self.state.mark() != mark {
            self.search().sweep(most_moves);
        }
        if is_settled || self.credit >= self.state.network.present {
            (self.credit, self.awaited_credit) = (0, LEAST_CREDIT);
            self.recompute();
        } else {
            self.credit -= self.state.totals.moves.saturating_sub(before).min(self.credit);
            self.awaited_credit = (2 * self.credit).max(2 * self.awaited_credit);
        }
    }

    /// Returns false if a fresh tree is better by this share, but too many moves away.
    fn replace_if_better(
        &mut self,
        share: f64,
        is_too_deep: bool,
        most_moves: usize,
        progress: Progress,
    ) -> bool {
        let Ok(fresh) = self.fresh(progress) else { return true };
        let (before, mark) = (self.state.totals, self.state.mark());
        let (splits, depth) = (self.state.split_streams(), self.state.depth());
        self.search().take_over(&fresh);
        let is_shallower = is_too_deep && self.state.depth() < depth;
        let is_better = (is_shallower
            || self.state.totals.latency_ms * (1.0 + share) < before.latency_ms)
            && self.state.split_streams() <= splits;
        if is_better {
            self.search().go_back();
        }
        let after = self.state.totals;
        let least_ms =
            after.moves.saturating_sub(before.moves).max(1) as f64 * self.preferences.min_gain_ms;
        let pays = is_better && (is_shallower || before.latency_ms - after.latency_ms >= least_ms);
        if !pays || after.moves > most_moves {
            self.state.roll_back(mark);
        }
        !pays || after.moves <= most_moves
    }
}

//! How far a run has come.

use serde::{Deserialize, Serialize};
use tributary_connectors::Origin;

/// The watermark and the position of a stream that has ended.
pub const END: u64 = u64::MAX;

/// What the sink has written, for each origin that it reads without a window in between: of a
/// source so many batches, and of a join or an aggregation all windows that end by this time.
pub type Progress = Vec<(Origin, u64)>;

/// How far the sources of a window have come by themselves. Those that are idle or lag follow it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Lead {
    /// The join or aggregation.
    pub step: u32,
    /// The highest of their watermarks, in milliseconds of event time.
    pub watermark: u64,
    /// The end of the query's last window that holds a row. While all is quiet, time stops there.
    #[serde(default)]
    pub last_end: u64,
}

/// A set of times or of windows' ends, as ranges with both bounds, in order and apart.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spans(pub Vec<[u64; 2]>);

impl Spans {
    /// With more, the two closest are joined. The set then has more than was put in.
    const MOST: usize = 64;

    /// Adds a range, unless it is empty.
    pub fn add(&mut self, [mut first, mut last]: [u64; 2]) {
        if first > last {
            return;
        }
        let touches =
            |it: &mut [u64; 2]| it[0] <= last.saturating_add(1) && first <= it[1].saturating_add(1);
        for [from, to] in self.0.extract_if(.., touches).collect::<Vec<_>>() {
            (first, last) = (first.min(from), last.max(to));
        }
        self.0.insert(self.0.partition_point(|it| it[0] < first), [first, last]);
        let closest = (1..self.0.len()).min_by_key(|&at| self.0[at][0] - self.0[at - 1][1]);
        if let Some(at) = closest.filter(|_| self.0.len() > Self::MOST) {
            self.0[at - 1][1] = self.0.remove(at)[1];
        }
    }

    /// Takes a range out, and returns what was in it.
    pub fn take(&mut self, [first, last]: [u64; 2]) -> Self {
        let mut taken = Self::default();
        for [from, to] in std::mem::take(&mut self.0) {
            taken.add([from.max(first), to.min(last)]);
            self.0.extend((from < first).then(|| [from, to.min(first - 1)]));
            self.0.extend((to > last).then(|| [from.max(last + 1), to]));
        }
        taken
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spans_join_where_they_touch_and_split_where_a_range_is_taken() {
        let mut spans = Spans::default();
        [[30, 40], [0, 9], [10, 12], [50, END], [7, 3]].into_iter().for_each(|it| spans.add(it));
        assert_eq!(spans.0, [[0, 12], [30, 40], [50, END]]);
        assert_eq!(spans.take([5, 60]).0, [[5, 12], [30, 40], [50, 60]]);
        assert_eq!(spans.0, [[0, 4], [61, END]]);
        spans.take([0, END]);
        (0..100).for_each(|at| spans.add([at * at * 9; 2]));
        assert_eq!((spans.0.len(), spans.0[63]), (64, [99 * 99 * 9; 2]));
    }
}

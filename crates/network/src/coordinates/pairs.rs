//! Measurements without direction, since coordinates predict one figure for both ways.

use rayon::prelude::*;
use tributary_model::Rows;

use super::quantile;
use crate::disjoint_sets::Groups;

/// How many pairs are sampled where a quantile of their latencies sets a scale.
const SAMPLE: usize = 20_000;

/// Two labels with a finite measurement in at least one direction.
#[derive(Clone, Copy)]
pub(super) struct Pair {
    /// The lower label, then the higher.
    pub(super) ends: [u32; 2],
    /// The latency from each end to the other; NaN where there is none.
    cells_ms: [f32; 2],
    distrusted: [bool; 2],
}

impl Pair {
    /// Its cells as `(from, to, milliseconds)`, trusted or not.
    pub(super) fn cells(&self) -> impl Iterator<Item = (u32, u32, f64)> {
        let cell = |end: usize| (self.ends[end], self.ends[1 - end], f64::from(self.cells_ms[end]));
        (0..2).map(cell).filter(|cell| !cell.2.is_nan())
    }

    /// The latency in each trusted direction.
    #[inline]
    pub(super) fn trusted_cells(&self) -> impl Iterator<Item = f64> {
        let trusted = |&end: &usize| !self.cells_ms[end].is_nan() && !self.distrusted[end];
        (0..2).filter(trusted).map(|end| f64::from(self.cells_ms[end]))
    }

    /// The mean of the trusted directions.
    #[inline]
    pub(super) fn trusted_ms(&self) -> Option<f64> {
        self.trusted_cells().reduce(|there, back| (there + back) / 2.0)
    }
}

/// All pairs, ordered by their ends.
pub(super) struct Pairs {
    pub(super) all: Vec<Pair>,
    /// Where the pairs with each lower end start, and where the last ones end.
    starts: Vec<usize>,
    /// The median of the latencies above 0, or 1 if there is none.
    pub(super) typical_ms: f64,
}

impl Pairs {
    pub(super) fn of(rows: &Rows) -> Self {
        let pair = |(from, to, ms): (u32, u32, f64)| Pair {
            ends: [from.min(to), from.max(to)],
            cells_ms: if from < to { [ms as f32, f32::NAN] } else { [f32::NAN, ms as f32] },
            distrusted: [false; 2],
        };
        let mut all: Vec<Pair> = rows.pairs().filter(|cell| cell.2.is_finite()).map(pair).collect();
        all.par_sort_unstable_by_key(|pair| {
            u64::from(pair.ends[0]) << 32 | u64::from(pair.ends[1])
        });
        all.dedup_by(|next, kept| {
            let same = next.ends == kept.ends;
            if same {
                // `max` passes over a NaN.
                kept.cells_ms = [0, 1].map(|end| kept.cells_ms[end].max(next.cells_ms[end]));
            }
            same
        });
        all.shrink_to_fit();
        let mut starts = vec![0; rows.labels.len() + 1];
        all.iter().for_each(|pair| starts[pair.ends[0] as usize + 1] += 1);
        (1..starts.len()).for_each(|label| starts[label] += starts[label - 1]);
        let mut pairs = Self { all, starts, typical_ms: 1.0 };
        let mut latencies: Vec<f64> =
            pairs.sample().filter_map(Pair::trusted_ms).filter(|&ms| ms > 0.0).collect();
        pairs.typical_ms = quantile(&mut latencies, 0.5).unwrap_or(1.0);
        pairs
    }

    pub(super) fn label_count(&self) -> usize {
        self.starts.len() - 1
    }

    /// Some thousands of pairs, evenly spread.
    pub(super) fn sample(&self) -> impl Iterator<Item = &Pair> {
        self.all.iter().step_by(self.all.len() / SAMPLE + 1)
    }

    /// The pairs whose lower end is this label.
    pub(super) fn above(&self, label: usize) -> &[Pair] {
        &self.all[self.starts[label]..self.starts[label + 1]]
    }

    fn find(&self, a: u32, b: u32) -> Option<usize> {
        let (low, high) = (a.min(b) as usize, a.max(b));
        let at = self.above(low).binary_search_by_key(&high, |pair| pair.ends[1]).ok()?;
        Some(self.starts[low] + at)
    }

    pub(super) fn trusted_ms(&self, a: u32, b: u32) -> Option<f64> {
        self.all[self.find(a, b)?].trusted_ms()
    }

    /// Trusts every cell but these.
    pub(super) fn distrust(&mut self, cells: &[(u32, u32)]) {
        self.all.iter_mut().for_each(|pair| pair.distrusted = [false; 2]);
        for &(from, to) in cells {
            let at = self.find(from, to).expect("only a measured cell is distrusted");
            self.all[at].distrusted[usize::from(from > to)] = true;
        }
    }

    /// For each label, how many of the counted pairs it is an end of.
    pub(super) fn degrees(&self, counts: impl Fn(usize, &Pair) -> bool) -> Vec<u32> {
        let mut degrees = vec![0; self.label_count()];
        for (_, pair) in self.all.iter().enumerate().filter(|&(at, pair)| counts(at, pair)) {
            pair.ends.iter().for_each(|&end| degrees[end as usize] += 1);
        }
        degrees
    }

    /// How many peers each label has a trusted measurement with.
    pub(super) fn trusted_degrees(&self) -> Vec<u32> {
        self.degrees(|_, pair| pair.trusted_ms().is_some())
    }

    /// Each label's island. They count from 0, in the order of their first labels.
    pub(super) fn islands(&self) -> Vec<u32> {
        let mut groups = Groups::new(self.label_count());
        self.all.iter().for_each(|pair| _ = groups.join(pair.ends));
        let (mut island, mut count) = (Vec::with_capacity(self.label_count()), 0);
        for label in 0..self.label_count() as u32 {
            let first = groups.first(label);
            island.push(if first == label { count } else { island[first as usize] });
            count += u32::from(first == label);
        }
        island
    }
}

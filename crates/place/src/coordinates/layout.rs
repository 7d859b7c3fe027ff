//! Every label's point while it is being fitted.

use rand::RngExt;
use rayon::prelude::*;
use tributary_model::{MAX_LATENCY_MS, Space};

use super::loss::Model;
use super::pairs::Pairs;
use super::springs::Spring;
use super::{EmbedOptions, Random};

/// Up to here one core moves the labels one by one.
const FEW_LABELS: usize = 16_384;

/// A row per label: its coordinates, its height, and Vivaldi's estimate of its error.
///
/// Rows, not columns, because peers are read at random: each then costs one cache miss.
#[derive(Clone)]
pub(super) struct Layout {
    pub(super) model: Model,
    rows: Vec<f64>,
    sweeps: usize,
}

impl Layout {
    /// Random points near the origin, none of which is sure of its position.
    pub(super) fn scattered(
        labels: usize,
        typical_ms: f64,
        options: &EmbedOptions,
        random: &mut Random,
    ) -> Self {
        let model = Model::new(options.dimensions, options.height, None, typical_ms);
        let mut rows = Vec::with_capacity(labels * model.width());
        for _ in 0..labels {
            rows.extend((0..model.dimensions).map(|_| typical_ms * random.random_range(-0.1..0.1)));
            rows.extend([model.least_vivaldi_height_ms(), 1.0]);
        }
        Self { model, rows, sweeps: 0 }
    }

    #[inline]
    pub(super) fn row(&self, label: usize) -> &[f64] {
        &self.rows[label * self.model.width()..][..self.model.width()]
    }

    pub(super) fn predicted_ms(&self, [a, b]: [u32; 2]) -> f64 {
        self.model.predicted_ms(self.row(a as usize), self.row(b as usize))
    }

    /// Lists the far ends of some springs as anchors. Reading them all before any is used lets
    /// the cache misses overlap.
    pub(super) fn gather(&self, springs: &[Spring], anchors: &mut Vec<f64>) {
        #[inline(always)]
        fn copy(width: usize, rows: &[f64], springs: &[Spring], anchors: &mut [f64]) {
            for (anchor, spring) in anchors.chunks_exact_mut(width).zip(springs) {
                anchor.copy_from_slice(&rows[spring.peer as usize * width..][..width]);
                anchor[width - 1] = f64::from(spring.rest_ms);
            }
        }
        anchors.resize(springs.len() * self.model.width(), 0.0);
        match self.model.width() {
            4 => copy(4, &self.rows, springs, anchors),
            width => copy(width, &self.rows, springs, anchors),
        }
    }

    /// Calls `visit(layout, label, row, scratch)` for each label, to change a copy of its row.
    ///
    /// The labels of a batch move at once, each seeing the others where they were, so the result
    /// does not depend on the threads. Two peers in one batch overshoot together; the batches
    /// differ from sweep to sweep so that they do not keep at it.
    pub(super) fn sweep(&mut self, visit: impl Fn(&Self, usize, &mut [f64], &mut Vec<f64>) + Sync) {
        let width = self.model.width();
        let labels = self.rows.len() / width;
        let batches = if labels <= FEW_LABELS { labels } else { 8 + self.sweeps % 5 };
        let (mut moved, mut scratch) = (Vec::new(), Vec::new());
        for batch in 0..batches {
            moved.resize((labels - batch).div_ceil(batches) * width, 0.0);
            let one = |scratch: &mut Vec<f64>, (at, row): (usize, &mut [f64])| {
                row.copy_from_slice(self.row(batch + at * batches));
                visit(self, batch + at * batches, row, scratch);
            };
            if labels <= FEW_LABELS {
                one(&mut scratch, (0, &mut moved));
            } else {
                let rows = moved.par_chunks_exact_mut(width).enumerate();
                rows.with_min_len(256).for_each_init(Vec::new, one);
            }
            for (at, row) in moved.chunks_exact(width).enumerate() {
                self.rows[(batch + at * batches) * width..][..width].copy_from_slice(row);
            }
        }
        self.sweeps += 1;
    }

    /// The points around their mean. A label without a trusted measurement goes there, at a height
    /// that keeps it from looking close to anyone.
    pub(super) fn into_space(self, pairs: &Pairs) -> Space {
        let degrees = pairs.trusted_degrees();
        let values = |at: usize| {
            let rows = self.rows.chunks_exact(self.model.width()).zip(&degrees);
            rows.map(move |(row, &degree)| (degree > 0).then_some(row[at]))
        };
        let fitted = values(0).flatten().count().max(1);
        let axis = |at: usize| {
            let mean = values(at).flatten().sum::<f64>() / fitted as f64;
            let centred = |value: f64| (value - mean).clamp(-MAX_LATENCY_MS, MAX_LATENCY_MS);
            values(at).map(|value| value.map_or(0.0, centred)).collect()
        };
        let heights = values(self.model.dimensions).filter(|_| self.model.height);
        Space {
            axes: (0..self.model.dimensions).map(axis).collect(),
            height: heights.map(|ms| ms.unwrap_or(pairs.typical_ms).min(MAX_LATENCY_MS)).collect(),
            ..Space::default()
        }
    }
}

//! Every label's point while it is being fitted.

use std::ops::Range;

use rand::RngExt;
use rayon::prelude::*;
use tributary_model::{MAX_LATENCY_MS, Space};

use super::anchors::Anchors;
use super::loss::Model;
use super::pairs::Pairs;
use super::springs::Spring;
use super::{EmbedOptions, Random};

/// Up to here one core moves the labels one by one.
const FEW_LABELS: usize = 16_384;
/// More labels move in this many batches.
const BATCHES: usize = 32;

/// A row per label: its coordinates, its height, and Vivaldi's estimate of its error.
///
/// Peers are read at random, so cache misses set the pace: hence rows, and single precision.
pub(super) struct Layout {
    pub(super) model: Model,
    rows: Vec<f32>,
}

/// A label's turn to move.
pub(super) struct Turn<'a> {
    pub(super) label: usize,
    /// A copy of its row, to be changed.
    pub(super) row: &'a mut [f64],
    /// The labels that move at the same time.
    pub(super) batch: Range<usize>,
    /// Room for its peers.
    pub(super) anchors: &'a mut Anchors,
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
        let mut rows = Vec::with_capacity(labels * (model.dimensions + 2));
        for _ in 0..labels {
            let coordinate = |_| (typical_ms * random.random_range(-0.1..0.1)) as f32;
            rows.extend((0..model.dimensions).map(coordinate));
            rows.extend([model.least_vivaldi_height_ms() as f32, 1.0]);
        }
        Self { model, rows }
    }

    #[inline]
    fn width(&self) -> usize {
        self.model.dimensions + 2
    }

    #[inline]
    pub(super) fn row(&self, label: usize) -> &[f32] {
        &self.rows[label * self.width()..][..self.width()]
    }

    #[inline]
    pub(super) fn predicted_ms(&self, ends: [u32; 2]) -> f64 {
        let ([a, b], axes) = (ends.map(|end| self.row(end as usize)), self.model.dimensions);
        let squares = a[..axes].iter().zip(b).map(|(a, b)| f64::from(a - b).powi(2));
        squares.sum::<f64>().sqrt() + f64::from(a[axes]) + f64::from(b[axes])
    }

    /// Makes anchors of the far ends of some springs.
    pub(super) fn gather(&self, springs: &[Spring], anchors: &mut Anchors) {
        #[inline(always)]
        fn fill(axes: usize, rows: &[f32], springs: &[Spring], anchors: &mut Anchors) {
            let anchor = |spring: &Spring| {
                let point = &rows[spring.peer as usize * (axes + 2)..][..=axes];
                (f64::from(spring.rest_ms), point.iter().map(|&value| f64::from(value)))
            };
            anchors.fill(axes, springs.iter().map(anchor));
        }
        match self.model.dimensions {
            2 => fill(2, &self.rows, springs, anchors),
            axes => fill(axes, &self.rows, springs, anchors),
        }
    }

    /// Gives each label a turn. Those of a batch see each other where they were before it, so the
    /// result does not depend on the threads.
    pub(super) fn sweep(&mut self, visit: impl Fn(&Self, Turn) + Sync) {
        let (width, labels) = (self.width(), self.rows.len() / self.width());
        let size = if labels <= FEW_LABELS { 1 } else { labels.div_ceil(BATCHES) };
        let (mut moved, mut anchors) = (Vec::new(), Anchors::default());
        for batch in (0..labels).step_by(size).map(|first| first..labels.min(first + size)) {
            let cells = batch.start * width..batch.end * width;
            moved.clear();
            moved.extend(self.rows[cells.clone()].iter().map(|&value| f64::from(value)));
            let turn = |anchors: &mut Anchors, (at, row): (usize, &mut [f64])| {
                visit(self, Turn { label: batch.start + at, row, batch: batch.clone(), anchors });
            };
            if size == 1 {
                turn(&mut anchors, (0, &mut moved));
            } else {
                let rows = moved.par_chunks_exact_mut(width).enumerate();
                rows.with_min_len(128).for_each_init(Anchors::default, turn);
            }
            self.rows[cells].iter_mut().zip(&moved).for_each(|(old, &new)| *old = new as f32);
        }
    }

    /// The points around their mean. A label without a trusted measurement goes there, at a height
    /// that keeps it from looking close to anyone.
    pub(super) fn into_space(self, pairs: &Pairs) -> Space {
        let degrees = pairs.trusted_degrees();
        let values = |at: usize| {
            let rows = self.rows.chunks_exact(self.width()).zip(&degrees);
            rows.map(move |(row, &degree)| (degree > 0).then_some(f64::from(row[at])))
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

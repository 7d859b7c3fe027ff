//! Every label's point while it is being fitted.

use std::collections::VecDeque;
use std::hint::black_box;
use std::mem::replace;
use std::ops::Range;

use rand::RngExt;
use rand_distr::StandardNormal;
use rayon::prelude::*;
use tributary_model::{MAX_LATENCY_MS, Space};

use super::Random;
use super::anchors::Anchors;
use super::loss::Model;
use super::pairs::Pairs;
use super::springs::{Spring, Springs};

/// Up to here one core moves the labels one by one.
const FEW_LABELS: usize = 16_384;
/// More labels move in this many batches.
const BATCHES: usize = 32;
/// A core takes this many labels of a batch at a time. Their peers fit its cache.
const RUN: usize = 64;

/// A row per label: its coordinates, its height, and Vivaldi's estimate of its error.
///
/// Peers are read at random, so cache misses set the pace: hence rows, and single precision.
pub(super) struct Layout {
    pub(super) model: Model,
    rows: Vec<f32>,
}

/// A label's turn to move.
pub(super) struct Turn<'a> {
    /// The springs that act on it in this turn.
    pub(super) springs: &'a [Spring],
    /// A copy of its row, to be changed.
    pub(super) row: &'a mut [f64],
    /// The labels that move at the same time.
    pub(super) batch: Range<usize>,
    /// Room for its peers.
    pub(super) anchors: &'a mut Anchors,
}

impl Layout {
    /// Puts each label at its measured latency from one that is already there, in a random
    /// direction. Groups that few pairs join thus start apart: no descent could drag them there.
    pub(super) fn scattered(springs: &Springs, model: Model, random: &mut Random) -> Self {
        let (axes, labels) = (model.dimensions, springs.label_count());
        let mut unsure = vec![0.0; axes];
        unsure.extend([model.least_vivaldi_height_ms() as f32, 1.0]);
        let mut layout = Self { model, rows: unsure.repeat(labels) };
        let (mut placed, mut queue) = (vec![false; labels], VecDeque::new());
        let mut direction = vec![0.0f32; axes];
        for first in 0..labels {
            queue.extend((!replace(&mut placed[first], true)).then_some(first));
            while let Some(label) = queue.pop_front() {
                for &Spring { peer, rest_ms } in springs.at(label) {
                    if replace(&mut placed[peer as usize], true) {
                        continue;
                    }
                    direction.fill_with(|| random.sample(StandardNormal));
                    let length = direction.iter().map(|part| part * part).sum::<f32>().sqrt();
                    for (axis, part) in direction.iter().enumerate() {
                        layout.rows[peer as usize * (axes + 2) + axis] =
                            layout.row(label)[axis] + rest_ms * part / length.max(1e-6);
                    }
                    queue.push_back(peer as usize);
                }
            }
        }
        layout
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
    pub(super) fn sweep<'a>(
        &mut self,
        springs_of: impl Fn(usize) -> &'a [Spring] + Sync,
        visit: impl Fn(&Self, Turn) + Sync,
    ) {
        let (width, labels) = (self.width(), self.rows.len() / self.width());
        let size = if labels <= FEW_LABELS { 1 } else { labels.div_ceil(BATCHES) };
        let (mut moved, mut anchors) = (Vec::new(), Anchors::default());
        for batch in (0..labels).step_by(size).map(|first| first..labels.min(first + size)) {
            let cells = batch.start * width..batch.end * width;
            moved.clear();
            moved.extend(self.rows[cells.clone()].iter().map(|&value| f64::from(value)));
            let run = |anchors: &mut Anchors, (at, rows): (usize, &mut [f64])| {
                let labels = (batch.start + at * RUN..batch.end).take(RUN);
                if size > 1 {
                    self.prefetch(labels.clone().map(&springs_of));
                }
                for (springs, row) in labels.map(&springs_of).zip(rows.chunks_exact_mut(width)) {
                    visit(self, Turn { springs, row, batch: batch.clone(), anchors });
                }
            };
            if size == 1 {
                run(&mut anchors, (0, &mut moved));
            } else {
                moved.par_chunks_mut(RUN * width).enumerate().for_each_init(Anchors::default, run);
            }
            self.rows[cells].iter_mut().zip(&moved).for_each(|(old, &new)| *old = new as f32);
        }
    }

    /// Touches the peers' rows. In so tight a loop the cache misses overlap; in the real work each
    /// would be waited for.
    fn prefetch<'a>(&self, springs: impl Iterator<Item = &'a [Spring]>) {
        let mut peers = Vec::with_capacity(32 * RUN);
        springs.for_each(|own| peers.extend(own.iter().map(|spring| spring.peer)));
        let (rows, width) = (&self.rows[..], self.width());
        black_box(peers.iter().fold(0, |bits, &peer| bits ^ rows[peer as usize * width].to_bits()));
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

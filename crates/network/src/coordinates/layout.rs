//! Every label's point while it is being fitted.

use std::collections::VecDeque;
use std::mem::replace;

use rand::RngExt;
use rand_distr::StandardNormal;
use tributary_model::{MAX_LATENCY_MS, Space};

use super::Random;
use super::anchors::Anchors;
use super::loss::Model;
use super::springs::{Spring, Springs};

/// A row per label: its coordinates, its height, and an estimate of its error.
///
/// Peers are read at random, so cache misses set the pace: hence rows, and single precision.
pub struct Layout {
    /// The geometry.
    pub model: Model,
    /// One row after another.
    pub rows: Vec<f32>,
}

impl Layout {
    /// Puts each label at its measured latency from one that is already there, in a random
    /// direction. Groups that few pairs join thus start apart: no descent could drag them there.
    ///
    /// It follows springs of up to `short_ms` first. Neighbours then start together, and the layout
    /// has a shape to grow from.
    pub(super) fn scattered(
        springs: &Springs,
        model: Model,
        short_ms: f32,
        random: &mut Random,
    ) -> Self {
        let (axes, labels) = (model.dimensions, springs.label_count());
        let mut unsure = vec![0.0; axes];
        unsure.extend([model.least_vivaldi_height_ms() as f32, 1.0]);
        let mut layout = Self { model, rows: unsure.repeat(labels) };
        let (mut placed, mut queue) = (vec![false; labels], VecDeque::new());
        let mut direction = vec![0.0f32; axes];
        let mut put = |label: usize, beside: usize, ms: f32| {
            direction.fill_with(|| random.sample(StandardNormal));
            let length = direction.iter().map(|part| part * part).sum::<f32>().sqrt();
            for (axis, part) in direction.iter().enumerate() {
                let from = layout.rows[beside * (axes + 2) + axis];
                layout.rows[label * (axes + 2) + axis] = from + ms * part / length.max(1e-6);
            }
        };
        for first in 0..labels {
            if replace(&mut placed[first], true) {
                continue;
            }
            let known = springs.at(first).iter().filter(|it| placed[it.peer as usize]);
            if let Some(nearest) = known.min_by_key(|it| it.rest_ms.to_bits()) {
                put(first, nearest.peer as usize, nearest.rest_ms);
            }
            queue.push_back(first);
            while let Some(label) = queue.pop_front() {
                for &Spring { peer, rest_ms } in springs.at(label) {
                    if rest_ms <= short_ms && !replace(&mut placed[peer as usize], true) {
                        put(peer as usize, label, rest_ms);
                        queue.push_back(peer as usize);
                    }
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
        if let (&[x, y, height, _], &[u, v, other, _]) = (a, b) {
            return (f64::from(x - u).powi(2) + f64::from(y - v).powi(2)).sqrt()
                + f64::from(height)
                + f64::from(other);
        }
        let squares = a[..axes].iter().zip(b).map(|(a, b)| f64::from(a - b).powi(2));
        squares.sum::<f64>().sqrt() + f64::from(a[axes]) + f64::from(b[axes])
    }

    /// More than any prediction.
    pub(super) fn widest_ms(&self) -> f64 {
        let range = |at: usize| {
            let values = self.rows.iter().skip(at).step_by(self.width()).map(|&it| f64::from(it));
            values.fold([f64::MAX, f64::MIN], |[low, high], it| [low.min(it), high.max(it)])
        };
        let squares = (0..self.model.dimensions).map(range).map(|[low, high]| (high - low).powi(2));
        1.001 * (squares.sum::<f64>().sqrt() + 2.0 * range(self.model.dimensions)[1])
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

    /// Copies a row, to be changed in double precision.
    pub(super) fn read(&self, label: usize, row: &mut Vec<f64>) {
        row.clear();
        row.extend(self.row(label).iter().map(|&value| f64::from(value)));
    }

    /// Overwrites the start of a row.
    pub(super) fn write(&mut self, label: usize, values: &[f64]) {
        let start = label * self.width();
        self.rows[start..].iter_mut().zip(values).for_each(|(old, &new)| *old = new as f32);
    }

    /// The points around their mean. A label without a trusted measurement goes there, at a height
    /// that keeps it from looking close to anyone.
    pub(super) fn into_space(self, degrees: &[u32], typical_ms: f64) -> Space {
        let values = |at: usize| {
            let rows = self.rows.chunks_exact(self.width()).zip(degrees);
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
            height: heights.map(|ms| ms.unwrap_or(typical_ms).min(MAX_LATENCY_MS)).collect(),
            ..Space::default()
        }
    }
}

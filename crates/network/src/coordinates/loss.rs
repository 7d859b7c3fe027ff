//! The robust relative loss of one point among fixed anchors, and a step down it.
//!
//! A point is its coordinates and then its height. With `e` the measurement minus the prediction,
//! an anchor adds Cauchy's `ln(1 + e² / s²)`, where `s = tolerance × (measurement + floor)`. Its
//! pull fades as `1 / e`, so a gross error moves nothing far.

use super::anchors::{Anchors, LANES, Lanes, lanes};
use crate::simd::vectorised;

/// Levenberg's damping, as a share of the summed weights. It fixes what the anchors leave open.
pub const DAMPING: f64 = 0.01;
const ZEROS: Lanes = [0.0; LANES];

/// The geometry in which points are fitted.
#[derive(Clone, Copy)]
pub struct Model {
    /// The coordinates of a point, beside its height.
    pub dimensions: usize,
    /// Whether a height may be above 0.
    pub height: bool,
    pub(super) globe_radius_ms: Option<f64>,
    /// Added to a latency before an error is taken relative to it, so that 0 is a valid one.
    pub floor_ms: f64,
}

impl Model {
    pub(super) fn new(
        dimensions: usize,
        height: bool,
        globe_radius_ms: Option<f64>,
        typical_ms: f64,
    ) -> Self {
        Self { dimensions, height, globe_radius_ms, floor_ms: (0.05 * typical_ms).max(1e-9) }
    }

    /// Vivaldi scales a height, so one of 0 could never grow.
    pub fn least_vivaldi_height_ms(&self) -> f64 {
        if self.height { 0.1 * self.floor_ms } else { 0.0 }
    }

    pub(super) fn loss(&self, point: &[f64], anchors: &Anchors, tolerance: f64) -> f64 {
        let (axes, mut loss) = (self.dimensions, 0.0);
        for (at, block) in anchors.rows.chunks_exact(axes + 2).enumerate() {
            let (distance, ms) = (self.distances(chords(&point[..axes], block)), block[axes + 1]);
            let terms = lanes(|lane| {
                let error = ms[lane] - distance[lane] - point[axes] - block[axes][lane];
                // The cap keeps the product finite, which saves all logarithms but one.
                1.0 + (error / (tolerance * (ms[lane] + self.floor_ms))).powi(2).min(1e30)
            });
            loss += terms.iter().take(anchors.count() - at * LANES).product::<f64>().ln();
        }
        loss
    }

    /// Takes `stride` times the Gauss-Newton step on the reweighted squares.
    pub(super) fn step(&self, point: &mut [f64], anchors: &Anchors, tolerance: f64, stride: f64) {
        if anchors.count() == 0 {
            return;
        }
        // With a constant size the loops unroll, and the sums stay in registers.
        let pace = (tolerance, stride);
        vectorised(
            #[inline(always)]
            || match self.dimensions {
                2 => self.step_in(2, (&mut [ZEROS; 15], &mut [0.0; 12]), point, anchors, pace),
                3 => self.step_in(3, (&mut [ZEROS; 24], &mut [0.0; 20]), point, anchors, pace),
                axes => {
                    let cells = (axes + 1) * (axes + 2);
                    let (mut sums, mut system) = (vec![ZEROS; axes + 1 + cells], vec![0.0; cells]);
                    self.step_in(axes, (&mut sums, &mut system), point, anchors, pace);
                }
            },
        );
        self.onto_globe(point);
    }

    /// `system` is zeros for the normal equations; `sums` for the slopes, and then the same by lane.
    #[inline(always)]
    fn step_in(
        &self,
        axes: usize,
        (sums, system): (&mut [Lanes], &mut [f64]),
        point: &mut [f64],
        anchors: &Anchors,
        (tolerance, stride): (f64, f64),
    ) {
        let (point, size) = (&mut point[..=axes], axes + 1);
        let (slope, sums) = sums.split_at_mut(size);
        let mut bend = ZEROS;
        for block in anchors.rows.chunks_exact(axes + 2) {
            let (distance, curvature) = self.directions(&point[..axes], block, &mut slope[..axes]);
            slope[axes] = [1.0; LANES];
            let ms = block[axes + 1];
            let error = lanes(|i| ms[i] - distance[i] - point[axes] - block[axes][i]);
            let scale = lanes(|i| tolerance * (ms[i] + self.floor_ms));
            let weight = lanes(|i| 1.0 / (scale[i] * scale[i] + error[i] * error[i]));
            // A spring that pulls also resists a move sideways; without this a point leaps to and
            // fro across a close anchor.
            bend = lanes(|i| bend[i] + weight[i] * (-error[i]).max(0.0) * curvature[i]);
            for row in 0..size {
                let weighted = lanes(|i| weight[i] * slope[row][i]);
                for column in row..=size {
                    let factor = if column < size { slope[column] } else { error };
                    let sum = &mut sums[row * (size + 1) + column];
                    *sum = lanes(|i| sum[i] + weighted[i] * factor[i]);
                }
            }
        }
        for at in 0..size * (size + 1) {
            system[at] = total(sums[at]);
        }
        let damping = DAMPING * system[axes * (size + 2)];
        for row in 0..size {
            system[row * (size + 2)] += damping + if row < axes { total(bend) } else { 0.0 };
        }
        let lowest = -point[axes] / stride;
        solve(size, system, |rise| if self.height { rise.max(lowest) } else { 0.0 });
        for row in 0..size {
            point[row] += stride * system[row * (size + 1) + size];
        }
        point[axes] = point[axes].max(0.0);
    }

    /// Writes the unit vectors that lead away from the anchors, or zeros on top of one. Returns
    /// the distances, and the curvature of the circle around each anchor.
    #[inline(always)]
    fn directions(&self, position: &[f64], block: &[Lanes], away: &mut [Lanes]) -> (Lanes, Lanes) {
        let chord = chords(position, block);
        // On a globe, the chord's part along the radius leaves the surface.
        let (mut outward, mut norm) = (ZEROS, chord);
        if let Some(radius) = self.globe_radius_ms {
            let sine = lanes(|i| (chord[i] / (2.0 * radius)).min(1.0));
            outward = lanes(|i| 2.0 * sine[i] * sine[i]);
            norm = lanes(|i| chord[i] * (1.0 - sine[i] * sine[i]).sqrt());
        }
        let curvature = lanes(|i| 1.0 / norm[i].max(1e-3 * self.floor_ms));
        for (axis, &at) in position.iter().enumerate() {
            away[axis] = lanes(|i| (at - block[axis][i] - outward[i] * at) * curvature[i]);
        }
        (self.distances(chord), curvature)
    }

    #[inline(always)]
    fn distances(&self, chord: Lanes) -> Lanes {
        match self.globe_radius_ms {
            Some(radius) => lanes(|i| 2.0 * radius * (chord[i] / (2.0 * radius)).min(1.0).asin()),
            None => chord,
        }
    }

    /// Moves a point along its radius to the surface, if there is a globe.
    pub(super) fn onto_globe(&self, point: &mut [f64]) {
        let Some(radius) = self.globe_radius_ms else { return };
        let position = &mut point[..self.dimensions];
        let length = position.iter().map(|part| part * part).sum::<f64>().sqrt();
        if length > 0.0 {
            position.iter_mut().for_each(|part| *part *= radius / length);
        } else {
            position[0] = radius;
        }
    }
}

#[inline(always)]
fn chords(position: &[f64], block: &[Lanes]) -> Lanes {
    let mut squares = ZEROS;
    for (&at, row) in position.iter().zip(block) {
        squares = lanes(|i| squares[i] + (at - row[i]) * (at - row[i]));
    }
    lanes(|i| squares[i].sqrt())
}

#[inline(always)]
fn total([a, b, c, d, e, f, g, h]: Lanes) -> f64 {
    ((a + e) + (c + g)) + ((b + f) + (d + h))
}

/// Solves a positive definite system into its last column, which is the right-hand side. Only the
/// upper triangle is read. The last unknown passes through `limit`, and the others are then the
/// best for that value.
#[inline(always)]
fn solve(size: usize, system: &mut [f64], limit: impl Fn(f64) -> f64) {
    let at = |row: usize, column: usize| row * (size + 1) + column;
    for pivot in 0..size {
        for row in pivot + 1..size {
            let factor = system[at(pivot, row)] / system[at(pivot, pivot)];
            for column in row..=size {
                system[at(row, column)] -= factor * system[at(pivot, column)];
            }
        }
    }
    for row in (0..size).rev() {
        let mut rest = system[at(row, size)];
        for known in row + 1..size {
            rest -= system[at(row, known)] * system[at(known, size)];
        }
        let value = rest / system[at(row, row)];
        system[at(row, size)] = if row + 1 == size { limit(value) } else { value };
    }
}

//! The robust relative loss of one point among fixed anchors, and a step down it.
//!
//! A point is its coordinates and then its height. An anchor is a point and then the latency that
//! was measured to it. With `e` the measurement minus the prediction, an anchor adds Cauchy's
//! `ln(1 + e² / s²)`, where `s = tolerance × (measurement + floor)`. Its pull fades as `1 / e`, so
//! a gross error moves nothing far.

/// Levenberg's damping, as a share of the summed weights. It fixes what the anchors leave open.
const DAMPING: f64 = 0.01;

/// The geometry in which points are fitted.
#[derive(Clone, Copy)]
pub(super) struct Model {
    pub(super) dimensions: usize,
    pub(super) height: bool,
    pub(super) globe_radius_ms: Option<f64>,
    /// Added to a latency before an error is taken relative to it, so that 0 is a valid one.
    pub(super) floor_ms: f64,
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

    /// The length of an anchor.
    #[inline]
    pub(super) fn width(&self) -> usize {
        self.dimensions + 2
    }

    /// Vivaldi scales a height, so one of 0 could never grow.
    pub(super) fn least_vivaldi_height_ms(&self) -> f64 {
        if self.height { 0.1 * self.floor_ms } else { 0.0 }
    }

    #[inline]
    pub(super) fn predicted_ms(&self, a: &[f64], b: &[f64]) -> f64 {
        let axes = self.dimensions;
        let chord = a[..axes].iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum::<f64>().sqrt();
        self.distance_ms(chord) + a[axes] + b[axes]
    }

    #[inline(always)]
    fn distance_ms(&self, chord: f64) -> f64 {
        match self.globe_radius_ms {
            Some(radius) => 2.0 * radius * (chord / (2.0 * radius)).min(1.0).asin(),
            None => chord,
        }
    }

    pub(super) fn loss(&self, point: &[f64], anchors: &[f64], tolerance: f64) -> f64 {
        let of_anchor = |anchor: &[f64]| {
            let ms = anchor[self.dimensions + 1];
            let error =
                (ms - self.predicted_ms(point, anchor)) / (tolerance * (ms + self.floor_ms));
            (1.0 + error * error).ln()
        };
        anchors.chunks_exact(self.width()).map(of_anchor).sum()
    }

    /// One Gauss-Newton step on the reweighted squares.
    pub(super) fn step(&self, point: &mut [f64], anchors: &[f64], tolerance: f64) {
        if anchors.is_empty() {
            return;
        }
        // With a constant size the loops unroll, and the system stays in registers.
        match self.dimensions {
            2 => self.step_in(2, &mut [0.0; 3 * 5], point, anchors, tolerance),
            3 => self.step_in(3, &mut [0.0; 4 * 6], point, anchors, tolerance),
            n => self.step_in(n, &mut vec![0.0; (n + 1) * (n + 3)], point, anchors, tolerance),
        }
        self.onto_globe(point);
    }

    #[inline(always)]
    fn step_in(
        &self,
        axes: usize,
        zeros: &mut [f64],
        point: &mut [f64],
        anchors: &[f64],
        tolerance: f64,
    ) {
        let (point, unknowns) = (&mut point[..=axes], axes + 1);
        let (slope, rest) = zeros.split_at_mut(unknowns);
        let (pull, matrix) = rest.split_at_mut(unknowns);
        let mut bend = 0.0;
        for anchor in anchors.chunks_exact(axes + 2) {
            let (distance, per_ms) = self.direction(&point[..axes], anchor, &mut slope[..axes]);
            slope[axes] = 1.0;
            let ms = anchor[axes + 1];
            let error = ms - distance - point[axes] - anchor[axes];
            let weight = 1.0 / ((tolerance * (ms + self.floor_ms)).powi(2) + error * error);
            // A spring that pulls also resists a move sideways; without this a point leaps to and
            // fro across a close anchor.
            bend += weight * (-error).max(0.0) * per_ms;
            for row in 0..unknowns {
                pull[row] += weight * slope[row] * error;
                for column in row..unknowns {
                    matrix[row * unknowns + column] += weight * slope[row] * slope[column];
                }
            }
        }
        let damping = DAMPING * matrix[unknowns * unknowns - 1];
        for row in 0..unknowns {
            matrix[row * unknowns + row] += damping + if row < axes { bend } else { 0.0 };
        }
        let height = point[axes];
        solve(matrix, pull, |rise| if self.height { rise.max(-height) } else { 0.0 });
        point.iter_mut().zip(pull).for_each(|(value, change)| *value += *change);
    }

    /// Writes the unit vector that leads away from the anchor, or zeros on top of it. Returns the
    /// distance, and the curvature of the circle around the anchor.
    #[inline(always)]
    fn direction(&self, position: &[f64], anchor: &[f64], away: &mut [f64]) -> (f64, f64) {
        let length = |vector: &[f64]| vector.iter().map(|part| part * part).sum::<f64>().sqrt();
        (0..away.len()).for_each(|axis| away[axis] = position[axis] - anchor[axis]);
        let chord = length(away);
        let mut norm = chord;
        if let Some(radius) = self.globe_radius_ms {
            // The chord's part along the radius leaves the surface.
            let outward = chord * chord / (2.0 * radius * radius);
            (0..away.len()).for_each(|axis| away[axis] -= outward * position[axis]);
            norm = length(away);
        }
        let per_ms = 1.0 / norm.max(1e-3 * self.floor_ms);
        away.iter_mut().for_each(|part| *part *= per_ms);
        (self.distance_ms(chord), per_ms)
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

/// Solves a positive definite system, given by its upper triangle, into `right`. The last unknown
/// passes through `limit`, and the others are then the best for that value.
#[inline(always)]
fn solve(matrix: &mut [f64], right: &mut [f64], limit: impl Fn(f64) -> f64) {
    let size = right.len();
    for pivot in 0..size {
        for row in pivot + 1..size {
            let factor = matrix[pivot * size + row] / matrix[pivot * size + pivot];
            for column in row..size {
                matrix[row * size + column] -= factor * matrix[pivot * size + column];
            }
            right[row] -= factor * right[pivot];
        }
    }
    for row in (0..size).rev() {
        let known: f64 = (row + 1..size).map(|at| matrix[row * size + at] * right[at]).sum();
        let value = (right[row] - known) / matrix[row * size + row];
        right[row] = if row + 1 == size { limit(value) } else { value };
    }
}

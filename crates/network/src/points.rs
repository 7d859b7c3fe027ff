//! Positions as single-precision columns.

use rayon::prelude::*;
use tributary_model::Space;
pub use tributary_model::gather;

use crate::measured::MeasuredLatencies;
use crate::simd::squared_distances;

/// Some nodes' positions in milliseconds, with the sink at the origin.
#[derive(Clone, Debug, Default)]
pub struct Points {
    /// One column per axis.
    pub axes: Vec<Vec<f32>>,
    /// What each node adds to a link that it is an end of. Empty when no node has a height.
    pub height: Vec<f32>,
    /// Set when data follows the surface of a sphere of this radius.
    pub globe_radius_ms: Option<f32>,
    /// Set when [`Self::latency`] goes by measurements. All else still goes by the coordinates.
    pub priced: Option<MeasuredLatencies>,
}

impl Points {
    /// Centring before rounding keeps the precision of coordinates that lie far from zero.
    pub fn centred(space: &Space, origin: usize) -> Self {
        let centre =
            |axis: &Vec<f64>| axis.par_iter().map(|at| (at - axis[origin]) as f32).collect();
        Self {
            axes: space.axes.iter().map(centre).collect(),
            height: space.height.iter().map(|&height| height as f32).collect(),
            globe_radius_ms: space.globe_radius_ms.map(|radius| radius as f32),
            priced: None,
        }
    }

    /// The positions of `nodes`, in that order.
    pub fn gather(&self, nodes: &[u32]) -> Self {
        Self {
            axes: self.axes.iter().map(|axis| gather(axis, nodes)).collect(),
            height: gather(&self.height, nodes),
            globe_radius_ms: self.globe_radius_ms,
            priced: self.priced.as_ref().map(|priced| priced.gather(nodes)),
        }
    }

    /// Whether latency is the straight distance, heights aside.
    #[inline(always)]
    pub fn is_flat(&self) -> bool {
        self.globe_radius_ms.is_none() && self.priced.is_none()
    }

    /// The latency of a node's access link.
    #[inline(always)]
    pub fn height(&self, node: usize) -> f32 {
        self.height.get(node).copied().unwrap_or(0.0)
    }

    /// Writes a node's coordinates into `point`.
    #[inline(always)]
    pub fn read(&self, node: usize, point: &mut [f32]) {
        point.iter_mut().zip(&self.axes).for_each(|(at, axis)| *at = axis[node]);
    }

    /// The latency from one node to another.
    #[inline(always)]
    pub fn latency(&self, child: usize, parent: usize) -> f32 {
        match &self.priced {
            Some(priced) => priced.latency(child, parent, || self.predicted(child, parent)),
            None => self.predicted(child, parent),
        }
    }

    #[inline(always)]
    fn predicted(&self, a: usize, b: usize) -> f32 {
        let square = |axis: &Vec<f32>| (axis[a] - axis[b]) * (axis[a] - axis[b]);
        let chord = match &self.axes[..] {
            [xs, ys] => square(xs) + square(ys),
            axes => axes.iter().map(square).sum(),
        }
        .sqrt();
        self.globe_radius_ms.map_or(chord, |radius| arc(chord, radius))
            + self.height(a)
            + self.height(b)
    }

    /// Sets `out[i]` to the latency from `point`, at height 0, to node `i`.
    #[inline(always)]
    pub fn latencies_from(&self, point: &[f32], out: &mut [f32]) {
        squared_distances(&self.axes, 0, point, out);
        match self.globe_radius_ms {
            Some(radius) => out.iter_mut().for_each(|value| *value = arc(value.sqrt(), radius)),
            None => out.iter_mut().for_each(|value| *value = value.sqrt()),
        }
        out.iter_mut().zip(&self.height).for_each(|(value, height)| *value += height);
    }
}

/// The great circle over a chord. `asin` would not vectorise, so this sums its series, after
/// halving the angle twice to where four terms reach single precision.
#[inline(always)]
pub fn arc(chord: f32, radius: f32) -> f32 {
    let halve = |sine: f32| sine / (2.0 + 2.0 * (1.0 - sine * sine).sqrt()).sqrt();
    let sine = halve(halve((chord / (2.0 * radius)).min(1.0)));
    let square = sine * sine;
    let tail = 15.0 / 336.0 + square * (105.0 / 3456.0 + square * (945.0 / 42240.0));
    8.0 * radius * sine * (1.0 + square * (1.0 / 6.0 + square * (3.0 / 40.0 + square * tail)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn latencies_on_a_globe_match_the_model() {
        let space = Space::on_globe(&[0.0, 0.1, 45.0, -60.0], &[0.0, 0.0, 80.0, 170.0], 100.0);
        let points = Points::centred(&space, 0);
        for node in 1..4 {
            let ratio = f64::from(points.latency(0, node)) / space.latency_ms(0, node);
            assert!((ratio - 1.0).abs() < 1e-5, "{ratio}");
        }
    }
}

//! The network: how long data takes from one node to another.

use std::sync::Arc;

use crate::{Graph, Link, Measured};

const EARTH_RADIUS_KM: f64 = 6371.0088;

/// Node positions in milliseconds, one column per axis.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Space {
    /// `axes[d][i]` is node `i`'s coordinate on axis `d`.
    pub axes: Vec<Vec<f64>>,
    /// What each node adds to every link that it is an end of. Empty when no node has a height.
    pub height: Vec<f64>,
    /// Set when the points lie on a sphere of this radius and data follows its surface.
    pub globe_radius_ms: Option<f64>,
    /// Set when latencies are measurements. The coordinates then only estimate what those lack.
    pub measured: Option<Arc<Measured>>,
    /// Set when only these links exist. The coordinates then only serve a map, and may be one axis of zeros.
    pub graph: Option<Arc<Graph>>,
}

/// The entries of a column at these nodes. A column that is left empty stays so.
pub fn gather<T: Copy>(column: &[T], nodes: &[u32]) -> Vec<T> {
    let nodes = if column.is_empty() { &[] } else { nodes };
    nodes.iter().map(|&node| column[node as usize]).collect()
}

impl Space {
    /// Puts places given in degrees on a globe that data crosses at `km_per_ms`.
    pub fn on_globe(latitude: &[f64], longitude: &[f64], km_per_ms: f64) -> Self {
        let radius = EARTH_RADIUS_KM / km_per_ms;
        let mut axes = vec![Vec::new(); 3];
        for (&latitude, &longitude) in latitude.iter().zip(longitude) {
            let point = Self::globe_point(latitude, longitude, radius);
            axes.iter_mut().zip(point).for_each(|(axis, value)| axis.push(value));
        }
        Self { axes, globe_radius_ms: Some(radius), ..Self::default() }
    }

    /// The coordinates of a place given in degrees.
    pub fn globe_point(latitude: f64, longitude: f64, radius_ms: f64) -> [f64; 3] {
        let (lat, lon) = (latitude.to_radians(), longitude.to_radians());
        [lat.cos() * lon.cos(), lat.cos() * lon.sin(), lat.sin()].map(|part| radius_ms * part)
    }

    /// What is known of the way from one node to another.
    #[inline]
    pub fn link(&self, from: usize, to: usize) -> Link {
        if let Some(graph) = &self.graph {
            let known = |number: u32| Link::Known(graph.edges()[number as usize].latency_ms);
            return graph.find(from as u32, to as u32).map_or(Link::Unusable, known);
        }
        match &self.measured {
            Some(measured) => measured.link(from, to, || self.predicted_ms(from, to)),
            None => Link::Known(self.predicted_ms(from, to)),
        }
    }

    /// The best figure for the latency from one node to another, even if the link is unusable.
    #[inline(always)]
    pub fn latency_ms(&self, from: usize, to: usize) -> f64 {
        match (&self.graph, &self.measured) {
            (None, None) => self.predicted_ms(from, to),
            _ => self.looked_up_ms(from, to),
        }
    }

    fn looked_up_ms(&self, from: usize, to: usize) -> f64 {
        match self.link(from, to) {
            Link::Known(ms) | Link::Estimated(ms) | Link::Distrusted(ms) => ms,
            Link::Unusable => self.predicted_ms(from, to),
        }
    }

    /// The distance between two different nodes, plus both heights.
    #[inline(always)]
    pub fn predicted_ms(&self, a: usize, b: usize) -> f64 {
        let square = |axis: &Vec<f64>| (axis[a] - axis[b]).powi(2);
        let chord = match &self.axes[..] {
            [xs, ys] => square(xs) + square(ys),
            axes => axes.iter().map(square).sum(),
        }
        .sqrt();
        let distance = match self.globe_radius_ms {
            Some(radius) => 2.0 * radius * (chord / (2.0 * radius)).min(1.0).asin(),
            None => chord,
        };
        if self.height.is_empty() { distance } else { distance + self.height[a] + self.height[b] }
    }

    /// The network between these nodes. On links they must be all nodes, in order.
    pub fn gather(&self, nodes: &[u32]) -> Self {
        let measured = |measured: &Arc<Measured>| {
            Arc::new(Measured {
                place: gather(&measured.place, nodes),
                ..Measured::clone(measured)
            })
        };
        Self {
            axes: self.axes.iter().map(|axis| gather(axis, nodes)).collect(),
            height: gather(&self.height, nodes),
            globe_radius_ms: self.globe_radius_ms,
            measured: self.measured.as_ref().map(measured),
            graph: self.graph.clone(),
        }
    }

    /// Whether the coordinates say anything. On links they need not.
    pub fn has_positions(&self) -> bool {
        self.graph.is_none() || self.axes.iter().any(|axis| axis.iter().any(|&it| it != axis[0]))
    }

    /// Where a map shows a node: its first two coordinates, or longitude and latitude in degrees.
    pub fn on_map(&self, node: usize) -> [f64; 2] {
        let at = |axis: usize| self.axes.get(axis).map_or(0.0, |values| values[node]);
        match self.globe_radius_ms {
            Some(_) => [at(1).atan2(at(0)), at(2).atan2(at(0).hypot(at(1)))].map(f64::to_degrees),
            None => [at(0), at(1)],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_globe_measures_great_circles() {
        let space = Space::on_globe(&[0.0, 90.0, 0.0, 0.0], &[0.0, 0.0, 179.0, -179.0], 100.0);
        assert!((space.latency_ms(0, 1) - 100.0756).abs() < 1e-3, "equator to pole");
        assert!((space.latency_ms(2, 3) - 2.2239).abs() < 1e-3, "across the date line");
        assert!((space.on_map(3)[0] + 179.0).abs() < 1e-9);
    }
}

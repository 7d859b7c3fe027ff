//! Planning on measurements: what a strategy is charged for a link.

use std::sync::Arc;

use tributary_model::{Link, Measured, Rows};

use crate::points::gather;

/// An estimate counts for this much more, so that a measured link wins a near-tie.
const DOUBT: f64 = 1.05;

/// What planning charges for a link, where an unusable one costs `unusable_ms`.
#[inline]
pub fn charge_ms(link: Link, measured: Option<&Measured>, unusable_ms: f64) -> f64 {
    match link {
        Link::Known(ms) => ms,
        Link::Estimated(ms) if !measured.is_some_and(is_nearly_full) => DOUBT * ms,
        // A pair that reported the impossible, or nothing where nearly all others did, may well be
        // broken: it is a last resort.
        Link::Estimated(ms) | Link::Distrusted(ms) => 3.0 * ms + 100.0,
        Link::Unusable => unusable_ms,
    }
}

fn is_nearly_full(measured: &Measured) -> bool {
    let places = Rows::of(&measured.measurements).labels.len() as f64;
    measured.measurements.pair_count() as f64 >= 0.75 * places * (places - 1.0)
}

/// The measurements between some nodes.
#[derive(Clone, Debug)]
pub struct MeasuredLatencies {
    measured: Arc<Measured>,
    /// Each one's number in the topology.
    nodes: Vec<u32>,
    /// The part of each one's height that stands for the hop cost, which measurements lack.
    toll_ms: Vec<f32>,
    /// Finite, so that a search can start from a tree with such links and work them out.
    unusable_ms: f32,
}

impl MeasuredLatencies {
    /// Prices the links between all nodes of a topology.
    pub fn new(measured: &Arc<Measured>, toll_ms: Vec<f32>, unusable_ms: f32) -> Self {
        let nodes = (0..toll_ms.len() as u32).collect();
        Self { measured: Arc::clone(measured), nodes, toll_ms, unusable_ms }
    }

    /// The same for some of the nodes, in their order.
    pub fn gather(&self, nodes: &[u32]) -> Self {
        Self {
            measured: Arc::clone(&self.measured),
            nodes: gather(&self.nodes, nodes),
            toll_ms: gather(&self.toll_ms, nodes),
            unusable_ms: self.unusable_ms,
        }
    }

    /// `predicted_ms` is what the coordinates say, hop cost included.
    pub fn latency(&self, child: usize, parent: usize, predicted_ms: impl Fn() -> f32) -> f32 {
        let toll_ms = self.toll_ms[child] + self.toll_ms[parent];
        let predict = || f64::from(predicted_ms() - toll_ms).max(0.0);
        let link =
            self.measured.link(self.nodes[child] as usize, self.nodes[parent] as usize, predict);
        charge_ms(link, Some(&self.measured), self.unusable_ms.into()) as f32 + toll_ms
    }
}

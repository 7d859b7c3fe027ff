//! A network whose latencies are measurements, with estimates where there is none.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::{Measurements, Rows};

/// What is known of the way from one node straight to another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Link {
    /// It was measured, or the topology's coordinates are the truth.
    Known(f64),
    /// It was not measured: this is the opposite direction, or what the coordinates predict.
    Estimated(f64),
    /// Its measurement is impossible: this is what the coordinates predict.
    Distrusted(f64),
    /// No tree may use it.
    Unusable,
}

/// What replaces a cell of the matrix.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Correction {
    /// A later measurement; infinite if there is no way through.
    Remeasured(f64),
    /// The cell is impossibly low.
    Distrusted,
}

/// Measurements, and which node is at which of their places.
#[derive(Clone, Debug, PartialEq)]
pub struct Measured {
    /// As they were read.
    pub measurements: Arc<Measurements>,
    /// By the places from and to. A node that joined later is a place beyond the labels.
    pub corrections: BTreeMap<(u32, u32), Correction>,
    /// Each node's place.
    pub place: Vec<u32>,
    /// For each place, a number that it shares with those that a chain of measurements joins it
    /// to. Nothing says that other places can be reached at all, so they get no estimate.
    pub island: Vec<u32>,
    /// The latency between two nodes at one place.
    pub site_latency_ms: f64,
    /// Whether a pair without a trusted measurement is unusable.
    pub measured_only: bool,
}

impl Measured {
    /// The link between two different nodes. `predict` is asked only where nothing better is known.
    #[inline]
    pub fn link(&self, from: usize, to: usize, predict: impl FnOnce() -> f64) -> Link {
        let (from, to) = (self.place[from], self.place[to]);
        if from == to {
            return Link::Known(self.site_latency_ms);
        }
        match self.cell(from, to) {
            Some(Correction::Remeasured(ms)) if ms.is_finite() => Link::Known(ms),
            Some(Correction::Remeasured(_)) => Link::Unusable,
            _ if self.measured_only => Link::Unusable,
            Some(Correction::Distrusted) => Link::Distrusted(predict()),
            None => match self.cell(to, from) {
                Some(Correction::Remeasured(ms)) if ms.is_finite() => Link::Estimated(ms),
                Some(Correction::Remeasured(_)) => Link::Unusable,
                _ if self.island[from as usize] != self.island[to as usize] => Link::Unusable,
                _ => Link::Estimated(predict()),
            },
        }
    }

    #[inline]
    fn cell(&self, from: u32, to: u32) -> Option<Correction> {
        let read = || Rows::of(&self.measurements).get(from, to).map(Correction::Remeasured);
        self.corrections.get(&(from, to)).copied().or_else(read)
    }
}

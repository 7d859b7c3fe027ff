//! The fewest links on the longest route. The planner falls back on it to keep a limit on depth.

use super::latency::Latency;
use super::{Crossing, Figures, Objective, Pricing};
use crate::draft::{Draft, latency, shape};
use crate::graph::Cost;

#[derive(Debug)]
pub(crate) struct Depth;

impl Objective for Depth {
    fn measure(&self) -> &'static str {
        "the depth"
    }

    fn hop(&self, _: &Pricing, crossing: &Crossing) -> Cost {
        Cost { main: 1.0, tie: crossing.latency_ms }
    }

    fn score(&self, draft: &Draft, _: bool) -> Cost {
        Cost { main: f64::from(shape(draft).0), tie: latency(draft) }
    }

    fn of_plan(&self, figures: &Figures) -> Cost {
        Latency.of_plan(figures)
    }
}

//! The fewest nodes and links that both copies of a plan need, and then the least latency.

use super::latency::Latency;
use super::{Crossing, Figures, Objective, PathRule, Pricing, chosen_to_lower};
use crate::draft::{Draft, FailurePoints, latency};
use crate::graph::Cost;

pub(crate) const RULE: PathRule = PathRule {
    name: "all-paths",
    description: "Every route from the sources to the sink is in play. With replicate, two copies of the plan take routes that share no node, wherever the network has them.",
    objective: &Survival,
};

#[derive(Debug)]
pub(crate) struct Survival;

impl Objective for Survival {
    fn measure(&self) -> &'static str {
        "what both copies depend on, and then the latency"
    }

    fn hop(&self, pricing: &Pricing, crossing: &Crossing) -> Cost {
        Latency.hop(pricing, crossing)
    }

    fn score(&self, draft: &Draft, has_copies: bool) -> Cost {
        match has_copies {
            true => Cost { main: FailurePoints::fatal(draft).count() as f64, tie: latency(draft) },
            false => Latency.score(draft, false),
        }
    }

    fn of_plan(&self, figures: &Figures) -> Cost {
        Cost { main: 1.0 - figures.metrics.failures.survived_share, tie: figures.lost_ms }
    }

    fn wants_copies(&self) -> bool {
        true
    }

    fn explain_routes(&self, count: usize) -> String {
        match count {
            1 => "It has no copy: there is no independent route, or no room on one.".to_owned(),
            _ => chosen_to_lower(self.measure()),
        }
    }
}

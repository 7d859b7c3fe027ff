//! The lowest share of a link's bandwidth that is used, on the fullest link.

use super::{Crossing, Figures, Objective, PathRule, Pricing, Variation};
use crate::draft::Draft;
use crate::graph::Cost;

/// A path sums its links' utilisations to this power, which is high enough to stand for the maximum.
const CROWDING: i32 = 8;

pub(crate) const RULE: PathRule = PathRule {
    name: "widest",
    description: "Each source takes the route with the most bandwidth left, so that no link fills before the others.",
    objective: &Throughput,
};

#[derive(Debug)]
pub(crate) struct Throughput;

impl Objective for Throughput {
    fn measure(&self) -> &'static str {
        "the load on the fullest link"
    }

    fn hop(&self, pricing: &Pricing, crossing: &Crossing) -> Cost {
        let &Crossing { usage, hop, load, latency_ms, .. } = crossing;
        let (carried, bandwidth) = (usage.carried(hop.link), pricing.network.bandwidth(hop.link));
        let crowding = |bytes: f64| (bytes / bandwidth).clamp(0.0, 1e6).powi(CROWDING);
        // `max` also turns the 0/0 of a link without bandwidth into 0.
        let main = (crowding(carried + load.bytes) - crowding(carried)).max(0.0);
        Cost { main, tie: latency_ms }
    }

    fn score(&self, draft: &Draft, _: bool) -> Cost {
        draft.senders().fold(Cost::default(), |cost, (sender, hop)| {
            let share = |bytes: f64| (bytes / draft.network.bandwidth(hop.link)).max(0.0);
            let (all, own) =
                (share(draft.usage.carried(hop.link)), share(draft.output(sender).bytes));
            Cost { main: cost.main.max(all), tie: cost.tie + own * all.powi(CROWDING - 1) }
        })
    }

    fn of_plan(&self, figures: &Figures) -> Cost {
        Cost { main: 1.0 / figures.metrics.throughput_headroom, tie: 0.0 }
    }

    fn variation(&self) -> Variation {
        Variation::WithUsage
    }
}

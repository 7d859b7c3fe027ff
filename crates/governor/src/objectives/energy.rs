//! The least energy for sending bytes and reading rows. `common-path` chooses it beside early filters.

use super::{Crossing, Figures, Objective, Pricing, Variation};
use crate::draft::Draft;
use crate::graph::{Cost, Network};

#[derive(Debug)]
pub(crate) struct Energy;

impl Objective for Energy {
    fn measure(&self) -> &'static str {
        "the energy"
    }

    fn hop(&self, pricing: &Pricing, crossing: &Crossing) -> Cost {
        let price = pricing.network.scenario.tiers.prices(crossing.from as usize).uj_per_byte;
        let tie = f64::from(crossing.opens_node()) + 1e-6 * crossing.latency_ms;
        Cost { main: crossing.load.bytes * price, tie }
    }

    fn operator(&self, network: &Network, node: u32, rows: f64, _: bool) -> f64 {
        rows * network.scenario.tiers.prices(node as usize).uj_per_row
    }

    fn score(&self, draft: &Draft, _: bool) -> Cost {
        let prices = |node: u32| draft.network.scenario.tiers.prices(node as usize);
        let sending =
            draft.senders().map(|(it, _)| draft.output(it).bytes * prices(it.node).uj_per_byte);
        let reading = draft.operators().map(|it| it.inflow * prices(it.node).uj_per_row);
        Cost { main: sending.chain(reading).sum::<f64>().max(0.0), tie: 0.0 }
    }

    fn of_plan(&self, figures: &Figures) -> Cost {
        Cost { main: figures.metrics.energy_mw, tie: 0.0 }
    }

    fn variation(&self) -> Variation {
        Variation::WithBytes
    }
}

//! The least data on the way, or the least money for it. No rule names them: they serve a query's objective.

use tributary_model::Tariff;

use super::{Crossing, Figures, Objective, Pricing, Variation};
use crate::draft::Draft;
use crate::graph::Cost;

/// Bytes times latency.
#[derive(Debug)]
pub(crate) struct NetworkUse;

impl Objective for NetworkUse {
    fn measure(&self) -> &'static str {
        "the network use"
    }

    fn hop(&self, _: &Pricing, crossing: &Crossing) -> Cost {
        Cost { main: crossing.load.bytes * crossing.latency_ms, tie: 1.0 }
    }

    fn score(&self, draft: &Draft, _: bool) -> Cost {
        let uses = draft
            .senders()
            .map(|(it, hop)| draft.output(it).rows * draft.network.latency_ms(it.node, hop));
        Cost { main: uses.sum::<f64>().max(0.0), tie: 0.0 }
    }

    fn of_plan(&self, figures: &Figures) -> Cost {
        Cost { main: figures.metrics.footprint.network_use, tie: 0.0 }
    }

    fn variation(&self) -> Variation {
        Variation::WithBytes
    }
}

/// The prices of traffic between sites, and of the nodes that work for others.
#[derive(Debug)]
pub(crate) struct Money;

impl Objective for Money {
    fn measure(&self) -> &'static str {
        "the cost"
    }

    fn hop(&self, pricing: &Pricing, crossing: &Crossing) -> Cost {
        let price = |it: &Tariff| {
            it.link(crossing.from as usize, crossing.hop.to as usize, crossing.load.bytes)
        };
        Cost { main: pricing.network.tariff.as_ref().map_or(0.0, price), tie: crossing.latency_ms }
    }

    fn score(&self, draft: &Draft, _: bool) -> Cost {
        let Some(tariff) = &draft.network.tariff else { return Cost::default() };
        let sink = draft.instance(draft.singletons[0][0]).node;
        let hosts = draft
            .operators()
            .map(|it| it.node)
            .filter(|&it| it != sink && draft.usage.received[it as usize] > 0.0);
        let nodes = std::collections::BTreeSet::from_iter(hosts)
            .into_iter()
            .map(|it| tariff.node(it as usize));
        let traffic = draft.senders().map(|(it, hop)| {
            tariff.link(it.node as usize, hop.to as usize, draft.output(it).bytes)
        });
        Cost { main: traffic.chain(nodes).sum::<f64>().max(0.0), tie: 0.0 }
    }

    fn of_plan(&self, figures: &Figures) -> Cost {
        Cost { main: figures.metrics.footprint.cost.unwrap_or(0.0), tie: 0.0 }
    }

    fn variation(&self) -> Variation {
        Variation::WithBytes
    }
}

//! Network use, raw traffic, the worst failure and the cost in words, the same for trees and plans.

use tributary_model::Footprint;
use tributary_model::wording::{count, counted, quoted};

use crate::plan::{brief, shortened};

/// Each figure with its name. `unit` follows an amount of load, and there are so many `sources` in all.
pub fn footprint_facts(
    footprint: &Footprint,
    sources: usize,
    unit: &str,
) -> Vec<(&'static str, String)> {
    let Footprint {
        network_use, raw_between_sites, links_between_sites, worst_failure, cost, ..
    } = footprint;
    let raw = brief(*raw_between_sites);
    let raw = match links_between_sites {
        Some(links) => format!("{raw}{unit} between sites, which {} join", counted(*links, "link")),
        None => format!("{raw}{unit} between nodes; they name no sites"),
    };
    let worst = worst_failure.as_ref().map(|it| {
        let node = quoted(&shortened(&it.node, 32));
        (
            "worst failure",
            format!("{node} cuts off {} of {}", count(it.sources), counted(sources, "source")),
        )
    });
    let facts = [
        (
            "network use",
            format!(
                "{} {} × ms",
                brief(*network_use),
                if unit.is_empty() { "load" } else { unit.trim() }
            ),
        ),
        ("raw traffic", raw),
    ];
    facts
        .into_iter()
        .chain(worst)
        .chain(cost.map(|it| ("cost", format!("{} a month", brief(it)))))
        .collect()
}

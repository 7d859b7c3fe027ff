//! A short stand-in for all that a plan was made for, which tells whether any of it has changed.
//!
//! Stored plans hold it, so its definition must stay. It does not depend on the order of rows.

use rayon::prelude::*;
use tributary_model::{Columns, Correction, Edge, Limits, Requirements, Rows};

/// One step of a 64-bit hash, with the multiplier of SplitMix64.
fn mix(hash: u64, word: u64) -> u64 {
    let bits = (hash ^ word).wrapping_add(1).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits ^ (bits >> 29)
}

fn of_text(text: &str) -> u64 {
    text.bytes().fold(0, |hash, byte| mix(hash, byte.into()))
}

fn of_numbers(hash: u64, numbers: impl IntoIterator<Item = f64>) -> u64 {
    numbers.into_iter().fold(hash, |hash, number| mix(hash, (number + 0.0).to_bits()))
}

pub(crate) fn of(nodes: &Columns, limits: &Limits) -> String {
    let measured = nodes.space.measured.as_deref();
    let labels: Vec<u64> =
        measured.iter().flat_map(|it| it.measurements.labels()).map(of_text).collect();
    let label = |place: u32| labels.get(place as usize).copied().unwrap_or(place.into());
    let node = |node: usize| {
        let own = [nodes.capacity[node], nodes.weight[node], nodes.has_slot(node).into()];
        let hash = of_numbers(of_text(nodes.ids.get(node)), own);
        let position = nodes.space.axes.iter().map(|axis| axis[node]);
        let height = nodes.space.height.get(node).copied().unwrap_or(0.0);
        match measured {
            None if nodes.space.graph.is_some() => hash,
            Some(measured) => mix(hash, label(measured.place[node])),
            None => of_numbers(hash, position.chain([height])),
        }
    };
    let mut hash = (0..nodes.ids.len()).into_par_iter().map(node).reduce(|| 0, u64::wrapping_add);
    if let Some(measured) = measured {
        let later = measured.corrections.iter().filter_map(|(&(from, to), cell)| match *cell {
            Correction::Remeasured(ms) => Some((from, to, ms)),
            Correction::Distrusted => None,
        });
        let pair = |(from, to, ms)| of_numbers(mix(mix(0, label(from)), label(to)), [ms]);
        let pairs = Rows::of(&measured.measurements).pairs().chain(later);
        hash = pairs.map(pair).fold(hash, u64::wrapping_add);
        hash = of_numbers(hash, [measured.site_latency_ms, measured.measured_only.into()]);
    }
    // Positions and bandwidths mean nothing to a tree on links.
    if let Some(graph) = &nodes.space.graph {
        let id = |node: u32| of_text(nodes.ids.get(node as usize));
        let link = |it: &Edge| of_numbers(mix(mix(0, id(it.from)), id(it.to)), [it.latency_ms]);
        hash = mix(hash, graph.edges().par_iter().map(link).reduce(|| 0, u64::wrapping_add));
    }
    if limits.requirements != Requirements::new() {
        hash = mix(hash, of_text(&serde_json::json!(limits.requirements).to_string()));
    }
    let most = [limits.max_depth, limits.max_aggregators].map(|most| most.map_or(-1.0, f64::from));
    let rest = [limits.no_split.into(), limits.hop_cost_ms, limits.headroom];
    format!("{:016x}", of_numbers(hash, most.into_iter().chain(rest)))
}

//! All that changes can alter of a scenario, stored in place of those changes.

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tributary_model::{
    Cells, Columns, Correction, Edge, Graph, Labels, Measured, NodeId, Prices, Scenario, Sink,
    Source, Space, Stream, Tier, Tiers,
};

use crate::error::{Result, internal};

/// The first byte. The rest is a [`Snapshot`] in Postcard's encoding, which names no field.
const VERSION: u8 = 1;

#[derive(Serialize, Deserialize)]
struct Snapshot<'a> {
    #[serde(borrow)]
    ids: Vec<&'a str>,
    axes: Cow<'a, [Vec<f64>]>,
    height: Cow<'a, [f64]>,
    capacity: Cow<'a, [f64]>,
    weight: Cow<'a, [f64]>,
    slots: Cow<'a, [u32]>,
    /// For each column of text, its texts and each node's position among them.
    labels: Vec<(Vec<String>, Vec<u32>)>,
    /// From, to, latency and bandwidth.
    links: Vec<(u32, u32, f64, f64)>,
    /// With measurements: each node's place, each place's island, and the cells that are measured again or distrusted.
    places: Vec<u32>,
    islands: Vec<u32>,
    corrections: Vec<((u32, u32), Option<f64>)>,
    /// Each with its price of a byte and of a row.
    tiers: Vec<(String, f64, f64)>,
    tier_of_node: Cow<'a, [u16]>,
    /// For each stream, the node and the rate of each source.
    sources: Vec<Vec<(u32, f64)>>,
    sinks: Vec<u32>,
}

pub(crate) fn encode(scenario: &Scenario) -> Result<Vec<u8>> {
    let Columns { ids, space, capacity, weight, slots, labels } = Columns::of(&scenario.topology);
    let (measured, edges) =
        (space.measured.as_deref(), space.graph.iter().flat_map(|it| it.edges()));
    let cells = labels.0.iter().map(|label| label.cells());
    let correction = |(&cell, correction): (_, &Correction)| match *correction {
        Correction::Remeasured(ms) => (cell, Some(ms)),
        Correction::Distrusted => (cell, None),
    };
    let tier = |it: &Tier| (it.name.clone(), it.prices.uj_per_byte, it.prices.uj_per_row);
    let sources =
        |it: &Stream| it.sources.iter().map(|it| (it.node.index() as u32, it.rate)).collect();
    let snapshot = Snapshot {
        ids: ids.iter().collect(),
        axes: (&space.axes).into(),
        height: (&space.height).into(),
        capacity: capacity.into(),
        weight: weight.into(),
        slots: slots.into(),
        labels: cells.map(|it| (it.texts().to_vec(), it.of_node.clone())).collect(),
        links: edges.map(|it| (it.from, it.to, it.latency_ms, it.bandwidth_mbps)).collect(),
        places: measured.map(|it| it.place.clone()).unwrap_or_default(),
        islands: measured.map(|it| it.island.clone()).unwrap_or_default(),
        corrections: measured.iter().flat_map(|it| &it.corrections).map(correction).collect(),
        tiers: scenario.tiers.kinds.iter().map(tier).collect(),
        tier_of_node: (&scenario.tiers.of_node).into(),
        sources: scenario.streams.iter().map(sources).collect(),
        sinks: scenario.sinks.iter().map(|it| it.node.index() as u32).collect(),
    };
    postcard::to_extend(&snapshot, vec![VERSION]).map_err(internal)
}

/// `first` is the scenario as its files have it.
pub(crate) fn decode(bytes: &[u8], first: &Scenario) -> Result<Scenario> {
    let Some((&VERSION, bytes)) = bytes.split_first() else {
        return Err(internal("its snapshot is of a newer version"));
    };
    let (it, old): (Snapshot, _) =
        (postcard::from_bytes(bytes).map_err(internal)?, Columns::of(&first.topology));
    let counts = [it.labels.len(), it.sources.len(), it.sinks.len()];
    if counts != [old.labels.0.len(), first.streams.len(), first.sinks.len()] {
        return Err(internal("its snapshot is of another topology"));
    }
    let edge =
        |&(from, to, latency_ms, bandwidth_mbps): &_| Edge { from, to, latency_ms, bandwidth_mbps };
    let graph = |_| Arc::new(Graph::new(it.ids.len(), it.links.iter().map(edge).collect()));
    let correction = |(cell, ms): (_, Option<f64>)| {
        (cell, ms.map_or(Correction::Distrusted, Correction::Remeasured))
    };
    let measured = old.space.measured.as_deref().map(|first| {
        let corrections = it.corrections.into_iter().map(correction).collect();
        Arc::new(Measured { place: it.places, island: it.islands, corrections, ..first.clone() })
    });
    let cells = |(texts, of_node): (Vec<String>, _)| {
        let mut cells = Cells::default();
        texts.iter().for_each(|text| _ = cells.number(text));
        cells.of_node = of_node;
        cells
    };
    let labels =
        old.labels.0.iter().zip(it.labels).map(|(label, stored)| label.with(cells(stored)));
    let mut columns = Columns {
        space: Space {
            axes: it.axes.into(),
            height: it.height.into(),
            globe_radius_ms: old.space.globe_radius_ms,
            measured,
            graph: old.space.graph.as_ref().map(graph),
        },
        capacity: it.capacity.into(),
        weight: it.weight.into(),
        slots: it.slots.into(),
        labels: Labels(labels.collect()),
        ..Columns::default()
    };
    it.ids.iter().for_each(|id| columns.ids.push(id));
    let tier =
        |(name, uj_per_byte, uj_per_row)| Tier { name, prices: Prices { uj_per_byte, uj_per_row } };
    let stream = |(first, sources): (&Stream, Vec<(u32, f64)>)| {
        let sources =
            sources.into_iter().map(|(node, rate)| Source { node: NodeId::new(node), rate });
        Stream {
            name: first.name.clone(),
            schema: first.schema.clone(),
            sources: sources.collect(),
        }
    };
    let sink =
        |(first, node): (&Sink, u32)| Sink { name: first.name.clone(), node: NodeId::new(node) };
    Ok(Scenario {
        topology: columns.into_topology().map_err(internal)?,
        tiers: Tiers {
            kinds: it.tiers.into_iter().map(tier).collect(),
            of_node: it.tier_of_node.into(),
        },
        streams: first.streams.iter().zip(it.sources).map(stream).collect(),
        sinks: first.sinks.iter().zip(it.sinks).map(sink).collect(),
        tables: first.tables.clone(),
    })
}

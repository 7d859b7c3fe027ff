//! The part of a scenario that some nodes make up, at a cost in proportion to that part.

use std::collections::BTreeSet;
use std::sync::Arc;

use tributary_model::{
    Cells, Columns, Edge, Graph, Label, Labels, NodeId, Scenario, Sink, Source, Space, Stream,
    Tiers, gather,
};

use crate::error::{Result, internal};

/// Which streams an extract has, by their positions. The others keep their places, and are empty.
#[derive(Clone, Copy)]
pub(super) enum Streams<'a> {
    /// Without their sources, which is enough to check a change.
    Declared(&'a BTreeSet<usize>),
    Whole(&'a BTreeSet<usize>),
}

impl Streams<'_> {
    pub(super) fn positions(&self) -> &BTreeSet<usize> {
        let (Self::Declared(positions) | Self::Whole(positions)) = self;
        positions
    }
}

/// `nodes` are in ascending order. The links, sources and sinks among them come along.
pub(super) fn extract(scenario: &Scenario, nodes: &[u32], streams: Streams) -> Result<Scenario> {
    let number =
        |node: NodeId| Some(NodeId::new(nodes.binary_search(&(node.index() as u32)).ok()? as u32));
    let all = Columns::of(&scenario.topology);
    let graph = all.space.graph.as_deref().map(|graph| Arc::new(links_among(graph, nodes)));
    let mut columns = Columns {
        space: Space { graph, ..all.space.gather(nodes) },
        capacity: gather(&all.capacity, nodes),
        weight: gather(&all.weight, nodes),
        slots: gather(&all.slots, nodes),
        labels: Labels(all.labels.0.iter().map(|label| texts_of(label, nodes)).collect()),
        ..Columns::default()
    };
    nodes.iter().for_each(|&node| columns.ids.push(all.ids.get(node as usize)));
    let nothing = Stream { name: String::new(), schema: Vec::new(), sources: Vec::new() };
    let mut kept = vec![nothing; streams.positions().last().map_or(0, |last| last + 1)];
    for &at in streams.positions() {
        let Stream { name, schema, sources } = &scenario.streams[at];
        let sources = if matches!(streams, Streams::Whole(_)) { &sources[..] } else { &[] };
        let sources =
            sources.iter().filter_map(|it| Some(Source { node: number(it.node)?, ..*it }));
        kept[at] =
            Stream { name: name.clone(), schema: schema.clone(), sources: sources.collect() };
    }
    let sink = |it: &Sink| Some(Sink { node: number(it.node)?, name: it.name.clone() });
    let Tiers { kinds, of_node } = &scenario.tiers;
    Ok(Scenario {
        topology: columns.into_topology().map_err(internal)?,
        tiers: Tiers { kinds: kinds.clone(), of_node: gather(of_node, nodes) },
        streams: kept,
        sinks: scenario.sinks.iter().filter_map(sink).collect(),
        tables: scenario.tables.clone(),
    })
}

fn links_among(graph: &Graph, nodes: &[u32]) -> Graph {
    let mut edges = Vec::new();
    for (&node, from) in nodes.iter().zip(0..) {
        let mut add = |link: u32| {
            let edge = graph.edges()[link as usize];
            let to = nodes.binary_search(&edge.to);
            edges.extend(to.map(|to| Edge { from, to: to as u32, ..edge }));
        };
        // A hub may have more links than the extract has nodes.
        match graph.leaving(node) {
            links if links.len() <= nodes.len() => links.for_each(&mut add),
            _ => nodes.iter().filter_map(|&to| graph.find(node, to)).for_each(&mut add),
        }
    }
    Graph::new(nodes.len(), edges)
}

/// Only the texts that these nodes have, since a column may have another for each node.
fn texts_of(label: &Label, nodes: &[u32]) -> Label {
    let mut cells = Cells::default();
    nodes.iter().for_each(|&node| cells.push(label.cells().text(node as usize)));
    label.with(cells)
}

//! Aggregation trees on networks of links.

mod commands;
mod judge;
mod random;
mod repair;
mod strategies;
mod zoo;

use std::sync::Arc;

use tributary::{Node, NodeId, Topology};
use tributary_model::{Columns, Edge, Graph};

const SINK: NodeId = NodeId::new(0);

/// These nodes, joined by one-way links of `(from, to, milliseconds)`.
fn linked(nodes: impl IntoIterator<Item = Node>, links: &[(u32, u32, f64)]) -> Topology {
    let topology = Topology::new(nodes.into_iter().map(|node| node.at([0.0]))).unwrap();
    let edge = |&(from, to, latency_ms)| Edge { from, to, latency_ms, bandwidth_mbps: 1.0 };
    let graph = Graph::new(topology.node_count(), links.iter().map(edge).collect());
    let mut columns = Columns::from_topology(topology);
    columns.space.graph = Some(Arc::new(graph));
    columns.into_topology().unwrap()
}

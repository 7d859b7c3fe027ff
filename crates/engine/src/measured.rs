//! Topologies whose latencies are measurements.

use tributary_formats::{Matrix, NodeTable, Placing, TableOptions};
use tributary_model::{Node, Topology};
use tributary_text::ReadError;

/// As [`read_scenario`](crate::read_scenario), for a node table or a matrix alone.
pub fn read_topology(
    name: &str,
    bytes: Vec<u8>,
    rtt: Option<Matrix>,
    options: &TableOptions,
) -> Result<NodeTable, ReadError> {
    tributary_formats::read_topology(name, bytes, rtt, options, fit)
}

/// Gives nodes the latencies that were measured between their ids, in place of any positions.
///
/// Also returns warnings, such as which nodes report impossible latencies.
///
/// ```
/// use tributary::{Measurements, Node, NodeId, TableOptions, measured_topology};
///
/// let pings = Measurements::new([("a", "b", 12.0), ("b", "a", 14.0)])?;
/// let nodes = [Node::new("a").capacity(4.0), Node::new("b")];
/// let (topology, _warnings) = measured_topology(nodes, pings, &TableOptions::new())?;
/// assert_eq!(topology.latency_ms(NodeId::new(1), NodeId::new(0)), 14.0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn measured_topology(
    nodes: impl IntoIterator<Item = Node>,
    rtt: impl Into<Matrix>,
    options: &TableOptions,
) -> Result<(Topology, Vec<String>), ReadError> {
    tributary_formats::measured_topology(nodes, rtt.into(), options, fit)
}

pub(crate) fn fit(placing: Placing) -> Result<(Topology, Vec<String>), String> {
    let Placing { nodes, place, measurements, site_latency_ms, measured_only } = placing;
    let silent = &|_: &dyn std::fmt::Display| ();
    tributary_network::coordinates::measure(
        nodes,
        place,
        measurements,
        site_latency_ms,
        measured_only,
        silent,
    )
}

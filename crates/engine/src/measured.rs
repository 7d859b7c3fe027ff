//! Topologies whose latencies are measurements.

use tributary_formats::Placing;

use crate::{Matrix, Node, NodeTable, ReadError, TableOptions, Topology};

/// Reads a node table with the latencies of `rtt`, or without one whatever makes a topology: a
/// table with positions, Consul's coordinates, or a matrix alone.
///
/// The matrix is matched by node id or by the table's `site` column, and by row order if it has no
/// labels. `name` stands for the file in messages.
///
/// ```
/// use tributary::{Matrix, PlaceOptions, TableOptions, place, read_topology};
///
/// let nodes = "id,site,capacity\ncloud,oslo,1\ngateway,rome,8\ncamera,rome,0";
/// let pings = "from,to,rtt\nrome,oslo,40\noslo,rome,41";
/// let options = TableOptions::new().site_latency_ms(2.0);
/// let rtt = Matrix::parse("pings.csv", pings.into(), &options)?;
/// let table = read_topology("nodes.csv", nodes.into(), Some(rtt), &options)?;
///
/// let placement = place(table.topology(), table.find("cloud")?, &PlaceOptions::new())?;
/// assert_eq!(placement.metrics().latency_ms.max, 42.0);
/// assert_eq!(placement.metrics().estimated_links, 0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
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
    tributary_place::coordinates::measure(
        nodes,
        place,
        measurements,
        site_latency_ms,
        measured_only,
        silent,
    )
}

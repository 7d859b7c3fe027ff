//! The way in for every kind of topology file, and for changes to it.

use tributary_formats::{ChangeFile, Frame, NodeTable, ScenarioFile, SideFiles, TableOptions};
use tributary_model::Change;
use tributary_text::ReadError;

use crate::measured;

/// Reads a scenario in YAML or JSON, a topology of NebulaStream, a graph, a node or link table,
/// Consul's coordinates or measured latencies. The content tells which it is.
///
/// `name` stands for the file in messages. No file is opened, except through [`SideFiles::loader`].
///
/// ```
/// use tributary::{SideFiles, TableOptions, read_scenario};
///
/// let scenario = "
/// nodes: [{id: camera, slots: 0}, {id: gateway}, {id: cloud}]
/// sinks: [{name: alerts, node: cloud}]
/// ";
/// let links = "from,to,latency_ms\ncamera,gateway,2\ngateway,cloud,15";
/// let side = SideFiles::new().links("links.csv", links.into());
/// let file = read_scenario("city.yaml", scenario.into(), side, &TableOptions::new())?;
///
/// let (table, cloud) = (file.table(), file.sink(None)?);
/// assert_eq!(table.topology().latency_ms(table.find("camera")?, cloud), 17.0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// Measured latencies are matched by node id or by the column `site`, or without labels by row order:
///
/// ```
/// use tributary::{Matrix, PlaceOptions, SideFiles, TableOptions, place, read_scenario};
///
/// let nodes = "id,site,capacity\ncloud,oslo,1\ngateway,rome,8\ncamera,rome,0";
/// let pings = "from,to,rtt\nrome,oslo,40\noslo,rome,41";
/// let options = TableOptions::new().site_latency_ms(2.0);
/// let side = SideFiles::new().rtt(Matrix::parse("pings.csv", pings.into(), &options)?);
/// let file = read_scenario("nodes.csv", nodes.into(), side, &options)?;
///
/// let (topology, cloud) = (file.table().topology(), file.sink(Some("cloud"))?);
/// assert_eq!(place(topology, cloud, &PlaceOptions::new())?.metrics().latency_ms.max, 42.0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn read_scenario(
    name: &str,
    bytes: Vec<u8>,
    side: SideFiles,
    options: &TableOptions,
) -> Result<ScenarioFile, ReadError> {
    tributary_formats::read_scenario(name, bytes, side, options, measured::fit)
}

/// As [`read_scenario`] reads the frame's CSV.
pub fn read_frame(
    name: &str,
    frame: &Frame,
    side: SideFiles,
    options: &TableOptions,
) -> Result<ScenarioFile, ReadError> {
    tributary_formats::read_frame(name, frame, side, options, measured::fit)
}

/// Reads a batch of changes to a table's topology, as JSON Lines. Also returns a warning for each
/// key that has no effect.
///
/// `name` stands for the file in messages.
pub fn read_changes(
    name: &str,
    bytes: Vec<u8>,
    table: &NodeTable,
) -> Result<(Vec<Change>, Vec<String>), ReadError> {
    let batch = ChangeFile::parse(name, bytes, table)?;
    Ok((batch.changes, batch.warnings.into_iter().collect()))
}

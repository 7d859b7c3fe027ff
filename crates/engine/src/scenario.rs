//! The way in for every kind of topology file.

use crate::{ReadError, ScenarioFile, SideFiles, TableOptions, measured};

/// Reads a scenario in YAML or JSON, a topology of NebulaStream, GraphML, a link table, or anything
/// that [`read_topology`](crate::read_topology) does. The content tells which it is.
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
pub fn read_scenario(
    name: &str,
    bytes: Vec<u8>,
    side: SideFiles,
    options: &TableOptions,
) -> Result<ScenarioFile, ReadError> {
    tributary_formats::read_scenario(name, bytes, side, options, measured::fit)
}

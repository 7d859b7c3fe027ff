//! The topology as a file that can be read again.

use serde::Deserialize;
use tributary_formats::{
    Contents, ScenarioText, network_frames, write_graphml, write_link_table, write_measurements,
    write_node_table,
};
use tributary_model::Columns;
use tributary_text::Syntax;
use utoipa::ToSchema;

use crate::error::{Result, bad_input, internal};
use crate::state::Network;

/// A scenario, a graph, or a table of the nodes, the links or the measured latencies. Only the last has those.
#[derive(Clone, Copy, Default, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum TopologyFormat {
    #[default]
    Yaml,
    Json,
    Graphml,
    Nodes,
    Links,
    Latencies,
}

impl TopologyFormat {
    pub(crate) fn file_name(self) -> &'static str {
        [
            "topology.yaml",
            "topology.json",
            "topology.graphml",
            "nodes.csv",
            "links.csv",
            "latencies.csv",
        ][self as usize]
    }

    pub(crate) fn write(self, network: &Network) -> Result<String> {
        let (whole, mut bytes) = (&*network.whole, Vec::new());
        let (scenario, space) = (
            ScenarioText::derived(whole, Contents::of(network.workload.file())),
            &Columns::of(&whole.topology).space,
        );
        let written = match self {
            Self::Links if space.graph.is_none() => {
                return Err(bad_input("this topology has no links"));
            }
            Self::Latencies if space.measured.is_none() => {
                return Err(bad_input("this topology has no measured latencies"));
            }
            Self::Yaml => scenario.write(Syntax::Yaml, &mut bytes),
            Self::Json => scenario.write(Syntax::Json, &mut bytes),
            Self::Graphml => network_frames(whole)
                .and_then(|[nodes, links]| write_graphml(&mut bytes, &nodes, &links)),
            Self::Nodes => write_node_table(&mut bytes, &whole.topology, &whole.tiers),
            Self::Links => write_link_table(&mut bytes, &whole.topology),
            Self::Latencies => write_measurements(&whole.topology, &mut bytes),
        };
        written.map_err(bad_input)?;
        String::from_utf8(bytes).map_err(internal)
    }
}

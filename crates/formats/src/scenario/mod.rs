//! Tributary's own scenario files.

pub(crate) mod connections;
mod network;
mod nodes;
pub(crate) mod own;
mod queries;
pub(crate) mod schema;
mod side_files;
mod tables;
pub(crate) mod workload;
mod write;

use tributary_model::wording::{listed, quoted};
use tributary_model::{
    Columns, History, Label, Message, NodeId, Requirements, Scenario, Setting, message,
};
use tributary_text::{ReadError, in_file};

pub use self::connections::Connections;
pub(crate) use self::network::FileNetwork;
pub use self::queries::{QuerySpec, read_queries};
pub use self::schema::column_as_yaml;
pub(crate) use self::schema::push_column;
pub use self::side_files::SideFiles;
pub use self::write::ScenarioText;

use crate::NodeTable;

/// A network with its streams, sinks and queries, as it was read from any kind of file.
#[derive(Clone, Debug)]
pub struct ScenarioFile(pub(crate) Contents);

/// What a [`ScenarioFile`] holds.
#[derive(Clone, Debug)]
pub struct Contents {
    /// The nodes with all their columns, the notes, the warnings and the options.
    pub table: NodeTable,
    /// The queries that the files bring.
    pub queries: Vec<QuerySpec>,
    /// What its sources read from, and its sinks write to.
    pub connections: Connections,
    /// What it asks of its tree, and of each query.
    pub requirements: Requirements,
    /// The file's text, if it is one of NebulaStream's topologies.
    pub nebulastream: Option<String>,
    /// The node that the file has set aside for sinks.
    pub(crate) usual_sink: Option<NodeId>,
}

impl Contents {
    /// What a file holds.
    pub fn of(file: &ScenarioFile) -> &Self {
        &file.0
    }

    /// What a file holds, to change it.
    pub fn from_file(file: ScenarioFile) -> Self {
        file.0
    }

    /// The table's notes and warnings, for a front that has its own names for settings.
    pub fn notes_and_warnings(&self) -> [&[Message]; 2] {
        [&self.table.notes, &self.table.warnings]
    }

    /// The successive measurements that its latencies were made of, if there were several.
    pub fn history(&self) -> Option<&History> {
        self.table.history.as_deref()
    }

    /// What queries are placed on.
    pub fn scenario(&self) -> &Scenario {
        &self.table.scenario
    }

    /// As [`scenario`](Self::scenario), without the rest.
    pub fn into_scenario(self) -> Scenario {
        self.table.scenario
    }

    /// Whether two files differ in nothing but their queries and their spelling.
    pub fn has_network_of(&self, other: &Self) -> bool {
        let [ours, theirs] = [self, other].map(|it| &Columns::of(&it.scenario().topology).labels.0);
        let is_same = |(a, b): (&Label, &Label)| {
            (&a.title, a.cells().texts(), &a.cells().of_node)
                == (&b.title, b.cells().texts(), &b.cells().of_node)
        };
        (self.scenario(), &self.connections, self.requirements, self.usual_sink)
            == (other.scenario(), &other.connections, other.requirements, other.usual_sink)
            && ours.len() == theirs.len()
            && ours.iter().zip(theirs).all(is_same)
    }
}

impl ScenarioFile {
    /// The nodes and their network, with what the reader assumed and what it warns of.
    pub fn table(&self) -> &NodeTable {
        &self.0.table
    }

    /// The node with this id, or else that of the sink with this name.
    ///
    /// Without a name, it is the node that all sinks are on, or else the node named `sink`.
    pub fn sink(&self, name: Option<&str>) -> Result<NodeId, ReadError> {
        let (table, sinks) = (self.table(), &self.0.scenario().sinks);
        let is_shared = |node: &NodeId| sinks.iter().all(|sink| sink.node == *node);
        let only = sinks.first().map(|sink| sink.node).or(self.0.usual_sink).filter(is_shared);
        if let (None, Some(node)) = (name, only) {
            return Ok(node);
        }
        let wanted = name.unwrap_or("sink");
        let declared = sinks.iter().find(|sink| sink.name.eq_ignore_ascii_case(wanted));
        table.find(wanted).or_else(|error| match (declared, name) {
            (Some(sink), _) => Ok(sink.node),
            (None, None) if !sinks.is_empty() => {
                let names = listed(sinks.iter().map(|sink| &*sink.name));
                let example = quoted(table.topology().id(sinks[0].node));
                let problem = message!(
                    "the sinks {names} are on different nodes; choose one, as in {} {example}",
                    Setting::Sink
                );
                Err(in_file(&table.name, problem))
            }
            _ => Err(error),
        })
    }
}

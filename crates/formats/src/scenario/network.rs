//! What any kind of topology file yields, before side files are added.

use tributary_model::NodeId;

use super::workload::FileWorkload;
use crate::NodeTable;
use crate::links::Links;

/// What a topology's own file holds.
pub(crate) struct FileNetwork {
    pub(crate) table: NodeTable,
    pub(crate) links: Option<Links>,
    pub(crate) workload: FileWorkload,
    /// The node that the file has set aside for sinks.
    pub(crate) usual_sink: Option<NodeId>,
    /// The text, if it is one of NebulaStream's topologies.
    pub(crate) nebulastream: Option<String>,
}

impl FileNetwork {
    pub(crate) fn new(table: NodeTable, links: Option<Links>) -> Self {
        let workload = FileWorkload::default();
        Self { table, links, workload, usual_sink: None, nebulastream: None }
    }
}

//! The node table: one row per node, with its position and its limits.

mod field;
mod headerless;
mod options;
mod read;
mod rows;
mod schema;
mod write;

use tributary_model::{Columns, NodeId, Topology};

pub use self::field::Field;
pub use self::options::TableOptions;
pub(crate) use self::write::push_field;
pub use self::write::write_node_table;
use crate::ReadError;
use crate::error::{listed, quoted};
use crate::spelling::suggestion;
use crate::table::{Cells, Table};

/// A topology as it was read from a table, with the columns that the topology has no use for.
#[derive(Clone, Debug)]
pub struct NodeTable {
    name: String,
    topology: Topology,
    notes: Vec<String>,
    /// Every column but the id, in the table's order.
    columns: Vec<Column>,
    /// The text and where each row starts, kept only if a column is not in the topology.
    source: Option<(Table, Vec<usize>)>,
}

/// A column of the input.
#[derive(Clone, Debug)]
pub(crate) enum Column {
    Field(Field),
    Other { title: String, position: usize },
}

impl NodeTable {
    /// Reads a table. `name` stands for the file in messages.
    pub fn parse(name: &str, bytes: Vec<u8>, options: &TableOptions) -> Result<Self, ReadError> {
        read::parse(name, bytes, options)
    }

    /// The nodes, in the table's order.
    pub fn topology(&self) -> &Topology {
        &self.topology
    }

    /// The nodes alone.
    pub fn into_topology(self) -> Topology {
        self.topology
    }

    /// What the reader assumed, one sentence each.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// The node with this id, which the error takes to be the sink's.
    pub fn find(&self, id: &str) -> Result<NodeId, ReadError> {
        self.topology.find(id).ok_or_else(|| {
            let ids = &Columns::of(&self.topology).ids;
            let problem = format!(
                "there is no node {}{}; name the sink with --sink ID; the ids are {}",
                quoted(id),
                suggestion(id, ids.iter()),
                listed(ids.iter())
            );
            ReadError::in_file(&self.name, problem)
        })
    }

    pub(crate) fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// A node's row, if there is a [`Column::Other`] to look up in it.
    pub(crate) fn cells(&self, node: NodeId) -> Cells<'_> {
        let mut cells = Cells::new();
        if let Some((table, offsets)) = &self.source {
            // The row was read once before, so it cannot fail now.
            let _ = table.rows_from(offsets[node.index()]).next_row(&mut cells);
        }
        cells
    }
}

//! The node table: one row per node, with its position and its limits.

mod changed;
mod consul;
mod field;
mod headerless;
mod measured;
mod options;
mod read;
mod rows;
mod schema;
mod write;

use tributary_model::{Columns, NodeId, Topology};

pub use self::field::Field;
pub use self::measured::{Placing, measured_topology, read_topology};
pub use self::options::{ReadAs, TableOptions};
pub(crate) use self::write::push_field;
pub use self::write::{write_node_table, write_positions};
use crate::error::{listed, quoted};
use crate::spelling::suggestion;
use crate::table::{Cells, Table};
use crate::{ReadError, encoding};

/// A topology as it was read from a table, with the columns that the topology has no use for.
#[derive(Clone, Debug)]
pub struct NodeTable {
    name: String,
    topology: Topology,
    options: TableOptions,
    notes: Vec<String>,
    warnings: Vec<String>,
    /// In the table's order, without those that are only padding or an index.
    columns: Vec<Column>,
    /// The position of the column that names each node's site.
    site: Option<usize>,
    /// The text and where each row starts, kept only if a column is not in the topology.
    source: Option<(Table, Vec<usize>)>,
}

/// A column of the input.
#[derive(Clone, Debug)]
pub(crate) struct Column {
    pub(crate) title: String,
    /// Counted from 0.
    pub(crate) position: usize,
    /// Set if the topology holds the column's values.
    pub(crate) field: Option<Field>,
    /// Milliseconds per unit of the column, for latencies.
    scale: f64,
    /// The rows in which a field's cell is empty, and so left to a default.
    gaps: Vec<usize>,
}

impl Column {
    fn other(title: String, position: usize) -> Self {
        Self { title, position, field: None, scale: 1.0, gaps: Vec::new() }
    }
}

impl NodeTable {
    /// Reads a table with positions, or Consul's coordinates. `name` stands for the file in messages.
    pub fn parse(name: &str, bytes: Vec<u8>, options: &TableOptions) -> Result<Self, ReadError> {
        options.validate()?;
        let mut notes = Vec::new();
        let text = encoding::decode(name, bytes, &mut notes)?;
        measured::parse_without_matrix(name, text, options, notes)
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

    /// What was left out or is not trusted, one sentence each.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// How the table was read, for a plan to keep.
    pub fn options(&self) -> &TableOptions {
        &self.options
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

    /// Every column but the id.
    pub(crate) fn columns(&self) -> impl Iterator<Item = &Column> {
        self.columns.iter().filter(|column| column.field != Some(Field::Id))
    }

    /// A node's row, if it has a column that the topology does not hold.
    pub(crate) fn cells(&self, node: NodeId) -> Cells<'_> {
        let mut cells = Cells::new();
        if let Some((table, offsets)) = &self.source {
            // The row was read once before, so it cannot fail now.
            let _ = table.rows_from(offsets[node.index()]).next_row(&mut cells);
        }
        cells
    }
}

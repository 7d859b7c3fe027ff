//! The node table: one row per node, with its position and its limits.

mod changed;
mod consul;
mod headerless;
mod labels;
mod listed;
mod measured;
mod names;
mod read;
mod rows;
mod schema;
mod tiers;
pub(crate) mod typed;
mod write;

use std::sync::{Arc, OnceLock};

use tributary_model::{History, Ids, Message, NodeId, Scenario, Tiers, Topology};
use tributary_text::{Cells, ReadError, Table, unguarded};

pub use self::changed::write_changed_table;
pub(crate) use self::listed::NodeList;
pub(crate) use self::measured::{Fitted, do_without_matrix, read_decoded};
pub use self::measured::{Placing, measured_topology, read_topology};
pub(crate) use self::names::Names;
pub(crate) use self::read::parse as parse_nodes;
pub(crate) use self::write::{number as node_number, position_fields, push_field};
pub use self::write::{write_node_table, write_positions};
use crate::read::{Parts, note_idle_options};
use crate::{Context, Field, TableOptions};

/// A topology as it was read from a table, with the columns that the topology has no use for.
#[derive(Clone, Debug)]
pub struct NodeTable {
    pub(crate) name: String,
    /// Tiers, streams and sinks are there only in the table of a scenario.
    pub(crate) scenario: Scenario,
    pub(crate) options: TableOptions,
    pub(crate) notes: Vec<Message>,
    pub(crate) warnings: Vec<Message>,
    /// The notes and the warnings as text, with settings as flags. They are worded on first use.
    worded: OnceLock<[Vec<String>; 2]>,
    /// In the table's order, without those that are only padding or an index.
    columns: Vec<Column>,
    /// The position of the column that names each node's site.
    site: Option<usize>,
    /// The position of the column that names each node's tier.
    pub(crate) tier: Option<usize>,
    /// The text and where each row starts, kept only if a column is not in the topology.
    source: Option<Arc<(Table, Vec<usize>)>>,
    /// In place of `source`, for nodes that came from no table: the cells of each column of text.
    texts: Arc<[Ids]>,
    /// How many of `texts`, from the first, are other names of the nodes.
    aliases: usize,
    /// The successive measurements that its latencies were made of.
    pub(crate) history: Option<Arc<History>>,
    pub(crate) parts: Parts,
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
    pub(crate) scale: f64,
    /// The rows in which a field's cell is empty, and so left to a default.
    gaps: Vec<usize>,
}

impl Column {
    fn of(field: Field, position: usize) -> Self {
        Self { field: Some(field), ..Self::other(field.to_string(), position) }
    }

    fn other(title: String, position: usize) -> Self {
        Self { title, position, field: None, scale: 1.0, gaps: Vec::new() }
    }
}

impl NodeTable {
    /// Reads a table with positions, or Consul's coordinates. `name` stands for the file in messages.
    pub fn parse(name: &str, bytes: Vec<u8>, options: &TableOptions) -> Result<Self, ReadError> {
        let mut context = Context::new(name, options);
        let mut table = measured::parse_without_matrix(context.decode(bytes)?, context)?;
        note_idle_options(&mut table, options);
        Ok(table)
    }

    /// The nodes, in the table's order.
    pub fn topology(&self) -> &Topology {
        &self.scenario.topology
    }

    /// The nodes alone.
    pub fn into_topology(self) -> Topology {
        self.scenario.topology
    }

    /// What the reader assumed, one sentence each.
    pub fn notes(&self) -> &[String] {
        &self.worded()[0]
    }

    /// What was left out or is not trusted, one sentence each.
    pub fn warnings(&self) -> &[String] {
        &self.worded()[1]
    }

    fn worded(&self) -> &[Vec<String>; 2] {
        let words = |all: &Vec<Message>| all.iter().map(Message::to_string).collect();
        self.worded.get_or_init(|| [&self.notes, &self.warnings].map(words))
    }

    /// How the table was read, for a plan to keep.
    pub fn options(&self) -> &TableOptions {
        &self.options
    }

    /// The node with this id, which the error takes to be the sink's.
    pub fn find(&self, id: &str) -> Result<NodeId, ReadError> {
        self.topology().find(id).map_or_else(|| self.names().sink(id), Ok)
    }

    /// A table with nothing but ids.
    fn bare(name: &str, topology: Topology, options: TableOptions) -> Self {
        let (tiers, streams, sinks) = (Tiers::default(), Vec::new(), Vec::new());
        Self {
            name: name.into(),
            scenario: Scenario { topology, tiers, streams, sinks, tables: Vec::new() },
            options,
            notes: Vec::new(),
            warnings: Vec::new(),
            worded: OnceLock::new(),
            columns: vec![Column::of(Field::Id, 0)],
            site: None,
            tier: None,
            source: None,
            texts: Arc::default(),
            history: None,
            aliases: 0,
            parts: Parts::default(),
        }
    }

    /// A table with a column for each field that a topology has.
    pub(crate) fn of_fields(topology: Topology) -> Self {
        let positions = position_fields(&tributary_model::Columns::of(&topology).space);
        let fields =
            [&[Field::Id][..], &positions, &[Field::Capacity, Field::Weight, Field::Slots]]
                .concat();
        let columns =
            fields.into_iter().zip(0..).map(|(field, at)| Column::of(field, at)).collect();
        Self { columns, ..Self::bare("the nodes", topology, TableOptions::new()) }
    }

    /// Whether each node was given a whole position.
    pub(crate) fn placed(&self) -> Vec<bool> {
        let is_position = |it: &&Column| it.field.is_some_and(|it| it.is_axis() || it.is_degrees());
        let positions = || self.columns.iter().filter(is_position);
        let mut placed = vec![positions().next().is_some(); self.topology().node_count()];
        positions().flat_map(|column| &column.gaps).for_each(|&node| placed[node] = false);
        placed
    }

    /// A node's cell in a column of text.
    fn text(&self, node: NodeId, position: usize) -> String {
        self.cells(node).get(position).map(|cell| unguarded(cell).to_owned()).unwrap_or_default()
    }

    /// Every column but the id.
    pub(crate) fn columns(&self) -> impl Iterator<Item = &Column> {
        self.columns.iter().filter(|column| column.field != Some(Field::Id))
    }

    /// A node's row, if it has a column that the topology does not hold.
    pub(crate) fn cells(&self, node: NodeId) -> Cells<'_> {
        let mut cells: Cells = self.texts.iter().map(|it| it.get(node.index()).into()).collect();
        if let Some((table, offsets)) = self.source.as_deref() {
            // The row was read once before, so it cannot fail now.
            let _ = table.rows_from(offsets[node.index()]).next_row(&mut cells);
        }
        cells
    }
}

//! The options that none of the files had a use for.

use tributary_model::{Columns, Message, Setting, message};

use crate::{Field, Matrix, NodeTable, TableOptions};

/// Which kinds of content were read, as far as options are for them.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Parts {
    /// The columns of a node table, or the attributes of a graph's nodes.
    pub(crate) node_columns: bool,
    pub(crate) link_columns: bool,
    /// A list of pairs whose header leaves a choice.
    pub(crate) pair_columns: bool,
    pub(crate) edge_attributes: bool,
    /// Any table's numbers.
    pub(crate) cells: bool,
    pub(crate) consul: bool,
    /// Positions in degrees or in lengths.
    pub(crate) distances: bool,
    /// Whether measurements have replaced any positions.
    pub(crate) measured: bool,
}

impl Parts {
    fn has_use_for(self, field: Field) -> bool {
        match field {
            Field::From | Field::To => self.link_columns || self.pair_columns,
            Field::Rtt => self.link_columns || self.pair_columns || self.edge_attributes,
            Field::Bandwidth => self.link_columns || self.edge_attributes,
            _ => self.node_columns && !(self.measured && field.is_position()),
        }
    }

    fn notes(self, options: &TableOptions) -> Vec<Message> {
        let columns =
            options.columns.iter().filter(|it| !it.1.is_empty() && !self.has_use_for(*it.0));
        let columns = columns.map(|(field, _)| {
            message!(
                "{} {field}= has no effect: nothing here is read by such a column",
                Setting::Column
            )
        });
        let others = [
            (Setting::Decimal, options.decimal.is_some() && !self.cells, "tables"),
            (Setting::Segment, options.segment.is_some() && !self.consul, "Consul's coordinates"),
            (
                Setting::KmPerMs,
                options.km_per_ms.is_some() && !self.distances,
                "positions in degrees or kilometres",
            ),
        ];
        let others = others.into_iter().filter(|it| it.1);
        columns
            .chain(
                others.map(|(flag, _, what)| message!("{} has no effect: it is for {what}", flag)),
            )
            .collect()
    }
}

/// Adds a note on each of `options` that made no difference to a topology.
pub(crate) fn note_idle_options(table: &mut NodeTable, options: &TableOptions) {
    let space = &Columns::of(table.topology()).space;
    let distances = table.parts.distances
        || space.globe_radius_ms.is_some()
        || table.columns().any(|it| it.scale != 1.0);
    let parts = Parts { distances, measured: space.measured.is_some(), ..table.parts };
    table.notes.extend(parts.notes(options));
}

/// A note on each of `options` that makes no difference to a matrix on its own.
pub fn idle_for_matrix(matrix: &Matrix, options: &TableOptions) -> Vec<Message> {
    Parts { pair_columns: matrix.has_columns, cells: true, ..Parts::default() }.notes(options)
}

//! Writes a changed topology in the layout of the table that it came from.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use tributary_model::{Columns, NodeId, Space, Topology};
use tributary_text::{
    DecimalMark, Title, UNLIMITED, push_number, push_text, unguarded, unwritable, write_rows,
};

use super::write::number;
use super::{Column, NodeTable};
use crate::Field;
use crate::matrix::place_names;

/// Text by node id and column title.
type NewCells = BTreeMap<String, BTreeMap<String, String>>;

/// Writes `topology` as a node table with all of `table`'s columns.
///
/// Nodes are matched by id. `cells` holds text by id and column title, for columns that a
/// topology has no use for; it replaces `table`'s, and a new title adds a column. The result
/// reads back as `topology` with the same options, and if that is measured, with its matrix.
pub fn write_changed_table(
    table: &NodeTable,
    topology: &Topology,
    cells: &BTreeMap<String, BTreeMap<String, String>>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let nodes = Columns::of(topology);
    let places = table.site_labels(nodes)?;
    let mut columns = table.columns_for(nodes)?;
    let mut site = table.site;
    let titles: BTreeSet<&str> = cells.values().flat_map(|it| it.keys()).map(|it| &**it).collect();
    let mut position_of = |title| table.text_column(&mut columns, &mut site, title);
    let positions: BTreeMap<_, _> = titles.into_iter().map(|it| (it, position_of(it))).collect();
    if places.iter().any(Option::is_some) {
        position_of("site");
    }
    let mut header = String::new();
    push_row(&mut header, &columns, |row, column| push_text(row, &column.title));
    out.write_all(header.as_bytes())?;

    let lookup = Columns::of(table.topology()).ids.lookup();
    write_rows(out, nodes.ids.len(), |row, node| {
        let id = nodes.ids.get(node);
        let before = lookup.find(id);
        let old = before.map(|node| table.cells(node)).unwrap_or_default();
        let text = |at: usize| {
            let place = places.get(node).copied().flatten().filter(|_| site == Some(at));
            let kept = old.get(at).map(|cell| unguarded(cell));
            place.or_else(|| new_cell(cells, id, &positions, at)).or(kept).unwrap_or_default()
        };
        push_row(row, &columns, |row, column| match column.field {
            Some(Field::Id) => push_text(row, id),
            Some(field) if table.stays_empty(column, before, number(nodes, field, node)) => {}
            Some(field) => table.push_value(row, field, number(nodes, field, node), column.scale),
            None => push_text(row, text(column.position)),
        });
    })
}

impl NodeTable {
    /// The field that a change means by a key, and the milliseconds per unit of its value.
    pub(crate) fn meaning_of(&self, key: &str) -> (Option<Field>, f64) {
        let key = Title::new(key).key;
        let is_measured = Columns::of(self.topology()).space.measured.is_some();
        let is_it = |column: &&Column| Title::new(&column.title).key == key;
        match self.columns.iter().find(is_it) {
            Some(column) if is_measured && self.site == Some(column.position) => {
                (Some(Field::Site), 1.0)
            }
            Some(column) => (column.field, column.scale),
            None if is_measured && key == "site" => (Some(Field::Site), 1.0),
            None => (Field::named(&key).map(|(field, _)| field), 1.0),
        }
    }

    /// Whether the measurements are between sites.
    pub(crate) fn has_sites(&self) -> bool {
        let nodes = Columns::of(self.topology());
        self.site.is_some()
            && nodes.space.measured.as_ref().is_some_and(|it| it.island.len() < nodes.ids.len())
    }

    /// The titles of the columns that the topology has no use for.
    pub(crate) fn text_titles(&self) -> impl Iterator<Item = &str> {
        self.columns.iter().filter(|column| column.field.is_none()).map(|column| &*column.title)
    }

    /// The milliseconds per unit of a measurement.
    pub(crate) fn unit_ms(&self) -> f64 {
        self.options.unit.map_or(1.0, |unit| unit.to_ms(1.0))
    }

    /// For each measured node, the label of its place, unless that is its id.
    fn site_labels<'a>(&self, nodes: &'a Columns) -> io::Result<Vec<Option<&'a str>>> {
        let Some(measured) = nodes.space.measured.as_deref() else { return Ok(Vec::new()) };
        let names = place_names(nodes, measured)?;
        let label = |(id, &place): (&str, &u32)| names[place as usize].filter(|&name| name != id);
        Ok(nodes.ids.iter().zip(&measured.place).map(label).collect())
    }

    /// This table's columns, and after them one for each field that now needs one.
    fn columns_for(&self, nodes: &Columns) -> io::Result<Vec<Column>> {
        let (old, new) = (&Columns::of(self.topology()).space, &nodes.space);
        let kind = |space: &Space| {
            space.measured.is_none().then_some((space.axes.len(), space.globe_radius_ms))
        };
        if kind(old) != kind(new) {
            let reason = "the topology's positions are of another kind than the table's";
            return Err(unwritable(reason));
        }
        let differs = |values: &[f64], default: f64| values.iter().any(|&value| value != default);
        let is_numbered = || nodes.ids.iter().enumerate().all(|(row, id)| id == row.to_string());
        let mut columns = self.columns.clone();
        // The numbers by which pandas heads coordinates would be no header beside other titles.
        for column in columns.iter_mut().filter(|it| it.title.parse::<usize>().is_ok()) {
            let guessed = column.field.filter(|it| !self.options.columns.contains_key(it));
            guessed.inspect(|field| column.title = field.title(old.axes.len()));
        }
        let capacity = self.options.capacity.unwrap_or(f64::INFINITY);
        for (field, is_needed) in [
            (Field::Id, !self.options.columns.contains_key(&Field::Id) || !is_numbered()),
            (Field::Height, new.measured.is_none() && differs(&new.height, 0.0)),
            (Field::Capacity, differs(&nodes.capacity, capacity)),
            (Field::Weight, differs(&nodes.weight, self.options.weight.unwrap_or(1.0))),
            (Field::Slots, nodes.slots.iter().any(|&slots| slots != u32::MAX)),
        ] {
            if !is_needed || columns.iter().any(|column| column.field == Some(field)) {
                continue;
            }
            let is_taken = |column: &Column| Title::new(&column.title).key == field.to_string();
            if self.options.columns.contains_key(&field) || columns.iter().any(is_taken) {
                return Err(unwritable(&format!(
                    "the nodes now need a {field} column, which would not be read back; \
                     give the table one, and name it with --column {field}=NAME"
                )));
            }
            columns.push(Column::of(field, self.next_position(&columns)));
        }
        // A flag that names a column by its position needs the unused ones before it too.
        if self.options.columns.values().any(|name| name.parse::<usize>().is_ok()) {
            let last = self.columns.last().map_or(0, |column| column.position);
            let unused = (0..last).filter(|&at| self.columns.iter().all(|it| it.position != at));
            columns.extend(unused.map(|position| Column::other(String::new(), position)));
            columns.sort_by_key(|column| column.position);
        }
        Ok(columns)
    }

    /// A position beyond every cell of the input.
    fn next_position(&self, columns: &[Column]) -> usize {
        let width = self.source.as_deref().map_or(0, |(table, _)| table.width);
        columns.iter().map(|column| column.position + 1).fold(width, usize::max)
    }

    /// The position of the column of text with this title, which is added if there is none.
    /// A field has none: its values are the topology's.
    fn text_column(
        &self,
        columns: &mut Vec<Column>,
        site: &mut Option<usize>,
        title: &str,
    ) -> Option<usize> {
        let wanted = Title::new(title);
        let is_site = wanted.key == "site";
        let found = (columns.iter().find(|column| is_site && *site == Some(column.position)))
            .or_else(|| columns.iter().find(|column| column.title == title))
            .or_else(|| columns.iter().find(|column| Title::new(&column.title) == wanted));
        if let Some(column) = found {
            return column.field.is_none().then_some(column.position);
        }
        let is_text = |field: Field| self.options.measured && field.is_position();
        if Field::named(&wanted.key).is_some_and(|(field, rank)| rank == 0 && !is_text(field)) {
            return None;
        }
        let position = self.next_position(columns);
        columns.push(Column::other(title.to_owned(), position));
        *site = site.or(is_site.then_some(position));
        Some(position)
    }

    /// Whether a node left this value to a default, and still has it.
    fn stays_empty(&self, column: &Column, before: Option<NodeId>, value: Option<f64>) -> bool {
        let (Some(field), Some(row)) = (column.field, before.map(NodeId::index)) else {
            return false;
        };
        column.gaps.binary_search(&row).is_ok()
            && number(Columns::of(self.topology()), field, row) == value
    }

    fn push_value(&self, row: &mut String, field: Field, value: Option<f64>, scale: f64) {
        let Some(value) = value else {
            let has_default = field == Field::Capacity && self.options.capacity.is_some();
            return row.push_str(if has_default { UNLIMITED } else { "" });
        };
        let start = row.len();
        push_number(row, in_unit(value, scale));
        if self.options.decimal == Some(DecimalMark::Comma) {
            let digits = row.split_off(start).replace('.', ",");
            push_text(row, &digits);
        }
    }
}

fn push_row(row: &mut String, columns: &[Column], push_cell: impl Fn(&mut String, &Column)) {
    for column in columns {
        push_cell(row, column);
        row.push(',');
    }
    row.pop();
    row.push('\n');
}

fn new_cell<'a>(
    cells: &'a NewCells,
    id: &str,
    positions: &BTreeMap<&str, Option<usize>>,
    position: usize,
) -> Option<&'a str> {
    let found =
        cells.get(id)?.iter().find(|(title, _)| positions[title.as_str()] == Some(position));
    found.map(|(_, text)| text.as_str())
}

/// The figure that a reader turns into `ms` by multiplying it by `scale`, or the nearest.
fn in_unit(ms: f64, scale: f64) -> f64 {
    if scale == 1.0 {
        return ms;
    }
    let near = ms / scale;
    let short = format!("{near:.14e}").parse().unwrap_or(near);
    let candidates = [short, near, near.next_up(), near.next_down()];
    candidates.into_iter().find(|it| it * scale == ms).unwrap_or(near)
}

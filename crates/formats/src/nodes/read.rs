//! Reads a node table's text into a topology.

use std::collections::BTreeMap;
use std::sync::Arc;

use tributary_model::wording::{count, counted, listed, quoted};
use tributary_model::{Columns, Message, Setting, Space, TopologyError, message};
use tributary_text::{Fault, ReadError, Table, Title, in_file, is_json_list, line_at};

use super::rows::{NodeRows, NumberColumn, Values};
use super::schema::{self, Schema};
use super::write::tidy_degrees;
use super::{Column, NodeTable, consul, headerless, labels};
use crate::read::Parts;
use crate::{Context, Field, TableOptions};

/// Reads a decoded file. If latencies are measured, every node is at the origin for now.
pub(crate) fn parse(text: String, context: Context) -> Result<NodeTable, ReadError> {
    let Context { name, options, .. } = context;
    if is_json_list(&text) {
        return consul::parse(&text, context);
    }
    if text.trim_start().starts_with(['{', '<']) && text.trim_end().ends_with(['}', '>']) {
        let problem = "this is JSON or markup, not a node table such as CSV or Consul's list";
        return Err(in_file(name, problem));
    }

    // A table that needs no position may have just one column that this reader knows.
    let fewest = if options.needs_positions() { 2 } else { 1 };
    let table = Table::headed_by(fewest, name, text, &|cell| schema::is_known(cell, options))?;
    parse_table(table, context)
}

pub(super) fn parse_table(table: Table, mut context: Context) -> Result<NodeTable, ReadError> {
    let options = context.options;
    let mut schema = schema::find(&table, &mut context).map_err(|it| table.in_header(it))?;
    let rules = number_columns(&table, &schema, &mut context);
    let others = other_columns(&table, &schema);
    let Read { mut nodes, offsets, mut gaps } =
        read_rows(&table, &schema, &rules, &others, &mut context)?;
    context.notes.extend(refuse_totals(&nodes, &table)?);
    if table.header.is_empty() {
        context.notes.splice(0..0, headerless::settle(&mut schema, &nodes, &context));
    }
    if schema.contains_key(&Field::Lat) {
        wrap_around_globe(&mut nodes.space, &mut context);
    }
    if nodes.space.axes.is_empty() {
        nodes.space.axes = vec![vec![0.0; nodes.ids.len()]];
    }
    let id_column = schema.get(&Field::Id).copied();
    let (site, source) = (
        schema::text_column(&table, Field::Site, options)?,
        Arc::new((table, offsets.unwrap_or_default())),
    );
    nodes.labels.0 =
        others.iter().map(|it| labels::of_table(&source, it, site == Some(it.0))).collect();
    let table = &source.0;
    let topology = nodes.into_topology().map_err(|error| explain(error, table, id_column))?;

    let dimensions = Columns::of(&topology).space.axes.len();
    let column = |(&field, &position): (&Field, &usize)| Column {
        title: table.header.get(position).cloned().unwrap_or_else(|| field.title(dimensions)),
        position,
        field: Some(field),
        scale: rules.iter().find(|rule| rule.column == position).map_or(1.0, |rule| rule.scale),
        gaps: gaps.remove(&field).unwrap_or_default(),
    };
    let mut columns: Vec<_> = schema.iter().map(column).collect();
    columns.extend(others.into_iter().map(|(position, title)| Column::other(title, position)));
    columns.sort_by_key(|column| column.position);
    let bare = NodeTable::bare(&table.name, topology, options.clone());
    Ok(NodeTable {
        notes: context.notes,
        columns,
        site,
        tier: schema::text_column(table, Field::Tier, options)?,
        parts: Parts { node_columns: true, cells: true, ..bare.parts },
        source: (!source.1.is_empty()).then_some(source),
        ..bare
    })
}

/// What the rows of a table hold.
struct Read {
    nodes: Columns,
    /// Where each row starts, if there are other columns to look up later.
    offsets: Option<Vec<usize>>,
    gaps: Gaps,
}

/// The rows in which each field's cell is empty.
type Gaps = BTreeMap<Field, Vec<usize>>;

fn read_rows(
    table: &Table,
    schema: &Schema,
    rules: &[NumberColumn],
    others: &[(usize, String)],
    context: &mut Context,
) -> Result<Read, ReadError> {
    let (options, notes) = (context.options, &mut context.notes);
    let numbers: Vec<usize> = rules.iter().map(|rule| rule.column).collect();
    let mark = table.settled_mark(&numbers, options.decimal, notes)?;
    let needed = schema.values().max().map_or(0, |last| last + 1);
    let id_column = schema.get(&Field::Id).copied();
    let (rows, comments) =
        table.read(needed, || NodeRows::new(id_column, rules, mark, !others.is_empty()))?;
    table.note_skipped_lines(comments, notes);
    let NodeRows { ids, mut values, offsets, count: node_count, .. } = rows;
    if node_count == 0 {
        let hint = if comments.count > 0 { "; lines that start with # are comments" } else { "" };
        let problem = format!("the table has a header but no nodes{hint}");
        return Err(in_file(&table.name, problem));
    }

    let gaps = values.iter_mut().map(|values| std::mem::take(&mut values.gaps));
    let gaps = rules.iter().map(|rule| rule.field).zip(gaps).collect();
    note_defaults(&gaps, node_count, &table.of_numbers(others), context);
    let mut nodes = Columns { ids, ..Columns::default() };
    fill_numbers(&mut nodes, rules, values, node_count, options);
    if id_column.is_none() {
        (0..node_count).for_each(|row| nodes.ids.push(itoa::Buffer::new().format(row)));
        let remedy = message!("{} id=NAME picks one", Setting::Column);
        context
            .notes
            .push(message!("there is no id column: numbered the nodes from 0; {}", remedy));
    }
    Ok(Read { nodes, offsets, gaps })
}

pub(super) fn number_columns(
    table: &Table,
    schema: &Schema,
    context: &mut Context,
) -> Vec<NumberColumn> {
    let (options, notes) = (context.options, &mut context.notes);
    let mut rules = Vec::new();
    for (&field, &column) in schema.iter().filter(|(field, _)| **field != Field::Id) {
        let mut rule = NumberColumn::new(field, column, options);
        let note = table.header.get(column).and_then(|header| rule.apply_unit(header, options));
        notes.extend(note.filter(|note| !notes.contains(note)));
        rules.push(rule);
    }
    rules
}

/// The position and title of each column that holds no field and is more than padding or an index.
pub(super) fn other_columns(table: &Table, schema: &Schema) -> Vec<(usize, String)> {
    let sample = table.sample();
    let is_filled =
        |column: usize| sample.iter().any(|row| row.get(column).is_some_and(|it| !it.is_empty()));
    let title = |column: usize| match table.header.get(column) {
        Some(title) => (!title.is_empty()).then(|| title.clone()),
        None => is_filled(column).then(|| format!("column_{}", column + 1)),
    };
    let unused = (0..table.width).filter(|&column| !schema::is_used(schema, column));
    unused.filter_map(|column| Some((column, title(column)?))).collect()
}

/// `others` are the titles of the unused columns that hold numbers.
fn note_defaults(gaps: &Gaps, node_count: usize, others: &[&str], context: &mut Context) {
    let (options, notes) = (context.options, &mut context.notes);
    for (field, setting, given, default) in [
        (Field::Capacity, Some(Setting::Capacity), options.capacity, "unlimited"),
        (Field::Weight, Some(Setting::Weight), options.weight, "1"),
        (Field::Slots, None, None, "unlimited"),
        (Field::Height, None, None, "0"),
    ] {
        let remedy = setting.map(|it| message!("; {} N changes that", it)).unwrap_or_default();
        let taken = message!("as {default}{}", remedy);
        notes.push(match (gaps.get(&field).map(Vec::len), given, setting) {
            (Some(0), Some(_), Some(setting)) => {
                message!("{} has no effect: every node has its {field} in the table", setting)
            }
            (Some(empty @ 1..), None, _) => {
                let (empty, nodes) = (count(empty), counted(node_count, "node"));
                message!("the {field} cell is empty for {empty} of {nodes}: took it {}", taken)
            }
            (None, None, Some(_)) => {
                let names = listed(others.iter().copied());
                let hint = message!(", or {} {field}=NAME with one of {names}", Setting::Column);
                let is_open = !others.is_empty() && !options.columns.contains_key(&field);
                let hint = if is_open { hint } else { Message::default() };
                message!("there is no {field} column: took every {field} {}{}", taken, hint)
            }
            _ => continue,
        });
    }
}

/// Latitude and longitude become the first two axes, still in degrees.
pub(super) fn fill_numbers(
    nodes: &mut Columns,
    rules: &[NumberColumn],
    values: Vec<Values>,
    node_count: usize,
    options: &TableOptions,
) {
    for (rule, Values { mut numbers, .. }) in rules.iter().zip(values) {
        numbers.shrink_to_fit();
        match rule.field {
            Field::Axis(_) | Field::Lat | Field::Lon => nodes.space.axes.push(numbers),
            Field::Capacity => nodes.capacity = numbers,
            Field::Weight => nodes.weight = numbers,
            Field::Height if numbers.iter().any(|&height| height != 0.0) => {
                nodes.space.height = numbers
            }
            // The cast saturates, and `u32::MAX` is the model's word for unlimited.
            Field::Slots if numbers.iter().any(|&slots| (slots as u32) < u32::MAX) => {
                nodes.slots = numbers.iter().map(|&slots| slots as u32).collect();
            }
            _ => {}
        }
    }
    nodes.capacity.resize(node_count, options.capacity.unwrap_or(f64::INFINITY));
    nodes.weight.resize(node_count, options.weight.unwrap_or(1.0));
}

/// A spreadsheet's last row of sums would pass for a distant node with a large capacity.
/// Returns a note if a last row that is named like one is a node after all.
fn refuse_totals(nodes: &Columns, table: &Table) -> Result<Option<Message>, ReadError> {
    let last = nodes.ids.len() - 1;
    let id = nodes.ids.get(last);
    if !Title::new(id).is_total() {
        return Ok(None);
    }
    let is_sum = |axis: &Vec<f64>| {
        let sum: f64 = axis[..last].iter().sum();
        (axis[last] - sum).abs() <= 1e-3 * sum.abs()
    };
    let axes = &nodes.space.axes;
    if last > 1 && axes.iter().all(is_sum) && axes.iter().any(|axis| axis[last] != 0.0) {
        let problem =
            format!("the row {} holds sums; remove it, or move it up if it is a node", quoted(id));
        return Err(table.locate(Fault::in_row(table.offset_of(last), problem)));
    }
    Ok(Some(message!("read the last row, {}, as a node", quoted(id))))
}

pub(super) fn wrap_around_globe(space: &mut Space, context: &mut Context) {
    let (options, notes) = (context.options, &mut context.notes);
    let (speed, height) = (options.speed_km_per_ms(), std::mem::take(&mut space.height));
    for longitude in space.axes[1].iter_mut().filter(|longitude| **longitude > 180.0) {
        *longitude = tidy_degrees(*longitude - 360.0);
    }
    if options.km_per_ms.is_none() && !options.linked {
        let done = "turned latitude and longitude into latency by great-circle distance";
        notes.push(message!("{done} at {speed} km per ms; {} N changes that", Setting::KmPerMs));
    }
    if !height.is_empty() && !options.columns.contains_key(&Field::Height) {
        let remedy = message!("say {} height= with no name", Setting::Column);
        notes.push(message!("read height as milliseconds; if it is an elevation, {}", remedy));
    }
    *space = Space { height, ..Space::on_globe(&space.axes[0], &space.axes[1], speed) };
}

fn explain(error: TopologyError, table: &Table, id_column: Option<usize>) -> ReadError {
    match error {
        TopologyError::DuplicateId { id, first, second, .. } => {
            let line = line_at(&table.text, table.offset_of(first.index()));
            let problem = message!("duplicate id {}: line {line} has it too", quoted(&id));
            let offset = table.offset_of(second.index());
            table.locate(Fault { offset, column: id_column, problem })
        }
        other => in_file(&table.name, other.to_string()),
    }
}

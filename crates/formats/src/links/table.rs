//! The link table: `from,to,latency_ms,bandwidth_mbps`.

use std::borrow::Cow;

use tributary_model::wording::quoted;
use tributary_model::{Edge, Ids, MAX_LATENCY_MS, Message, message};
use tributary_text::{
    DecimalMark, Fault, ReadError, Rows, Table, UNLIMITED, in_file, is_markup, parse_flag,
    parse_number, split_unit, unguarded,
};

use super::columns::{self, LinkColumns};
use super::push_link;
use crate::nodes::{Names, NodeList};
use crate::{Context, NodeTable, TableOptions, Unit, lookalikes};

/// A link table whose columns are known, and whose rows are still to be read.
pub(crate) struct LinkTable {
    table: Table,
    columns: LinkColumns,
    mark: DecimalMark,
    notes: Vec<Message>,
}

impl LinkTable {
    pub(crate) fn decode(bytes: Vec<u8>, mut context: Context) -> Result<Self, ReadError> {
        Self::new(context.decode(bytes)?, context)
    }

    pub(crate) fn new(text: String, mut context: Context) -> Result<Self, ReadError> {
        let Context { name, options, .. } = context;
        if is_markup(&text) {
            let problem = "this is YAML, JSON or markup, not a link table such as CSV";
            return Err(in_file(name, problem));
        }
        let table = Table::new(name, text, &|cell| columns::is_known(cell, options))?;
        let columns = columns::find(&table, &mut context).map_err(|it| table.in_header(it))?;
        let figures: Vec<usize> =
            columns.latency.iter().chain(&columns.bandwidth).map(|it| it.0).collect();
        let mark = table.latency_mark(&figures, options.decimal, &mut context.notes)?;
        Ok(Self { table, columns, mark, notes: context.notes })
    }

    /// A node for each name, in the order of their first mention.
    pub(crate) fn nodes(&self, options: &TableOptions) -> Result<NodeTable, ReadError> {
        let empty =
            || Ends { columns: self.columns.ends, names: Ids::default(), offsets: Vec::new() };
        let (ends, _) = self.table.read(self.needed(), empty)?;
        let (mut list, mut seen) = (NodeList::default(), foldhash::HashSet::default());
        for (at, name) in ends.names.iter().enumerate().filter(|(_, name)| seen.insert(*name)) {
            list.ids.push(name);
            list.offsets.push(ends.offsets[at / 2]);
        }
        let name = &self.table.name;
        if list.ids.is_empty() {
            return Err(in_file(name, "the table has a header but no links"));
        }
        let mut notes = vec![message!("{name} holds links: made a node of each name")];
        notes.extend(lookalikes::note(list.ids.iter(), "nodes"));
        list.into_table(Context { name, options, notes }).map_err(|fault| self.table.locate(fault))
    }

    /// The links between the nodes of a table. What was assumed is added to its notes.
    pub(crate) fn read(mut self, nodes: &mut NodeTable) -> Result<Vec<Edge>, ReadError> {
        let names = nodes.names();
        let empty = || LinkRows { source: &self, names: &names, edges: Vec::new() };
        let (LinkRows { edges, .. }, comments) = self.table.read(self.needed(), empty)?;
        self.table.note_skipped_lines(comments, &mut self.notes);
        (nodes.parts.link_columns, nodes.parts.cells) = (true, true);
        let name = &self.table.name;
        nodes.notes.extend(self.notes.into_iter().map(|note| message!("{name}: {}", note)));
        Ok(edges)
    }

    /// A row may end after its two ends.
    fn needed(&self) -> usize {
        self.columns.ends[0].max(self.columns.ends[1]) + 1
    }
}

#[inline]
fn end<'a>(offset: usize, cells: &'a [Cow<str>], column: usize) -> Result<&'a str, Fault> {
    let name = Some(unguarded(&cells[column])).filter(|name| !name.is_empty());
    name.ok_or_else(|| Fault::in_cell(offset, column, "this end of the link is missing"))
}

/// The two names in each of some consecutive rows.
struct Ends {
    columns: [usize; 2],
    names: Ids,
    offsets: Vec<usize>,
}

impl Rows for Ends {
    fn push(&mut self, offset: usize, cells: &[Cow<str>]) -> Result<(), Fault> {
        for column in self.columns {
            self.names.push(end(offset, cells, column)?);
        }
        self.offsets.push(offset);
        Ok(())
    }

    fn append(&mut self, later: Self) {
        self.names.append(&later.names);
        self.offsets.extend(later.offsets);
    }
}

/// What a column of figures may hold.
pub(crate) struct Figure {
    most: f64,
    /// The scale of a unit that a cell names itself.
    per_unit: fn(&str) -> Option<f64>,
    expected: &'static str,
}

impl Figure {
    /// A cell's value. `scale` is that of its column's unit.
    #[inline]
    pub(crate) fn read(&self, text: &str, scale: f64, mark: DecimalMark) -> Option<f64> {
        let scaled = |text, scale: f64| Some(parse_number(text, mark)? * scale + 0.0);
        let number = scaled(text, scale).or_else(|| {
            let (number, unit) = split_unit(text);
            scaled(number, (self.per_unit)(unit)?)
        });
        let number = number.or(text.eq_ignore_ascii_case(UNLIMITED).then_some(f64::INFINITY));
        number.filter(|it| (0.0..=self.most).contains(it))
    }
}

pub(crate) const LATENCY: Figure = Figure {
    most: MAX_LATENCY_MS,
    per_unit: |unit| Some(Unit::named(unit)?.to_ms(1.0)),
    expected: "a latency is a number from 0 to 1e12 ms",
};
pub(crate) const BANDWIDTH: Figure = Figure {
    most: f64::INFINITY,
    per_unit: |unit| columns::mbps_per_unit(&format!("bandwidth ({unit})")),
    expected: "a bandwidth is a number, 0 or more, in bps, kbps, Mbps or Gbps",
};

struct LinkRows<'a> {
    source: &'a LinkTable,
    names: &'a Names<'a>,
    edges: Vec<Edge>,
}

impl Rows for LinkRows<'_> {
    #[inline]
    fn push(&mut self, offset: usize, cells: &[Cow<str>]) -> Result<(), Fault> {
        let LinkColumns { ends, latency, bandwidth, both_ways } = self.source.columns;
        let cell =
            |column: usize| cells.get(column).map(|it| it.trim()).filter(|it| !it.is_empty());
        let node = |column| {
            let found = self.names.find(end(offset, cells, column)?);
            found.map(|it| it.index() as u32).map_err(|it| Fault::in_cell(offset, column, it))
        };
        let figure = |source: Option<(usize, f64)>, kind: &Figure| {
            let Some(((column, scale), text)) = source.and_then(|it| Some((it, cell(it.0)?)))
            else {
                return Ok(f64::NAN);
            };
            kind.read(text, scale, self.source.mark).ok_or_else(|| {
                let (expected, remedy) = (kind.expected, "leave the cell empty for the default");
                Fault::in_cell(
                    offset,
                    column,
                    format!("{expected}, not {}; {remedy}", quoted(text)),
                )
            })
        };
        let edge = Edge {
            from: node(ends[0])?,
            to: node(ends[1])?,
            latency_ms: figure(latency, &LATENCY)?,
            bandwidth_mbps: figure(bandwidth, &BANDWIDTH)?,
        };
        let both_ways = match both_ways.and_then(|column| Some((column, cell(column)?))) {
            Some((column, text)) => parse_flag(text).ok_or_else(|| {
                let problem = format!("this is true or false, not {}", quoted(text));
                Fault::in_cell(offset, column, problem)
            })?,
            None => false,
        };
        push_link(&mut self.edges, edge, both_ways);
        Ok(())
    }

    fn append(&mut self, later: Self) {
        self.edges.extend(later.edges);
    }
}

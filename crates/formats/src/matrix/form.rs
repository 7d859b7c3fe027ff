//! Tells a node table, a matrix and a list of pairs apart, by the top of the file.

use tributary_text::{Cells, DecimalMark, Table, Title, parse_number, top_lines};

use super::figure::{is_figure, is_whole};
use super::pair_columns;
use crate::{Context, Field, ReadAs, TableOptions};

/// A node table without a header has an id and at most this many numbers, as far as it is guessed.
const FEW: usize = 4;

/// A text, and what it holds.
pub(crate) struct Content {
    pub(crate) form: ReadAs,
    pub(crate) text: String,
    /// Whether what is taken for a node table could also be pairs of numbered places.
    pub(crate) could_be_pairs: bool,
}

/// Finds out what a text holds. Only if it `is_topology` do bare numbers pass for a node table.
pub(crate) fn identify(text: String, context: &Context, is_topology: bool) -> Content {
    let Context { name, options, .. } = *context;
    let sure = |form, text| Content { form, text, could_be_pairs: false };
    let told = options.read_as.filter(|&form| is_topology || form != ReadAs::Nodes);
    let (mut heads_pairs, mut heads_nodes, mut has_axes) = (false, false, false);
    for cells in top_lines(&text) {
        let fields = node_fields(&cells, options);
        heads_pairs |= pair_columns::is_header(&cells, options);
        heads_nodes |= fields.len() > 1;
        has_axes |= fields.contains(&Field::Axis(1)) && fields.contains(&Field::Axis(2));
    }
    let table = Table::grid(name, text, is_figure);
    let top = Top::of(&table);
    let heads_pairs = heads_pairs && !top.repeats_its_header();
    match told {
        // A plan that was made on a matrix is checked on the list that a repair wrote.
        Some(ReadAs::Matrix) if heads_pairs => return sure(ReadAs::Pairs, table.text),
        Some(form) => return sure(form, table.text),
        None if heads_pairs && !has_axes => return sure(ReadAs::Pairs, table.text),
        None => {}
    }
    let is_listed = top.ends_are(is_whole) && top.width == 3 && !top.is_square();
    let form = if top.repeats_its_header() {
        ReadAs::Matrix
    } else if heads_nodes {
        ReadAs::Nodes
    } else if top.ends_are(|cell| !is_figure(cell)) && (top.width == 3 || !is_topology) {
        ReadAs::Pairs
    } else if is_topology {
        if top.is_square() || top.is_too_wide_for_nodes() { ReadAs::Matrix } else { ReadAs::Nodes }
    } else if is_listed {
        ReadAs::Pairs
    } else {
        ReadAs::Matrix
    };
    let could_be_pairs =
        form == ReadAs::Nodes && !heads_nodes && is_listed && top.repeats_first_cell();
    Content { form, could_be_pairs, text: table.text }
}

/// The node fields that a line names.
fn node_fields(cells: &Cells, options: &TableOptions) -> Vec<Field> {
    let field = |cell: &str| {
        let chosen = options.columns.iter().find(|(_, name)| name.eq_ignore_ascii_case(cell));
        chosen.map(|(&field, _)| field).or_else(|| Some(Field::named(&Title::new(cell).key)?.0))
    };
    let names = cells.iter().take(100).filter(|cell| !is_figure(cell));
    let mut fields: Vec<Field> = names.filter_map(|cell| field(cell)).collect();
    fields.retain(|field| !matches!(field, Field::From | Field::To | Field::Rtt));
    fields.sort_unstable();
    fields.dedup();
    fields
}

/// The first rows of a table, the very first included, without empty cells at their ends.
struct Top {
    rows: Vec<Vec<String>>,
    width: usize,
}

impl Top {
    /// Enough rows to see the end of any square that is not too wide for a node table.
    const ROWS: usize = 80;

    fn of(table: &Table) -> Self {
        let (mut records, mut cells) = (table.rows_from(table.body), Cells::new());
        let mut rows = vec![table.header.clone()];
        while rows.len() < Self::ROWS && matches!(records.next_row(&mut cells), Ok(Some(_))) {
            rows.push(cells.iter().take(Self::ROWS).map(|cell| cell.to_string()).collect());
        }
        for row in &mut rows {
            while row.pop_if(|cell| cell.is_empty()).is_some() {}
        }
        Self { width: rows.iter().map(Vec::len).max().unwrap_or(0), rows }
    }

    fn cell(&self, row: usize, column: usize) -> &str {
        self.rows.get(row).and_then(|cells| cells.get(column)).map_or("", String::as_str)
    }

    /// Whether the first two cells of the rows below a possible header are of one kind.
    fn ends_are(&self, kind: fn(&str) -> bool) -> bool {
        let rows = usize::from(self.rows.len() > 1)..self.rows.len();
        let fitting =
            rows.clone().filter(|&row| kind(self.cell(row, 0)) && kind(self.cell(row, 1)));
        let is_only_header = self.rows.len() == 1 && !is_figure(self.cell(0, 2));
        self.width > 2 && !is_only_header && 2 * fitting.count() > rows.len()
    }

    fn repeats_first_cell(&self) -> bool {
        (1..self.rows.len()).any(|row| self.cell(row, 0) == self.cell(row - 1, 0))
    }

    /// Whether most rows start with a name from the first row.
    fn repeats_its_header(&self) -> bool {
        let is_title = |&row: &usize| {
            let label = self.cell(row, 0);
            !is_figure(label)
                && is_figure(self.cell(row, 1))
                && self.rows[0].iter().any(|it| it == label)
        };
        self.rows.len() > 2 && 2 * (1..self.rows.len()).filter(is_title).count() >= self.rows.len()
    }

    fn is_too_wide_for_nodes(&self) -> bool {
        self.width > tributary_model::MAX_DIMENSIONS + FEW
    }

    /// Whether the figures are a square or a triangle, with or without labels on either side.
    fn is_square(&self) -> bool {
        let margins = [(0, 0), (1, 1), (1, 0), (0, 1)];
        margins.into_iter().any(|(header, labels)| self.is_square_within(header, labels))
            || self.is_ragged_triangle()
    }

    fn is_square_within(&self, header: usize, labels: usize) -> bool {
        let size = self.rows.len() - header;
        let figure = |row: usize, column: usize| {
            let cell = self.cell(header + row, labels + column);
            parse_number(cell, DecimalMark::Point).or(parse_number(cell, DecimalMark::Comma))
        };
        let is_positive = |row, column| figure(row, column).is_some_and(|ms| ms > 0.0);
        if size < 2 || !(size - 1..=size).contains(&self.width.saturating_sub(labels)) {
            return false;
        }
        let pairs = || (0..size).flat_map(|row| (0..row).map(move |column| (row, column)));
        if size <= FEW {
            // So few numbers may be coordinates, unless they look just like latencies.
            let is_empty = |at| {
                is_figure(self.cell(header + at, labels + at))
                    && figure(at, at).is_none_or(|ms| ms == 0.0 || ms.is_nan())
            };
            let directions =
                |(a, b)| usize::from(is_positive(a, b)) + usize::from(is_positive(b, a));
            return (0..size).all(is_empty) && pairs().map(directions).sum::<usize>() >= size;
        }
        let is_least = |&row: &usize| {
            let own = figure(row, row).unwrap_or(0.0);
            !(0..size).any(|column| is_positive(row, column) && figure(row, column) < Some(own))
        };
        let negatives =
            pairs().filter(|&(a, b)| figure(a, b).is_some_and(|ms| ms < 0.0 && ms != -1.0));
        2 * (0..size).filter(is_least).count() > size && 4 * negatives.count() < pairs().count()
    }

    /// Whether each row below the first has one cell more than the one before, or each one less.
    fn is_ragged_triangle(&self) -> bool {
        let steps =
            || self.rows[1..].windows(2).map(|it| it[1].len() as isize - it[0].len() as isize);
        self.rows.len() > 3 && (steps().all(|step| step == 1) || steps().all(|step| step == -1))
    }
}

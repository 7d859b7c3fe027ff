//! A record of CSV as a row.

use tributary_model::wording::counted;
use tributary_text::table::cell::unguarded;
use tributary_text::table::{Span, split_record};

use super::{Marks, Table};

/// Where several fit equally well, the first counts: a comma may be a decimal mark.
pub(crate) const SEPARATORS: [u8; 4] = *b"\t;,|";

/// Where a source's records have which column.
pub(crate) struct Csv {
    pub(super) separator: u8,
    /// For each column of the stream, its cell.
    pub(super) positions: Vec<usize>,
    /// The cells of a record.
    width: usize,
    header: Option<String>,
    pub(super) marks: Marks,
    cells: Vec<Span>,
}

impl Csv {
    /// The stream's columns in their order.
    pub(super) fn by_position(separator: u8, columns: usize) -> Self {
        let (positions, cells) = ((0..columns).collect(), Vec::new());
        let marks = Marks::Open { favours_comma: separator == b';' };
        Self { separator, positions, width: columns, header: None, marks, cells }
    }

    pub(super) fn by_header(
        header: &str,
        separator: u8,
        width: usize,
        positions: Vec<usize>,
    ) -> Self {
        // Under a single title, nothing separates cells, and a comma may be a decimal mark.
        let separator = if width == 1 { b'\n' } else { separator };
        Self { positions, header: Some(header.to_owned()), ..Self::by_position(separator, width) }
    }

    /// Adds a record's row. Says false of a record that is not meant as one.
    #[inline]
    pub(super) fn push(&mut self, record: &str, table: &mut Table) -> Result<bool, String> {
        if record.trim_start_matches(' ').is_empty()
            && !(self.width == 1 && table.columns[0].column.nullable)
        {
            return Ok(false);
        }
        match self.push_cells(record, table) {
            Ok(()) => Ok(true),
            Err(_) if self.is_filler(record, table) => Ok(false),
            Err(cause) => Err(cause),
        }
    }

    #[inline]
    fn push_cells(&mut self, record: &str, table: &mut Table) -> Result<(), String> {
        split_record(record, self.separator, &mut self.cells)
            .map_err(|it| it.problem.to_string())?;
        if self.cells.len() != self.width
            && (self.cells.iter().skip(self.width).any(|cell| !cell.text(record).is_empty())
                || self.positions.iter().any(|&at| at >= self.cells.len()))
        {
            let owner = if self.header.is_some() { "header" } else { "stream" };
            let (cells, columns) =
                (counted(self.cells.len(), "cell"), counted(self.width, "column"));
            return Err(format!("it has {cells}, and the {owner} has {columns}"));
        }
        table.push_row(|at, values| {
            let cell = self.cells[self.positions[at]].text(record);
            values.push(values.read(unguarded(&cell), self.marks)?);
            Ok(())
        })
    }

    /// A spreadsheet's empty row, a comment, or the header again, as where files were joined.
    #[cold]
    fn is_filler(&self, record: &str, table: &Table) -> bool {
        let first = self.positions.iter().position(|&at| at == 0);
        let starts_with_text = first.is_some_and(|at| table.columns[at].column.data_type.is_text());
        record.bytes().all(|byte| byte == self.separator || b" \t".contains(&byte))
            || record.starts_with("# ") && !starts_with_text
            || self.header.as_deref() == Some(record.trim_start_matches('\u{FEFF}'))
    }
}

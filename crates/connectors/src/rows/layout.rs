//! Tells from a source's first records how all of them are laid out.

use tributary_text::table::cell::parse_flag;
use tributary_text::table::decimal::mark_shown_by;
use tributary_text::table::{DecimalMark, split_record};

use super::csv::{Csv, SEPARATORS};
use super::names::Header;
use super::{Marks, Table, json};
use crate::settings::RowFormat;

/// How a source's records become rows.
pub(crate) enum Layout {
    Csv(Csv),
    Json,
}

/// A layout, and how many records it takes for a header and the titles above that.
pub(super) type Settled = (Layout, usize);
/// Which record cannot serve as a header, and why.
pub(super) type Refusal = (usize, String);

/// The layout that the first telling record shows, if one does. `table` is left as it was.
pub(super) fn settle(
    records: &[&str],
    format: Option<RowFormat>,
    table: &mut Table,
) -> Result<Option<Settled>, Refusal> {
    let mut refusal = None;
    for (at, &record) in records.iter().enumerate() {
        if format.map_or(json::is_object(record), |it| it == RowFormat::JsonLines) {
            return Ok(Some((Layout::Json, 0)));
        }
        let (header, separator, width) = header_in(record, table);
        let is_row = separators(table).iter().any(|&it| fitting(&[record], it, table) > 0);
        match header.positions {
            Ok(positions) => {
                let csv = Csv::by_header(record, separator, width, positions);
                return Ok(Some((with_marks(csv, &records[at + 1..], table), at + 1)));
            }
            // Where every column is text, a header reads as a row too.
            Err(cause) if header.named > 0 && width > 1 && !has_value(record, separator) => {
                if !is_row || 2 * header.named >= table.columns.len() {
                    refusal = refusal.or(Some((at, cause)));
                    continue;
                }
            }
            Err(_) => {}
        }
        if is_row {
            return refusal.map_or_else(|| by_position(records, table).map(Some), Err);
        }
    }
    refusal.map_or(Ok(None), Err)
}

/// The layout of records without a header.
pub(super) fn by_position(records: &[&str], table: &mut Table) -> Result<Settled, Refusal> {
    let (columns, all) = (table.columns.len(), separators(table));
    let merit = |separator: u8| {
        let wide = records.iter().filter(|it| titles(it, separator).len() == columns).count();
        (fitting(records, separator, table), wide)
    };
    let merits: Vec<_> = all.iter().copied().map(merit).collect();
    let best = (0..all.len()).rev().max_by_key(|&at| merits[at]).filter(|&at| merits[at].1 > 0);
    let separator = best.map_or(table.delimiter.unwrap_or(b','), |at| all[at]);
    // Under titles that are not the stream's, nothing says that the order is the stream's.
    if let Some(first) = records.iter().position(|it| titles(it, separator).len() >= columns.max(2))
        && fitting(&records[..=first], separator, table) == 0
        && !has_value(records[first], separator)
        && !records[first].starts_with("# ")
        && records[first + 1..].iter().any(|it| has_value(it, separator))
        && let titles = titles(records[first], separator)
        && titles.iter().filter(|it| !it.is_empty()).count() >= columns
        && let Err(cause) = Header::of(&titles, table.schema()).positions
    {
        return Err((first, cause));
    }
    // Excel's way to name the separator.
    let is_hint = |it: &&str| columns > 1 && it.len() == 5 && it.starts_with("sep=");
    let skipped = usize::from(records.first().is_some_and(is_hint));
    Ok((with_marks(Csv::by_position(separator, columns), records, table), skipped))
}

/// A single column has no separator to show, and `1,5` may as well be two cells.
fn separators(table: &Table) -> Vec<u8> {
    match table.delimiter {
        Some(delimiter) => vec![delimiter],
        None if table.columns.len() == 1 => vec![b','],
        None => SEPARATORS.to_vec(),
    }
}

pub(crate) fn titles(record: &str, separator: u8) -> Vec<String> {
    let mut cells = Vec::new();
    let is_whole = split_record(record, separator, &mut cells).is_ok();
    cells.iter().filter(|_| is_whole).map(|cell| cell.text(record).into_owned()).collect()
}

/// The best that a record does as a header, with that separator and its number of cells.
fn header_in(record: &str, table: &Table) -> (Header, u8, usize) {
    let with = |separator| {
        let titles = titles(record, separator);
        (Header::of(&titles, table.schema()), separator, titles.len())
    };
    if let Some(delimiter) = table.delimiter {
        return with(delimiter);
    }
    let others = SEPARATORS.into_iter().filter(|&it| it != b',' && record.as_bytes().contains(&it));
    others.map(with).fold(with(b','), |best, it| if it.0.named > best.0.named { it } else { best })
}

/// Whether a cell holds what no title would.
pub(crate) fn has_value(record: &str, separator: u8) -> bool {
    let is_value = |cell: &String| {
        let digits = cell.trim_start_matches(['-', '+', '.']);
        digits.starts_with(|it: char| it.is_ascii_digit())
            || cell.len() > 3 && parse_flag(cell).is_some()
    };
    titles(record, separator).iter().any(is_value)
}

/// How many of these records are rows by position. A blank one shows nothing.
fn fitting(records: &[&str], separator: u8, table: &mut Table) -> usize {
    let (mut csv, rows) = (Csv::by_position(separator, table.columns.len()), table.rows());
    let filled = records.iter().filter(|it| !it.trim().is_empty());
    let count = filled.filter(|record| csv.push(record, table) == Ok(true)).count();
    table.truncate(rows);
    count
}

/// Takes the decimal mark that most of the numbers show which show one.
fn with_marks(mut csv: Csv, records: &[&str], table: &Table) -> Layout {
    let mut votes_for_comma = 0_i64;
    for cells in records.iter().map(|record| titles(record, csv.separator)) {
        let numeric = table.schema().zip(&csv.positions).filter(|it| it.0.data_type.is_number());
        for mark in numeric.filter_map(|(_, &at)| mark_shown_by(cells.get(at)?)) {
            votes_for_comma += if mark == DecimalMark::Comma { 1 } else { -1 };
        }
    }
    match votes_for_comma {
        0 => {}
        1.. => csv.marks = Marks::Known(DecimalMark::Comma),
        _ => csv.marks = Marks::POINT,
    }
    Layout::Csv(csv)
}

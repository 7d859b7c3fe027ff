//! Reads a matrix with a row and a column for each place, or one triangle of it.

use tributary_model::Rows;
use tributary_model::wording::counted;
use tributary_text::{Cells, ReadError, Table, Title, in_file};

use super::Samples;
use super::body::Body;
use super::figure::{Notation, is_figure};
use super::grid::{Grid, Row};
use super::margins::{Margins, Outline};
use super::places::Places;
use crate::{Context, Unit};

pub(super) fn read(text: String, context: &mut Context) -> Result<Samples, ReadError> {
    let mut table = Table::grid(context.name, text, is_figure);
    let top = std::mem::take(&mut table.header);
    let notation = notation(&table, &top, context)?;
    let (Grid { mut rows, .. }, comments) =
        table.read(0, || Grid { notation, rows: Vec::new() })?;
    table.note_skipped_lines(comments, &mut context.notes);
    let outline = outline(&table, &top, &rows);
    let margins = outline.margins();
    let has_corner = margins.column && (outline.top.len() >= outline.width || top[0].is_empty());
    let titles = if margins.header { &outline.top[usize::from(has_corner)..] } else { &[] };
    let titles: Vec<String> = titles.iter().map(|&title| title.to_owned()).collect();
    if !margins.header {
        let cells: Cells = top.iter().map(|cell| cell.into()).collect();
        rows.insert(0, Row::read(table.start, &cells, notation).map_err(|it| table.locate(it))?);
    }
    let build = || {
        let mut body = Body::new(rows, margins.column, notation)?;
        let size = body.align(&table, titles.len())?;
        let notes = &mut context.notes;
        let places = Places::new(&table, &titles, usize::from(has_corner), &body, size, notes)?;
        body.refuse_shifted_diagonal(&places)?;
        notes.push(describe(margins, places.labels.len()).into());
        Ok((body, places))
    };
    let (body, places) = build().map_err(|fault| table.locate(fault))?;
    let (has_labels, has_unit) = (margins.header || margins.column, notation.unit.is_some());
    drop(table);
    let (cells, [count, zeros]) = body.samples(&places, context);
    let measurements = Rows::of_samples(places.labels.clone(), cells)
        .map_err(|error| in_file(context.name, error.to_string()))?;
    Ok(Samples { measurements, has_labels, has_columns: false, count, zeros, has_unit })
}

fn notation(table: &Table, top: &[String], context: &mut Context) -> Result<Notation, ReadError> {
    // A first label such as `us` or `east-us` names no unit, and comes back as a row's label.
    let names_figures = |corner: &&String| {
        let key = Title::new(corner).key;
        ["rtt", "latency", "ping", "delay", "fromto"].iter().any(|name| key.starts_with(name))
    };
    let in_corner = top.first().filter(names_figures).and_then(|corner| Unit::in_title(corner));
    let unit = Unit::settle(in_corner, context);
    let widest = table.sample().iter().map(Vec::len).fold(top.len(), usize::max);
    let columns: Vec<usize> = (0..widest).collect();
    let mark = table.latency_mark(&columns, context.options.decimal, &mut context.notes)?;
    Ok(Notation { mark, unit })
}

fn outline<'a>(table: &Table, top: &'a [String], rows: &'a [Row]) -> Outline<'a> {
    let filled = top.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
    let on_diagonal = |(at, row): (usize, &Row)| row.rest_ms.get(at).is_some_and(|it| !it.is_nan());
    Outline {
        top: top[..filled].iter().map(String::as_str).collect(),
        left: rows.iter().map(|row| row.first.as_str()).collect(),
        width: rows.iter().map(Row::filled).fold(filled, usize::max),
        has_diagonal: rows.iter().enumerate().any(on_diagonal),
        has_empty_row: !table.empty_rows().is_empty(),
    }
}

fn describe(margins: Margins, size: usize) -> String {
    let labels = match (margins.header, margins.column) {
        (true, true) => "labelled by its first row and column",
        (true, false) => "labelled by its first row",
        (false, true) => "labelled by its first column",
        (false, false) => "without labels",
    };
    let remedy = match (margins.in_doubt, margins.header) {
        (false, _) => "",
        (true, true) => "; if those are latencies, write 0 in the first cell",
        (true, false) => "; if its first row and column are labels, write id in the first cell",
    };
    format!("read a matrix of {}, {labels}{remedy}", counted(size, "place"))
}

//! One sheet of an Excel workbook.

use std::io::{self, Cursor, Read};

use calamine::{DataRef, Dimensions, Reader, SheetType, SheetVisible, Xlsx};
use tributary_model::spelling::suggestion;
use tributary_model::wording::{listed, quoted};
use tributary_model::{Message, message};
use zip::ZipArchive;

use super::TOO_LARGE;
use crate::frame::Csv;

/// Excel's own limits.
const MAX_PLACE: (u32, u32) = (1 << 20, 1 << 14);

/// The workbook in a name such as `fleet.xlsx#links`, and the sheet.
pub fn without_sheet(name: &str) -> Option<(&str, &str)> {
    let end = name.to_ascii_lowercase().find(".xlsx#")? + ".xlsx".len();
    Some((&name[..end], &name[end + 1..]))
}

/// Whether the bytes are an archive with a workbook's main part.
pub(super) fn is_in(bytes: &[u8]) -> bool {
    bytes.starts_with(b"PK\x03\x04") && memchr::memmem::find(bytes, b"xl/workbook.xml").is_some()
}

fn damaged(error: impl std::fmt::Display) -> String {
    format!("this workbook is damaged or cut short: {error}")
}

/// The sheet that `name` ends in, or else the first that is visible and not empty. Each row stays on its line.
pub(super) fn read(
    name: &str,
    bytes: &[u8],
    room: usize,
    csv: Csv,
    notes: &mut Vec<Message>,
) -> Result<String, String> {
    refuse_a_bomb(bytes, room)?;
    let mut book = Xlsx::new(Cursor::new(bytes)).map_err(damaged)?;
    let mut sheets = book.sheets_metadata().to_vec();
    sheets.retain(|sheet| sheet.typ == SheetType::WorkSheet);
    let names = || sheets.iter().map(|sheet| &*sheet.name);
    if let Some((_, wanted)) = without_sheet(name) {
        let sheet =
            names().find(|it| it.to_lowercase() == wanted.to_lowercase()).ok_or_else(|| {
                let (near, all) = (suggestion(wanted, names()), listed(names()));
                format!("there is no sheet {}{near}; the sheets are {all}", quoted(wanted))
            })?;
        return cells(&mut book, sheet, room, csv)?.ok_or("the sheet is empty".into());
    }
    for sheet in sheets.iter().filter(|sheet| sheet.visible == SheetVisible::Visible) {
        if let Some(text) = cells(&mut book, &sheet.name, room, csv.clone())? {
            let (own, all) = (quoted(&sheet.name), listed(names()));
            let note = message!("read the sheet {own} of {all}; {name}#NAME picks another");
            notes.extend((sheets.len() > 1).then_some(note));
            return Ok(text);
        }
    }
    Err("the workbook has no visible sheet with a value".into())
}

/// The library holds all shared strings at once, and an archive's own word on its sizes may be false.
fn refuse_a_bomb(bytes: &[u8], room: usize) -> Result<(), String> {
    let (mut archive, mut left) =
        (ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?, room as u64);
    for part in 0..archive.len() {
        let mut content = archive.by_index(part).map_err(damaged)?.take(left + 1);
        let size = io::copy(&mut content, &mut io::sink()).map_err(damaged)?;
        left = left.checked_sub(size).ok_or(TOO_LARGE)?;
    }
    Ok(())
}

/// Nothing if the sheet is empty.
fn cells(
    book: &mut Xlsx<Cursor<&[u8]>>,
    sheet: &str,
    room: usize,
    mut csv: Csv,
) -> Result<Option<String>, String> {
    let merged = book.merge_cells_by_sheet_name(sheet).map_err(damaged)?;
    let (mut reader, mut found) =
        (book.worksheet_cells_reader(sheet).map_err(damaged)?, Vec::new());
    while let Some(cell) = reader.next_cell_with_formula().map_err(damaged)? {
        let (row, column) = cell.pos;
        match (cell.value, cell.formula) {
            _ if row >= MAX_PLACE.0 || column >= MAX_PLACE.1 => {
                return Err(damaged("a cell lies outside the sheet"));
            }
            // Libraries that write formulas do not compute them.
            (DataRef::Empty, Some(formula)) if !formula.contains("\"\"") => {
                let place = format!("row {}, column {}", row + 1, column + 1);
                return Err(format!(
                    "the formula in {place} has no value; open the file in a spreadsheet, and save it"
                ));
            }
            (DataRef::Empty, _) => {}
            (value, _) => found.push(((row, column), value)),
        }
    }
    found.sort_by_key(|cell| cell.0);
    // A cell that is merged over rows holds for each. One over columns is a title.
    let (written, last_row) = (found.len(), found.last().map_or(0, |cell| cell.0.0));
    for Dimensions { start: (top, column), end: (bottom, _) } in merged {
        let Ok(at) = found[..written].binary_search_by_key(&(top, column), |cell| cell.0) else {
            continue;
        };
        let value = found[at].1.clone();
        let rows = top + 1..=bottom.min(last_row);
        if found.len() - written + rows.clone().count() > MAX_PLACE.0 as usize {
            return Err(
                "the sheet's merged cells stand for more than a million; unmerge them".into()
            );
        }
        found.extend(rows.map(|row| ((row, column), value.clone())));
    }
    found.sort_by_key(|cell| cell.0);
    found.dedup_by_key(|cell| cell.0);
    let columns = || found.iter().map(|cell| cell.0.1);
    let Some((left, right)) = columns().min().zip(columns().max()) else { return Ok(None) };
    let mut line = 0;
    for cells in found.chunk_by(|a, b| a.0.0 == b.0.0) {
        let row = cells[0].0.0;
        (line..row).for_each(|_| csv.end_row());
        for column in left..=right {
            let at = cells.binary_search_by_key(&column, |cell| cell.0.1);
            push(&mut csv, at.map_or(&DataRef::Empty, |at| &cells[at].1));
            if csv.len() > room {
                return Err(TOO_LARGE.into());
            }
        }
        csv.end_row();
        line = row + 1;
    }
    Ok(Some(csv.finish()))
}

fn push(csv: &mut Csv, value: &DataRef) {
    match value {
        DataRef::Float(number) => csv.number(*number),
        DataRef::SharedString(text) => csv.text(text),
        DataRef::DateTime(time) if time.is_duration() => csv.duration(time.as_f64() * 86_400_000.0),
        // A number that Excel took for a date must not pass for its count of days.
        DataRef::DateTime(time) => {
            let (year, month, day, ..) = time.to_ymd_hms_milli();
            csv.text(&format!("{year:04}-{month:02}-{day:02}"));
        }
        other => csv.text(&calamine::Data::from(other.clone()).to_string()),
    }
}

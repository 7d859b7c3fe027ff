//! A Parquet file's rows.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use parquet::basic::{Compression, ConvertedType, LogicalType};
use parquet::errors::{ParquetError, Result};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use parquet::schema::types::Type;
use serde_json::Value;
use tributary_model::wording::listed;
use tributary_model::{Message, message};

use super::TOO_LARGE;
use crate::frame::Csv;

/// As many as a matrix may have.
const MAX_COLUMNS: usize = 100_000;
/// What pandas calls an index that has no name.
const UNNAMED_INDEX: &str = "__index_level_0__";

/// The mark stands at both ends. In a file that is cut short, a page's header still follows it.
pub(super) fn is_in(bytes: &[u8]) -> bool {
    bytes.starts_with(b"PAR1") && (bytes.ends_with(b"PAR1") || bytes.get(4) == Some(&0x15))
}

pub(super) fn read(
    bytes: Vec<u8>,
    room: usize,
    csv: Csv,
    notes: &mut Vec<Message>,
) -> std::result::Result<String, String> {
    let cause = match quietly(|| rows(bytes, room, csv, notes)) {
        Some(Ok(text)) => return Ok(text),
        Some(Err(ParquetError::General(text))) => text,
        Some(Err(other)) => other.to_string(),
        None => return Err("this Parquet file is damaged".into()),
    };
    Err(format!("this Parquet file cannot be read: {cause}"))
}

/// The library asserts where a damaged file contradicts itself. That gives nothing, and prints nothing.
fn quietly<T>(work: impl FnOnce() -> T) -> Option<T> {
    thread_local!(static IS_QUIET: Cell<bool> = const { Cell::new(false) });
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !IS_QUIET.get() {
                usual(info)
            }
        }));
    });
    IS_QUIET.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    IS_QUIET.set(false);
    outcome.ok()
}

fn rows(bytes: Vec<u8>, room: usize, mut csv: Csv, notes: &mut Vec<Message>) -> Result<String> {
    let refuse = |problem: &str| Err(ParquetError::General(problem.into()));
    let file = SerializedFileReader::new(bytes::Bytes::from(bytes))?;
    let (about, groups) = (file.metadata().file_metadata(), file.metadata().row_groups());
    let chunks = || groups.iter().flat_map(|group| group.columns());
    if about.schema_descr().num_columns() > MAX_COLUMNS {
        return refuse("it has more than 100,000 columns");
    } else if chunks().map(|it| i128::from(it.uncompressed_size())).sum::<i128>() > room as i128 {
        return refuse(TOO_LARGE);
    } else if chunks()
        .any(|it| matches!(it.compression(), Compression::BROTLI(_) | Compression::LZO))
    {
        return refuse("save it with Snappy, zstd, gzip or LZ4, in place of Brotli or LZO");
    }
    let (intervals, fields): (Vec<_>, Vec<_>) = about
        .schema()
        .get_fields()
        .iter()
        .cloned()
        .partition(|it| it.get_basic_info().converted_type() == ConvertedType::INTERVAL);
    let names = listed(intervals.iter().map(|it| it.name()));
    notes.extend(
        (!names.is_empty()).then(|| message!("left out {names}, since intervals are not read")),
    );
    let pandas = about.key_value_metadata().into_iter().flatten().find(|it| it.key == "pandas");
    let pandas =
        Pandas(pandas.and_then(|it| it.value.as_deref()?.parse().ok()).unwrap_or_default());

    let (order, range) =
        (pandas.order(&Vec::from_iter(fields.iter().map(|it| it.name()))), pandas.range());
    let title = |&column: &usize| {
        Some(fields[column].name()).filter(|it| *it != UNNAMED_INDEX).unwrap_or("")
    };
    csv.header(&Vec::from_iter(range.map(|it| it.0).into_iter().chain(order.iter().map(title))));
    let tick_ms = Vec::from_iter(fields.iter().map(|it| pandas.tick_ms(it.name())));
    let kept =
        Type::group_type_builder(about.schema().name()).with_fields(fields.clone()).build()?;
    for (row, number) in file.get_row_iter(Some(kept))?.zip(0..) {
        let row = row?;
        range.inspect(|&(_, start, step)| csv.text(&(start + step * number).to_string()));
        let cells: Vec<&Field> = row.get_column_iter().map(|it| it.1).collect();
        order.iter().for_each(|&at| push(&mut csv, cells[at], &fields[at], tick_ms[at]));
        csv.end_row();
        if csv.len() > room {
            return refuse(TOO_LARGE);
        }
    }
    Ok(csv.finish())
}

fn push(csv: &mut Csv, cell: &Field, column: &Type, tick_ms: Option<f64>) {
    match (cell, tick_ms) {
        (Field::Long(ticks), Some(ms)) => csv.duration(*ticks as f64 * ms),
        (Field::Null, _) => csv.text(""),
        (Field::Str(text), _) => csv.text(text),
        (Field::Double(number), _) => csv.number(*number),
        (Field::Float(number), _) => csv.number(f64::from(*number)),
        (Field::Bytes(bytes), _)
            if column.get_basic_info().logical_type_ref() == Some(&LogicalType::Uuid) =>
        {
            let digits = |(at, byte): (usize, &u8)| {
                format!("{}{byte:02x}", if [4, 6, 8, 10].contains(&at) { "-" } else { "" })
            };
            csv.text(&String::from_iter(bytes.data().iter().enumerate().map(digits)));
        }
        (Field::Bytes(bytes), _) => csv.text(&String::from_utf8_lossy(bytes.data())),
        (Field::Decimal(_) | Field::Float16(_), _) => {
            csv.number(cell.to_string().parse().unwrap_or(f64::NAN))
        }
        _ => csv.text(&cell.to_string()),
    }
}

/// What pandas has noted of a frame; null in a file of another's.
struct Pandas(Value);

impl Pandas {
    /// It stores an index last, and writes it first in CSV, where a matrix has its labels. The row numbers
    /// that sorting leaves behind yield to a column of ids.
    fn order(&self, titles: &[&str]) -> Vec<usize> {
        let has_ids = titles.iter().any(|it| it.to_lowercase().ends_with("id"));
        let is_leftover = has_ids && self.kind(UNNAMED_INDEX).starts_with("int");
        let mut order = Vec::from_iter(
            (0..titles.len()).filter(|&it| !is_leftover || titles[it] != UNNAMED_INDEX),
        );
        order.sort_by_key(|&column| self.0["index_columns"][0] != titles[column]);
        order
    }

    /// The name, the start and the step of an index that is in no column, unless it only counts the rows.
    fn range(&self) -> Option<(&str, i128, i128)> {
        let index = &self.0["index_columns"][0];
        let range = (
            index["name"].as_str().unwrap_or(""),
            index["start"].as_i64()?.into(),
            index["step"].as_i64()?.into(),
        );
        (range != ("", 0, 1)).then_some(range)
    }

    fn kind(&self, title: &str) -> &str {
        let column =
            self.0["columns"].as_array().into_iter().flatten().find(|it| it["field_name"] == title);
        column.and_then(|it| it["numpy_type"].as_str()).unwrap_or_default()
    }

    /// For a column of durations.
    fn tick_ms(&self, title: &str) -> Option<f64> {
        let unit = self.kind(title).strip_prefix("timedelta64")?;
        [("[s]", 1e3), ("[ms]", 1.0), ("[us]", 1e-3), ("[ns]", 1e-6)]
            .iter()
            .find(|it| it.0 == unit)
            .map(|it| it.1)
    }
}

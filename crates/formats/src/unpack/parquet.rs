//! A Parquet file's rows.

use std::panic::{AssertUnwindSafe, catch_unwind};

use parquet::errors::{ParquetError, Result};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;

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

pub(super) fn read(bytes: Vec<u8>, room: usize, csv: Csv) -> std::result::Result<String, String> {
    // The library asserts where a damaged file contradicts itself.
    match catch_unwind(AssertUnwindSafe(|| rows(bytes, room, csv))) {
        Ok(Ok(text)) => Ok(text),
        Ok(Err(error)) => Err(format!("this Parquet file cannot be read: {}", cause(error))),
        Err(_) => Err("this Parquet file is damaged".into()),
    }
}

fn cause(error: ParquetError) -> String {
    match error {
        ParquetError::General(text) => text,
        other => other.to_string(),
    }
}

fn rows(bytes: Vec<u8>, room: usize, mut csv: Csv) -> Result<String> {
    let refuse = |problem: &str| Err(ParquetError::General(problem.into()));
    let file = SerializedFileReader::new(bytes::Bytes::from(bytes))?;
    let (about, groups) = (file.metadata().file_metadata(), file.metadata().row_groups());
    let chunks = groups.iter().flat_map(|group| group.columns());
    if about.schema_descr().num_columns() > MAX_COLUMNS {
        return refuse("it has more than 100,000 columns");
    } else if chunks.map(|it| i128::from(it.uncompressed_size())).sum::<i128>() > room as i128 {
        return refuse(TOO_LARGE);
    }
    let titles: Vec<&str> = about.schema().get_fields().iter().map(|it| it.name()).collect();
    let index = about.key_value_metadata().into_iter().flatten().find(|it| it.key == "pandas");
    let index = index.and_then(|it| pandas_index(it.value.as_deref()?));
    // pandas stores its index last, and writes it first in CSV, where a matrix has its labels.
    let mut order: Vec<usize> = (0..titles.len()).collect();
    order.sort_by_key(|&column| Some(titles[column]) != index.as_deref());
    order
        .iter()
        .for_each(|&it| csv.text(if titles[it] == UNNAMED_INDEX { "" } else { titles[it] }));
    csv.end_row();
    for row in file.get_row_iter(None)? {
        let row = row?;
        let cells: Vec<&Field> = row.get_column_iter().map(|it| it.1).collect();
        for &column in &order {
            match cells[column] {
                Field::Null => csv.text(""),
                Field::Str(text) => csv.text(text),
                Field::Double(number) => csv.number(*number),
                Field::Float(number) => csv.number(f64::from(*number)),
                Field::Bytes(bytes) => csv.text(&String::from_utf8_lossy(bytes.data())),
                decimal @ (Field::Decimal(_) | Field::Float16(_)) => {
                    csv.number(decimal.to_string().parse().unwrap_or(f64::NAN));
                }
                other => csv.text(&other.to_string()),
            }
        }
        csv.end_row();
        if csv.len() > room {
            return refuse(TOO_LARGE);
        }
    }
    Ok(csv.finish())
}

fn pandas_index(metadata: &str) -> Option<String> {
    let metadata: serde_json::Value = serde_json::from_str(metadata).ok()?;
    Some(metadata["index_columns"][0].as_str()?.to_owned())
}

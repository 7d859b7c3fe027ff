//! What an input may be: a file, its content, or a table.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use pyo3::FromPyObject;
use pyo3::pybacked::PyBackedBytes;
use pyo3_arrow::PyTable;
use tributary_formats::{TableOptions, without_sheet};
use tributary_text::decode::MAX_INPUT_BYTES;

use crate::arrow::to_frame;
use crate::failure::Outcome;

/// All but a file come with what messages call them.
#[derive(FromPyObject)]
pub(crate) enum Source {
    File(PathBuf),
    Content(String, PyBackedBytes),
    Table(String, PyTable),
}

impl Source {
    /// Its name and its bytes. A table becomes CSV.
    pub(crate) fn load(self, options: &TableOptions) -> Outcome<(String, Vec<u8>)> {
        Ok(match self {
            Self::File(path) => read_file(&path)?,
            Self::Content(name, bytes) => (name, bytes.to_vec()),
            Self::Table(name, table) => (name, to_frame(table)?.to_csv(usize::MAX, options).into()),
        })
    }
}

/// The readers refuse what is too large, so one byte more than their limit is enough.
pub(crate) fn read_file(path: &Path) -> io::Result<(String, Vec<u8>)> {
    let (name, mut bytes) = (path.display().to_string(), Vec::new());
    let path = without_sheet(&name).map_or(path, |(workbook, _)| Path::new(workbook));
    match File::open(path).and_then(|file| file.take(MAX_INPUT_BYTES + 1).read_to_end(&mut bytes)) {
        Ok(_) => Ok((name, bytes)),
        Err(error) => Err(io::Error::new(error.kind(), format!("cannot read {name}: {error}"))),
    }
}

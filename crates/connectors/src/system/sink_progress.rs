//! The hidden file beside a sink's file, which says how far each run has written it.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;
use serde::{Deserialize, Serialize};

use crate::Stored;

const FORMAT: u32 = 1;

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct SinkProgress {
    format: u32,
    /// Of the sink's file. What lies beyond was never acknowledged, so it comes again.
    pub(super) length: u64,
    pub(super) runs: BTreeMap<String, Stored>,
}

fn beside(file: &Path) -> PathBuf {
    file.with_file_name(format!(".{}.progress", file.file_name().unwrap_or_default().display()))
}

impl SinkProgress {
    /// It is empty if there is none.
    pub(super) fn read(file: &Path) -> io::Result<Self> {
        let path = beside(file);
        let bytes = match fs::read(&path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(Self::default()),
            other => other?,
        };
        match serde_json::from_slice::<Self>(&bytes) {
            Ok(progress) if progress.format == FORMAT => Ok(progress),
            _ => Err(io::Error::other(format!(
                "{} is damaged, or of a newer release",
                path.display()
            ))),
        }
    }

    /// The rows reach the disk first, and then what is said of them.
    pub(super) fn store(&mut self, path: &Path, file: &File) -> io::Result<()> {
        if self.runs.is_empty() {
            return fs::remove_file(beside(path));
        }
        file.sync_data()?;
        (self.format, self.length) = (FORMAT, file.metadata()?.len());
        let mut draft = AtomicWriteFile::open(beside(path))?;
        draft.write_all(&serde_json::to_vec(self)?)?;
        draft.commit()
    }
}

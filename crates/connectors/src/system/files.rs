//! Which files a worker may open, and which of its sources and sinks have them.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};

use tributary_model::wording::quoted;

use super::SinkFile;
use crate::Error;
use crate::common::lock;
use crate::replay::DecodedFiles;

/// A worker's files. Its clones know of each other's sources and sinks.
#[derive(Clone)]
pub struct Files {
    /// Without links or `..`.
    confined_to: Option<PathBuf>,
    /// The folder that has a file for each secret.
    pub(crate) secrets: Option<PathBuf>,
    /// Whether HTTP goes through the proxy that the environment names.
    pub(crate) uses_proxy: bool,
    uses: Arc<Mutex<Uses>>,
    pub(crate) decoded: Arc<DecodedFiles>,
}

#[derive(Debug, Default)]
struct Uses {
    /// Never forgotten, because a source may have to read its file again at any time.
    read: Vec<PathBuf>,
    written: Vec<Weak<SinkFile>>,
}

impl Uses {
    fn writer_of(&mut self, path: &Path) -> Option<Arc<SinkFile>> {
        self.written.retain(|it| it.strong_count() > 0);
        self.written.iter().filter_map(Weak::upgrade).find(|it| is_same(&it.path, path))
    }
}

impl Files {
    /// With a folder, relative paths start there, and nothing outside it is opened. Without one
    /// they start in a duty's folder, or else in the current one.
    pub fn new(confined_to: Option<PathBuf>) -> Result<Self, Error> {
        let confined_to = confined_to.map(real_folder).transpose()?;
        Ok(Self {
            confined_to,
            secrets: None,
            uses_proxy: false,
            uses: Arc::default(),
            decoded: Arc::default(),
        })
    }

    /// With a folder of secrets, which no source or sink may open as a file.
    pub fn with_secrets(self, folder: Option<PathBuf>) -> Result<Self, Error> {
        Ok(Self { secrets: folder.map(real_folder).transpose()?, ..self })
    }

    /// Whether sinks post through the proxy that the environment names.
    #[must_use]
    pub fn with_proxy(self, uses_proxy: bool) -> Self {
        Self { uses_proxy, ..self }
    }

    /// Frees the rows of the files that no query has read for a while.
    pub fn tidy(&self) {
        self.decoded.tidy();
    }

    /// A file of rows.
    pub(crate) fn resolve(&self, path: &str, folder: Option<&str>) -> Result<PathBuf, Error> {
        let real = self.locate(path, folder)?;
        if self.secrets.as_ref().is_some_and(|secrets| real.starts_with(secrets)) {
            let path = quoted(path);
            return Err(Error(format!(
                "{path} is in the folder of --secrets, which holds no rows"
            )));
        }
        Ok(real)
    }

    /// The error is the same whether or not a file outside the folder exists.
    pub(crate) fn locate(&self, path: &str, folder: Option<&str>) -> Result<PathBuf, Error> {
        let start = self.confined_to.as_deref().or(folder.map(Path::new));
        let joined = start.unwrap_or(Path::new(".")).join(path);
        let real = match joined.symlink_metadata() {
            Ok(_) => joined.canonicalize().ok(),
            // A sink's file need not be there yet.
            Err(_) => (joined.parent().and_then(|it| it.canonicalize().ok()))
                .zip(joined.file_name())
                .map(|(parent, name)| parent.join(name)),
        };
        let Some(confined_to) = &self.confined_to else { return Ok(real.unwrap_or(joined)) };
        real.filter(|real| real.starts_with(confined_to)).ok_or_else(|| {
            let (path, folder) = (quoted(path), confined_to.display());
            Error(format!(
                "{path} is in no folder under {folder}, to which --files confines this worker"
            ))
        })
    }

    /// Notes a source's file.
    pub(crate) fn claim_to_read(&self, path: &Path) -> Result<(), Error> {
        let mut uses = lock(&self.uses);
        if uses.writer_of(path).is_some() {
            return Err(read_and_written(path));
        }
        if !uses.read.iter().any(|it| it == path) {
            uses.read.push(path.to_owned());
        }
        Ok(())
    }

    /// The file that sinks already have at this one's path, or else this one.
    pub(crate) fn claim_to_write(&self, file: SinkFile) -> Result<Arc<SinkFile>, Error> {
        let mut uses = lock(&self.uses);
        if uses.read.iter().any(|it| is_same(it, &file.path)) {
            return Err(read_and_written(&file.path));
        }
        if let Some(shared) = uses.writer_of(&file.path) {
            return shared.admit(&file).map(|()| shared);
        }
        let file = Arc::new(file);
        uses.written.push(Arc::downgrade(&file));
        Ok(file)
    }
}

fn real_folder(path: PathBuf) -> Result<PathBuf, Error> {
    let real = path.canonicalize().ok().filter(|real| real.is_dir());
    real.ok_or_else(|| Error(format!("{} is not a folder", path.display())))
}

fn read_and_written(path: &Path) -> Error {
    Error(format!("{} is both a source's file and a sink's; give the sink another", path.display()))
}

/// Neither is opened, since that could wait for ever on a pipe.
fn is_same(one: &Path, other: &Path) -> bool {
    #[cfg(unix)]
    if let (Ok(one), Ok(other)) = (one.metadata(), other.metadata()) {
        use std::os::unix::fs::MetadataExt;
        return (one.dev(), one.ino()) == (other.dev(), other.ino());
    }
    one == other
}

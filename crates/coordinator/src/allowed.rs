//! The files and addresses that an uploaded scenario may name.

use std::fs;
use std::path::{Component, Path, PathBuf};

use tributary_connectors::Endpoint;
use tributary_model::wording::quoted;

use crate::error::{Code, Result, bad_input};

/// The most that one of a scenario's tables may hold.
const MAX_TABLE_BYTES: u64 = 512 << 20;

/// What the operator has opened to uploads.
#[derive(Clone)]
pub struct Allowed {
    /// Without links or `..`.
    folder: Option<PathBuf>,
    /// Where relative paths start, if not in that folder.
    start: Option<PathBuf>,
    addresses: Vec<String>,
}

impl Allowed {
    /// The files under a folder, and these addresses.
    pub fn new(folder: Option<&Path>, addresses: Vec<String>) -> Result<Self> {
        let resolve = |path: &Path| {
            let real = path.canonicalize().ok().filter(|real| real.is_dir());
            real.ok_or_else(|| bad_input(format!("{} is not a folder", path.display())))
        };
        Ok(Self { folder: folder.map(resolve).transpose()?, start: None, addresses })
    }

    pub(crate) fn starting_in(&self, start: Option<&str>) -> Self {
        Self { start: start.map(PathBuf::from), ..self.clone() }
    }

    /// Where relative paths start.
    pub(crate) fn folder(&self) -> Option<&Path> {
        self.start.as_deref().or(self.folder.as_deref())
    }

    pub(crate) fn check(&self, endpoint: &Endpoint) -> Result<()> {
        match endpoint {
            Endpoint::File(path) => self.resolve(path).map(drop),
            Endpoint::Address(it) if self.addresses.contains(it) => Ok(()),
            Endpoint::Address(address) => Err(Code::Forbidden.because(format!(
                "an uploaded scenario cannot name the address {}; --allow-address allows one",
                quoted(address)
            ))),
        }
    }

    /// A table that a scenario names.
    pub(crate) fn read(&self, path: &str) -> Result<Vec<u8>> {
        let real = self.resolve(path)?;
        let unreadable = |cause: &str| bad_input(format!("cannot read {}: {cause}", quoted(path)));
        // A pipe or a device could keep the request waiting for ever.
        match fs::metadata(&real).ok().filter(|file| file.is_file()).map(|file| file.len()) {
            None => Err(unreadable("it is not a file")),
            Some(..=MAX_TABLE_BYTES) => fs::read(real).map_err(|it| unreadable(&it.to_string())),
            Some(_) => Err(unreadable(&format!("it is larger than {} MiB", MAX_TABLE_BYTES >> 20))),
        }
    }

    /// The error is the same whether or not a file outside the folder exists.
    fn resolve(&self, path: &str) -> Result<PathBuf> {
        let inside = self.folder.as_ref().and_then(|folder| {
            let joined = self.folder()?.join(path);
            // A sink's file need not be there yet, and a worker's folder may be on its own host only.
            let there = joined.ancestors().find(|it| it.symlink_metadata().is_ok())?;
            let mut real = there.canonicalize().ok()?;
            for part in joined.strip_prefix(there).ok()?.components() {
                real.push(matches!(part, Component::Normal(_)).then_some(part)?);
            }
            (real.starts_with(folder) && real != *folder).then_some(real)
        });
        inside.ok_or_else(|| {
            Code::Forbidden.because(format!(
                "an uploaded scenario cannot name the file {}; only those under the folder of --allow-files",
                quoted(path)
            ))
        })
    }
}

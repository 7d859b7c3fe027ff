//! Copies a whole catalog: to a backup, back from one, or to the other kind of database.

use std::fmt::{self, Display};
use std::path::PathBuf;

use super::sqlite::{self, FILE, beside};
use super::{Folder, Rows, SharedCatalog, Stored, damaged};
use crate::error::{Result, bad_input, internal};

/// Where a catalog is.
pub enum CatalogPlace {
    /// A coordinator's `--data`.
    Folder(PathBuf),
    /// A backup.
    File(PathBuf),
    /// A coordinator's `--catalog`.
    Shared(Box<SharedCatalog>),
}

/// What a copy holds.
pub struct Copied {
    /// The name of its topology's file.
    pub topology: Option<String>,
    /// Those that run, wait or have finished.
    pub query_count: usize,
    /// Those that are not built in.
    pub policy_count: usize,
}

impl Display for CatalogPlace {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder(path) | Self::File(path) => path.display().fmt(out),
            Self::Shared(catalog) => catalog.fmt(out),
        }
    }
}

/// Copies a catalog as it is at one moment, also while a coordinator uses it. None may use the
/// target, and what that holds is given up only if the caller `replaces` it.
pub fn copy_catalog(from: &CatalogPlace, to: &mut CatalogPlace, replaces: bool) -> Result<Copied> {
    let rows = match from {
        CatalogPlace::Shared(catalog) => catalog.read()?,
        CatalogPlace::Folder(path) => read_file(path.join(FILE))?,
        CatalogPlace::File(path) => read_file(path.clone())?,
    };
    if rows.is_empty() {
        return Err(bad_input(format!("{from} holds nothing, so nothing was copied")));
    }
    let stored = Stored::of(rows.clone()).map_err(|cause| damaged(from, cause))?;
    let taken = bad_input(format!("{to} holds something already; --replace gives that up"));
    let is_free =
        |held: Result<Rows>| if replaces { Ok(true) } else { held.map(|it| it.is_empty()) };
    match to {
        CatalogPlace::File(path) => {
            let path = std::path::absolute(path).map_err(internal)?;
            if path.is_dir() || beside(&path, "-wal").exists() || path.ends_with(FILE) {
                return Err(bad_input(format!(
                    "{} is a folder or a coordinator's own file; name another for the backup",
                    path.display()
                )));
            }
            (replaces || !path.exists()).then_some(()).ok_or(taken)?;
            std::fs::rename(sqlite::draft_of(&path, &rows)?, path).map_err(internal)?;
        }
        CatalogPlace::Folder(path) => {
            let folder = Folder::lock(path)?;
            if matches!(from, CatalogPlace::Folder(from) if from.canonicalize().ok() == path.canonicalize().ok())
            {
                return Err(bad_input(format!(
                    "{from} would be copied onto itself; name the target with --data or --catalog"
                )));
            }
            is_free(folder.read())?.then_some(()).ok_or(taken)?;
            folder.replace(&rows)?;
        }
        CatalogPlace::Shared(catalog) => {
            let leader = catalog.try_to_lead()?;
            let mut leader = leader.ok_or_else(|| {
                bad_input(format!("a coordinator is using {catalog}; stop them all first"))
            })?;
            is_free(catalog.read())?.then_some(()).ok_or(taken)?;
            leader.write(&rows.replacing())?;
        }
    }
    let topology = stored.source.map(|it| it.topology.name);
    Ok(Copied { topology, query_count: stored.queries.len(), policy_count: stored.policies.len() })
}

fn read_file(path: PathBuf) -> Result<Rows> {
    match path.exists() {
        true => sqlite::read(&std::path::absolute(path).map_err(internal)?, |_| Ok(())),
        false => Err(bad_input(format!("there is no catalog at {}", path.display()))),
    }
}

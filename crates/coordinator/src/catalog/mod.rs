//! The catalog: one SQLite file, or tables in PostgreSQL that several coordinators share. Each write
//! to the coordinator is one transaction.

mod copying;
mod lease;
mod postgres;
mod rows;
mod sqlite;
mod stored;

use std::fmt::Display;

pub use self::copying::{CatalogPlace, Copied, copy_catalog};
pub(crate) use self::lease::Lease;
pub(crate) use self::postgres::Leader;
pub use self::postgres::SharedCatalog;
pub(crate) use self::rows::{Rows, json};
pub(crate) use self::sqlite::{Folder, Sqlite};
pub(crate) use self::stored::{Edit, Stored};
use crate::error::{ApiError, Result, bad_input};

/// "Trib".
const APPLICATION_ID: i32 = 0x5472_6962;
/// It changes whenever an older release would misread the catalog. All versions have the same tables. Version 2
/// has more in its queries and runs, 3 has groups among them, and 4 a snapshot among its files, a topology that is
/// only to be planned, and policies that differ in the order of their rules alone.
const VERSION: i32 = 4;

pub(crate) enum Database {
    Sqlite(Sqlite),
    Postgres(Leader),
}

impl Database {
    /// When it returns, all edits are on the disk, or none is.
    pub(crate) fn write(&mut self, edits: &[Edit]) -> Result<()> {
        let mut writes = Vec::new();
        edits.iter().try_for_each(|edit| edit.add_to(&mut writes))?;
        match self {
            _ if writes.is_empty() => Ok(()),
            Self::Sqlite(file) => file.write(&writes),
            Self::Postgres(leader) => leader.write(&writes),
        }
    }
}

pub(crate) fn damaged(catalog: impl Display, cause: impl Display) -> ApiError {
    bad_input(format!(
        "{catalog} is damaged: {cause}. It was left as it is. `tributary restore --replace` puts a sound backup in a catalog's place"
    ))
}

fn too_new(catalog: impl Display, version: i32) -> ApiError {
    bad_input(format!(
        "{catalog} has version {version}, and this release reads {VERSION}; open it with a newer Tributary"
    ))
}

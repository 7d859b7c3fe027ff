//! The catalog: one SQLite file. Each write to the coordinator is one transaction.

mod folder;
mod rows;
mod stored;

use rusqlite::Connection;

pub(crate) use self::folder::Folder;
pub(crate) use self::rows::json;
pub(crate) use self::stored::{Edit, Stored};
use crate::error::{ApiError, Result, internal};
use crate::state::Source;

/// "Trib".
const APPLICATION_ID: i32 = 0x5472_6962;
/// It changes whenever an older release would misread the file. All versions have the same tables. Version 2
/// has more in its queries and runs, and 3 has groups among them.
const VERSION: i32 = 3;

pub(crate) struct Database {
    connection: Connection,
    /// Its lock must outlast the connection.
    _folder: Option<Folder>,
}

impl Database {
    /// Without a folder, nothing outlasts the process.
    pub(crate) fn open(folder: Option<Folder>) -> Result<Self> {
        let connection = match &folder {
            Some(folder) => folder.connect()?,
            None => lay_out(Connection::open_in_memory()?)?,
        };
        connection.pragma_update(None, "foreign_keys", true)?;
        Ok(Self { connection, _folder: folder })
    }

    /// When it returns, all edits are on the disk, or none is.
    pub(crate) fn write(&mut self, edits: &[Edit]) -> Result<()> {
        let transaction = self.connection.transaction()?;
        edits.iter().try_for_each(|edit| edit.apply(&transaction))?;
        Ok(transaction.commit()?)
    }

    pub(crate) fn source(&self) -> Result<Option<Source>> {
        stored::source(&self.connection)
    }
}

fn lay_out(connection: Connection) -> Result<Connection> {
    let stamps =
        format!("PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {VERSION};");
    connection
        .execute_batch(&format!("BEGIN; {stamps}\n{} COMMIT;", include_str!("schema.sql")))?;
    Ok(connection)
}

impl From<rusqlite::Error> for ApiError {
    fn from(error: rusqlite::Error) -> Self {
        internal(format!("SQLite says: {error}"))
    }
}

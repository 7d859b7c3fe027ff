//! The catalog's folder: one coordinator at a time, and no write to a file that is not understood.

use std::fmt::Display;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};

use super::{APPLICATION_ID, Stored, VERSION, lay_out};
use crate::error::{ApiError, Result, bad_input, internal};

const FILE: &str = "catalog.sqlite";
const LOG: &str = "catalog.sqlite-wal";
const DRAFT: &str = "catalog.draft";
const SMALLEST_PAGE_BYTES: u64 = 512;

/// A folder that this process has locked. The system frees the lock however the process ends.
pub(crate) struct Folder {
    path: PathBuf,
    _lock: File,
}

impl Folder {
    pub(crate) fn lock(path: &Path) -> Result<Self> {
        let unusable = |cause: &dyn Display| {
            bad_input(format!("cannot keep a catalog in {}: {cause}", path.display()))
        };
        fs::create_dir_all(path).map_err(|error| unusable(&error))?;
        // SQLite would take a relative path that starts with `file:` for a URI.
        let path = std::path::absolute(path).map_err(|error| unusable(&error))?;
        let lock = File::options().create(true).append(true).open(path.join("lock"));
        let lock = lock.map_err(|error| unusable(&error))?;
        match lock.try_lock() {
            Ok(()) => Ok(Self { path, _lock: lock }),
            Err(TryLockError::WouldBlock) => Err(unusable(
                &"another coordinator is using it; stop that, or choose another --data",
            )),
            Err(TryLockError::Error(error)) => Err(unusable(&error)),
        }
    }

    /// All that the catalog holds. No byte of it is changed.
    pub(crate) fn read(&self) -> Result<Stored> {
        let (file, has_log) = (self.path.join(FILE), self.path.join(LOG).exists());
        match fs::metadata(&file).map(|file| file.len()) {
            Err(_) if !has_log && !file.is_symlink() => return Ok(Stored::default()),
            Ok(SMALLEST_PAGE_BYTES..) => {}
            _ => return Err(self.damaged("it is missing or cut short")),
        }
        let damaged = |error: rusqlite::Error| self.damaged(error);
        let connection = inspect(&file, has_log).map_err(damaged)?;
        let stamp = |name| connection.pragma_query_value(None, name, |row| row.get::<_, i32>(0));
        match (stamp("application_id").map_err(damaged)?, stamp("user_version").map_err(damaged)?) {
            (APPLICATION_ID, 1..=VERSION) => {}
            (APPLICATION_ID, newer) if newer > VERSION => {
                return Err(bad_input(format!(
                    "{} has version {newer}, and this release reads {VERSION}; open it with a newer Tributary",
                    file.display()
                )));
            }
            _ => return Err(self.damaged("it is not one of Tributary's catalogs")),
        }
        let verdict = connection.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0));
        match verdict.map_err(damaged)? {
            verdict if verdict == "ok" => Stored::read(&connection).map_err(|it| self.damaged(it)),
            verdict => Err(self.damaged::<String>(verdict)),
        }
    }

    pub(crate) fn damaged<T: Display>(&self, cause: T) -> ApiError {
        bad_input(format!(
            "{} is damaged: {cause}. It was left as it is; restore a backup, or choose another --data",
            self.path.join(FILE).display()
        ))
    }

    /// Opens the catalog for writing, and makes it first if there is none.
    pub(super) fn connect(&self) -> Result<Connection> {
        let (file, draft) = (self.path.join(FILE), self.path.join(DRAFT));
        if !file.exists() {
            // A crash must not leave half a catalog, which would pass for a damaged one.
            File::create(&draft).map_err(internal)?;
            drop(lay_out(Connection::open(&draft)?)?);
            fs::rename(&draft, &file).map_err(internal)?;
        }
        let connection = Connection::open(file)?;
        connection.pragma_update(None, "journal_mode", "wal")?;
        connection.pragma_update(None, "synchronous", "full")?;
        connection.pragma_update(None, "fullfsync", true)?;
        connection.pragma_update(None, "journal_size_limit", 16 << 20)?;
        connection.pragma_update(None, "user_version", VERSION)?;
        Ok(connection)
    }
}

/// A connection that leaves no trace: it needs no shared memory, and folds no log into the file.
fn inspect(file: &Path, has_log: bool) -> rusqlite::Result<Connection> {
    let connection = Connection::open_with_flags(file, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, has_log)?;
    connection.pragma_update(None, "locking_mode", "exclusive")?;
    Ok(connection)
}

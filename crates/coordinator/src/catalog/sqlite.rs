//! The catalog in a folder: one coordinator at a time, and no write to a file that is not understood.

use std::fmt::Display;
use std::fs::{self, File, TryLockError};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::types::Assign;
use rusqlite::{Connection, ErrorCode, OpenFlags, ToSql, params_from_iter};

use super::rows::{Key, Parameter, Table, Write};
use super::{APPLICATION_ID, Rows, VERSION, damaged, too_new};
use crate::error::{ApiError, Result, bad_input, internal};

pub(super) const FILE: &str = "catalog.sqlite";
const SMALLEST_PAGE_BYTES: u64 = 512;
/// The header's byte that is 2 once a file has had a write-ahead log.
const JOURNAL_MODE_AT: usize = 18;
/// For another program to release its lock.
const PATIENCE: Duration = Duration::from_secs(5);

/// A folder that this process has locked. The system frees the lock however the process ends.
pub(crate) struct Folder {
    pub(crate) file: PathBuf,
    _lock: File,
}

/// A catalog that is open for writing.
pub(crate) struct Sqlite {
    connection: Connection,
    /// Its lock must outlast the connection.
    _folder: Option<Folder>,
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
            Ok(()) => Ok(Self { file: path.join(FILE), _lock: lock }),
            Err(TryLockError::WouldBlock) => Err(unusable(
                &"another coordinator is using it; stop that, or choose another --data",
            )),
            Err(TryLockError::Error(error)) => Err(unusable(&error)),
        }
    }

    /// All that the catalog holds. No byte of it is changed.
    pub(crate) fn read(&self) -> Result<Rows> {
        let has_log = beside(&self.file, "-wal").exists();
        if !(has_log || self.file.exists() || self.file.is_symlink()) {
            return Ok(Rows::default());
        }
        read(&self.file, |connection| {
            // It then needs no shared memory, and folds no log into the file.
            connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, has_log)?;
            connection.pragma_update(None, "locking_mode", "exclusive")
        })
    }

    /// Puts a new catalog in place of the one that is there, which is kept under another name.
    pub(super) fn replace(&self, rows: &Rows) -> Result<()> {
        let (draft, former) = (draft_of(&self.file, rows)?, beside(&self.file, ".replaced"));
        // The old one stays in its place, since a start without any would begin a new one.
        for suffix in ["", "-wal", "-shm"] {
            let (from, to) = (beside(&self.file, suffix), beside(&former, suffix));
            _ = fs::remove_file(&to);
            let kept = match suffix {
                _ if !from.exists() => Ok(()),
                "" => fs::copy(from, &to).and_then(|_| File::open(to)?.sync_all()),
                _ => fs::rename(from, to),
            };
            kept.map_err(internal)?;
        }
        fs::rename(draft, &self.file).map_err(internal)
    }
}

pub(super) fn beside(file: &Path, suffix: &str) -> PathBuf {
    let mut name = file.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// Writes a whole catalog beside a path. A crash must not leave half of one there, which would pass for a damaged one.
pub(super) fn draft_of(file: &Path, rows: &Rows) -> Result<PathBuf> {
    let draft = beside(file, &format!(".tributary-draft-{}", std::process::id()));
    File::create(&draft)
        .map_err(|it| bad_input(format!("cannot write {}: {it}", file.display())))?;
    Sqlite { connection: lay_out(Connection::open(&draft)?)?, _folder: None }
        .write(&rows.replacing())?;
    Ok(draft)
}

/// The rows of a catalog's file at one moment, after every check that it allows.
pub(super) fn read(
    file: &Path,
    prepare: impl FnOnce(&Connection) -> rusqlite::Result<()>,
) -> Result<Rows> {
    let (name, mut header) = (file.display(), [0; SMALLEST_PAGE_BYTES as usize]);
    match File::open(file).and_then(|mut it| it.read_exact(&mut header)) {
        Err(cause) if cause.kind() == std::io::ErrorKind::PermissionDenied => {
            return Err(bad_input(format!("cannot read {name}: {cause}")));
        }
        other => other.map_err(|_| damaged(&name, "it is missing or cut short"))?,
    }
    if header[JOURNAL_MODE_AT] == 1 && beside(file, "-wal").metadata().is_ok_and(|it| it.len() > 0)
    {
        return Err(bad_input(format!(
            "{name} is a backup, and {name}-wal is the log of another catalog; remove that log, or use `tributary restore`"
        )));
    }
    let refused = |error: rusqlite::Error| match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => {
            bad_input(format!("another program has locked {name}; close it there, and try again"))
        }
        Some(ErrorCode::CannotOpen | ErrorCode::ReadOnly) => {
            bad_input(format!("cannot open {name}: {error}"))
        }
        _ => damaged(&name, error),
    };
    let connection =
        Connection::open_with_flags(file, OpenFlags::SQLITE_OPEN_READ_WRITE).map_err(refused)?;
    prepare(&connection).and_then(|()| connection.execute_batch("BEGIN")).map_err(refused)?;
    let stamp = |name| connection.pragma_query_value(None, name, |row| row.get::<_, i32>(0));
    match (stamp("application_id").map_err(refused)?, stamp("user_version").map_err(refused)?) {
        (APPLICATION_ID, 1..=VERSION) => {}
        (APPLICATION_ID, newer) if newer > VERSION => return Err(too_new(name, newer)),
        _ => return Err(damaged(name, "it is not one of Tributary's catalogs")),
    }
    let verdict =
        connection.query_row("PRAGMA integrity_check(1)", [], |row| row.get::<_, String>(0));
    match verdict.map_err(refused)? {
        verdict if verdict == "ok" => rows_of(&connection).map_err(|it| damaged(&name, it)),
        verdict => Err(damaged(name, verdict)),
    }
}

fn rows_of(connection: &Connection) -> Result<Rows> {
    let mut all = Rows::default();
    for table in Table::ALL {
        let mut statement = connection
            .prepare(&format!("SELECT key, CAST(content AS BLOB), crc FROM {}", table.name()))?;
        let mut rows = statement.query([])?;
        while let Some(row) = rows.next()? {
            let key =
                if table.has_names() { Key::Name(row.get(0)?) } else { Key::Number(row.get(0)?) };
            all.add(table, key, row.get(1)?, row.get(2)?)?;
        }
    }
    Ok(all)
}

impl Sqlite {
    /// Makes the catalog first if there is none. Without a folder, nothing outlasts the process.
    pub(crate) fn open(folder: Option<Folder>) -> Result<Self> {
        let connection = match &folder {
            Some(Folder { file, .. }) => {
                if !file.exists() {
                    fs::rename(draft_of(file, &Rows::default())?, file).map_err(internal)?;
                }
                let connection = Connection::open(file)?;
                connection.pragma_update(None, "journal_mode", "wal")?;
                connection.pragma_update(None, "synchronous", "full")?;
                connection.pragma_update(None, "fullfsync", true)?;
                connection.pragma_update(None, "user_version", VERSION)?;
                connection
            }
            None => lay_out(Connection::open_in_memory()?)?,
        };
        connection.pragma_update(None, "foreign_keys", true)?;
        let catalog = Self { connection, _folder: folder };
        catalog.empty_log().map(|()| catalog)
    }

    pub(super) fn write(&mut self, writes: &[Write]) -> Result<()> {
        let transaction = self.connection.transaction()?;
        for write in writes {
            let (sql, parameters) = write.statement("");
            transaction.execute(&sql, params_from_iter(parameters))?;
        }
        transaction.commit()?;
        // The write is safe in the log, whether or not this succeeds.
        _ = self.empty_log();
        Ok(())
    }

    /// SQLite would apply a log to any file that is put in the catalog's place, so none is left between writes.
    /// While another program reads, it stays until the next.
    fn empty_log(&self) -> Result<()> {
        self.connection.busy_timeout(Duration::ZERO)?;
        let emptied = self.connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()));
        Ok(self.connection.busy_timeout(PATIENCE).and(emptied)?)
    }
}

fn lay_out(connection: Connection) -> Result<Connection> {
    let stamps =
        format!("PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {VERSION};");
    connection
        .execute_batch(&format!("BEGIN; {stamps}\n{} COMMIT;", include_str!("schema.sql")))?;
    Ok(connection)
}

impl ToSql for Parameter<'_> {
    fn to_sql(&self, place: Assign) -> rusqlite::Result<()> {
        match self {
            Self::Text(text) => text.to_sql(place),
            Self::Number(number) => number.to_sql(place),
            Self::Bytes(bytes) => bytes.to_sql(place),
        }
    }
}

impl From<rusqlite::Error> for ApiError {
    fn from(error: rusqlite::Error) -> Self {
        internal(format!("SQLite says: {error}"))
    }
}

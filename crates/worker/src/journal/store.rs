//! A journal on the disk: one SQLite file, and beside it the number of its last record.
//!
//! SQLite takes a log that is cut short for one that was never committed. Only that number tells the two apart.

use std::fs::{self, File};
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};

use rusqlite::{Connection, ErrorCode, OptionalExtension, params};
use tributary_connectors::Session;

use super::{Cursor, Record};

/// "TriJ".
const APPLICATION_ID: i32 = 0x5472_694A;
pub(super) const VERSION: i32 = 1;
/// `times` has a row for each stretch of about this length.
const STRETCH_MS: u64 = 5000;
const SCHEMA: &str = "
    CREATE TABLE records (number INTEGER PRIMARY KEY, crc INTEGER, receipts BLOB, content BLOB);
    CREATE TABLE times (number INTEGER PRIMARY KEY, until_ms INTEGER);
    CREATE TABLE cursors (crc INTEGER, content BLOB);";

pub(super) struct Store {
    connection: Connection,
    last: File,
    /// Of the last row of `times`.
    until_ms: u64,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Fault {
    #[error("it has version {0}")]
    Newer(i32),
    #[error("it is not a journal, or is cut short")]
    Foreign,
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

type Result<T> = std::result::Result<T, Fault>;

impl Fault {
    /// As opposed to a disk that is full or fails.
    pub(super) fn is_damage(&self) -> bool {
        use ErrorCode::{DatabaseCorrupt, NotADatabase, Unknown};
        match self {
            Self::Sqlite(cause) => cause
                .sqlite_error_code()
                .is_none_or(|it| [DatabaseCorrupt, NotADatabase, Unknown].contains(&it)),
            other => matches!(other, Self::Foreign),
        }
    }
}

/// What a store held when it was opened.
#[derive(Default)]
pub(super) struct Found {
    pub(super) last: Option<Record>,
    /// The last number that was given out. None if that is not known.
    pub(super) given: Option<u64>,
    pub(super) cursors: Vec<Cursor>,
    pub(super) receipts: Vec<u64>,
}

fn file(stem: &Path, kind: &str) -> PathBuf {
    stem.with_extension(kind)
}

/// Removes a journal's files. One that is damaged is kept under another name, until the next is.
pub(super) fn remove(stem: &Path, is_damaged: bool) {
    if is_damaged {
        drop(fs::rename(file(stem, "journal"), file(stem, "damaged")));
    }
    let kinds = ["journal", "journal-wal", "last", "damaged"];
    kinds[..if is_damaged { 2 } else { 4 }]
        .iter()
        .for_each(|kind| drop(fs::remove_file(file(stem, kind))));
}

fn numbers(bytes: &[u8]) -> impl DoubleEndedIterator<Item = u64> {
    bytes.as_chunks().0.iter().map(|&it| u64::from_le_bytes(it))
}

fn checksum(receipts: &[u8], content: &[u8]) -> u32 {
    crc32fast::hash(receipts) ^ crc32fast::hash(content)
}

impl Store {
    pub(super) fn open(stem: &Path) -> Result<(Self, Found)> {
        let given = match fs::read(file(stem, "last"))
            .map(|it| numbers(&it).collect::<Vec<_>>())
            .as_deref()
        {
            Ok(&[number, check]) if check == !number => Some(number),
            Err(_) if !file(stem, "journal").exists() => Some(0),
            _ => None,
        };
        let connection = Connection::open(file(stem, "journal"))?;
        connection.pragma_update(None, "locking_mode", "exclusive")?;
        let stamp = |name| connection.pragma_query_value(None, name, |row| row.get::<_, i32>(0));
        match (stamp("application_id")?, stamp("user_version")?) {
            (0, 0) => connection.execute_batch(&format!(
                "PRAGMA auto_vacuum = incremental; BEGIN; PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {VERSION}; {SCHEMA} COMMIT;"
            ))?,
            (APPLICATION_ID, VERSION) => {}
            (APPLICATION_ID, newer) if newer > VERSION => return Err(Fault::Newer(newer)),
            _ => return Err(Fault::Foreign),
        }
        connection.execute_batch(
            "PRAGMA journal_mode = wal; PRAGMA synchronous = full; PRAGMA fullfsync = true;",
        )?;
        let last =
            File::options().write(true).create(true).truncate(false).open(file(stem, "last"))?;
        let mut store = Self { connection, last, until_ms: 0 };
        let newest = store.connection.query_row(
            "SELECT coalesce(max(number), 0) FROM records",
            [],
            |row| row.get::<_, i64>(0),
        )?;
        let last = store.read(newest as u64)?.flatten();
        let found = Found { last, given, cursors: store.cursors()?, receipts: store.receipts()? };
        store.note_last(given.unwrap_or(0).max(newest as u64), true)?;
        Ok((store, found))
    }

    fn cursors(&self) -> Result<Vec<Cursor>> {
        let mut statement = self.connection.prepare("SELECT crc, content FROM cursors")?;
        let rows = statement
            .query_map([], |row| Ok((row.get::<_, u32>(0)?, row.get::<_, Vec<u8>>(1)?)))?;
        let sound = rows
            .collect::<rusqlite::Result<Vec<_>>>()?
            .into_iter()
            .filter(|it| it.0 == checksum(&[], &it.1));
        Ok(sound
            .flat_map(|it| serde_json::from_slice::<Vec<Cursor>>(&it.1).unwrap_or_default())
            .collect())
    }

    fn receipts(&self) -> Result<Vec<u64>> {
        let mut statement = self
            .connection
            .prepare("SELECT receipts FROM records ORDER BY number DESC LIMIT ?1")?;
        let mut all = Vec::new();
        for bytes in
            statement.query_map([Session::MOST_RECEIPTS as i64], |row| row.get::<_, Vec<u8>>(0))?
        {
            all.extend(numbers(&bytes?).rev());
            if all.len() >= Session::MOST_RECEIPTS {
                break;
            }
        }
        all.reverse();
        Ok(all)
    }

    /// It need be synced only if the record is not in the journal.
    pub(super) fn note_last(&mut self, number: u64, is_synced: bool) -> Result<()> {
        self.last.rewind()?;
        self.last.write_all([number, !number].map(u64::to_le_bytes).as_flattened())?;
        Ok(if is_synced { self.last.sync_data() } else { Ok(()) }?)
    }

    /// Adds records, each with its bytes and its receipts, and replaces the cursors. All is synced at once.
    pub(super) fn commit(
        &mut self,
        records: &[(&Record, Vec<u8>, &[u64])],
        cursors: Option<&[Cursor]>,
    ) -> Result<()> {
        let (transaction, mut until_ms) = (self.connection.transaction()?, self.until_ms);
        for (Record { head, .. }, content, receipts) in records {
            let receipts: Vec<u8> = receipts.iter().flat_map(|it| it.to_le_bytes()).collect();
            let mut insert =
                transaction.prepare("INSERT OR REPLACE INTO records VALUES (?1, ?2, ?3, ?4)")?;
            insert.execute(params![
                head.number as i64,
                checksum(&receipts, content),
                receipts,
                content
            ])?;
            if !(until_ms.saturating_sub(2 * STRETCH_MS)..=until_ms)
                .contains(&head.arrived.latest_ms())
            {
                until_ms = head.arrived.latest_ms() + STRETCH_MS;
                transaction.execute(
                    "INSERT OR REPLACE INTO times VALUES (?1, ?2)",
                    [head.number as i64, until_ms as i64],
                )?;
            }
        }
        if let Some(cursors) = cursors {
            let content = serde_json::to_vec(cursors).unwrap_or_default();
            transaction.execute("DELETE FROM cursors", [])?;
            transaction.execute(
                "INSERT INTO cursors VALUES (?1, ?2)",
                params![checksum(&[], &content), content],
            )?;
        }
        transaction.commit()?;
        self.until_ms = until_ms;
        records.last().map_or(Ok(()), |it| self.note_last(it.0.head.number, false))
    }

    /// The records from this one on came while the clock may have been wrong, and before this time.
    pub(super) fn note_time(&self, number: u64, until_ms: u64) -> Result<()> {
        let update = "UPDATE times SET until_ms = max(until_ms, ?2) WHERE number >= ?1";
        Ok(self.connection.execute(update, [number as i64, until_ms as i64]).map(drop)?)
    }

    /// The first record from a number on, if there is one. It is None itself if it is damaged.
    pub(super) fn read(&self, number: u64) -> Result<Option<Option<Record>>> {
        let select = "SELECT number, crc, receipts, content FROM records WHERE number >= ?1 ORDER BY number LIMIT 1";
        let found = self.connection.prepare(select)?.query_row([number as i64], |row| {
            let (receipts, content) = (row.get_ref(2)?.as_blob()?, row.get_ref(3)?.as_blob()?);
            let (stored, is_sound) = (
                row.get::<_, i64>(0)? as u64,
                row.get::<_, u32>(1)? == checksum(receipts, content),
            );
            Ok(is_sound
                .then(|| Record::decode(content))
                .flatten()
                .filter(|it| it.head.number == stored && stored >= number))
        });
        Ok(found.optional()?)
    }

    /// A number before which all that is kept came before a time. 0 if nothing that is kept did.
    pub(super) fn seek(&self, time_ms: u64) -> Result<Option<u64>> {
        let select = "SELECT iif(min(number) = (SELECT min(number) FROM times), 0, min(number)) FROM times WHERE until_ms >= ?1";
        let time_ms = i64::try_from(time_ms).unwrap_or(i64::MAX);
        Ok(self
            .connection
            .query_row(select, [time_ms], |row| row.get::<_, Option<i64>>(0))?
            .map(|it| it as u64))
    }

    /// What its pages take, and the number of its oldest record.
    pub(super) fn extent(&self) -> Result<(u64, u64)> {
        let select = "SELECT (page_count - freelist_count) * page_size, (SELECT coalesce(min(number), 0) FROM records) \
                      FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
        let number = |row: &rusqlite::Row, at| row.get::<_, i64>(at).map(|it| it as u64);
        Ok(self
            .connection
            .prepare(select)?
            .query_row([], |row| Ok((number(row, 0)?, number(row, 1)?)))?)
    }

    /// Keeps the log, which SQLite folds into the file now and then, to about this size.
    pub(super) fn bound_log(&self, bytes: u64) -> Result<()> {
        self.connection.pragma_update(None, "wal_autocheckpoint", (bytes / 4096).max(8) as i64)?;
        Ok(self.connection.pragma_update(None, "journal_size_limit", bytes as i64)?)
    }

    /// Drops about so many bytes of the oldest records, but none from `below` on. Says whether it dropped any.
    pub(super) fn drop_oldest(&mut self, mut bytes: u64, below: u64) -> Result<bool> {
        let select = "SELECT number, length(content) + length(receipts) + 16 FROM records WHERE number < ?1 ORDER BY number";
        let (transaction, mut last) = (self.connection.transaction()?, None);
        let mut statement = transaction.prepare(select)?;
        let mut rows = statement.query([i64::try_from(below).unwrap_or(i64::MAX)])?;
        while let Some(row) = rows.next()?.filter(|_| bytes > 0) {
            (last, bytes) =
                (Some(row.get::<_, i64>(0)?), bytes.saturating_sub(row.get::<_, u32>(1)?.into()));
        }
        drop(rows);
        drop(statement);
        let Some(last) = last else { return Ok(false) };
        transaction.execute("DELETE FROM records WHERE number <= ?1", [last])?;
        transaction.execute(
            "DELETE FROM times WHERE number < (SELECT max(number) FROM times WHERE number <= ?1)",
            [last],
        )?;
        transaction.commit()?;
        Ok(true)
    }

    /// Gives free pages back to the file system, if the file is larger than this.
    pub(super) fn shrink_to(&self, bytes: u64) -> Result<()> {
        let pages =
            self.connection.pragma_query_value(None, "page_count", |row| row.get::<_, i64>(0))?;
        if let excess @ 1.. = pages - (bytes / 4096) as i64 {
            self.connection.pragma(None, "incremental_vacuum", excess, |_| Ok(()))?;
        }
        Ok(())
    }
}

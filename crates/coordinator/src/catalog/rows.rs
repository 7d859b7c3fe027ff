//! Rows of a key and a content, which is checked when it is read.

use std::collections::BTreeMap;

use rusqlite::types::FromSql;
use rusqlite::{Connection, ToSql, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Result, internal};

/// One of the schema's tables, by its name.
#[derive(Clone, Copy)]
pub(super) struct Table(&'static str);

pub(super) const SETTINGS: Table = Table("settings");
pub(super) const FILES: Table = Table("files");
pub(super) const CHANGES: Table = Table("changes");
pub(super) const POLICIES: Table = Table("policies");
pub(super) const QUERIES: Table = Table("queries");
pub(super) const PLANS: Table = Table("plans");
pub(super) const RUNS: Table = Table("runs");

impl Table {
    pub(super) fn put(self, database: &Connection, key: impl ToSql, content: &[u8]) -> Result<()> {
        let update = "ON CONFLICT DO UPDATE SET content = ?2, crc = ?3";
        let sql = format!("INSERT INTO {} VALUES (?1, ?2, ?3) {update}", self.0);
        database.execute(&sql, params![key, content, crc32fast::hash(content)])?;
        Ok(())
    }

    pub(super) fn put_json(
        self,
        database: &Connection,
        key: impl ToSql,
        value: &impl Serialize,
    ) -> Result<()> {
        self.put(database, key, &serde_json::to_vec(value).map_err(internal)?)
    }

    pub(super) fn delete(self, database: &Connection, key: i64) -> Result<()> {
        database.execute(&format!("DELETE FROM {} WHERE key = ?1", self.0), [key])?;
        Ok(())
    }

    pub(super) fn clear(self, database: &Connection) -> Result<()> {
        database.execute(&format!("DELETE FROM {}", self.0), [])?;
        Ok(())
    }

    /// Every row, in the order of the keys.
    pub(super) fn all<K: FromSql + Ord>(
        self,
        database: &Connection,
    ) -> Result<BTreeMap<K, Vec<u8>>> {
        let sql = format!("SELECT key, CAST(content AS BLOB), crc FROM {} ORDER BY key", self.0);
        let mut statement = database.prepare(&sql)?;
        let rows = statement.query_and_then([], |row| {
            let content: Vec<u8> = row.get(1)?;
            match crc32fast::hash(&content) == row.get::<_, u32>(2)? {
                true => Ok((row.get(0)?, content)),
                false => Err(internal(format!("a row of {} fails its checksum", self.0))),
            }
        });
        rows?.collect()
    }
}

pub(crate) fn json<T: DeserializeOwned>(content: &[u8]) -> Result<T> {
    serde_json::from_slice(content).map_err(internal)
}

//! The catalog's tables, as both databases have them: rows of a key, a content and its checksum.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Result, internal};

/// One of the schema's tables. Each comes after those that it refers to.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Table {
    Settings,
    Files,
    Changes,
    Policies,
    Queries,
    Plans,
    Runs,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Key {
    Name(String),
    Number(i64),
}

/// One statement of a transaction.
pub(super) enum Write<'a> {
    Put(Table, Key, Cow<'a, [u8]>),
    /// Under the next number.
    Append(Table, Cow<'a, [u8]>),
    Delete(Table, Key),
    DeleteFirst(Table, usize),
    Clear(Table),
}

/// A statement's parameter.
pub(super) enum Parameter<'a> {
    Text(&'a str),
    Number(i64),
    Bytes(&'a [u8]),
}

/// All that a catalog holds.
#[derive(Clone, Default)]
pub(crate) struct Rows(BTreeMap<Table, BTreeMap<Key, Vec<u8>>>);

impl Table {
    pub(super) const ALL: [Self; 7] = [
        Self::Settings,
        Self::Files,
        Self::Changes,
        Self::Policies,
        Self::Queries,
        Self::Plans,
        Self::Runs,
    ];

    pub(super) fn name(self) -> &'static str {
        ["settings", "files", "changes", "policies", "queries", "plans", "runs"][self as usize]
    }

    pub(super) fn has_names(self) -> bool {
        matches!(self, Self::Settings | Self::Files)
    }
}

impl From<&str> for Key {
    fn from(name: &str) -> Self {
        Self::Name(name.to_owned())
    }
}

impl From<u64> for Key {
    fn from(id: u64) -> Self {
        Self::Number(id as i64)
    }
}

impl Key {
    fn parameter(&self) -> Parameter<'_> {
        match self {
            Self::Name(name) => Parameter::Text(name),
            Self::Number(number) => Parameter::Number(*number),
        }
    }
}

impl Write<'_> {
    pub(super) fn json(table: Table, key: impl Into<Key>, value: &impl Serialize) -> Result<Self> {
        Ok(Self::Put(table, key.into(), serde_json::to_vec(value).map_err(internal)?.into()))
    }

    /// In SQL that SQLite and PostgreSQL both take. `prefix` stands before a table's name.
    pub(super) fn statement(&self, prefix: &str) -> (String, Vec<Parameter<'_>>) {
        let (Self::Put(table, ..)
        | Self::Append(table, _)
        | Self::Delete(table, _)
        | Self::DeleteFirst(table, _)
        | Self::Clear(table)) = self;
        let table = format!("{prefix}{}", table.name());
        let checksum = |content| Parameter::Number(crc32fast::hash(content).into());
        match self {
            Self::Put(_, key, content) => (
                format!(
                    "INSERT INTO {table} VALUES ($1, $2, $3) ON CONFLICT (key) DO UPDATE SET content = excluded.content, crc = excluded.crc"
                ),
                vec![key.parameter(), Parameter::Bytes(content), checksum(content)],
            ),
            Self::Append(_, content) => (
                format!(
                    "INSERT INTO {table} VALUES ((SELECT COALESCE(MAX(key), 0) + 1 FROM {table}), $1, $2)"
                ),
                vec![Parameter::Bytes(content), checksum(content)],
            ),
            Self::Delete(_, key) => {
                (format!("DELETE FROM {table} WHERE key = $1"), vec![key.parameter()])
            }
            Self::DeleteFirst(_, count) => (
                format!(
                    "DELETE FROM {table} WHERE key IN (SELECT key FROM {table} ORDER BY key LIMIT $1)"
                ),
                vec![Parameter::Number(*count as i64)],
            ),
            Self::Clear(_) => (format!("DELETE FROM {table}"), Vec::new()),
        }
    }
}

impl Rows {
    /// Adds a row that was read, if its checksum is right.
    pub(super) fn add(
        &mut self,
        table: Table,
        key: Key,
        content: Vec<u8>,
        checksum: i64,
    ) -> Result<()> {
        if i64::from(crc32fast::hash(&content)) != checksum {
            return Err(internal(format!("a row of {} fails its checksum", table.name())));
        }
        self.0.entry(table).or_default().insert(key, content);
        Ok(())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// What makes any catalog hold exactly these rows.
    pub(super) fn replacing(&self) -> Vec<Write<'_>> {
        let rows = self.0.iter().flat_map(|(&table, rows)| {
            rows.iter().map(move |(key, content)| Write::Put(table, key.clone(), content.into()))
        });
        Table::ALL.into_iter().rev().map(Write::Clear).chain(rows).collect()
    }

    pub(super) fn named(&mut self, table: Table) -> BTreeMap<String, Vec<u8>> {
        let row = |(key, content)| if let Key::Name(it) = key { Some((it, content)) } else { None };
        self.0.remove(&table).into_iter().flatten().filter_map(row).collect()
    }

    pub(super) fn numbered(&mut self, table: Table) -> BTreeMap<u64, Vec<u8>> {
        let row = |(key, content)| {
            if let Key::Number(it) = key { Some((it as u64, content)) } else { None }
        };
        self.0.remove(&table).into_iter().flatten().filter_map(row).collect()
    }
}

pub(crate) fn json<T: DeserializeOwned>(content: &[u8]) -> Result<T> {
    serde_json::from_slice(content).map_err(internal)
}

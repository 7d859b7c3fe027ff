//! What the settings of all kinds of source and sink have in common.

pub(crate) mod access;
pub(crate) mod address;

use serde::{Deserialize, Serialize};
use tributary_model::query::Column;
use tributary_text::Fault;
use tributary_text::document::{FlowMap, Value, plain_key};

/// The settings of one kind of source or sink, as a scenario gives them.
///
/// The catalog knows a run by a hash of its settings as JSON. A new field must be left out while it
/// has its default, or an upgrade would start every run afresh and empty its result file.
pub trait Settings {
    /// Reads the value of the kind's key.
    fn read(value: Value, owner: Owner) -> Result<Self, Fault>
    where
        Self: Sized;

    /// Writes them so that they read back the same.
    fn write(&self, map: &mut FlowMap);

    /// The files and addresses that it uses. A coordinator must allow each in an uploaded scenario.
    fn endpoints(&self) -> Vec<Endpoint>;

    /// Whether a release that knows only scenarios of format 1 would read them right.
    fn is_in_format_1(&self) -> bool {
        false
    }
}

/// The source or sink whose settings are read.
#[derive(Clone, Copy)]
pub struct Owner<'a> {
    /// Whether it is a source.
    pub is_source: bool,
    /// A sink's name.
    pub name: &'a str,
    /// A source's columns.
    pub schema: &'a [Column],
}

/// A place outside the scenario that rows come from or go to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Endpoint {
    /// A path.
    File(String),
    /// A server or a listener, as `HOST:PORT`.
    Address(String),
}

/// How rows are spelt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum RowFormat {
    /// Comma-separated values.
    Csv,
    /// One JSON object to a line.
    JsonLines,
}

/// Where a column's values come from, and how they are spelt.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Extraction {
    /// Its place in JSON, or its title in CSV.
    pub path: Option<String>,
    /// If it comes with the row, and not in it.
    pub meta: Option<Meta>,
    /// What a timestamp that is a number counts. If absent, `ms`.
    pub unit: Option<String>,
    /// The `strftime` format of a timestamp. If absent, ISO 8601.
    pub format: Option<String>,
    /// The zone of a timestamp without an offset. If absent, UTC.
    pub timezone: Option<String>,
}

/// What is known of a row beside its content.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Meta {
    /// Its message's topic, its request's path, its file's path, or its server's or sender's address.
    Topic,
    /// One part of that between slashes, from 0.
    Level(u32),
    /// The id of its source's node.
    Node,
    /// When it came in.
    Received,
}

/// The row format with this name.
pub fn format_named(name: &str) -> Option<RowFormat> {
    match &*plain_key(name) {
        "csv" => Some(RowFormat::Csv),
        "jsonl" | "ndjson" | "json" | "jsonlines" => Some(RowFormat::JsonLines),
        _ => None,
    }
}

/// The row format that a file's extension stands for.
pub fn format_of_path(path: &str) -> RowFormat {
    path.rsplit_once('.').and_then(|it| format_named(it.1)).unwrap_or(RowFormat::Csv)
}

pub(crate) fn row_format(name: Option<Value>) -> Result<Option<RowFormat>, Fault> {
    let read = |name: Value| {
        name.scalar().and_then(format_named).ok_or_else(|| name.mismatch("format", "csv or jsonl"))
    };
    name.map(read).transpose()
}

pub(crate) fn push_format(map: &mut FlowMap, format: Option<RowFormat>) {
    if let Some(format) = format {
        map.text("format", if format == RowFormat::Csv { "csv" } else { "jsonl" });
    }
}

/// For serde, to leave a field out.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Writes a key that is set.
pub fn push_flag(map: &mut FlowMap, key: &str, is_set: bool) {
    if is_set {
        map.key(key).push_str("true");
    }
}

/// Writes a whole number, if there is one.
pub fn push_whole(map: &mut FlowMap, key: &str, number: Option<u64>) {
    if let Some(number) = number {
        map.key(key).push_str(itoa::Buffer::new().format(number));
    }
}

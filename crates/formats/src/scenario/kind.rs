//! Tells the kinds of topology file apart, by their first lines.

use crate::document::plain_key;
use crate::links::is_link_header;
use crate::table::top_lines;
use crate::{ReadAs, TableOptions, encoding};

/// Keys that only a scenario or one of NebulaStream's files starts a line with.
const TOP_KEYS: [&str; 10] = [
    "nodes",
    "links",
    "streams",
    "sinks",
    "query",
    "workers",
    "logical",
    "physical",
    "tiers",
    "logicalsources",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// A node table, Consul's coordinates or measured latencies.
    Table,
    Links,
    /// YAML or JSON.
    Document,
    Xml,
}

pub(super) fn of(text: &str, options: &TableOptions) -> Kind {
    let start = encoding::below_comments(text);
    if is_xml(start) {
        Kind::Xml
    } else if is_json_map(start) || is_yaml(text) {
        Kind::Document
    } else if options.read_as == Some(ReadAs::Links)
        || options.read_as.is_none()
            && !encoding::is_json_list(text)
            && top_lines(text).any(|cells| is_link_header(&cells, options))
    {
        Kind::Links
    } else {
        Kind::Table
    }
}

/// Whether a text is surely no table.
pub(crate) fn is_markup(text: &str) -> bool {
    let told = TableOptions::new().read_as(ReadAs::Nodes);
    of(text, &told) != Kind::Table || encoding::is_json_list(text)
}

/// It may be cut short, and an id may start with `<`.
fn is_xml(start: &str) -> bool {
    start.starts_with('<') && start.trim_end().ends_with('>')
        || ["<?xml", "<graphml"].iter().any(|it| start.starts_with(it))
}

/// An id such as `{3f2a-77}` also starts with a brace, but is not followed by a key.
fn is_json_map(start: &str) -> bool {
    let inside = start.strip_prefix('{').map(str::trim_start);
    inside.is_some_and(|it| it.starts_with(['"', '}', '#', '/']) || key_of(it).is_some())
}

/// The key that a line starts with.
fn key_of(line: &str) -> Option<&str> {
    let line = line.trim_start();
    let is_in_key = |sign: char| sign.is_alphanumeric() || "_-.\"'".contains(sign);
    let (key, rest) = line.split_at(line.find(|sign| !is_in_key(sign))?);
    let value = rest.trim_start_matches(' ').strip_prefix(':')?;
    let is_apart = value.chars().next().is_none_or(|it| it.is_whitespace() || "[{".contains(it));
    (is_apart && !key.is_empty()).then(|| key.trim_matches(['"', '\'']))
}

/// A table's title may look like a key too, as in `Nodes: 500`, but its rows do not.
fn is_yaml(text: &str) -> bool {
    let is_filler =
        |line: &str| line.is_empty() || line.starts_with(['#', '%']) || line.starts_with("---");
    let lines = text.split(['\n', '\r']).take(4000).filter(|it| !is_filler(it.trim_start()));
    let mut lines = lines.peekable();
    if !lines.peek().is_some_and(|first| key_of(first).is_some() || is_json_map(first)) {
        return false;
    }
    let (mut keys, mut rows, mut others, mut is_known) = (0, 0, 0, false);
    for line in lines.take(200) {
        let key = key_of(line.trim_start_matches([' ', '-', '{']));
        is_known |= key.is_some_and(|key| TOP_KEYS.contains(&&*plain_key(key)));
        match key {
            Some(_) => keys += 1,
            None if line.starts_with([' ', '\t', '-', ']', '}']) => others += 1,
            None => rows += 1,
        }
    }
    keys > rows && (is_known || keys > rows + others)
}

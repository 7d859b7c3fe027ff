//! Tells JSON, YAML and XML from a table, by a text's first lines.

use super::plain_key;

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

/// Whether a text is surely no table.
pub fn is_markup(text: &str) -> bool {
    is_xml(text) || is_document(text) || is_json_list(text)
}

/// Whether a text is a map in YAML or JSON.
pub fn is_document(text: &str) -> bool {
    is_json_map(below_comments(text)) || is_yaml(text)
}

/// Whether a text is meant as a JSON list of objects, even below a comment. `[::1]` may be an id.
pub fn is_json_list(text: &str) -> bool {
    let inside = below_comments(text).strip_prefix('[');
    inside.is_some_and(|rest| rest.trim_start().starts_with(['{', ']', '/']))
}

/// A text without the blanks and the `//` lines at its start.
pub(super) fn below_comments(text: &str) -> &str {
    let mut start = text.trim_start();
    while let Some((_, below)) = start.strip_prefix("//").and_then(|it| it.split_once('\n')) {
        start = below.trim_start();
    }
    start
}

/// Whether a text is XML. It may be cut short, and an id may start with `<`.
pub fn is_xml(text: &str) -> bool {
    let start = below_comments(text);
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

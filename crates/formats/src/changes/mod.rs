//! Reads changes to a network: one JSON object per line.

mod entry;
mod node;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value};
use tributary_model::spelling::suggestion;
use tributary_model::wording::quoted;
use tributary_model::{Change, Event, EventKind, LinkFields, NodeFields, Whereabouts};
use tributary_text::{ReadError, decode, in_file, line_at};

use self::entry::Entry;
use crate::NodeTable;

const OPS: [&str; 8] = [
    "add-node",
    "remove-node",
    "update-node",
    "drain-node",
    "move-sink",
    "add-link",
    "remove-link",
    "update-link",
];

/// One batch of changes to a topology.
#[derive(Clone, Debug, Default)]
pub struct ChangeFile {
    /// The changes, in order.
    pub changes: Vec<Change>,
    /// The line on which each starts.
    pub lines: Vec<usize>,
    /// By id and title: new text for the columns that a topology has no use for.
    pub cells: BTreeMap<String, BTreeMap<String, String>>,
    /// The changes that may not have the intended effect, one sentence each.
    pub warnings: BTreeSet<String>,
}

impl ChangeFile {
    /// Also reads objects that span lines, or stand in one array. `name` stands for the file in
    /// messages.
    pub fn parse(name: &str, bytes: Vec<u8>, table: &NodeTable) -> Result<Self, ReadError> {
        if bytes.trim_ascii().is_empty() {
            return Ok(Self::default());
        }
        let text =
            quote_non_finite(&decode(name, crate::unpack::gunzip(name, bytes)?, &mut Vec::new())?);
        let (mut file, mut rest, mut line) = (Self::default(), &*text, 1);
        let mut previous = rest;
        while let start = behind_filler(rest)
            && !start.is_empty()
        {
            line += line_at(previous, previous.len() - start.len()) - 1;
            let at = |line: usize, problem| in_file(&format!("{name}, line {line}"), problem);
            let mut objects = serde_json::Deserializer::from_str(start).into_iter::<Map<_, _>>();
            let Some(object) = objects.next() else { break };
            let object = object.map_err(|error| {
                let (text, line) = (error.to_string(), line + error.line().max(1) - 1);
                let problem = text.split(" at line ").next().unwrap_or_default();
                let example = r#"{"op": "remove-node", "id": "n7"}"#;
                at(line, format!("{problem}; a change looks like {example}"))
            })?;
            file.add(Entry(object), table).map_err(|problem| at(line, problem))?;
            file.lines.resize(file.changes.len(), line);
            (previous, rest) = (start, &start[objects.byte_offset()..]);
        }
        Ok(file)
    }

    /// Whether any change brings a latency.
    pub fn has_measurements(&self) -> bool {
        self.changes.iter().map(Event::of).any(|event| {
            matches!(event.kind, EventKind::AddLink(_) | EventKind::UpdateLink(_))
                || matches!(event.fields.whereabouts, Some(Whereabouts::Measured(_)))
        })
    }

    fn add(&mut self, mut entry: Entry, table: &NodeTable) -> Result<(), String> {
        if entry.0.contains_key("topology_updates") {
            return Err("this is a mobility trace, which only a plan for queries can follow".into());
        }
        let op = entry.text(&["op"])?.to_lowercase().replace('_', "-");
        match &*op {
            "add-node" => self.read_node(&mut entry, true, table)?,
            "update-node" => self.read_node(&mut entry, false, table)?,
            "remove-node" => self.changes.push(Change::remove_node(entry.id()?)),
            "drain-node" => self.changes.push(Change::drain_node(entry.id()?)),
            "move-sink" => self.changes.push(Change::move_sink(entry.id()?)),
            "add-link" | "update-link" | "remove-link" => self.read_link(&mut entry, &op, table)?,
            _ => {
                let (shown, hint, all) = (quoted(&op), suggestion(&op, OPS), OPS.join(", "));
                return Err(format!("there is no op {shown}{hint}; choose from {all}"));
            }
        }
        let unused = |key: &String| format!("the key {} has no effect on {op}", quoted(key));
        self.warnings.extend(entry.0.keys().map(unused));
        Ok(())
    }

    fn read_link(&mut self, entry: &mut Entry, op: &str, table: &NodeTable) -> Result<(), String> {
        let (from, to) = (entry.text(&["from"])?, entry.text(&["to"])?);
        let link = match op {
            "remove-link" => LinkFields { latency_ms: Some(f64::INFINITY), bandwidth_mbps: None },
            _ => entry.link(table)?,
        };
        if table.has_sites() {
            let warning =
                "the matrix is one of sites, so a link's change holds for all nodes at both";
            self.warnings.insert(warning.to_owned());
        }
        let kind = if op == "add-link" { EventKind::AddLink } else { EventKind::UpdateLink };
        let change = |id, to| {
            Event { kind: kind(to), id, fields: NodeFields::default(), link }.into_change()
        };
        match entry.take(&["bothways"]) {
            Some(Value::Bool(true)) => self.changes.push(change(to.clone(), from.clone())),
            None | Some(Value::Bool(false)) => {}
            Some(_) => return Err("both_ways is true or false".to_owned()),
        }
        self.changes.push(change(from, to));
        Ok(())
    }
}

/// What follows the blanks, the comment lines and the signs of an array that stand between objects.
fn behind_filler(mut text: &str) -> &str {
    loop {
        text = text.trim_start_matches(|sign: char| sign.is_whitespace() || "[],".contains(sign));
        if !text.starts_with('#') && !text.starts_with("//") {
            return text;
        }
        text = text.trim_start_matches(|sign| !matches!(sign, '\n' | '\r'));
    }
}

/// Python writes `NaN` and `Infinity` bare, which is no JSON. In quotes they read as numbers.
fn quote_non_finite(text: &str) -> String {
    let (mut out, mut rest) = (String::with_capacity(text.len()), text);
    let (mut is_quoted, mut is_escaped) = (false, false);
    while let Some(sign) = rest.chars().next() {
        let word = ["NaN", "Infinity", "-Infinity"]
            .into_iter()
            .find(|word| !is_quoted && rest.starts_with(word));
        match word {
            Some(word) => out.extend(["\"", word, "\""]),
            None => out.push(sign),
        }
        rest = &rest[word.map_or(sign.len_utf8(), str::len)..];
        // No text spans lines, but a comment may hold a lone quote.
        is_quoted = (is_quoted ^ (sign == '"' && !is_escaped)) && sign != '\n';
        is_escaped = sign == '\\' && !is_escaped;
    }
    out
}

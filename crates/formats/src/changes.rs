//! Reads changes to a network: one JSON object per line.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value};
use tributary_model::{Change, Columns, Event, EventKind, NodeFields, Whereabouts};

use crate::error::{line_at, quoted};
use crate::spelling::suggestion;
use crate::table::Title;
use crate::{Field, NodeTable, ReadError, encoding};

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

/// One batch of changes to the topology of a node table.
#[derive(Clone, Debug, Default)]
pub struct ChangeFile {
    /// The changes, in order.
    pub changes: Vec<Change>,
    /// The line on which each starts.
    pub lines: Vec<usize>,
    /// By id and title: new text for the columns that a topology has no use for.
    pub cells: BTreeMap<String, BTreeMap<String, String>>,
    /// What may not do as its writer meant, one sentence each.
    pub warnings: BTreeSet<String>,
}

/// An object, whose keys are taken out as they are understood.
struct Entry(Map<String, Value>);

impl ChangeFile {
    /// Also reads objects that span lines, or stand in one array. `name` stands for the file in
    /// messages.
    pub fn parse(name: &str, bytes: Vec<u8>, table: &NodeTable) -> Result<Self, ReadError> {
        if bytes.trim_ascii().is_empty() {
            return Ok(Self::default());
        }
        let text = quote_non_finite(&encoding::decode(name, bytes, &mut Vec::new())?);
        let is_filler = |sign: char| sign.is_whitespace() || "[],".contains(sign);
        let (mut file, mut rest, mut line) = (Self::default(), &*text, 1);
        let mut previous = rest;
        while let start = rest.trim_start_matches(is_filler)
            && !start.is_empty()
        {
            line += line_at(previous, previous.len() - start.len()) - 1;
            let at =
                |line: usize, problem| ReadError::in_file(&format!("{name}, line {line}"), problem);
            let mut objects = serde_json::Deserializer::from_str(start).into_iter::<Map<_, _>>();
            let Some(object) = objects.next() else { break };
            let object = object.map_err(|error| {
                let (text, line) = (error.to_string(), line + error.line().max(1) - 1);
                let problem = text.split(" at line ").next().unwrap_or_default();
                at(
                    line,
                    format!(
                        "{problem}; a change looks like {{\"op\": \"remove-node\", \"id\": \"n7\"}}"
                    ),
                )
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
            matches!(event.kind, EventKind::Link(..))
                || matches!(event.fields.whereabouts, Some(Whereabouts::Measured(_)))
        })
    }

    fn add(&mut self, mut entry: Entry, table: &NodeTable) -> Result<(), String> {
        let op = entry.text(&["op"])?.to_lowercase().replace('_', "-");
        match &*op {
            "add-node" | "update-node" => {
                self.describe_node(&mut entry, op == "add-node", table)?
            }
            "remove-node" => self.changes.push(Change::remove_node(entry.id()?)),
            "drain-node" => self.changes.push(Change::drain_node(entry.id()?)),
            "move-sink" => self.changes.push(Change::move_sink(entry.id()?)),
            "add-link" | "update-link" | "remove-link" => {
                let (from, to) = (entry.text(&["from"])?, entry.text(&["to"])?);
                let latency_ms = match op == "remove-link" {
                    true => f64::INFINITY,
                    false => entry.latency_ms(table)?,
                };
                if table.has_sites() {
                    self.warnings.insert("the matrix is one of sites, so a link's change holds for all nodes at both".to_owned());
                }
                match entry.take(&["bothways"]) {
                    Some(Value::Bool(true)) => {
                        self.changes.push(Change::update_link(&to, &from, latency_ms))
                    }
                    None | Some(Value::Bool(false)) => {}
                    Some(_) => return Err("both_ways is true or false".to_owned()),
                }
                self.changes.push(Change::update_link(from, to, latency_ms));
            }
            _ => {
                let hint = suggestion(&op, OPS);
                return Err(format!(
                    "there is no op {}{hint}; choose from {}",
                    quoted(&op),
                    OPS.join(", ")
                ));
            }
        }
        let unused = |key: &String| format!("the key {} has no effect on {op}", quoted(key));
        self.warnings.extend(entry.0.keys().map(unused));
        Ok(())
    }

    fn describe_node(
        &mut self,
        entry: &mut Entry,
        is_new: bool,
        table: &NodeTable,
    ) -> Result<(), String> {
        let (id, options) = (entry.id()?, table.options());
        let is_measured = Columns::of(table.topology()).space.measured.is_some();
        let mut fields = NodeFields::default();
        let (mut axes, mut degrees) = (BTreeMap::new(), [None; 2]);
        let samples = entry.take(&["rtt"]).map(|rtt| samples(&rtt, table)).transpose()?;
        let cells = self.cells.entry(id.clone()).or_default();
        if is_new {
            (fields.capacity, fields.weight) = (options.capacity, options.weight);
            // A node that returns does not inherit the cells of the one that left.
            cells.extend(table.text_titles().map(|title| (title.to_owned(), String::new())));
        }
        for (key, value) in std::mem::take(&mut entry.0) {
            let (field, scale) = table.meaning_of(&key);
            let number = |unset: f64| {
                number(&value)
                    .map(|number| number.map_or(unset, |it| it * scale))
                    .map_err(|problem| format!("{key} {problem}"))
            };
            match field.filter(|field| !(is_measured && field.is_position())) {
                Some(Field::Axis(axis)) => _ = axes.insert(axis, number(f64::NAN)?),
                Some(Field::Lat) => degrees[0] = Some(number(f64::NAN)?),
                Some(Field::Lon) => degrees[1] = Some(number(f64::NAN)?),
                Some(Field::Height) => fields.height_ms = Some(number(0.0)?),
                Some(Field::Capacity) => fields.capacity = Some(number(f64::INFINITY)?),
                Some(Field::Weight) => fields.weight = Some(number(options.weight.unwrap_or(1.0))?),
                Some(Field::Slots) => fields.slots = Some(slots(number(f64::INFINITY)?)?),
                Some(Field::Site) if samples.is_some() => {
                    let warning =
                        "a node with its own rtt is a place of its own, so its site is left empty";
                    self.warnings.insert(warning.to_owned());
                }
                Some(Field::Site) => {
                    fields.whereabouts = Some(Whereabouts::Site(text(&value).unwrap_or_default()))
                }
                _ => match table
                    .text_titles()
                    .find(|title| Title::new(title).key == Title::new(&key).key)
                {
                    Some(title) => {
                        _ = cells.insert(title.to_owned(), text(&value).unwrap_or_default())
                    }
                    None => _ = entry.0.insert(refuse_near_miss(key)?, value),
                },
            }
        }
        fields.whereabouts = match (samples, degrees) {
            (Some(samples), [None, None]) if axes.is_empty() => {
                Some(Whereabouts::Measured(samples))
            }
            (None, [None, None]) if axes.is_empty() => fields.whereabouts,
            (None, [None, None]) => Some(Whereabouts::Along(axes)),
            (None, [Some(lat), Some(lon)]) if axes.is_empty() => {
                Some(Whereabouts::Degrees(lat, lon))
            }
            _ => return Err(
                "say where the node is in one way: by coordinates, by both lat and lon, or by rtt"
                    .to_owned(),
            ),
        };
        let change = if is_new { Change::add_node(id) } else { Change::update_node(id) };
        self.changes.push(Event { fields, ..Event::of(&change).clone() }.into_change());
        Ok(())
    }
}

impl Entry {
    /// The value of the first of these keys that it has, however that is spelt.
    fn take(&mut self, keys: &[&str]) -> Option<Value> {
        let plain = |key: &str| key.to_lowercase().replace(['_', '-', ' '], "");
        let find = |wanted: &&str| self.0.keys().find(|key| plain(key) == *wanted).cloned();
        let key = keys.iter().find_map(find)?;
        self.0.remove(&key)
    }

    fn text(&mut self, keys: &[&str]) -> Result<String, String> {
        let value = self.take(keys).ok_or_else(|| format!("the change has no {:?}", keys[0]))?;
        let is_plain = value.is_string() || value.is_i64() || value.is_u64();
        text(&value).filter(|_| is_plain).ok_or_else(|| format!("{:?} must be text", keys[0]))
    }

    fn id(&mut self) -> Result<String, String> {
        self.text(&["id", "node", "name"])
    }

    fn latency_ms(&mut self, table: &NodeTable) -> Result<f64, String> {
        let in_ms = self.take(&["latencyms", "rttms"]).map(|value| (value, 1.0));
        let given = in_ms.or_else(|| Some((self.take(&["rtt", "latency"])?, table.unit_ms())));
        let (value, unit_ms) = given.unwrap_or((Value::Null, 1.0));
        let latency = number(&value).map_err(|problem| format!("the latency {problem}"))?;
        Ok(latency.ok_or("the link has no \"latency_ms\"")? * unit_ms)
    }
}

fn samples(rtt: &Value, table: &NodeTable) -> Result<Vec<(String, f64)>, String> {
    let rtt = rtt.as_object().ok_or("rtt maps ids to latencies, as in {\"n1\": 12.5}")?;
    let sample = |(id, value): (&String, &Value)| {
        let latency =
            number(value).map_err(|problem| format!("the rtt to {} {problem}", quoted(id)))?;
        Ok((id.clone(), latency.unwrap_or(f64::NAN) * table.unit_ms()))
    };
    rtt.iter().map(sample).collect()
}

/// A number, also in quotes. `null` and an empty text are none.
fn number(value: &Value) -> Result<Option<f64>, String> {
    let parsed = match value {
        Value::Null => return Ok(None),
        Value::String(text) if text.trim().is_empty() => return Ok(None),
        Value::String(text) => text.trim().parse().ok(),
        other => other.as_f64(),
    };
    parsed.map(Some).ok_or_else(|| {
        format!("must be a number, not {}", quoted(&text(value).unwrap_or_default()))
    })
}

fn text(value: &Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text.clone()),
        other => Some(other.to_string()),
    }
}

fn slots(number: f64) -> Result<u32, String> {
    match number >= 0.0 && number.trunc() == number {
        true => Ok(number as u32),
        false => Err(format!("slots must be a whole number from 0, not {number}")),
    }
}

/// A misspelt limit that was ignored would leave a node unlimited.
fn refuse_near_miss(key: String) -> Result<String, String> {
    let title = Title::new(&key);
    match ["capacity", "weight", "slots"].into_iter().find(|limit| title.resembles(limit)) {
        Some(limit) => Err(format!("the key {} looks like {limit}; rename it", quoted(&key))),
        None => Ok(key),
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
        is_quoted ^= sign == '"' && !is_escaped;
        is_escaped = sign == '\\' && !is_escaped;
    }
    out
}

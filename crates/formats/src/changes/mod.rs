//! Reads changes to a network: one JSON object per line.

mod entry;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value};
use tributary_model::{
    Change, Columns, Event, EventKind, LinkFields, NodeFields, Space, Topology, Whereabouts,
};

use self::entry::{Entry, refuse_near_miss, samples, slots, streams, text};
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

/// One batch of changes to a topology.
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

/// What gives a change's keys their meaning and their units.
#[derive(Clone, Copy)]
struct Subject<'a> {
    space: &'a Space,
    table: Option<&'a NodeTable>,
}

impl Subject<'_> {
    fn unit_ms(self) -> f64 {
        self.table.map_or(1.0, NodeTable::unit_ms)
    }

    /// The field that a key names, and the milliseconds per unit of its value.
    fn meaning_of(self, key: &str) -> (Option<Field>, f64) {
        let (field, scale) = match (self.table, Title::new(key).key) {
            (Some(table), _) => table.meaning_of(key),
            (None, key) if key == "site" && self.space.measured.is_some() => {
                (Some(Field::Site), 1.0)
            }
            (None, key) => (Field::named(&key).map(|(field, _)| field), 1.0),
        };
        let lacks_positions = || self.space.measured.is_some() || !self.space.has_positions();
        (field.filter(|field| !(field.is_position() && lacks_positions())), scale)
    }
}

impl ChangeFile {
    /// Also reads objects that span lines, or stand in one array. `name` stands for the file in
    /// messages.
    pub fn parse(name: &str, bytes: Vec<u8>, table: &NodeTable) -> Result<Self, ReadError> {
        let space = &Columns::of(table.topology()).space;
        Self::read(name, bytes, Subject { space, table: Some(table) })
    }

    /// As [`parse`](Self::parse), for a topology that came from no table. Latencies are milliseconds.
    pub fn parse_for(name: &str, bytes: Vec<u8>, topology: &Topology) -> Result<Self, ReadError> {
        Self::read(name, bytes, Subject { space: &Columns::of(topology).space, table: None })
    }

    fn read(name: &str, bytes: Vec<u8>, subject: Subject) -> Result<Self, ReadError> {
        if bytes.trim_ascii().is_empty() {
            return Ok(Self::default());
        }
        let text = quote_non_finite(&encoding::decode(name, bytes, &mut Vec::new())?);
        let (mut file, mut rest, mut line) = (Self::default(), &*text, 1);
        let mut previous = rest;
        while let start = behind_filler(rest)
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
            file.add(Entry(object), subject).map_err(|problem| at(line, problem))?;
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

    fn add(&mut self, mut entry: Entry, subject: Subject) -> Result<(), String> {
        if entry.0.contains_key("topology_updates") {
            return Err("this is a mobility trace, which only a plan for queries can follow".into());
        }
        let op = entry.text(&["op"])?.to_lowercase().replace('_', "-");
        match &*op {
            "add-node" | "update-node" => {
                self.describe_node(&mut entry, op == "add-node", subject)?
            }
            "remove-node" => self.changes.push(Change::remove_node(entry.id()?)),
            "drain-node" => self.changes.push(Change::drain_node(entry.id()?)),
            "move-sink" => self.changes.push(Change::move_sink(entry.id()?)),
            "add-link" | "update-link" | "remove-link" => {
                self.describe_link(&mut entry, &op, subject)?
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

    fn describe_link(
        &mut self,
        entry: &mut Entry,
        op: &str,
        subject: Subject,
    ) -> Result<(), String> {
        let (from, to) = (entry.text(&["from"])?, entry.text(&["to"])?);
        let link = match op {
            "remove-link" => LinkFields { latency_ms: Some(f64::INFINITY), bandwidth_mbps: None },
            _ => entry.link(subject)?,
        };
        if subject.table.is_some_and(NodeTable::has_sites) {
            self.warnings.insert(
                "the matrix is one of sites, so a link's change holds for all nodes at both"
                    .to_owned(),
            );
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

    fn describe_node(
        &mut self,
        entry: &mut Entry,
        is_new: bool,
        subject: Subject,
    ) -> Result<(), String> {
        let (id, titles) =
            (entry.id()?, || subject.table.into_iter().flat_map(NodeTable::text_titles));
        let (capacity, weight) =
            subject.table.map_or((None, None), |it| (it.options().capacity, it.options().weight));
        let streams = entry.take(&["streams"]).map(|it| streams(&it)).transpose()?;
        let mut fields =
            NodeFields { streams: streams.unwrap_or_default(), ..NodeFields::default() };
        let (mut axes, mut degrees) = (BTreeMap::new(), [None; 2]);
        let samples = entry.take(&["rtt"]).map(|rtt| samples(&rtt, subject)).transpose()?;
        let cells = self.cells.entry(id.clone()).or_default();
        if is_new {
            (fields.capacity, fields.weight) = (capacity, weight);
            // A node that returns does not inherit the cells of the one that left.
            cells.extend(titles().map(|title| (title.to_owned(), String::new())));
        }
        for (key, value) in std::mem::take(&mut entry.0) {
            let (field, scale) = subject.meaning_of(&key);
            let number = |unset: f64| {
                entry::number(&value)
                    .map(|number| number.map_or(unset, |it| it * scale))
                    .map_err(|problem| format!("{key} {problem}"))
            };
            match field {
                Some(Field::Axis(axis)) => _ = axes.insert(axis, number(f64::NAN)?),
                Some(Field::Lat) => degrees[0] = Some(number(f64::NAN)?),
                Some(Field::Lon) => degrees[1] = Some(number(f64::NAN)?),
                Some(Field::Height) => fields.height_ms = Some(number(0.0)?),
                Some(Field::Capacity) => fields.capacity = Some(number(f64::INFINITY)?),
                Some(Field::Weight) => fields.weight = Some(number(weight.unwrap_or(1.0))?),
                Some(Field::Slots) => fields.slots = Some(slots(number(f64::INFINITY)?)?),
                Some(Field::Site) if samples.is_some() => {
                    let warning =
                        "a node with its own rtt is a place of its own, so its site is left empty";
                    self.warnings.insert(warning.to_owned());
                }
                Some(Field::Site) => {
                    fields.whereabouts = Some(Whereabouts::Site(text(&value).unwrap_or_default()))
                }
                _ if Title::new(&key).key == "tier" => {
                    let tier = text(&value).unwrap_or_default();
                    fields.tier = Some(tier.clone());
                    cells.insert(key, tier);
                }
                _ => match titles().find(|title| Title::new(title).key == Title::new(&key).key) {
                    Some(title) => {
                        _ = cells.insert(title.to_owned(), text(&value).unwrap_or_default())
                    }
                    None => {
                        _ = entry.0.insert(
                            refuse_near_miss(&key, &["capacity", "weight", "slots"])
                                .map(|()| key)?,
                            value,
                        )
                    }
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

//! A change that adds or updates a node. Its keys mean what the table's columns do.

use std::collections::BTreeMap;

use serde_json::Value;
use tributary_model::{Change, Columns, Event, NodeFields, Whereabouts};
use tributary_text::Title;

use super::ChangeFile;
use super::entry::{self, Entry, refuse_near_miss, samples, slots, streams, text};
use crate::{Field, NodeTable};

/// The values of the keys that have been read so far.
#[derive(Default)]
struct NodeChange {
    fields: NodeFields,
    axes: BTreeMap<usize, f64>,
    degrees: [Option<f64>; 2],
    /// Text for the table's other columns, by title.
    cells: BTreeMap<String, String>,
}

impl ChangeFile {
    /// Leaves the keys that mean nothing in `entry`.
    pub(super) fn read_node(
        &mut self,
        entry: &mut Entry,
        is_new: bool,
        table: &NodeTable,
    ) -> Result<(), String> {
        let (id, mut node) = (entry.id()?, NodeChange::default());
        let streams = entry.take(&["streams"]).map(|it| streams(&it)).transpose()?;
        node.fields.streams = streams.unwrap_or_default();
        let samples = entry.take(&["rtt"]).map(|rtt| samples(&rtt, table)).transpose()?;
        if is_new {
            (node.fields.capacity, node.fields.weight) =
                (table.options().capacity, table.options().weight);
            // A node that returns does not inherit the cells of the one that left.
            node.cells.extend(table.text_titles().map(|title| (title.to_owned(), String::new())));
        }
        for (key, value) in std::mem::take(&mut entry.0) {
            if samples.is_some() && table.meaning_of(&key).0 == Some(Field::Site) {
                let warning =
                    "a node with its own rtt is a place of its own, so its site is left empty";
                self.warnings.insert(warning.to_owned());
            } else if !node.take_field(&key, &value, table)? && !node.take_text(&key, &value, table)
            {
                refuse_near_miss(&key, &["capacity", "weight", "slots"])?;
                entry.0.insert(key, value);
            }
        }
        self.cells.entry(id.clone()).or_default().append(&mut node.cells);
        let change = if is_new { Change::add_node(id) } else { Change::update_node(id) };
        let fields = node.located(samples)?;
        self.changes.push(Event { fields, ..Event::of(&change).clone() }.into_change());
        Ok(())
    }
}

impl NodeChange {
    /// Returns whether the key is one of a node's fields.
    fn take_field(&mut self, key: &str, value: &Value, table: &NodeTable) -> Result<bool, String> {
        let (field, scale) = table.meaning_of(key);
        let space = &Columns::of(table.topology()).space;
        let lacks_positions = || space.measured.is_some() || !space.has_positions();
        let number = |unset: f64| {
            let number = entry::number(value).map_err(|problem| format!("{key} {problem}"));
            number.map(|number| number.map_or(unset, |it| it * scale))
        };
        let fields = &mut self.fields;
        match field.filter(|field| !(field.is_position() && lacks_positions())) {
            Some(Field::Axis(axis)) => _ = self.axes.insert(axis, number(f64::NAN)?),
            Some(Field::Lat) => self.degrees[0] = Some(number(f64::NAN)?),
            Some(Field::Lon) => self.degrees[1] = Some(number(f64::NAN)?),
            Some(Field::Height) => fields.height_ms = Some(number(0.0)?),
            Some(Field::Capacity) => fields.capacity = Some(number(f64::INFINITY)?),
            Some(Field::Weight) => {
                fields.weight = Some(number(table.options().weight.unwrap_or(1.0))?)
            }
            Some(Field::Slots) => fields.slots = Some(slots(number(f64::INFINITY)?)?),
            Some(Field::Site) => {
                fields.whereabouts = Some(Whereabouts::Site(text(value).unwrap_or_default()));
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Returns whether the key is the tier, or one of the table's other columns.
    fn take_text(&mut self, key: &str, value: &Value, table: &NodeTable) -> bool {
        let (name, cell) = (Title::new(key).key, text(value).unwrap_or_default());
        let title = if name == "tier" {
            self.fields.tier = Some(cell.clone());
            Some(key)
        } else {
            table.text_titles().find(|title| Title::new(title).key == name)
        };
        let labels = &Columns::of(table.topology()).labels;
        self.fields.labels.extend(
            title
                .filter(|it| name != "tier" && labels.position(it).is_some())
                .map(|it| (it.to_owned(), cell.clone())),
        );
        self.cells.extend(title.map(|title| (title.to_owned(), cell)));
        title.is_some()
    }

    /// The fields, with the one way in which the node's place was given.
    fn located(self, samples: Option<Vec<(String, f64)>>) -> Result<NodeFields, String> {
        let whereabouts = match (samples, self.degrees, self.axes.is_empty()) {
            (None, [None, None], true) => return Ok(self.fields),
            (None, [None, None], false) => Whereabouts::Along(self.axes),
            (None, [Some(lat), Some(lon)], true) => Whereabouts::Degrees(lat, lon),
            (Some(samples), [None, None], true) => Whereabouts::Measured(samples),
            _ => {
                let ways = "by coordinates, by both lat and lon, or by rtt";
                return Err(format!("say where the node is in one way: {ways}"));
            }
        };
        Ok(NodeFields { whereabouts: Some(whereabouts), ..self.fields })
    }
}

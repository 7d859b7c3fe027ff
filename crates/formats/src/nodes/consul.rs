//! Reads the network coordinates that Consul serves at `/v1/coordinate/nodes`.

use std::collections::{BTreeSet, HashSet};

use serde::Deserialize;
use tributary_model::spelling::suggestion;
use tributary_model::wording::{counted, listed, quoted};
use tributary_model::{MAX_DIMENSIONS, MAX_ID_BYTES, MAX_LATENCY_MS, Message, Setting, message};
use tributary_text::{ReadError, Table, in_file, in_json, push_number, push_text};

use super::{NodeTable, read, schema};
use crate::read::Parts;
use crate::unpack::unread;
use crate::{Context, Field, TableOptions};

const MS_PER_SECOND: f64 = 1e3;
/// The error that a coordinate starts with.
const INITIAL_ERROR: f64 = 1.5;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase", expecting = "a node with its coordinate")]
struct Entry {
    #[serde(alias = "node")]
    node: String,
    #[serde(alias = "segment")]
    segment: Option<String>,
    #[serde(alias = "coord")]
    coord: Coordinate,
}

/// In seconds.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase", expecting = "a coordinate")]
struct Coordinate {
    #[serde(alias = "vec")]
    vec: Vec<f64>,
    #[serde(alias = "height")]
    height: f64,
    #[serde(alias = "adjustment")]
    adjustment: f64,
    #[serde(alias = "error")]
    error: f64,
}

impl Entry {
    fn segment(&self) -> &str {
        self.segment.as_deref().unwrap_or_default()
    }

    fn has_measured(&self) -> bool {
        self.coord.error < INITIAL_ERROR || self.coord.vec.iter().any(|&value| value != 0.0)
    }

    /// Height and adjustment both add to each of a node's links.
    fn offset_ms(&self) -> f64 {
        (self.coord.height + self.coord.adjustment) * MS_PER_SECOND
    }
}

pub(super) fn parse(text: &str, context: Context) -> Result<NodeTable, ReadError> {
    let Context { name, options, mut notes } = context;
    let mut entries: Vec<Entry> = serde_json::from_str(text).map_err(|error| {
        match error.is_data()
            && !["\"Node\"", "\"Coord\"", "\"coord\""].iter().any(|it| text.contains(it))
        {
            true => in_file(name, unread::words("a JSON list of other objects")),
            false => in_json(name, "Consul's list of coordinates", &error),
        }
    })?;
    let refuse = |problem| in_file(name, problem);
    keep_segment(&mut entries, options.segment.as_deref()).map_err(refuse)?;
    let mut warnings = Vec::new();
    if !options.measured {
        warnings.extend(drop_unmeasured(&mut entries));
        notes.push("read Consul's coordinates, and converted seconds to milliseconds".into());
        notes.extend(note_clamped(&entries));
    }
    check(&entries).map_err(refuse)?;
    // The table below is this reader's own, so no flag about columns applies to it.
    let mut plain = TableOptions { columns: Default::default(), decimal: None, ..options.clone() };
    plain.columns.extend([Field::Capacity, Field::Weight].map(|field| (field, String::new())));
    let table = Table::new(name, as_table(&entries), &|cell| schema::is_known(cell, &plain))?;
    let table = read::parse_table(table, Context { name, options: &plain, notes })?;
    let parts = Parts { consul: true, ..Parts::default() };
    Ok(NodeTable { warnings, parts, options: options.clone(), ..table })
}

fn keep_segment(entries: &mut Vec<Entry>, chosen: Option<&str>) -> Result<(), Message> {
    let segments: BTreeSet<&str> = entries.iter().map(Entry::segment).collect();
    let all = listed(segments.iter().copied());
    match chosen {
        None if segments.len() > 1 => Err(message!(
            "coordinates of different segments do not compare; choose one of {all} with {} NAME",
            Setting::Segment
        )),
        Some(name) if !segments.is_empty() && !segments.contains(name) => {
            let (shown, near) = (quoted(name), suggestion(name, segments.iter().copied()));
            Err(message!("there is no segment {shown}{near}; {} takes {all}", Setting::Segment))
        }
        _ => {
            entries.retain(|entry| chosen.is_none_or(|name| entry.segment() == name));
            Ok(())
        }
    }
}

fn drop_unmeasured(entries: &mut Vec<Entry>) -> Option<Message> {
    let new: Vec<Entry> = entries.extract_if(.., |entry| !entry.has_measured()).collect();
    (!new.is_empty()).then(|| {
        let (nodes, ids) = (counted(new.len(), "node"), listed(new.iter().map(|it| &*it.node)));
        message!("left out {nodes} that Consul has not measured yet: {ids}")
    })
}

/// A height cannot be negative, which an adjustment can make it.
fn note_clamped(entries: &[Entry]) -> Option<Message> {
    let below: Vec<f64> = entries.iter().map(|it| -it.offset_ms()).filter(|&ms| ms > 0.0).collect();
    let most = below.iter().copied().reduce(f64::max)?;
    Some(message!(
        "a negative adjustment outweighs the height of {}: took the sum as 0, which adds up to \
         {most:.3} ms at each such end of a link",
        counted(below.len(), "node")
    ))
}

fn check(entries: &[Entry]) -> Result<(), Message> {
    let first = entries.first().ok_or("the list has no node that has measured its coordinates")?;
    let (dimensions, mut seen) = (first.coord.vec.len(), HashSet::new());
    for entry in entries {
        let figures =
            || entry.coord.vec.iter().map(|it| it * MS_PER_SECOND).chain([entry.offset_ms()]);
        let problem = if !(1..=MAX_ID_BYTES).contains(&entry.node.len()) {
            format!("a name has 1 to {MAX_ID_BYTES} bytes")
        } else if !seen.insert(&entry.node) {
            "it is listed twice".to_owned()
        } else if !(1..=MAX_DIMENSIONS).contains(&dimensions) {
            format!("Vec has 1 to {MAX_DIMENSIONS} numbers, not {dimensions}")
        } else if entry.coord.vec.len() != dimensions {
            format!("its Vec has {} numbers, the first node's {dimensions}", entry.coord.vec.len())
        } else if figures().any(|ms| ms.abs() > MAX_LATENCY_MS) {
            format!("its coordinate is beyond the limit of {MAX_LATENCY_MS:e} ms")
        } else {
            continue;
        };
        return Err(message!("node {}: {problem}", quoted(&entry.node)));
    }
    Ok(())
}

/// As a node table, the list gets all that a table has: defaults, a matrix, and a writer.
fn as_table(entries: &[Entry]) -> String {
    let axes = (1..=entries[0].coord.vec.len()).map(|axis| format!(",x{axis}"));
    let mut text = format!("id{},height\n", axes.collect::<String>());
    for entry in entries {
        push_text(&mut text, &entry.node);
        let position = entry.coord.vec.iter().map(|seconds| seconds * MS_PER_SECOND);
        for ms in position.chain([entry.offset_ms().max(0.0)]) {
            text.push(',');
            push_number(&mut text, ms);
        }
        text.push('\n');
    }
    text
}

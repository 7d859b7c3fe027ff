//! Reads the handovers that NebulaStream's topology change generator writes.

use tributary_model::Change;
use tributary_text::{Document, Fault, Keys, ReadError, Value, decode_text};

const TOP: Keys<2> = [&["initial_parents"], &["topology_updates"]];
const UPDATE: Keys<2> = [&["timestamp"], &["events"]];
const EVENT: Keys<3> = [&["childId"], &["parentId"], &["action"]];

/// Mobile nodes that move from parent to parent. A link leads from a child to its parent.
#[derive(Clone, Debug, PartialEq)]
pub struct MobilityTrace {
    /// The links that exist at the start, as child and parent.
    pub initial_links: Vec<(String, String)>,
    /// In the order of time.
    pub batches: Vec<Handovers>,
    /// The keys that have no effect, one sentence each.
    pub warnings: Vec<String>,
}

/// The changes of one moment.
#[derive(Clone, Debug, PartialEq)]
pub struct Handovers {
    /// Milliseconds since the start.
    pub timestamp_ms: f64,
    /// Links that go and links that come, without figures. A handover is one of each.
    pub changes: Vec<Change>,
}

impl MobilityTrace {
    /// Whether a file is meant as a trace, rather than as a list of changes.
    pub fn is_in(bytes: &[u8]) -> bool {
        decode_text("", bytes.into()).is_ok_and(|it| it.contains("\"topology_updates\""))
    }

    /// Reads a trace. `name` stands for the file in messages.
    pub fn parse(name: &str, bytes: Vec<u8>) -> Result<Self, ReadError> {
        let file = Document::parse(name, decode_text(name, bytes)?)?;
        let read = |root: Value| {
            let [initial, updates] = root.record("a mobility trace", &TOP)?;
            let initial = initial.into_iter().flat_map(Value::items).map(initial_link);
            let updates = root.needs(updates, "a mobility trace", "topology_updates")?.items();
            let mut batches = updates.map(batch).collect::<Result<Vec<_>, _>>()?;
            batches.sort_by(|a, b| a.timestamp_ms.total_cmp(&b.timestamp_ms));
            let initial_links = initial.collect::<Result<_, _>>()?;
            Ok(Self { initial_links, batches, warnings: file.warnings() })
        };
        read(file.root()).map_err(|fault| file.locate(fault))
    }
}

fn initial_link(pair: Value) -> Result<(String, String), Fault> {
    match pair.items().collect::<Vec<_>>()[..] {
        [parent, child] => Ok((child.text("an id")?.into(), parent.text("an id")?.into())),
        _ => Err(pair.fault("an initial parent is a pair, [parent, child]")),
    }
}

fn batch(update: Value) -> Result<Handovers, Fault> {
    let [timestamp, events] = update.record("an update", &UPDATE)?;
    let timestamp = update.needs(timestamp, "an update", "timestamp")?;
    Ok(Handovers {
        timestamp_ms: timestamp.number("a timestamp", 0.0..=f64::MAX)?,
        changes: events.into_iter().flat_map(Value::items).map(change).collect::<Result<_, _>>()?,
    })
}

fn change(event: Value) -> Result<Change, Fault> {
    let [child, parent, action] = event.record("an event", &EVENT)?;
    let id = |value, key| event.needs(value, "an event", key)?.text(key);
    let (child, parent) = (id(child, "childId")?, id(parent, "parentId")?);
    let action = event.needs(action, "an event", "action")?;
    match &*action.key().to_lowercase() {
        "add" => Ok(Change::add_link(child, parent)),
        "remove" => Ok(Change::remove_link(child, parent)),
        _ => Err(action.mismatch("an action", "add or remove")),
    }
}

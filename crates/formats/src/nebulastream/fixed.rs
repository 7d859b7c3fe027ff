//! The fixed network of a mobility experiment: `{nodes: {id: [lat, lon]}, slots, children}`.

use tributary_model::{Message, NodeId};
use tributary_text::{Document, Fault, Keys};

use crate::links::{Links, bare_edge};
use crate::nodes::NodeList;
use crate::scenario::FileNetwork;
use crate::scenario::workload::Hosts;
use crate::{Context, Field};

const TOP: Keys<3> = [&["nodes"], &["slots"], &["children"]];

pub(crate) fn is_fixed(file: &Document) -> bool {
    ["nodes", "children"].iter().all(|key| file.root().get(key).is_some_and(|it| it.is_map()))
}

/// If no node has a child, the positions are the network.
pub(crate) fn read_fixed(file: &Document, context: Context) -> Result<FileNetwork, Fault> {
    let [nodes, slots, children] = file.root().record("a fixed topology", &TOP)?;
    let mut most = std::collections::HashMap::new();
    if let Some(slots) = slots {
        slots.for_each_entry("slots", |id, value, _| {
            most.insert(id.key(), (id, value.whole_limit("slots")?));
            Ok(())
        })?;
    }
    let mut list = NodeList::default();
    let nodes = file.root().needs(nodes, "a fixed topology", "nodes")?;
    nodes.for_each_entry("nodes", |id, place, _| {
        let [lat, lon] = place.items().collect::<Vec<_>>()[..] else {
            return Err(place.mismatch("a place", "[latitude, longitude]"));
        };
        list.ids.push(id.text("an id")?);
        list.offsets.push(id.offset());
        for (field, value) in [(Field::Lat, lat), (Field::Lon, lon)] {
            list.numbers.entry(field).or_default().push(value.number(field, field.range())?);
        }
        let slots = most.remove(id.key()).map_or(f64::NAN, |it| it.1);
        list.numbers.entry(Field::Slots).or_default().push(slots);
        Ok(())
    })?;
    let mut table = list.into_table(context)?;
    let (hosts, mut edges) = (Hosts::new(&table), Vec::new());
    // Slots that are left over belong to no node, and looking their id up gives the error.
    let stray = most.into_values().map(|it| it.0).min_by_key(|id| id.offset());
    stray.map(|id| hosts.find(id)).transpose()?;
    let children = file.root().needs(children, "a fixed topology", "children")?;
    children.for_each_entry("children", |parent, children, _| {
        let to = hosts.find(parent)?.index() as u32;
        let mut link = |child: NodeId| edges.push(bare_edge(child.index() as u32, to));
        children.items().try_for_each(|child| hosts.find(child).map(&mut link))
    })?;
    table.warnings.extend(file.warnings().into_iter().map(Message::from));
    Ok(FileNetwork::new(table, (!edges.is_empty()).then(|| Links { edges, ..Links::default() })))
}

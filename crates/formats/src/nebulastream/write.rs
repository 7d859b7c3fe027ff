//! Writes a NebulaStream topology that has only the links that a plan uses.

use std::io::{self, Write};

use tributary_model::{Columns, Ids, NodeId, Scenario};
use tributary_text::{FlowMap, Syntax, write_list};

use super::cut::cut;
use crate::QuerySpec;
use crate::scenario::{push_column, push_sql};

const YAML: Syntax = Syntax::Yaml;
const LIST: (Syntax, &str) = (YAML, "  ");

/// Writes a topology whose `downstream` lists hold just the `used` pairs of sender and receiver.
///
/// If `original` is NebulaStream's file of the same nodes, all else in it stays. Otherwise the file
/// is made from `scenario` and `queries`, with generators as sources and sinks that print.
pub fn write_nebulastream(
    out: &mut dyn Write,
    original: Option<&str>,
    (scenario, queries): (&Scenario, &[QuerySpec]),
    used: impl IntoIterator<Item = (NodeId, NodeId)>,
) -> io::Result<()> {
    let nodes = Columns::of(&scenario.topology);
    let mut receivers = vec![Vec::new(); nodes.ids.len()];
    for (from, to) in used.into_iter().filter(|(from, to)| from != to) {
        receivers[from.index()].push(to.index() as u32);
    }
    for list in &mut receivers {
        list.sort_unstable();
        list.dedup();
    }
    if let Some(text) = original.and_then(|text| cut(text, &nodes.ids, &receivers)) {
        return out.write_all(text.as_bytes());
    }
    out.write_all(b"workers:")?;
    write_maps(out, &receivers, |map, node, receivers| {
        map.text("host", nodes.ids.get(node));
        let slots = nodes.slots.get(node).filter(|&&slots| slots != u32::MAX);
        slots.inspect(|&&slots| map.number("max_operators", slots.into()));
        push_hosts(map.key("downstream"), &nodes.ids, receivers);
    })?;
    write_workload(out, scenario)?;
    if !queries.is_empty() {
        out.write_all(b"\nquery:")?;
        write_list(out, LIST, queries.len(), |row, at| push_sql(row, YAML, &queries[at].sql))?;
    }
    out.write_all(b"\n")
}

fn write_maps<T: Sync>(
    out: &mut dyn Write,
    items: &[T],
    fill: impl Fn(&mut FlowMap, usize, &T) + Sync,
) -> io::Result<()> {
    write_list(out, LIST, items.len(), |row, at| {
        YAML.push_map(row, |map| fill(map, at, &items[at]))
    })
}

fn write_workload(out: &mut dyn Write, scenario: &Scenario) -> io::Result<()> {
    out.write_all(b"\nlogical:")?;
    write_maps(out, &scenario.streams, |map, _, stream| {
        map.text("name", &stream.name);
        push_list(map.key("schema"), &stream.schema, |row, column| {
            YAML.push_map(row, |map| push_column(map, column))
        });
    })?;
    let streams = scenario.streams.iter();
    let sources = streams.flat_map(|it| it.sources.iter().map(|source| (&it.name, source)));
    out.write_all(b"\nphysical:")?;
    write_maps(out, &sources.collect::<Vec<_>>(), |map, _, (name, source)| {
        map.text("logical", name);
        map.text("host", scenario.topology.id(source.node));
        map.text("type", "Generator");
        map.map("parser_config", |config| config.text("type", "CSV"));
        map.map("source_config", |config| {
            config.text("generator_rate_type", "FIXED");
            config.text("generator_rate_config", &format!("emit_rate {}", source.rate));
        });
    })?;
    out.write_all(b"\nsinks:")?;
    write_maps(out, &scenario.sinks, |map, _, sink| {
        map.text("name", &sink.name);
        map.text("host", scenario.topology.id(sink.node));
        map.text("type", "Print");
    })
}

fn push_list<T>(out: &mut String, items: &[T], push: impl Fn(&mut String, &T)) {
    out.push('[');
    for (at, item) in items.iter().enumerate() {
        out.push_str(if at > 0 { ", " } else { "" });
        push(out, item);
    }
    out.push(']');
}

pub(super) fn push_hosts(out: &mut String, ids: &Ids, nodes: &[u32]) {
    push_list(out, nodes, |out, &node| YAML.push_text(out, ids.get(node as usize)));
}

//! Writes a NebulaStream topology that has only the links that a plan uses.
//!
//! Its command line refuses keys that it does not know, so these are those of its current generation.

use std::io::{self, Write};

use tributary_model::query::{Column, DataType};
use tributary_model::wording::quoted;
use tributary_model::{Columns, NodeId, Sink, Source, Stream, Topology};
use tributary_text::{Document, FlowMap, Syntax, Value, plain_key, unwritable};

use super::cut::{cut, entries, flow, replace_block};
use super::original::{Original, is_current, needs_a_format};
use crate::scenario::push_column;

const YAML: Syntax = Syntax::Yaml;

/// A sink, with the columns that its queries emit.
#[derive(Clone, Debug)]
pub struct NebulaSink {
    /// Its name and its node.
    pub sink: Sink,
    /// NebulaStream compares them with a query's by name, type and whether they may be NULL.
    pub columns: Vec<Column>,
}

impl NebulaSink {
    /// Whether a query with these columns may write to it.
    pub fn takes(&self, columns: &[Column]) -> bool {
        let key = |it: &Column| (it.name.to_uppercase(), it.data_type, it.nullable);
        self.columns.iter().map(key).eq(columns.iter().map(key))
    }
}

/// What the file is to hold, all in NebulaStream's own terms.
#[derive(Clone, Debug)]
pub struct NebulaWorkload<'a> {
    /// The workers.
    pub topology: &'a Topology,
    /// The logical sources, with their physical ones.
    pub streams: &'a [Stream],
    /// Those that the queries write to.
    pub sinks: Vec<NebulaSink>,
    /// Each with its `INTO`.
    pub queries: Vec<String>,
    /// Whether the network is no longer that of the original file.
    pub is_changed: bool,
}

/// Writes a topology whose `downstream` lists hold just the `used` pairs of sender and receiver.
///
/// `original` is NebulaStream's file that the scenario came from. Its text is edited if that will do, and else it gives
/// the settings of workers, sources and sinks. Without any, sources are generators and sinks print.
pub fn write_nebulastream(
    out: &mut dyn Write,
    original: Option<&str>,
    workload: &NebulaWorkload,
    used: impl IntoIterator<Item = (NodeId, NodeId)>,
) -> io::Result<()> {
    let ids = &Columns::of(workload.topology).ids;
    let mut receivers = vec![Vec::new(); ids.len()];
    for (from, to) in used.into_iter().filter(|(from, to)| from != to) {
        receivers[from.index()].push(to.index() as u32);
    }
    for list in &mut receivers {
        list.sort_unstable();
        list.dedup();
    }
    if let Some(cycle) = cycle(&receivers) {
        let nodes: Vec<String> =
            cycle.iter().take(20).map(|&node| quoted(ids.get(node as usize))).collect();
        let problem = format!(
            "NebulaStream takes no cycle of links, and this plan's has {}",
            nodes.join(" to ")
        );
        return Err(unwritable(&format!(
            "{problem}; export its queries one by one, or give them one sink"
        )));
    }
    let file = original.and_then(|text| Document::parse("", text.to_owned()).ok());
    let settings = Original::of(file.as_ref());
    let (queries, sinks) = (query_list(workload), sink_list(workload, &settings));
    let edited = file
        .as_ref()
        .filter(|file| !workload.is_changed && is_current(file.root()))
        .and_then(|file| {
            let mut text = cut(file, ids, &receivers)?;
            if !settings.has_queries(&workload.queries) {
                text = replace_block(text, "query", &queries)?;
            }
            if !settings.has_sinks(&workload.sinks) {
                text = replace_block(text, "sinks", &sinks)?;
            }
            settings.has_streams(workload.streams).then_some(text)
        });
    let anew = || {
        let (workers, sources) =
            (worker_list(workload, &receivers, &settings), source_lists(workload, &settings));
        format!("workers:{workers}\n{sources}\nsinks:{sinks}\nquery:{queries}\n{}", settings.rest())
    };
    out.write_all(edited.unwrap_or_else(anew).as_bytes())
}

/// Some nodes that lead back to the first, which stands at both ends.
fn cycle(receivers: &[Vec<u32>]) -> Option<Vec<u32>> {
    // How many of each node's receivers have been followed.
    let (mut followed, mut is_on_path) = (vec![0; receivers.len()], vec![false; receivers.len()]);
    for start in 0..receivers.len() as u32 {
        let mut path = vec![start];
        while let Some(node) = path.last().map(|&it| it as usize) {
            let next = receivers[node].get(followed[node]).copied();
            (is_on_path[node], followed[node]) = (next.is_some(), followed[node] + 1);
            match next {
                Some(next) if is_on_path[next as usize] => {
                    return Some(
                        path.into_iter().skip_while(|&it| it != next).chain([next]).collect(),
                    );
                }
                Some(next) => path.push(next),
                None => _ = path.pop(),
            }
        }
    }
    None
}

/// What follows a key's colon: an item on each line, or `[]`.
fn block<T>(items: impl IntoIterator<Item = T>, push: impl Fn(&mut String, T)) -> String {
    let mut text = String::new();
    for item in items {
        text.push_str("\n  - ");
        push(&mut text, item);
    }
    if text.is_empty() { " []".into() } else { text }
}

fn maps<T>(items: impl IntoIterator<Item = T>, fill: impl Fn(&mut FlowMap, T)) -> String {
    block(items, |text, item| YAML.push_map(text, |map| fill(map, item)))
}

fn push_list<T>(out: &mut String, items: &[T], push: impl Fn(&mut String, &T)) {
    out.push('[');
    for (at, item) in items.iter().enumerate() {
        out.push_str(if at > 0 { ", " } else { "" });
        push(out, item);
    }
    out.push(']');
}

fn push_schema(map: &mut FlowMap, columns: &[Column]) {
    push_list(map.key("schema"), columns, |row, column| {
        YAML.push_map(row, |map| push_column(map, column))
    });
}

/// Copies the first of `keys` that an entry of the original has, under the first's name.
fn copy(map: &mut FlowMap, entry: Option<Value>, keys: &[&'static str]) {
    let value = keys.iter().find_map(|key| entry?.get(key)).filter(|it| !it.is_null());
    value.and_then(|it| flow(it, 0)).inspect(|text| map.key(keys[0]).push_str(text));
}

/// A map of the original's settings, and of those `defaults` that it lacks.
fn push_settings(out: &mut String, own: Option<Value>, defaults: &[(&str, String)]) {
    let own = own.and_then(entries).unwrap_or_default();
    // An earlier generation called a sink's format so.
    let name = |key: Value| {
        Some(key.key())
            .filter(|it| plain_key(it) != "inputformat")
            .unwrap_or("output_format")
            .to_owned()
    };
    let text = |text: &str| {
        let mut out = String::new();
        YAML.push_text(&mut out, text);
        out
    };
    let mut all: Vec<(String, String)> =
        own.iter().filter_map(|&(key, value)| Some((name(key), flow(value, 0)?))).collect();
    for (key, value) in defaults {
        all.extend(
            all.iter()
                .all(|it| plain_key(&it.0) != plain_key(key))
                .then(|| ((*key).to_owned(), text(value))),
        );
    }
    let all: Vec<String> =
        all.iter().map(|(key, value)| format!("{}: {value}", text(key))).collect();
    *out += &format!("{{{}}}", all.join(", "));
}

fn kind_of<'a>(entry: Option<Value<'a>>, usual: &'a str) -> &'a str {
    entry.and_then(|it| it.get("type")?.text("").ok()).unwrap_or(usual)
}

fn query_list(workload: &NebulaWorkload) -> String {
    block(&workload.queries, |text, sql| YAML.push_text(text, sql))
}

fn worker_list(workload: &NebulaWorkload, receivers: &[Vec<u32>], settings: &Original) -> String {
    let nodes = Columns::of(workload.topology);
    maps(receivers.iter().enumerate(), |map, (node, receivers)| {
        let (id, ids) = (nodes.ids.get(node), &nodes.ids);
        map.text("host", id);
        copy(map, settings.worker(id), &["data_address", "data"]);
        let slots = nodes.slots.get(node).filter(|&&slots| slots != u32::MAX);
        slots.inspect(|&&slots| map.number("max_operators", slots.into()));
        push_list(map.key("downstream"), receivers, |out, &node| {
            YAML.push_text(out, ids.get(node as usize))
        });
        copy(map, settings.worker(id), &["config"]);
    })
}

fn source_lists(workload: &NebulaWorkload, settings: &Original) -> String {
    let logical = maps(workload.streams, |map, stream| {
        map.text("name", &stream.name);
        push_schema(map, &stream.schema);
    });
    let mut seen = foldhash::HashMap::<_, usize>::default();
    let sources = workload
        .streams
        .iter()
        .flat_map(|stream| stream.sources.iter().map(move |it| (stream, it)));
    let sources = sources.map(|(stream, source)| {
        let earlier =
            seen.entry((&stream.name, source.node)).and_modify(|it| *it += 1).or_default();
        (stream, source, settings.source(&stream.name, workload.topology.id(source.node), *earlier))
    });
    let physical =
        maps(sources, |map, (stream, source, own): (&Stream, &Source, Option<Value>)| {
            let kind = kind_of(own, "Generator");
            map.text("logical", &stream.name);
            map.text("host", workload.topology.id(source.node));
            map.text("type", kind);
            push_settings(
                map.key("parser_config"),
                own.and_then(|it| it.get("parser_config")),
                &[("type", "CSV".into())],
            );
            let defaults = if kind.eq_ignore_ascii_case("Generator") {
                generator(stream, source.rate)
            } else {
                Vec::new()
            };
            push_settings(
                map.key("source_config"),
                own.and_then(|it| it.get("source_config").or(it.get("config"))),
                &defaults,
            );
        });
    format!("logical:{logical}\nphysical:{physical}")
}

/// The settings of a generator that never ends.
fn generator(stream: &Stream, rate: f64) -> Vec<(&'static str, String)> {
    let field = |column: &Column| match (column.data_type, column.data_type.range()) {
        // A sequence stays at its end.
        (whole, Some(range)) => {
            format!("SEQUENCE {} 0 {} 1", whole.name(), range.end().min(&(1 << 53)))
        }
        (DataType::Boolean, _) => "SEQUENCE UINT8 0 1 1".into(),
        (DataType::Char, _) => "RANDOMSTR 1 1".into(),
        (DataType::VarSized, _) => "RANDOMSTR 4 8".into(),
        (float, _) => format!("NORMAL_DISTRIBUTION {} 0 1", float.name()),
    };
    vec![
        ("generator_rate_type", "FIXED".into()),
        ("generator_rate_config", format!("emit_rate {rate}")),
        ("stop_generator_when_sequence_finishes", "NONE".into()),
        ("generator_schema", stream.schema.iter().map(field).collect::<Vec<_>>().join(", ")),
    ]
}

/// The queries' sinks, and then those of the original that have a schema of their own.
fn sink_list(workload: &NebulaWorkload, settings: &Original) -> String {
    let is_used =
        |name: &str| workload.sinks.iter().any(|it| it.sink.name.eq_ignore_ascii_case(name));
    let idle = settings.idle_sinks(is_used, workload.topology);
    maps(workload.sinks.iter().chain(&idle), |map, NebulaSink { sink, columns }| {
        let own = settings.sink(&sink.name);
        let kind = kind_of(own, "Print");
        map.text("name", &sink.name);
        map.text("host", workload.topology.id(sink.node));
        map.text("type", kind);
        push_schema(map, columns);
        let format = Vec::from_iter(needs_a_format(kind).then(|| ("output_format", "CSV".into())));
        push_settings(map.key("config"), own.and_then(|it| it.get("config")), &format);
        push_settings(map.key("parser_config"), own.and_then(|it| it.get("parser_config")), &[]);
    })
}

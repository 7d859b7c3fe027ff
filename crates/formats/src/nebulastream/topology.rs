//! Reads NebulaStream's topology YAML.

use std::collections::{BTreeMap, HashMap};

use tributary_connectors::SinkSpec;
use tributary_model::spelling::suggestion;
use tributary_model::wording::{listed, quoted};
use tributary_model::{Ids, MAX_WEIGHT, Message, NodeId, Sink, Source, Stream, message};
use tributary_text::{Document, Fault, Keys, ReadError, Value};

use super::connections::Settings;
use crate::links::{Links, bare_edge};
use crate::nodes::NodeList;
use crate::scenario::connections::{Feeds, Outlet};
use crate::scenario::workload::{self, Distinct, FileWorkload, Hosts};
use crate::scenario::{FileNetwork, schema};
use crate::{Context, Field, NodeTable};

/// The id of the one node of a file that names none.
const ONLY_WORKER: &str = "localhost:8080";

const TOP: Keys<7> = [
    &["workers"],
    &["logical", "logical_sources"],
    &["physical", "physical_sources"],
    &["sinks", "sink"],
    &["query", "queries"],
    &["allow_source_placement"],
    &["allow_sink_placement"],
];
pub(super) const WORKER: Keys<6> = [
    &["host"],
    &["grpc"],
    &["data_address", "data"],
    &["max_operators", "capacity"],
    &["downstream", "downstreams"],
    &["config"],
];
const LOGICAL: Keys<2> = [&["name"], &["schema"]];
const PHYSICAL: Keys<5> = [
    &["logical", "logical_source"],
    &["host"],
    &["source_config", "config"],
    &["type"],
    &["parser_config"],
];
const SINK: Keys<6> =
    [&["name"], &["host"], &["schema"], &["type"], &["config"], &["parser_config"]];

/// Whether a file has a key that only NebulaStream's have.
pub(crate) fn is_topology(file: &Document) -> bool {
    let has = |key| file.root().get(key).is_some();
    ["workers", "logical", "physical", "logical_sources", "physical_sources"].into_iter().any(has)
        && !has("nodes")
}

pub(crate) fn read(file: Document, mut context: Context) -> Result<FileNetwork, ReadError> {
    let locate = |fault| file.locate(fault);
    let [workers, .., for_sinks] = file.root().record("a topology", &TOP).map_err(locate)?;
    let workers: Vec<Value> = workers.into_iter().flat_map(Value::items).collect();
    let list = match workers.is_empty() {
        true => single_node(file.root(), &mut context.notes),
        false => nodes(&workers).map_err(locate)?,
    };
    let mut table = list.into_table(context).map_err(locate)?;
    let hosts = Hosts::new(&table);
    let links = links(&workers, &hosts).map_err(locate)?;
    let for_sinks = for_sinks.into_iter().flat_map(Value::items).map(|it| hosts.find(it));
    let for_sinks: Vec<NodeId> = for_sinks.collect::<Result<_, _>>().map_err(locate)?;
    let usual_sink = for_sinks.first().copied().filter(|_| for_sinks.len() == 1);
    let workload = workload(&file, &mut table)?;
    table.warnings.extend(file.warnings().into_iter().map(Message::from));
    let (links, nebulastream) = (Some(links), Some(file.text));
    Ok(FileNetwork { table, links, workload, usual_sink, nebulastream })
}

fn single_node(root: Value, notes: &mut Vec<Message>) -> NodeList {
    let keys = ["sinks", "sink", "physical", "physical_sources"];
    let users = keys.into_iter().filter_map(|key| root.get(key));
    let host = users.flat_map(Value::items).find_map(|user| user.get("host")?.text("").ok());
    let (id, mut list) = (host.unwrap_or(ONLY_WORKER), NodeList::default());
    notes.push(message!("there are no workers: made a single node, {}", quoted(id)));
    list.ids.push(id);
    list.offsets.push(0);
    list
}

/// Some generations refer to a worker by one of its other addresses, so those are aliases.
fn nodes(workers: &[Value]) -> Result<NodeList, Fault> {
    let (mut list, mut slots) = (NodeList::default(), Vec::new());
    let mut addresses = ["grpc", "data_address"].map(|title| (title.to_owned(), Ids::default()));
    for &worker in workers {
        let [host, grpc, data, most, ..] = worker.record("a worker", &WORKER)?;
        list.ids.push(worker.needs(host.or(grpc), "a worker", "host")?.text("a host")?);
        list.offsets.push(worker.offset());
        slots.push(most.map_or(Ok(f64::NAN), |it| it.whole_limit("max_operators"))?);
        for ((_, texts), address) in addresses.iter_mut().zip([grpc, data]) {
            texts.push(address.map_or(Ok(""), |it| it.text("an address"))?);
        }
    }
    list.texts.extend(addresses.into_iter().filter(|it| it.1.iter().any(|text| !text.is_empty())));
    let numbers = BTreeMap::from([(Field::Slots, slots)]);
    Ok(NodeList { numbers, aliases: list.texts.len(), ..list })
}

fn links(workers: &[Value], hosts: &Hosts) -> Result<Links, Fault> {
    let mut links = Links::default();
    for (from, worker) in (0..).zip(workers) {
        let [.., downstream, _] = worker.record("a worker", &WORKER)?;
        for to in downstream.into_iter().flat_map(Value::items) {
            links.edges.push(bare_edge(from, hosts.find(to)?.index() as u32));
        }
    }
    Ok(links)
}

/// The streams, sinks and queries of a file, on the nodes of `table`.
pub(crate) fn workload(file: &Document, table: &mut NodeTable) -> Result<FileWorkload, ReadError> {
    let mut hosts = Hosts::new(table);
    let mut read = || {
        let [_, logical, physical, listed, query, ..] = file.root().record("a topology", &TOP)?;
        let streams = streams(logical, physical, &mut hosts)?;
        Ok(FileWorkload::new(streams, sinks(listed, &hosts)?, workload::queries(query)?))
    };
    let (workload, note) = (read().map_err(|fault| file.locate(fault))?, hosts.note());
    table.notes.extend(note);
    Ok(workload)
}

fn streams(
    logical: Option<Value>,
    physical: Option<Value>,
    hosts: &mut Hosts,
) -> Result<Vec<(Stream, Feeds)>, Fault> {
    let (mut streams, mut feeds, mut names) = (Vec::new(), Vec::new(), Distinct::default());
    for stream in logical.into_iter().flat_map(Value::items) {
        let [name, columns] = stream.record("a logical source", &LOGICAL)?;
        let name = names.name(stream, name, "a logical source")?;
        let (schema, extractions) = schema::read(stream, "a stream", columns)?;
        streams.push(Stream { name, schema, sources: Vec::new() });
        feeds.push(Feeds::new(extractions));
    }
    let numbers: HashMap<_, usize> =
        streams.iter().map(|it| it.name.to_lowercase()).zip(0..).collect();
    for source in physical.into_iter().flat_map(Value::items) {
        const WHAT: &str = "a physical source";
        let [logical, host, config, kind, parser] = source.record(WHAT, &PHYSICAL)?;
        let logical = source.needs(logical, WHAT, "logical")?;
        let name = logical.text("logical")?;
        let shown = quoted(name);
        let &number = numbers.get(&name.to_lowercase()).ok_or_else(|| {
            let names = || streams.iter().map(|stream| &*stream.name);
            let (near, all) = (suggestion(name, names()), listed(names()));
            logical.fault(format!("there is no logical source {shown}{near}; there are [{all}]"))
        })?;
        let node = hosts.host_of(source, host, WHAT)?;
        let setting = config.and_then(|config| config.get("generator_rate_config"));
        let rate = hosts.rate(setting.map(emit_rate).transpose()?.flatten());
        let (stream, feeds) = (&mut streams[number], &mut feeds[number]);
        stream.sources.push(Source { node, rate });
        let (spec, reasons) = Settings::new([kind, config, parser]).input(&stream.schema, rate);
        feeds.add(spec, [hosts.id(node)]);
        feeds.warnings.extend(reasons.iter().map(|it| format!("a source of {shown}: {it}")));
    }
    Ok(streams.into_iter().zip(feeds).collect())
}

/// The `N` of `emit_rate N`. Other settings describe rates that vary.
fn emit_rate(setting: Value) -> Result<Option<f64>, Fault> {
    let words = setting.key().split(|it: char| it.is_whitespace() || ",:=".contains(it));
    let mut words = words.filter(|word| !word.is_empty());
    if !words.any(|word| word.eq_ignore_ascii_case("emit_rate")) {
        return Ok(None);
    }
    let rate = words.next().and_then(|word| word.parse().ok());
    let rate = rate.filter(|rate| (0.0..=MAX_WEIGHT).contains(rate));
    rate.map(Some).ok_or_else(|| setting.mismatch("the setting", "like emit_rate 1000"))
}

fn sinks(list: Option<Value>, hosts: &Hosts) -> Result<Vec<(Sink, Outlet)>, Fault> {
    let mut names = Distinct::default();
    let read = |sink: Value| {
        let [name, host, _, kind, config, parser] = sink.record("a sink", &SINK)?;
        let name = names.name(sink, name, "a sink")?;
        let node = hosts.host_of(sink, host, "a sink")?;
        let (output, reasons) = Settings::new([kind, config, parser]).output();
        let warnings =
            reasons.iter().map(|it| format!("the sink {}: {it}", quoted(&name))).collect();
        Ok((Sink { name, node }, (SinkSpec { output, missing_column: false }, warnings)))
    };
    list.into_iter().flat_map(Value::items).map(read).collect()
}

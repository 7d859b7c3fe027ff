//! What an export keeps of the NebulaStream file that its scenario came from.

use foldhash::HashMap;
use tributary_model::query::Column;
use tributary_model::{Sink, Stream, Topology};
use tributary_text::{Document, Value};

use super::cut::{entries, flow};
use super::write::NebulaSink;
use crate::scenario::schema;

/// The entries of a file's lists, by their names. It is empty if there is no such file.
#[derive(Default)]
pub(super) struct Original<'a> {
    root: Option<Value<'a>>,
    /// By each of their addresses.
    workers: HashMap<&'a str, Value<'a>>,
    /// By the logical source in lower case, and by the worker's id, if they name one.
    sources: HashMap<(String, Option<&'a str>), Vec<Value<'a>>>,
}

fn items<'a>(map: Option<Value<'a>>, keys: &[&str]) -> impl Iterator<Item = Value<'a>> + use<'a> {
    keys.iter()
        .find_map(|key| map?.get(key))
        .filter(|it| !it.is_null())
        .into_iter()
        .flat_map(Value::items)
}

fn text<'a>(map: Value<'a>, keys: &[&str]) -> Option<&'a str> {
    items(Some(map), keys).next()?.scalar()
}

/// Those that are of the current generation: plain names, without their stream's in front.
fn columns(entry: Value) -> Option<Vec<Column>> {
    let (columns, _) = schema::read(entry, "", Some(entry.get("schema")?)).ok()?;
    columns.iter().all(|it| !it.name.contains('$')).then_some(columns)
}

/// Whether a sink of this type must name its `output_format`.
pub(super) fn needs_a_format(kind: &str) -> bool {
    ["print", "file"].iter().any(|it| it.eq_ignore_ascii_case(kind))
}

/// Whether a map has all of the first `needed` keys, and none but these.
fn has_keys(map: Value, keys: &[&str], needed: usize) -> bool {
    let own: Vec<&str> = entries(map).into_iter().flatten().map(|it| it.0.key()).collect();
    own.iter().all(|key| keys.contains(key)) && keys[..needed].iter().all(|key| own.contains(key))
}

/// Whether today's NebulaStream takes a file's workers and sources as they are.
pub(super) fn is_current(root: Value) -> bool {
    let list = |key| items(Some(root), &[key]);
    let is_field = |it| {
        has_keys(it, &["name", "type", "nullable"], 2) && text(it, &["type"]) != Some("TIMESTAMP")
    };
    let is_complete = |source: Value| {
        let has = |key| source.get("source_config").is_some_and(|it| it.get(key).is_some());
        text(source, &["type"]) != Some("Generator")
            || has("generator_schema") && has("stop_generator_when_sequence_finishes")
    };
    has_keys(root, &["workers", "logical", "physical", "sinks", "query", "optimizer", "models"], 2)
        && list("workers").all(|it| {
            has_keys(it, &["host", "data_address", "max_operators", "downstream", "config"], 1)
        })
        && list("logical").all(|it| {
            has_keys(it, &["name", "schema"], 2) && items(Some(it), &["schema"]).all(is_field)
        })
        && list("physical").all(|it| {
            has_keys(it, &["logical", "host", "type", "parser_config", "source_config"], 4)
                && is_complete(it)
        })
}

impl<'a> Original<'a> {
    pub(super) fn of(file: Option<&'a Document>) -> Self {
        let mut found = Self { root: file.map(Document::root), ..Self::default() };
        for worker in items(found.root, &["workers"]) {
            let addresses = ["host", "grpc", "data_address", "data"]
                .into_iter()
                .filter_map(|key| text(worker, &[key]));
            addresses.for_each(|address| _ = found.workers.entry(address).or_insert(worker));
        }
        for source in items(found.root, &["physical", "physical_sources"]) {
            let stream =
                text(source, &["logical", "logical_source"]).unwrap_or_default().to_lowercase();
            let host = found.id_of_host(source);
            found.sources.entry((stream, host)).or_default().push(source);
        }
        found
    }

    fn id_of_host(&self, entry: Value<'a>) -> Option<&'a str> {
        let host = text(entry, &["host"])?;
        self.worker(host).map_or(Some(host), |worker| text(worker, &["host", "grpc"]))
    }

    pub(super) fn worker(&self, id: &str) -> Option<Value<'a>> {
        self.workers.get(id).copied()
    }

    /// A physical source, behind so many `earlier` ones of its stream on that worker.
    pub(super) fn source(&self, stream: &str, host: &'a str, earlier: usize) -> Option<Value<'a>> {
        let all = [Some(host), None]
            .into_iter()
            .find_map(|host| self.sources.get(&(stream.to_lowercase(), host)));
        all?.get(earlier).copied()
    }

    fn sinks(&self) -> impl Iterator<Item = Value<'a>> + use<'a> {
        items(self.root, &["sinks", "sink"])
    }

    pub(super) fn sink(&self, name: &str) -> Option<Value<'a>> {
        self.sinks()
            .find(|&sink| text(sink, &["name"]).is_some_and(|it| it.eq_ignore_ascii_case(name)))
    }

    /// The sinks that no query writes to, as far as they are complete.
    pub(super) fn idle_sinks(
        &self,
        is_used: impl Fn(&str) -> bool,
        topology: &Topology,
    ) -> Vec<NebulaSink> {
        let idle = |entry| {
            let name = text(entry, &["name"]).filter(|name| !is_used(name))?.to_owned();
            let node = topology.find(self.id_of_host(entry)?)?;
            Some(NebulaSink { sink: Sink { name, node }, columns: columns(entry)? })
        };
        self.sinks().filter_map(idle).collect()
    }

    /// Whether its queries are these, but for blanks.
    pub(super) fn has_queries(&self, queries: &[String]) -> bool {
        let words = |sql: &str| sql.split_whitespace().collect::<Vec<_>>().join(" ");
        items(self.root, &["query"]).map(|it| words(it.key())).eq(queries.iter().cloned())
    }

    /// Whether all its sinks are complete, and these are among them.
    pub(super) fn has_sinks(&self, wanted: &[NebulaSink]) -> bool {
        let is_complete = |sink: Value| {
            let has_format = sink.get("config").is_some_and(|it| it.get("output_format").is_some());
            has_keys(sink, &["name", "host", "type", "schema", "config", "parser_config"], 4)
                && (has_format || !text(sink, &["type"]).is_some_and(needs_a_format))
        };
        let is_there = |it: &NebulaSink| {
            self.sink(&it.sink.name).and_then(columns).is_some_and(|own| it.takes(&own))
        };
        self.sinks().all(is_complete) && wanted.iter().all(is_there)
    }

    /// Whether its streams are these, which another file may have replaced.
    pub(super) fn has_streams(&self, streams: &[Stream]) -> bool {
        let own = items(self.root, &["logical"]).map(|it| (text(it, &["name"]), columns(it)));
        let sources = self.sources.values().map(Vec::len).sum::<usize>();
        own.eq(streams.iter().map(|it| (Some(&*it.name), Some(it.schema.clone()))))
            && sources == streams.iter().map(|it| it.sources.len()).sum::<usize>()
    }

    /// The lines of its keys that Tributary has no use for.
    pub(super) fn rest(&self) -> String {
        let line = |key: &str| Some(format!("{key}: {}\n", flow(self.root?.get(key)?, 0)?));
        ["optimizer", "models"].into_iter().filter_map(line).collect()
    }
}

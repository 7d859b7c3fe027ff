//! Tributary's scenario file: its top level, and its links.

use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;
use tributary_model::spelling::nearest;
use tributary_model::wording::listed;
use tributary_model::{Edge, MAX_LATENCY_MS, Message, message};
use tributary_text::{Document, Fault, Keys, ReadError, Value, in_file};

use super::workload::{self, FileWorkload, Hosts};
use super::{FileNetwork, SideFiles, nodes, queries, tables};
use crate::links::{LinkTable, Links, push_link};
use crate::nodes::{Names, parse_nodes};
use crate::requirements::{self, with_requirements};
use crate::unpack::unread;
use crate::{Context, NodeTable, TableOptions};

/// The newest version that is read. A scenario is written in the oldest that has all that it uses.
pub(super) const FORMAT: u32 = 3;

const TOP: Keys<17> = with_requirements![
    &["nodes"],
    &["links", "edges"],
    &["tiers"],
    &["streams"],
    &["sinks", "sink"],
    &["query", "queries"],
    &["format"],
    &["description"],
    &["tables"],
    &["directed"],
];
const RELEASED_KEYS: usize = 8;
const LINK: Keys<5> = [
    &["from", "source", "src"],
    &["to", "target", "dst"],
    &["latency_ms", "latency"],
    &["bandwidth_mbps", "bandwidth"],
    &["both_ways", "bidirectional"],
];

/// Whether a document has a key of a scenario, other than those of its network.
pub(crate) fn has_workload(root: Value) -> bool {
    let keys =
        TOP[2..].iter().copied().flatten().filter(|it| !["description", "directed"].contains(it));
    keys.into_iter().any(|key| root.get(key).is_some())
}

/// Refuses a document that has no key of a scenario, and none that could be a slip for one.
fn refuse_another_kind(root: Value) -> Result<(), Message> {
    let keys = || root.children().step_by(2).map(Value::key);
    let is_ours = |key: &str| {
        let known = [
            "nodes",
            "links",
            "edges",
            "streams",
            "sinks",
            "query",
            "queries",
            "operators",
            "topology_updates",
            "<<",
        ];
        known.contains(&key) || nearest(key, known).is_some()
    };
    match root.is_map() && !keys().any(is_ours) && !has_workload(root) {
        true => Err(unread::words(format!(
            "a document with the keys [{}] and no nodes",
            listed(keys())
        ))
        .into()),
        false => Ok(()),
    }
}

/// The keys of the top level.
pub(crate) struct Top<'a> {
    pub(crate) nodes: Option<Value<'a>>,
    pub(crate) links: Option<Value<'a>>,
    tiers: Option<Value<'a>>,
    streams: Option<Value<'a>>,
    sinks: Option<Value<'a>>,
    query: Option<Value<'a>>,
    tables: Option<Value<'a>>,
    directed: Option<Value<'a>>,
    requirements: [Option<Value<'a>>; 7],
    root: Value<'a>,
}

impl<'a> Top<'a> {
    pub(crate) fn of(root: Value<'a>) -> Result<Self, Fault> {
        // A newer format may have keys that look like slips here, so its version comes first.
        if let Some(format) = root.get("format")
            && format.number("format", 1.0..=f64::MAX)? > f64::from(FORMAT)
        {
            let found = format!("this scenario is of format {}", format.key());
            let problem = format!("{found}, and this release reads up to format {FORMAT}");
            return Err(format.fault(problem + "; open it with a newer Tributary"));
        }
        if root.get("operators").is_some() && root.get("strategy").is_some() {
            return Err(root.fault("this is a plan, not a scenario"));
        }
        if root.get("topology_updates").is_some() {
            return Err(root.fault("this is a mobility trace, not a scenario"));
        }
        let [nodes, links, tiers, streams, sinks, query, _, _, tables, directed, requirements @ ..] =
            root.record_since("a scenario", &TOP, RELEASED_KEYS)?;
        Ok(Self {
            nodes,
            links,
            tiers,
            streams,
            sinks,
            query,
            tables,
            directed,
            requirements,
            root,
        })
    }

    /// Gives the table its tiers, and reads what runs on its nodes.
    pub(crate) fn workload(
        &self,
        file: &Document,
        table: &mut NodeTable,
        side: &mut SideFiles,
    ) -> Result<FileWorkload, ReadError> {
        let locate = |fault| file.locate(fault);
        let known = std::mem::take(&mut table.scenario.tiers.kinds);
        let known = workload::prices(self.tiers, known).map_err(locate)?;
        table.scenario.tiers = table.tiers(known)?;
        workload::check_tiers(self.tiers, &table.scenario.tiers).map_err(locate)?;
        let mut read = self.listed(table, side);
        // Format 1 passed over keys that it did not know, whatever they held.
        if read.is_err()
            && (side.is_stored || file.root().get("format").is_some_and(|it| it.key() == "1"))
        {
            file.is_read_as_format_1.store(true, Relaxed);
            let again = Top::of(file.root()).and_then(|top| top.listed(table, side));
            read = again.or(read);
        }
        read.map_err(locate)
    }

    fn listed(&self, table: &mut NodeTable, side: &mut SideFiles) -> Result<FileWorkload, Fault> {
        let mut hosts = Hosts::new(table);
        let streams = workload::streams(self.streams, &mut hosts)?;
        let sinks = workload::sinks(self.sinks, &hosts)?;
        let mut workload = FileWorkload::new(streams, sinks, queries::read(self.query)?);
        workload.tables = tables::read(self.tables, &workload.streams, side)?;
        let mut asked = self.requirements;
        let [_, _, row_bytes, _, _, backup, failure_domain] = &mut asked;
        // A query refuses these, and an older file may have them for its own purposes.
        if self.query.is_some() && requirements::is_older(self.root, FORMAT) {
            for value in [row_bytes, backup, failure_domain].into_iter().filter_map(Option::take) {
                value.warn(format!("this is for trees, and has no effect beside a query; format {FORMAT} keeps it for --no-query"));
            }
        }
        workload.requirements = requirements::read_since(self.root, FORMAT, asked)?;
        table.notes.extend(hosts.note());
        Ok(workload)
    }
}

pub(crate) fn read(
    file: &Document,
    side: &mut SideFiles,
    context: Context,
) -> Result<FileNetwork, ReadError> {
    let Context { name, options, mut notes } = context;
    let locate = |fault| file.locate(fault);
    refuse_another_kind(file.root()).map_err(|problem| in_file(name, problem))?;
    let top = Top::of(file.root()).map_err(locate)?;
    let options =
        &TableOptions { linked: options.linked || top.links.is_some(), ..options.clone() };
    let mut load = |value: Value| {
        let path = value.scalar()?;
        Some(side.load(path).map_err(|problem| locate(value.fault(problem))))
    };
    let nodes = file.root().needs(top.nodes, "a scenario", "nodes").map_err(locate)?;
    let mut table = match load(nodes).transpose()? {
        Some((name, bytes)) => {
            let mut context = Context::new(&name, options);
            let mut table = parse_nodes(context.decode(bytes)?, context)?;
            notes.extend(table.notes.drain(..).map(|note| message!("{name}: {}", note)));
            table.notes = notes;
            table
        }
        None => {
            let list = nodes::read(nodes, options).map_err(locate)?;
            list.into_table(Context { name, options, notes }).map_err(locate)?
        }
    };
    let mut edges = |links| match load(links).transpose()? {
        Some((name, bytes)) => {
            LinkTable::decode(bytes, Context::new(&name, options))?.read(&mut table)
        }
        None => listed_links(links, &table.names()).map_err(locate),
    };
    let mut links =
        top.links.map(&mut edges).transpose()?.map(|edges| Links { edges, ..Links::default() });
    let is_directed = top.directed.map(|it| it.flag("directed")).transpose().map_err(locate)?;
    let first_link = top.links.and_then(|links| links.children().next());
    match (is_directed, &mut links) {
        (Some(false), Some(links)) => links.add_ways_back(),
        (Some(_), None) => {
            top.directed.iter().for_each(|it| it.warn("this has no effect without links".into()))
        }
        (None, _)
            if first_link
                .is_some_and(|it| it.get("source").is_some() && it.get("both_ways").is_none()) =>
        {
            table.notes.push(
                "took links to go one way; the key \"directed\": false makes them go both ways"
                    .into(),
            );
        }
        _ => {}
    }
    let workload = top.workload(file, &mut table, side)?;
    table.warnings.extend(file.warnings().into_iter().map(Message::from));
    Ok(FileNetwork { workload, ..FileNetwork::new(table, links) })
}

fn listed_links(list: Value, names: &Names) -> Result<Vec<Edge>, Fault> {
    const LINKS_PER_TASK: usize = 1 << 16;
    let links: Vec<Value> = list.items().collect();
    let read = |links: &[Value]| {
        let mut edges = Vec::with_capacity(links.len());
        links.iter().try_for_each(|&link| add_link(link, names, &mut edges)).map(|()| edges)
    };
    // Collected before they are searched, so that the error is always the first of the file.
    let parts: Vec<Result<Vec<Edge>, Fault>> = links.par_chunks(LINKS_PER_TASK).map(read).collect();
    let mut edges = Vec::with_capacity(links.len());
    parts.into_iter().try_for_each(|part| part.map(|part| edges.extend(part)))?;
    Ok(edges)
}

#[inline]
fn add_link(link: Value, names: &Names, edges: &mut Vec<Edge>) -> Result<(), Fault> {
    let [from, to, latency, bandwidth, both_ways] = link.record("a link", &LINK)?;
    let end = |value, key| {
        let value = link.needs(value, "a link", key)?;
        let node = names.find(value.text(key)?).map_err(|problem| value.fault(problem))?;
        Ok::<_, Fault>(node.index() as u32)
    };
    let edge = Edge {
        from: end(from, "from")?,
        to: end(to, "to")?,
        latency_ms: latency
            .map_or(Ok(f64::NAN), |it| it.number("latency_ms", 0.0..=MAX_LATENCY_MS))?,
        bandwidth_mbps: bandwidth.map_or(Ok(f64::NAN), |it| it.limit("bandwidth_mbps"))?,
    };
    push_link(edges, edge, both_ways.map_or(Ok(false), |it| it.flag("both_ways"))?);
    Ok(())
}

//! What runs on a network: streams, sinks and queries, and what the work costs.

use std::cell::OnceCell;
use std::collections::HashSet;

use tributary_model::spelling::{nearest, suggestion};
use tributary_model::wording::{count, counted, listed, quoted};
use tributary_model::{
    Columns, MAX_NODES, MAX_WEIGHT, Message, NodeId, Prices, Requirements, Scenario, Sink, Source,
    Stream, Table, Tier, Tiers, message,
};
use tributary_text::{Fault, Keys, Value};

use super::connections::{
    Connections, Feeds, Outlet, sink_entry, sink_spec, source_entry, source_spec,
};
pub(crate) use super::queries::read as queries;
use super::{QuerySpec, schema};
use crate::NodeTable;
use crate::nodes::Names;

/// Rows per second of a source that states none.
const USUAL_RATE: f64 = 1000.0;
const MAX_PRICE: f64 = 1e12;

const STREAM: Keys<3> = [&["name"], &["schema"], &["sources", "source"]];
const PRICES: Keys<2> = [&["uj_per_byte"], &["uj_per_row"]];

#[derive(Default)]
pub(crate) struct FileWorkload {
    pub(crate) streams: Vec<Stream>,
    pub(crate) sinks: Vec<Sink>,
    pub(crate) tables: Vec<Table>,
    pub(crate) queries: Vec<QuerySpec>,
    pub(crate) connections: Connections,
    pub(crate) requirements: Requirements,
}

impl FileWorkload {
    pub(crate) fn new(
        streams: Vec<(Stream, Feeds)>,
        sinks: Vec<(Sink, Outlet)>,
        queries: Vec<QuerySpec>,
    ) -> Self {
        let (streams, feeds): (Vec<_>, Vec<_>) = streams.into_iter().unzip();
        let (sinks, outlets): (Vec<_>, Vec<_>) = sinks.into_iter().unzip();
        let connections = Connections::new(
            streams.iter().map(|it| &it.name).zip(feeds),
            sinks.iter().map(|it| &it.name).zip(outlets),
        );
        Self {
            streams,
            sinks,
            tables: Vec::new(),
            queries,
            connections,
            requirements: Requirements::new(),
        }
    }

    /// Takes each of streams, sinks, tables and queries from `new`, if that has any. `name` is its file.
    pub(crate) fn replaced_by(self, new: Self, name: &str, table: &mut NodeTable) -> Self {
        let mut note = |what: &str| {
            table.notes.push(message!("{name} replaces the {what} of {}", &table.name))
        };
        Self {
            streams: newer(self.streams, new.streams, || note("streams")),
            sinks: newer(self.sinks, new.sinks, || note("sinks")),
            tables: newer(self.tables, new.tables, || note("tables")),
            queries: newer(self.queries, new.queries, || note("queries")),
            connections: self.connections.replaced_by(new.connections),
            requirements: self.requirements,
        }
    }
}

fn newer<T>(old: Vec<T>, new: Vec<T>, on_replacing: impl FnOnce()) -> Vec<T> {
    if !old.is_empty() && !new.is_empty() {
        on_replacing();
    }
    if new.is_empty() { old } else { new }
}

/// The nodes that sources and sinks are put on.
pub(crate) struct Hosts<'a> {
    table: &'a NodeTable,
    /// Made only for a scenario that names many nodes.
    names: OnceCell<Names<'a>>,
    asked: std::cell::Cell<usize>,
    /// The nodes of each tier.
    members: OnceCell<Vec<Vec<NodeId>>>,
    without_rate: usize,
}

impl<'a> Hosts<'a> {
    pub(crate) fn new(table: &'a NodeTable) -> Self {
        let (names, members) = Default::default();
        Self { table, names, asked: 0.into(), members, without_rate: 0 }
    }

    pub(crate) fn find(&self, name: Value) -> Result<NodeId, Fault> {
        let id = name.text("a node's id")?;
        let is_early = self.asked.replace(self.asked.get() + 1) < 8;
        let by_table = || self.names.get_or_init(|| self.table.names()).find(id);
        let found = is_early.then(|| self.table.topology().find(id)).flatten();
        found.map_or_else(by_table, Ok).map_err(|problem| name.fault(problem))
    }

    /// The `host` of `owner`, which is `what`. It may be left out where there is only one node.
    pub(crate) fn host_of(
        &self,
        owner: Value,
        host: Option<Value>,
        what: &str,
    ) -> Result<NodeId, Fault> {
        match host.is_none() && self.table.topology().node_count() == 1 {
            true => Ok(NodeId::new(0)),
            false => self.find(owner.needs(host, what, "host")?),
        }
    }

    pub(crate) fn id(&self, node: NodeId) -> &'a str {
        self.table.topology().id(node)
    }

    /// The rate of a source that may state none.
    pub(crate) fn rate(&mut self, stated: Option<f64>) -> f64 {
        self.without_rate += usize::from(stated.is_none());
        stated.unwrap_or(USUAL_RATE)
    }

    pub(crate) fn note(&self) -> Option<Message> {
        let sources = counted(self.without_rate, "source");
        (self.without_rate > 0)
            .then(|| message!("no rate is given for {sources}: took {USUAL_RATE} rows per second"))
    }

    fn in_tier(&self, name: Value) -> Result<&[NodeId], Fault> {
        let (tiers, text) = (&self.table.scenario.tiers, name.text("a tier")?);
        let members = self.members.get_or_init(|| members(&self.table.scenario));
        let nodes = tiers.find(text).map_or(&[][..], |number| &members[usize::from(number)]);
        if nodes.is_empty() {
            let names = || tiers.kinds.iter().map(|tier| &*tier.name).filter(|it| *it != text);
            let (near, all) = (suggestion(text, names()), listed(names()));
            let (shown, lead) =
                (quoted(text), if all.is_empty() { "" } else { "; the tiers are " });
            return Err(name.fault(format!("no node has the tier {shown}{near}{lead}{all}")));
        }
        Ok(nodes)
    }

    /// A short file can name a large tier many times, so sources are counted before any is made.
    fn limit_sources(&self, streams: Option<Value>) -> Result<(), Fault> {
        let mut sources = 0;
        for stream in streams.into_iter().flat_map(Value::items) {
            let [.., listed] = stream.record("a stream", &STREAM)?;
            for source in listed.into_iter().flat_map(Value::items) {
                let [node, tier, ..] = source_entry(source)?;
                sources += node.map_or(0, |it| it.items().count());
                sources += tier.map_or(Ok(0), |it| self.in_tier(it).map(<[_]>::len))?;
                if sources > MAX_NODES {
                    let most = count(MAX_NODES);
                    return Err(source.fault(format!("there are at most {most} sources")));
                }
            }
        }
        Ok(())
    }

    fn add_sources(
        &mut self,
        source: Value,
        stream: &mut Stream,
        feeds: &mut Feeds,
    ) -> Result<(), Fault> {
        let entry @ [node, tier, rate, by_weight, ..] = source_entry(source)?;
        let nodes = match (node, tier) {
            (Some(node), None) => node.items().map(|it| self.find(it)).collect::<Result<_, _>>()?,
            (None, Some(tier)) => self.in_tier(tier)?.to_vec(),
            _ => return Err(source.fault("a source has either a \"node\" or a \"tier\"")),
        };
        let rate = self.rate(rate.map(|it| it.number("a rate", 0.0..=MAX_WEIGHT)).transpose()?);
        let by_weight = by_weight.map_or(Ok(false), |it| it.flag("by_weight"))?;
        let weights = &Columns::of(self.table.topology()).weight;
        let factor = |node: NodeId| if by_weight { weights[node.index()] } else { 1.0 };
        if nodes.iter().any(|&node| rate * factor(node) > MAX_WEIGHT) {
            return Err(source.fault(format!("a rate times a weight is at most {MAX_WEIGHT:e}")));
        }
        let spec = source_spec(source, entry, &stream.schema)?;
        tier.inspect(|tier| feeds.add_tier(tier.key(), rate, spec.clone()));
        feeds.add(spec, nodes.iter().map(|&it| self.id(it)));
        let sources = nodes.into_iter().map(|node| Source { node, rate: rate * factor(node) });
        stream.sources.extend(sources);
        Ok(())
    }
}

/// The nodes of each tier.
pub(super) fn members(scenario: &Scenario) -> Vec<Vec<NodeId>> {
    let mut members = vec![Vec::new(); scenario.tiers.kinds.len()];
    for (node, &tier) in scenario.topology.nodes().zip(&scenario.tiers.of_node) {
        members.get_mut(usize::from(tier)).into_iter().for_each(|it| it.push(node));
    }
    members
}

/// Names that must differ in more than letter case.
#[derive(Default)]
pub(crate) struct Distinct(HashSet<String>);

impl Distinct {
    /// The `name` of `owner`, which is `what`, as in "a stream".
    pub(crate) fn name(
        &mut self,
        owner: Value,
        name: Option<Value>,
        what: &str,
    ) -> Result<String, Fault> {
        let name = owner.needs(name, what, "name")?;
        let text = name.text("a name")?;
        if !self.0.insert(text.to_lowercase()) {
            let problem = format!("there already is {what} named {}", quoted(text));
            return Err(name.fault(problem + "; letter case does not count"));
        }
        Ok(text.to_owned())
    }
}

pub(super) fn streams(
    list: Option<Value>,
    hosts: &mut Hosts,
) -> Result<Vec<(Stream, Feeds)>, Fault> {
    hosts.limit_sources(list)?;
    let mut names = Distinct::default();
    let read = |stream: Value| {
        let [name, columns, listed] = stream.record("a stream", &STREAM)?;
        let name = names.name(stream, name, "a stream")?;
        let (schema, extractions) = schema::read(stream, "a stream", columns)?;
        let mut stream = Stream { name, schema, sources: Vec::new() };
        let mut feeds = Feeds::new(extractions);
        let mut listed = listed.into_iter().flat_map(Value::items);
        listed.try_for_each(|source| hosts.add_sources(source, &mut stream, &mut feeds))?;
        Ok((stream, feeds))
    };
    list.into_iter().flat_map(Value::items).map(read).collect()
}

pub(super) fn sinks(list: Option<Value>, hosts: &Hosts) -> Result<Vec<(Sink, Outlet)>, Fault> {
    let mut names = Distinct::default();
    let read = |sink: Value| {
        let entry @ [name, node, ..] = sink_entry(sink)?;
        let host = sink.needs(node, "a sink", "node")?;
        let (name, node) = (names.name(sink, name.or(node), "a sink")?, hosts.find(host)?);
        let spec = sink_spec(sink, entry, &name, hosts.id(node))?;
        Ok((Sink { name, node }, (spec, Vec::new())))
    };
    list.into_iter().flat_map(Value::items).map(read).collect()
}

/// `known`, with the tiers and the prices that a scenario sets.
pub(super) fn prices(tiers: Option<Value>, known: Vec<Tier>) -> Result<Vec<Tier>, Fault> {
    const MAX_PRICED: usize = 1000;
    let (mut all, mut names) = (Tiers { kinds: known, of_node: Vec::new() }, Distinct::default());
    let Some(tiers) = tiers else { return Ok(all.kinds) };
    tiers.for_each_entry("tiers", |key, value, _| {
        let name = names.name(key, Some(key), "a tier")?;
        if names.0.len() > MAX_PRICED {
            return Err(key.fault(format!("at most {MAX_PRICED} tiers have their own prices")));
        }
        let at = all.find(&name).map_or(all.kinds.len(), usize::from);
        all.kinds
            .extend((at == all.kinds.len()).then(|| Tier { prices: Prices::usual(&name), name }));
        let [per_byte, per_row] =
            if value.is_null() { [None; 2] } else { value.record("a tier", &PRICES)? };
        let Prices { uj_per_byte, uj_per_row } = &mut all.kinds[at].prices;
        for (price, given) in [(uj_per_byte, per_byte), (uj_per_row, per_row)] {
            *price = given.map_or(Ok(*price), |it| it.number("a price", 0.0..=MAX_PRICE))?;
        }
        Ok(())
    })?;
    Ok(all.kinds)
}

/// Refuses prices for a tier that no node has, if its name resembles that of a tier without prices.
pub(super) fn check_tiers(priced: Option<Value>, tiers: &Tiers) -> Result<(), Fault> {
    let Some(priced) = priced else { return Ok(()) };
    let mut is_used = vec![false; tiers.kinds.len()];
    let numbers = tiers.of_node.iter().filter(|&&number| number != Tiers::NONE);
    numbers.for_each(|&number| is_used[usize::from(number)] = true);
    let names = tiers.kinds.iter().map(|tier| &*tier.name);
    let keys: HashSet<String> = priced.children().map(|key| key.key().to_lowercase()).collect();
    let unpriced: Vec<&str> = names.filter(|name| !keys.contains(&name.to_lowercase())).collect();
    priced.for_each_entry("tiers", |key, value, _| {
        match nearest(key.key(), unpriced.iter().copied()) {
            _ if tiers.find(key.key()).is_some_and(|number| is_used[usize::from(number)]) => Ok(()),
            Some(near) => {
                let [tier, near] = [key.key(), near].map(quoted);
                Err(key.fault(format!("no node has the tier {tier} (did you mean {near}?)")))
            }
            None => key.leave_unused(value, "tiers", std::iter::empty()),
        }
    })
}

//! The topology with its limits, and what is reserved of them.

use std::collections::BTreeMap;

use serde::Serialize;
use tributary_formats::{Connections, Contents, QuerySpec};
use tributary_model::{self as model, BYTES_PER_MEGABIT, Columns, Edge, NodeId, Scenario, Setting};
use tributary_protocol::OnMissing;
use utoipa::ToSchema;

use crate::error::{Result, with_keys};
use crate::requirements::with_requirements;
use crate::state::{Network, OnMissingName, PLAN_ONLY, Reservations, State, finite};

/// A larger topology is only summed up.
const MAX_NODES: usize = 500;
const MAX_LINKS: usize = 5000;
const MAX_EXAMPLES: usize = 100;

/// The network, its streams and its load.
#[derive(Serialize, ToSchema)]
pub(crate) struct Topology {
    name: String,
    topology_revision: u64,
    /// Of the files that it was read from. Changes leave it as it is.
    fingerprint: String,
    network: NetworkKind,
    has_positions: bool,
    /// Whether those are longitudes and latitudes.
    is_on_globe: bool,
    node_count: usize,
    link_count: usize,
    /// The node that a tree leads to.
    sink: Option<String>,
    tiers: Vec<Tier>,
    streams: Vec<Stream>,
    /// Those that queries can look rows up in.
    tables: Vec<LookupTable>,
    sinks: Vec<Sink>,
    /// The nodes' columns that a rule can name.
    columns: Vec<String>,
    /// Whether its queries are placed, and never run.
    is_plan_only: bool,
    /// The first hundred queries that the scenario brings. None is submitted by itself.
    examples: Vec<Example>,
    failed: Vec<String>,
    reserved: Reserved,
    warnings: Vec<String>,
    /// Whether `nodes` and `links` are filled in: up to 500 nodes and 5,000 links.
    complete: bool,
    nodes: Vec<Node>,
    links: Vec<Link>,
}

/// Where latencies come from.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
enum NetworkKind {
    Links,
    Coordinates,
    Matrix,
}

#[derive(Serialize, ToSchema)]
struct Tier {
    name: String,
    node_count: usize,
}

#[derive(Serialize, ToSchema)]
struct Stream {
    name: String,
    /// Those on nodes that have not failed.
    source_count: usize,
    /// Rows per second.
    rate: f64,
    schema: Vec<Column>,
    /// The kinds of its sources, such as `mqtt`.
    inputs: Vec<&'static str>,
}

#[derive(Serialize, ToSchema)]
struct LookupTable {
    name: String,
    schema: Vec<Column>,
}

#[derive(Serialize, ToSchema)]
struct Column {
    name: String,
    #[serde(rename = "type")]
    data_type: &'static str,
}

#[derive(Serialize, ToSchema)]
struct Sink {
    name: String,
    node: String,
    /// Its kind, such as `postgres`, or `print`.
    output: &'static str,
}

with_requirements! {
    /// A request that can be sent as it is.
    #[derive(Default, Serialize, ToSchema)]
    struct Example {
    name: String,
        query: String,
        strategy: Option<String>,
        selectivity: Option<f64>,
        pins: BTreeMap<String, String>,
        #[schema(value_type = Option<OnMissingName>)]
        on_missing: Option<OnMissing>,
    }
}

/// Sums over all running queries.
#[derive(Serialize, ToSchema)]
struct Reserved {
    slots: u64,
    /// Rows per second that arrive at nodes.
    load: f64,
    /// Summed over the links.
    traffic_bytes_per_s: f64,
}

/// A limit that is null is unlimited.
#[derive(Serialize, ToSchema)]
pub(super) struct Node {
    id: String,
    tier: Option<String>,
    /// The first coordinate, or the longitude.
    x: f64,
    y: f64,
    slots: Option<u32>,
    capacity: Option<f64>,
    weight: f64,
    slots_used: u32,
    load: f64,
    failed: bool,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Link {
    from: String,
    to: String,
    latency_ms: f64,
    bandwidth_mbps: Option<f64>,
    used_mbps: f64,
}

/// What the reader assumed, and what it warns of.
pub(crate) fn remarks(network: &Network) -> Vec<String> {
    let [notes, warnings] = Contents::of(network.workload.file()).notes_and_warnings();
    // Weights mean nothing to a query.
    let notes =
        notes.iter().filter(|it| network.whole.streams.is_empty() || !it.names(Setting::Weight));
    let notes = notes.map(|note| with_keys(&note.without_hint()));
    let plan_only = network.is_plan_only.then(|| PLAN_ONLY.to_owned());
    plan_only.into_iter().chain(warnings.iter().map(with_keys)).chain(notes).collect()
}

impl Topology {
    pub(crate) fn of(state: &State) -> Result<Self> {
        let (network, reserved) = (state.network()?, &*state.reserved);
        let (whole, nodes) = (&*network.whole, Columns::of(&network.whole.topology));
        let edges = nodes.space.graph.as_ref().map_or(&[][..], |graph| graph.edges());
        let complete = nodes.ids.len() <= MAX_NODES && edges.len() <= MAX_LINKS;
        let [listed_nodes, listed_links] =
            if complete { [nodes.ids.len(), edges.len()] } else { [0, 0] };
        let id = |node| whole.topology.id(node).to_owned();
        let connections = &Contents::of(network.workload.file()).connections;
        let sink = |it: &model::Sink| {
            let output = connections.sink(&it.name).output.settings().map_or("print", |it| it.0);
            Sink { name: it.name.clone(), node: id(it.node), output }
        };
        let table = |it: &model::Table| LookupTable {
            name: it.name.clone(),
            schema: Column::all(&it.schema),
        };
        let queries = Contents::of(network.workload.file()).queries.iter().take(MAX_EXAMPLES);
        Ok(Self {
            name: network.name.clone(),
            topology_revision: state.topology_revision,
            network: match (&nodes.space.graph, &nodes.space.measured) {
                (Some(_), _) => NetworkKind::Links,
                (_, Some(_)) => NetworkKind::Matrix,
                _ => NetworkKind::Coordinates,
            },
            has_positions: nodes.space.has_positions(),
            is_on_globe: nodes.space.globe_radius_ms.is_some(),
            fingerprint: format!("{:016x}", state.origin.fingerprint),
            node_count: nodes.ids.len(),
            link_count: edges.len(),
            sink: network.tree_sink().map(str::to_owned),
            tiers: tiers(whole),
            streams: network.live.streams.iter().map(|it| Stream::of(it, connections)).collect(),
            tables: whole.tables.iter().map(table).collect(),
            columns: nodes.labels.0.iter().map(|it| it.title.clone()).collect(),
            is_plan_only: network.is_plan_only,
            sinks: whole.sinks.iter().map(sink).collect(),
            examples: queries.enumerate().map(Example::of).collect(),
            failed: network
                .failures
                .by_hand
                .union(&network.failures.overlay.down)
                .cloned()
                .collect(),
            reserved: Reserved {
                slots: reserved.slots.total() as u64,
                load: reserved.load.total(),
                traffic_bytes_per_s: reserved.bytes_per_s.total(),
            },
            warnings: remarks(network),
            complete,
            nodes: (0..listed_nodes).map(|at| Node::of(network, reserved, at)).collect(),
            links: edges[..listed_links].iter().map(|it| Link::of(network, reserved, it)).collect(),
        })
    }
}

fn tiers(Scenario { tiers, .. }: &Scenario) -> Vec<Tier> {
    let empty = |tier: &model::Tier| Tier { name: tier.name.clone(), node_count: 0 };
    let mut counted: Vec<Tier> = tiers.kinds.iter().map(empty).collect();
    for &tier in &tiers.of_node {
        counted.get_mut(usize::from(tier)).into_iter().for_each(|tier| tier.node_count += 1);
    }
    counted
}

impl Stream {
    fn of(stream: &model::Stream, connections: &Connections) -> Self {
        let (name, source_count) = (stream.name.clone(), stream.sources.len());
        let (schema, inputs) = (Column::all(&stream.schema), connections.kinds_of(&name));
        Self { name, source_count, rate: stream.rate(), schema, inputs }
    }
}

impl Column {
    fn all(schema: &[model::query::Column]) -> Vec<Self> {
        schema
            .iter()
            .map(|it| Self { name: it.name.clone(), data_type: it.data_type.name() })
            .collect()
    }
}

impl Example {
    fn of((position, spec): (usize, &QuerySpec)) -> Self {
        let QuerySpec { sql, name, strategy, selectivity, pins, on_missing, requirements } =
            spec.clone();
        let name = name.unwrap_or_else(|| format!("q{position}"));
        Self { name, query: sql, strategy, selectivity, pins, on_missing, ..Self::default() }
            .requiring(requirements)
    }
}

impl Node {
    /// The node at a position among all, failed or not.
    pub(super) fn of(network: &Network, reserved: &Reservations, at: usize) -> Self {
        let (nodes, live) = (Columns::of(&network.whole.topology), network.live_number(at));
        let [x, y] = nodes.space.on_map(at);
        Self {
            id: nodes.ids.get(at).to_owned(),
            tier: network.whole.tiers.of(at).map(|tier| tier.name.clone()),
            x,
            y,
            slots: network.whole.topology.slots(NodeId::new(at as u32)),
            capacity: finite(nodes.capacity[at]),
            weight: nodes.weight[at],
            slots_used: reserved.slots.get(network.key_at(at)) as u32,
            load: reserved.load.get(network.key_at(at)),
            failed: live.is_none(),
        }
    }
}

impl Link {
    pub(super) fn of(network: &Network, reserved: &Reservations, edge: &Edge) -> Self {
        let ends = [edge.from as usize, edge.to as usize];
        let [from, to] = ends.map(|at| Columns::of(&network.whole.topology).ids.get(at).to_owned());
        let used_mbps =
            reserved.bytes_per_s.get(ends.map(|at| network.key_at(at)).into()) / BYTES_PER_MEGABIT;
        let (latency_ms, bandwidth_mbps) = (edge.latency_ms, finite(edge.bandwidth_mbps));
        Self { from, to, latency_ms, bandwidth_mbps, used_mbps }
    }
}

//! What a write to the topology would do, before it is made.

use serde::Serialize;
use tributary_model::{Columns, Scenario};
use utoipa::ToSchema;

use super::Topology;
use super::topology::{Link, Node};
use crate::error::Result;
use crate::state::{Measurements, Network, State, ordinals, source_name};

const SAMPLE: usize = 100;

/// The names of the submitted queries that it would touch.
#[derive(Serialize, ToSchema)]
struct Effects {
    /// Those that would get another plan.
    repaired: Vec<String>,
    /// Those that would have none.
    waiting: Vec<String>,
}

/// A topology as it would be read.
#[derive(Serialize, ToSchema)]
pub(crate) struct Replacement {
    topology: Topology,
    /// The first 100, also of a large topology.
    first_nodes: Vec<Node>,
    first_links: Vec<Link>,
    /// Whether the present topology has changes, which would end with it.
    drops_changes: bool,
    queries: Effects,
}

/// The figures that adopting the measurements would replace.
#[derive(Serialize, ToSchema)]
pub(crate) struct Adoption {
    /// In milliseconds, by sender and receiver.
    latencies: Vec<Difference>,
    /// In rows per second, by stream and source.
    rates: Vec<Difference>,
    queries: Effects,
    warnings: Vec<String>,
}

#[derive(Serialize, ToSchema)]
struct Difference {
    of: [String; 2],
    before: f64,
    after: f64,
}

impl Effects {
    fn of(next: &State, touched: &[u64]) -> Self {
        let names = |is_placed: bool| {
            let entries = touched
                .iter()
                .map(|id| &next.queries[id])
                .filter(|it| it.standing.is_ok() == is_placed);
            entries.filter_map(|it| it.request.name.clone()).collect()
        };
        Self { repaired: names(true), waiting: names(false) }
    }
}

impl Replacement {
    pub(crate) fn of(before: &State, next: &State, touched: &[u64]) -> Result<Self> {
        let network = next.network()?;
        let nodes = Columns::of(&network.whole.topology);
        let edges = nodes.space.graph.iter().flat_map(|graph| graph.edges());
        Ok(Self {
            topology: Topology::of(next)?,
            first_nodes: (0..nodes.ids.len().min(SAMPLE))
                .map(|at| Node::of(network, &next.reserved, at))
                .collect(),
            first_links: edges
                .take(SAMPLE)
                .map(|it| Link::of(network, &next.reserved, it))
                .collect(),
            drops_changes: before.has_changes,
            queries: Effects::of(next, touched),
        })
    }
}

impl Adoption {
    pub(crate) fn of(
        measured: &Measurements,
        (before, next): (&State, &State),
        touched: &[u64],
        warnings: Vec<String>,
    ) -> Result<Self> {
        let [old, new] = [before.network()?, next.network()?];
        let pairs = measured
            .latencies_ms
            .iter()
            .flat_map(|(from, peers)| peers.keys().map(move |to| [from, to]));
        let latency = |[from, to]: [&String; 2]| {
            let of = |it: &Network| {
                Some(
                    Columns::of(&it.whole.topology)
                        .space
                        .latency_ms(it.position(from)?, it.position(to)?),
                )
            };
            Difference::new([from, to].map(String::clone), of(old)?, of(new)?)
        };
        let (latencies, rates) =
            (pairs.filter_map(latency).collect(), rates(&old.whole, &new.whole));
        Ok(Self { latencies, rates, queries: Effects::of(next, touched), warnings })
    }
}

fn rates(old: &Scenario, new: &Scenario) -> Vec<Difference> {
    let mut all = Vec::new();
    for (stream, later) in old.streams.iter().zip(&new.streams) {
        let sources = stream.sources.iter().zip(&later.sources).zip(ordinals(stream));
        for ((before, after), ordinal) in sources.filter(|(it, _)| it.0.rate != it.1.rate) {
            let of = [stream.name.clone(), source_name(old.topology.id(before.node), ordinal)];
            all.extend(Difference::new(of, before.rate, after.rate));
        }
    }
    all
}

impl Difference {
    fn new(of: [String; 2], before: f64, after: f64) -> Option<Self> {
        (before != after).then_some(Self { of, before, after })
    }
}

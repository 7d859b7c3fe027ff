//! Changes to the topology that come from workers. Unlike a user's, they are in no file's units.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tributary_model::{Change, Columns, MAX_LATENCY_MS, MAX_WEIGHT, NodeId, Scenario};
use tributary_network::changes;
use tributary_protocol::{Joining, Registration};

use super::{Measurements, ordinals, source_name};
use crate::error::{Result, internal};

/// It starts an amendment among the stored batches of changes, and no user's batch.
const MARK: &[u8] = b"amendment ";
/// The largest relative error of a coordinate that has settled.
const MAX_ERROR: f64 = 0.25;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Amendment {
    /// A worker brings its node or its limits.
    Worker(Registration),
    /// One joins a tier, and so becomes a source of these streams, at these rates.
    Source(Registration, BTreeMap<String, f64>),
    /// These become the topology's own.
    Measured(Measurements),
}

impl Amendment {
    pub(crate) fn to_batch(&self) -> Result<Vec<u8>> {
        Ok([MARK, &serde_json::to_vec(self).map_err(internal)?].concat())
    }

    pub(crate) fn in_batch(batch: &[u8]) -> Result<Option<Self>> {
        batch.strip_prefix(MARK).map(serde_json::from_slice).transpose().map_err(internal)
    }

    /// The id of the one node that it is about, if it is a worker's.
    pub(super) fn node(&self) -> Option<&str> {
        match self {
            Self::Worker(worker) | Self::Source(worker, _) => Some(&worker.node),
            Self::Measured(_) => None,
        }
    }

    /// For a worker's, it is enough that the scenario has its node, if that exists.
    pub(super) fn changes(&self, scenario: &Scenario) -> Vec<Change> {
        match self {
            Self::Worker(worker) => registration(worker, scenario),
            Self::Source(worker, rates) => {
                let source =
                    |(stream, &rate)| Change::update_node(&worker.node).stream(stream, Some(rate));
                registration(worker, scenario).into_iter().chain(rates.iter().map(source)).collect()
            }
            Self::Measured(measured) => {
                [latencies(measured, scenario), coordinates(measured, scenario).unwrap_or_default()]
                    .concat()
            }
        }
    }

    pub(super) fn apply(&self, scenario: &Scenario) -> Result<Scenario> {
        let mut scenario = changes::apply(scenario, &self.changes(scenario))?;
        if let Self::Measured(measured) = self {
            set_rates(measured, &mut scenario);
        }
        Ok(scenario)
    }
}

/// Empty if the topology has the node as the worker says.
pub(crate) fn registration(worker: &Registration, scenario: &Scenario) -> Vec<Change> {
    let limited = |change| {
        let change = worker.slots.into_iter().fold(change, Change::slots);
        worker.capacity.into_iter().fold(change, Change::capacity)
    };
    let nodes = Columns::of(&scenario.topology);
    let Some(node) = scenario.topology.find(&worker.node).map(NodeId::index) else {
        let added = |it| joining(limited(Change::add_node(&worker.node)), &worker.node, it, nodes);
        return worker.joining.as_ref().map(added).unwrap_or_default();
    };
    let slots = nodes.slots.get(node).copied().unwrap_or(u32::MAX);
    let differs = worker.slots.is_some_and(|it| it != slots)
        || worker.capacity.is_some_and(|it| it != nodes.capacity[node]);
    differs.then(|| limited(Change::update_node(&worker.node))).into_iter().collect()
}

fn joining(node: Change, id: &str, joining: &Joining, nodes: &Columns) -> Vec<Change> {
    let Joining { tier, position, links_to, links_from } = joining;
    let node = tier.iter().fold(node, Change::tier);
    let samples = links_to.iter().chain(links_from).filter_map(|(it, ms)| Some((it, (*ms)?)));
    let has_links = nodes.space.graph.is_some();
    let node = match position[..] {
        [] if !has_links && samples.clone().next().is_some() => node.rtt(samples),
        [] => node,
        [lat, lon] if nodes.space.globe_radius_ms.is_some() => node.lat_lon(lat, lon),
        _ => node.at(position.clone()),
    };
    let link = |from: &str, to: &str, ms: &Option<f64>| {
        ms.iter().copied().fold(Change::add_link(from, to), Change::latency_ms)
    };
    let leaving = links_to.iter().map(|(to, ms)| link(id, to, ms));
    let links = leaving.chain(links_from.iter().map(|(from, ms)| link(from, id, ms)));
    std::iter::once(node).chain(links.filter(|_| has_links)).collect()
}

/// For the links that exist, or the pairs of a matrix that are at different places.
fn latencies(measured: &Measurements, scenario: &Scenario) -> Vec<Change> {
    let nodes = Columns::of(&scenario.topology);
    let (lookup, matrix) = (nodes.ids.lookup(), nodes.space.measured.as_ref());
    let can_change = |from: &str, to: &str| {
        let (from, to) = (lookup.find(from)?.index(), lookup.find(to)?.index());
        match &nodes.space.graph {
            Some(graph) => graph.find(from as u32, to as u32).map(drop),
            None => matrix.filter(|it| it.place[from] != it.place[to]).map(drop),
        }
    };
    let mut changes = Vec::new();
    for (from, peers) in &measured.latencies_ms {
        let known = peers.iter().filter(|(to, _)| can_change(from, to).is_some());
        changes.extend(known.map(|(to, ms)| Change::update_link(from, to, ms.min(MAX_LATENCY_MS))));
    }
    changes
}

/// Vivaldi's frame has nothing to do with the topology's, so all nodes move, or none does.
/// The error says why none does although latencies follow from coordinates.
pub(crate) fn coordinates(
    measured: &Measurements,
    scenario: &Scenario,
) -> std::result::Result<Vec<Change>, &'static str> {
    let Columns { ids, space, .. } = Columns::of(&scenario.topology);
    if space.graph.is_some() || space.measured.is_some() {
        return Ok(Vec::new());
    } else if space.globe_radius_ms.is_some() || space.axes.len() < 2 {
        return Err("the nodes keep their positions, since those do not lie in a plane");
    }
    let moved = |id: &str| {
        let it = measured.coordinates.get(id).filter(|it| it.error <= MAX_ERROR)?;
        let mut position = vec![it.x_ms, it.y_ms];
        position.resize(space.axes.len(), 0.0);
        Some(Change::update_node(id).at(position).height_ms(it.height_ms))
    };
    let all: Option<_> = ids.iter().map(moved).collect();
    all.ok_or("the nodes keep their positions until each has a worker whose coordinate has settled")
}

/// A change could only give a node one source of a stream.
fn set_rates(measured: &Measurements, scenario: &mut Scenario) {
    for stream in &mut scenario.streams {
        let Some(rates) = measured.rates.get(&stream.name) else { continue };
        for (ordinal, source) in ordinals(stream).into_iter().zip(&mut stream.sources) {
            let name = source_name(scenario.topology.id(source.node), ordinal);
            source.rate = rates.get(&name).map_or(source.rate, |rate| rate.min(MAX_WEIGHT));
        }
    }
}

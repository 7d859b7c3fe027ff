//! A topology at one moment, or a part of it, with what has failed.

use std::collections::{BTreeSet, VecDeque};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use tributary_engine::{self as engine, Workload};
use tributary_formats::{ChangeFile, Contents, ScenarioFile};
use tributary_model::wording::quoted;
use tributary_model::{Change, Columns, IdIndex, NodeId, Scenario, Sink};
use tributary_network::changes;

use super::{Overlay, Source};
use crate::error::{Code, Result, bad_input};

/// The shortest routes to the latest sinks are kept, up to so many nodes in all.
const MOST_ROUTED: usize = 20_000_000;

pub(crate) const PLAN_ONLY: &str = "this topology is only for planning, since it names a file or an address that the coordinator's --allow-files and --allow-address do not allow";

/// For each live node, the next on its shortest route.
type NextHops = Arc<[Option<u32>]>;

/// Never changed: a write makes a new one.
pub(crate) struct Network {
    pub(crate) name: String,
    /// With the failed nodes, which come back as they were.
    pub(crate) whole: Arc<Scenario>,
    /// Without them, and under the overlay. Plans number nodes as this does.
    pub(crate) live: Arc<Scenario>,
    /// No query yet, on `live`.
    pub(crate) workload: Workload,
    pub(crate) failures: Failures,
    /// Where every result goes, whatever `INTO` says.
    pub(crate) sink: Option<String>,
    /// Whether it has only some of the nodes.
    pub(crate) is_extract: bool,
    pub(crate) is_plan_only: bool,
    /// The positions in `whole` of the nodes that have failed, in order.
    pub(super) failed: Vec<usize>,
    /// By position in `whole`, each node's [key](super::NetworkLog), in ascending order. Empty if that is its position.
    pub(super) keys: Vec<u32>,
    pub(super) index: OnceLock<IdIndex>,
    pub(super) routes: Mutex<VecDeque<(NodeId, NextHops)>>,
}

/// What is out of service.
#[derive(Clone, Default)]
pub(crate) struct Failures {
    pub(crate) by_hand: BTreeSet<String>,
    pub(crate) overlay: Overlay,
}

/// How large a network is.
#[derive(Clone, Copy)]
pub(crate) struct Size {
    pub(crate) nodes: usize,
    pub(crate) live_nodes: usize,
    pub(crate) live_links: usize,
}

impl Size {
    /// After a part of it has gone from one size to another.
    pub(super) fn changed_by(self, before: Self, after: Self) -> Self {
        Self {
            nodes: self.nodes + after.nodes - before.nodes,
            live_nodes: self.live_nodes + after.live_nodes - before.live_nodes,
            live_links: self.live_links + after.live_links - before.live_links,
        }
    }
}

impl Failures {
    fn sets(&self) -> [&BTreeSet<String>; 3] {
        [&self.by_hand, &self.overlay.down, &self.overlay.stranded]
    }

    pub(super) fn has_failed(&self, id: &str) -> bool {
        self.sets().iter().any(|set| set.contains(id))
    }

    /// The nodes of which the two say different things. Nothing if they cut different links.
    pub(super) fn differences<'a>(&'a self, other: &'a Self) -> Option<BTreeSet<&'a str>> {
        let sets = self.sets().into_iter().zip(other.sets());
        let (ours, theirs) = (&self.overlay.limits, &other.overlay.limits);
        let limited =
            ours.keys().chain(theirs.keys()).filter(|id| ours.get(*id) != theirs.get(*id));
        let all = sets.flat_map(|(a, b)| a.symmetric_difference(b)).chain(limited);
        (self.overlay.cut == other.overlay.cut).then(|| all.map(String::as_str).collect())
    }

    /// Without the failed nodes that are not among these.
    pub(super) fn among<'a>(&self, ids: impl Iterator<Item = &'a str> + Clone) -> Self {
        let [by_hand, down, stranded] =
            self.sets().map(|set| ids.clone().filter_map(|id| set.get(id).cloned()).collect());
        let (cut, limits) = (self.overlay.cut.clone(), self.overlay.limits.clone());
        Self { by_hand, overlay: Overlay { down, cut, limits, stranded } }
    }
}

impl Network {
    pub(crate) fn new(source: &Source, file: ScenarioFile) -> Result<Self> {
        let (mut scenario, mut sink) =
            (Contents::of(&file).scenario().clone(), source.sink.clone());
        let usual = file.sink(sink.as_deref());
        match usual {
            Err(error) if sink.is_some() => return Err(error.into()),
            // As one of the scenario's, it cannot leave, and `move-sink` moves it.
            Ok(node) if scenario.sinks.is_empty() => {
                scenario.sinks.push(Sink { name: scenario.topology.id(node).to_owned(), node });
                sink = None;
            }
            _ => {}
        }
        let (name, whole) = (source.topology.name.clone(), Arc::new(scenario));
        let (live, workload, is_plan_only) =
            (whole.clone(), Workload::new(file), source.is_plan_only);
        let (failures, is_extract, failed, keys, index, routes) = Default::default();
        let bare = Self {
            name,
            whole,
            live,
            workload,
            failures,
            sink,
            is_extract,
            is_plan_only,
            failed,
            keys,
            index,
            routes,
        };
        bare.with(bare.whole.clone(), Failures::default())
    }

    pub(crate) fn parse_changes(&self, text: &[u8]) -> Result<ChangeFile> {
        let table = self.workload.file().table();
        Ok(ChangeFile::parse("the changes", text.to_vec(), table)?)
    }

    /// Another topology, in which the same has failed.
    pub(crate) fn on(&self, whole: Scenario) -> Result<Self> {
        self.with(Arc::new(whole), self.failures.clone())
    }

    /// A topology in which exactly this has failed, as far as it exists.
    pub(crate) fn with(&self, whole: Arc<Scenario>, mut failures: Failures) -> Result<Self> {
        let mut sinks = whole.sinks.iter().map(|sink| whole.topology.id(sink.node));
        if let Some(id) = sinks.find(|id| failures.by_hand.contains(*id)) {
            return Err(bad_input(format!("{} holds a sink, so it cannot fail", quoted(id))));
        }
        let (ids, mut changes) = (&Columns::of(&whole.topology).ids, failures.overlay.fit(&whole));
        let failed: Vec<_> =
            (0..ids.len()).filter(|&at| failures.has_failed(ids.get(at))).collect();
        if failed.len() == ids.len() {
            return Err(bad_input("at least one node must stay"));
        }
        changes.extend(failed.iter().map(|&at| Change::remove_node(ids.get(at))));
        let live = match changes.is_empty() {
            true => whole.clone(),
            false => Arc::new(changes::apply(&whole, &changes)?),
        };
        let existing =
            failed.iter().map(|&at| ids.get(at)).filter(|id| failures.by_hand.contains(*id));
        failures.by_hand = existing.map(str::to_owned).collect();
        let workload = engine::Problem::from(self.workload.clone()).on(live.clone()).workload;
        let (name, sink, is_plan_only) = (self.name.clone(), self.sink.clone(), self.is_plan_only);
        let (is_extract, keys, index, routes) = Default::default();
        Ok(Self {
            name,
            whole,
            live,
            workload,
            failures,
            sink,
            is_extract,
            is_plan_only,
            failed,
            keys,
            index,
            routes,
        })
    }

    pub(super) fn keyed(self, keys: Vec<u32>) -> Self {
        Self { keys, ..self }
    }

    /// The id of the node that a tree leads to, if the topology says.
    pub(crate) fn tree_sink(&self) -> Option<&str> {
        let tree =
            engine::Problem::from(self.workload.clone()).tree_to(self.sink.as_deref()).ok()?;
        Some(self.live.topology.id(tree.sink?))
    }

    pub(crate) fn size(&self) -> Size {
        let graph = Columns::of(&self.live.topology).space.graph.as_ref();
        Size {
            nodes: self.whole.topology.node_count(),
            live_nodes: self.live.topology.node_count(),
            live_links: graph.map_or(0, |graph| graph.edges().len()),
        }
    }

    /// The nodes that have a source, and no route to any sink.
    pub(crate) fn unrouted_sources(&self) -> BTreeSet<String> {
        let Scenario { topology, streams, sinks, .. } = &*self.live;
        let Some(graph) = &Columns::of(topology).space.graph else { return BTreeSet::new() };
        let mut nodes: Vec<_> =
            streams.iter().flat_map(|it| &it.sources).map(|it| it.node).collect();
        for sink in sinks.iter().map(|sink| sink.node).collect::<BTreeSet<_>>() {
            let latencies = graph.latencies_to(sink.index() as u32);
            nodes.retain(|node| latencies[node.index()].is_infinite());
        }
        nodes.into_iter().map(|node| topology.id(node).to_owned()).collect()
    }

    /// The shortest routes to a live node.
    pub(super) fn next_hops(&self, sink: NodeId) -> NextHops {
        let mut known = self.routes.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, hops)) = known.iter().find(|it| it.0 == sink) {
            return hops.clone();
        }
        let graph = Columns::of(&self.live.topology).space.graph.as_ref();
        let hops = NextHops::from(graph.map_or(Vec::new(), |it| it.next_hops(sink.index() as u32)));
        known.push_front((sink, hops.clone()));
        known.truncate((MOST_ROUTED / hops.len().max(1)).clamp(1, 1000));
        hops
    }

    pub(crate) fn has_sink_on(&self, id: &str) -> bool {
        self.whole.sinks.iter().any(|sink| self.whole.topology.id(sink.node) == id)
    }

    /// A node's position in `whole`.
    pub(crate) fn position(&self, id: &str) -> Option<usize> {
        let ids = &Columns::of(&self.whole.topology).ids;
        self.index.get_or_init(|| IdIndex::of(ids)).find(ids, id).map(NodeId::index)
    }

    /// The same, or an error for a client.
    pub(crate) fn find(&self, id: &str) -> Result<usize> {
        let missing = || Code::NotFound.because(format!("there is no node {}", quoted(id)));
        self.position(id).ok_or_else(missing)
    }

    /// The number in `live` of the node at a position in `whole`, unless it has failed.
    pub(crate) fn live_number(&self, position: usize) -> Option<u32> {
        self.failed.binary_search(&position).err().map(|before| (position - before) as u32)
    }

    /// The key of the node at a position in `whole`.
    pub(crate) fn key_at(&self, position: usize) -> u32 {
        self.keys.get(position).copied().unwrap_or(position as u32)
    }

    /// The key of a live node.
    pub(crate) fn key(&self, number: u32) -> u32 {
        let (mut low, mut high) = (0, self.failed.len());
        while low < high {
            let middle = low.midpoint(high);
            let is_before = self.failed[middle] - middle <= number as usize;
            (low, high) = if is_before { (middle + 1, high) } else { (low, middle) };
        }
        self.key_at(number as usize + low)
    }

    /// The position in `whole` of the node with a key, if it has that node.
    pub(crate) fn position_of(&self, key: u32) -> Option<usize> {
        match self.keys.is_empty() {
            true => Some(key as usize).filter(|&it| it < self.whole.topology.node_count()),
            false => self.keys.binary_search(&key).ok(),
        }
    }

    /// The number in `live` of the node with a key.
    pub(crate) fn number_of(&self, key: u32) -> Option<u32> {
        self.live_number(self.position_of(key)?)
    }
}

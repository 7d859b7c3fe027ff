//! The topology as it is now: a file, the changes since, and what has failed.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use tributary_engine::{self as engine, Workload};
use tributary_formats::{ChangeFile, Contents, ScenarioFile};
use tributary_model::wording::quoted;
use tributary_model::{Change, Columns, NodeId, Scenario, Sink};
use tributary_network::changes;

use super::{Amendment, Overlay, Source};
use crate::error::{Code, Result, bad_input};

/// Never changed: a write makes a new one.
pub(crate) struct Network {
    pub(crate) name: String,
    /// With the failed nodes, which come back as they were.
    pub(crate) whole: Arc<Scenario>,
    /// Without them, and under the overlay. Plans and reservations number nodes as this does.
    pub(crate) live: Arc<Scenario>,
    /// No query yet, on `live`.
    pub(crate) workload: Workload,
    /// Positions in `whole`, in order: those of `failed_by_hand`, and those that are down.
    failed: Vec<usize>,
    pub(crate) failed_by_hand: BTreeSet<String>,
    pub(crate) overlay: Overlay,
    /// Where every result goes, whatever `INTO` says.
    pub(crate) sink: Option<String>,
    /// The id of the node that a tree leads to, if the topology says.
    pub(crate) tree_sink: Option<String>,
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
        let (live, workload) = (whole.clone(), Workload::new(file));
        let (failed, failed_by_hand, overlay, tree_sink) = Default::default();
        let bare =
            Self { name, whole, live, workload, failed, failed_by_hand, overlay, sink, tree_sink };
        bare.under(Overlay::default())
    }

    pub(crate) fn parse_changes(&self, text: &[u8]) -> Result<ChangeFile> {
        let table = self.workload.file().table();
        Ok(ChangeFile::parse("the changes", text.to_vec(), table)?)
    }

    pub(crate) fn after(&self, changes: &[Change]) -> Result<Self> {
        self.on(changes::apply(&self.whole, changes)?)
    }

    pub(crate) fn amended(&self, amendment: &Amendment) -> Result<Self> {
        self.on(amendment.apply(&self.whole)?)
    }

    fn on(&self, whole: Scenario) -> Result<Self> {
        self.with(Arc::new(whole), self.failed_by_hand.clone(), self.overlay.clone())
    }

    pub(crate) fn under(&self, overlay: Overlay) -> Result<Self> {
        self.failing(self.failed_by_hand.clone(), overlay)
    }

    /// The network in which exactly this has failed, as far as it exists.
    pub(crate) fn failing(&self, by_hand: BTreeSet<String>, overlay: Overlay) -> Result<Self> {
        self.with(self.whole.clone(), by_hand, overlay)
    }

    fn with(
        &self,
        whole: Arc<Scenario>,
        by_hand: BTreeSet<String>,
        mut overlay: Overlay,
    ) -> Result<Self> {
        let mut sinks = whole.sinks.iter().map(|sink| whole.topology.id(sink.node));
        if let Some(id) = sinks.find(|id| by_hand.contains(*id)) {
            return Err(bad_input(format!("{} holds a sink, so it cannot fail", quoted(id))));
        }
        let (ids, mut changes) = (&Columns::of(&whole.topology).ids, overlay.fit(&whole));
        let has_failed =
            |id| by_hand.contains(id) || overlay.down.contains(id) || overlay.stranded.contains(id);
        let failed: Vec<_> = (0..ids.len()).filter(|&at| has_failed(ids.get(at))).collect();
        if failed.len() == ids.len() {
            return Err(bad_input("at least one node must stay"));
        }
        changes.extend(failed.iter().map(|&at| Change::remove_node(ids.get(at))));
        let live = match changes.is_empty() {
            true => whole.clone(),
            false => Arc::new(changes::apply(&whole, &changes)?),
        };
        let existing = failed.iter().map(|&at| ids.get(at)).filter(|id| by_hand.contains(*id));
        let failed_by_hand = existing.map(str::to_owned).collect();
        let problem = engine::Problem::from(self.workload.clone()).on(live.clone());
        let tree_sink = problem.tree_to(self.sink.as_deref()).ok().and_then(|tree| tree.sink);
        let workload = problem.workload;
        let tree_sink = tree_sink.map(|node| live.topology.id(node).to_owned());
        let (name, sink) = (self.name.clone(), self.sink.clone());
        Ok(Self { name, whole, live, workload, failed, failed_by_hand, overlay, sink, tree_sink })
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

    pub(crate) fn has_sink_on(&self, id: &str) -> bool {
        self.whole.sinks.iter().any(|sink| self.whole.topology.id(sink.node) == id)
    }

    /// The positions in `whole` of those of some nodes that exist, in one pass.
    pub(crate) fn positions<'a>(
        &self,
        ids: impl Iterator<Item = &'a String>,
    ) -> BTreeMap<String, usize> {
        let wanted: BTreeSet<&str> = ids.map(String::as_str).collect();
        let all = Columns::of(&self.whole.topology).ids.iter().zip(0..);
        let found = all.filter(|(id, _)| wanted.contains(id)).take(wanted.len());
        found.map(|(id, position)| (id.to_owned(), position)).collect()
    }

    /// Whether plans have more nodes or more links to choose from.
    pub(crate) fn has_more_than(&self, other: &Self) -> bool {
        let [ours, theirs] = [self, other].map(|it| {
            let nodes = Columns::of(&it.live.topology);
            (nodes.ids.len(), nodes.space.graph.as_ref().map_or(0, |graph| graph.edges().len()))
        });
        ours.0 > theirs.0 || ours.1 > theirs.1
    }

    /// A node's position in `whole`.
    pub(crate) fn find(&self, id: &str) -> Result<usize> {
        let missing = || Code::NotFound.because(format!("there is no node {}", quoted(id)));
        self.whole.topology.find(id).map(NodeId::index).ok_or_else(missing)
    }

    /// The number in `live` of the node at a position in `whole`, unless it has failed.
    pub(crate) fn live_number(&self, position: usize) -> Option<u32> {
        self.failed.binary_search(&position).err().map(|before| (position - before) as u32)
    }
}

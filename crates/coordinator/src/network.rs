//! The topology as it is now: a file, the changes since, and the nodes that have failed.

use std::collections::BTreeSet;
use std::sync::Arc;

use tributary_engine::{Workload, hosting};
use tributary_formats::{ChangeFile, Contents, ScenarioFile};
use tributary_model::text::quoted;
use tributary_model::{Change, Columns, NodeId, Scenario, Sink};
use tributary_place::changed;

use crate::problem::{Code, Result, bad_input};
use crate::source::Source;

/// Never changed: a write makes a new one.
pub(crate) struct Network {
    pub(crate) name: String,
    /// With the failed nodes, which come back as they were.
    pub(crate) whole: Arc<Scenario>,
    /// Without them. Plans and books number nodes as this does.
    pub(crate) live: Arc<Scenario>,
    /// No query yet, on `live`.
    pub(crate) workload: Workload,
    /// Positions in `whole`, in order.
    failed: Vec<usize>,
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
            Err(error) if sink.is_some() => return Err(bad_input(error)),
            // As one of the scenario's, it cannot leave, and `move-sink` moves it.
            Ok(node) if scenario.sinks.is_empty() => {
                scenario.sinks.push(Sink { name: scenario.topology.id(node).to_owned(), node });
                sink = None;
            }
            _ => {}
        }
        let (name, whole) = (source.topology.name.clone(), Arc::new(scenario));
        let (live, workload) = (whole.clone(), Workload::new(file));
        let bare = Self { name, whole, live, workload, failed: Vec::new(), sink, tree_sink: None };
        bare.with(bare.whole.clone(), &BTreeSet::new())
    }

    pub(crate) fn parse_changes(&self, text: &[u8]) -> Result<ChangeFile> {
        let table = self.workload.file().table();
        ChangeFile::parse("the changes", text.to_vec(), table).map_err(bad_input)
    }

    pub(crate) fn after(&self, changes: &[Change]) -> Result<Self> {
        self.with(Arc::new(changed::apply(&self.whole, changes)?), &self.failed_ids())
    }

    /// The network in which exactly these nodes have failed, as far as they exist.
    pub(crate) fn failing(&self, ids: &BTreeSet<String>) -> Result<Self> {
        self.with(self.whole.clone(), ids)
    }

    fn with(&self, whole: Arc<Scenario>, failed_ids: &BTreeSet<String>) -> Result<Self> {
        let ids = &Columns::of(&whole.topology).ids;
        let failed: Vec<_> =
            (0..ids.len()).filter(|&at| failed_ids.contains(ids.get(at))).collect();
        let mut sinks = whole.sinks.iter().map(|sink| whole.topology.id(sink.node));
        if let Some(id) = sinks.find(|id| failed_ids.contains(*id)) {
            return Err(bad_input(format!("{} holds a sink, so it cannot fail", quoted(id))));
        }
        if failed.len() == ids.len() {
            return Err(bad_input("at least one node must stay"));
        }
        let removals: Vec<_> = failed.iter().map(|&at| Change::remove_node(ids.get(at))).collect();
        let live = match failed.is_empty() {
            true => whole.clone(),
            false => Arc::new(changed::apply(&whole, &removals)?),
        };
        let workload = hosting::moved_to(&self.workload, live.clone());
        let tree_sink = hosting::sink(&workload, self.sink.as_deref()).ok();
        let tree_sink = tree_sink.map(|node| live.topology.id(node).to_owned());
        let (name, sink) = (self.name.clone(), self.sink.clone());
        Ok(Self { name, whole, live, workload, failed, sink, tree_sink })
    }

    pub(crate) fn failed_ids(&self) -> BTreeSet<String> {
        let ids = &Columns::of(&self.whole.topology).ids;
        self.failed.iter().map(|&at| ids.get(at).to_owned()).collect()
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

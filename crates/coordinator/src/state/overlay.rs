//! What monitoring has found wrong with the network. It lies over the topology, and can be lifted.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use tributary_model::{Change, Columns, NodeId, Scenario};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Overlay {
    /// The nodes whose workers are gone.
    pub(crate) down: BTreeSet<String>,
    /// From one node to another.
    pub(crate) cut: BTreeSet<(String, String)>,
    /// The capacity that plans assume for a node that was overloaded.
    pub(crate) limits: BTreeMap<String, f64>,
    /// The sources' nodes that all this leaves without a route, while a query under `revise` goes on without them.
    #[serde(default)]
    pub(crate) stranded: BTreeSet<String>,
}

impl Overlay {
    /// Whether it lowers a node's capacity, or cuts one of its links.
    pub(super) fn limits_or_cuts(&self, id: &str) -> bool {
        self.limits.contains_key(id) || self.cut.iter().any(|(from, to)| from == id || to == id)
    }
    /// Drops what does not apply to a scenario, and returns the changes for all but `down` and `stranded`.
    pub(crate) fn fit(&mut self, whole: &Scenario) -> Vec<Change> {
        if *self == Self::default() {
            return Vec::new();
        }
        let nodes = Columns::of(&whole.topology);
        let (lookup, graph) = (nodes.ids.lookup(), nodes.space.graph.as_ref());
        let is_sink = |node: NodeId| whole.sinks.iter().any(|sink| sink.node == node);
        for failed in [&mut self.down, &mut self.stranded] {
            failed.retain(|id| lookup.find(id).is_some_and(|node| !is_sink(node)));
        }
        let mut changes = Vec::new();
        self.limits.retain(|id, limit| {
            let Some(node) = lookup.find(id) else { return false };
            changes
                .push(Change::update_node(id).capacity(limit.min(whole.topology.capacity(node))));
            true
        });
        self.cut.retain(|(from, to)| {
            let Some((sender, receiver)) = lookup.find(from).zip(lookup.find(to)) else {
                return false;
            };
            let Some(graph) = graph else {
                // No single link can be taken out here, so one end receives nothing any more.
                let ends = [(to, receiver), (from, sender)];
                let drained = ends.into_iter().find(|&(_, node)| !is_sink(node));
                changes.extend(drained.map(|(id, _)| Change::update_node(id).capacity(0.0)));
                return true;
            };
            let exists = graph.find(sender.index() as u32, receiver.index() as u32).is_some();
            changes.extend(exists.then(|| Change::remove_link(from, to)));
            exists
        });
        changes
    }
}

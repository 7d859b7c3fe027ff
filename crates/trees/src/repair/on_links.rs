//! Repairs a tree on a network of links. Each batch takes time in proportion to the network.

use tributary_model::{Change, Columns, NodeId, Progress, Request, Topology, Tree, TreeLink};
use tributary_network::changes;

use super::report::too_many_moves;
use super::{Repair, RepairError, RepairSettings};
use crate::on_links::OnLinks;

/// A valid tree, and the links that it lies on.
#[derive(Clone, Debug)]
pub struct Linked {
    /// The network.
    pub topology: Topology,
    /// The tree.
    pub tree: Tree,
}

impl Linked {
    /// Applies all of these changes or none.
    pub fn apply(
        &mut self,
        changes: &[Change],
        settings: &RepairSettings,
        progress: Progress,
    ) -> Result<Repair, RepairError> {
        let (topology, sink) =
            changes::apply_to_topology(&self.topology, self.tree.sink(), changes)?;
        let (tree, repair) =
            Self::carry_over(&topology, sink, (&self.topology, &self.tree), settings, progress)?;
        *self = Self { topology, tree };
        Ok(repair)
    }

    /// The ids of a node's parents, if there is such a node.
    pub fn parents(&self, id: &str) -> Option<impl Iterator<Item = &str>> {
        let links = self.tree.links_from(self.topology.find(id)?);
        Some(links.iter().map(|link| self.topology.id(link.parent)))
    }

    /// Lays an earlier tree, free of cycles, over today's links. Nodes are matched by id.
    pub fn carry_over(
        topology: &Topology,
        sink: NodeId,
        (old, old_tree): (&Topology, &Tree),
        settings: &RepairSettings,
        progress: Progress,
    ) -> Result<(Tree, Repair), RepairError> {
        let lookup = Columns::of(topology).ids.lookup();
        let today: Vec<Option<NodeId>> =
            old.nodes().map(|node| lookup.find(old.id(node))).collect();
        let still_there = |link: &TreeLink| {
            Some(TreeLink::new(today[link.node.index()]?, today[link.parent.index()]?, link.load))
        };
        let remains = Tree::new(sink, old_tree.links().iter().filter_map(still_there).collect());
        let request =
            Request { topology, sink, limits: settings.limits, seed: settings.seed, progress };
        let links = OnLinks::of(&request)
            .ok_or_else(|| RepairError::Unsuitable("the topology has no links".to_owned()))?;
        let placed = links.carried_over(&remains, settings.effort, settings.min_gain_ms);
        let placed = placed.map_err(RepairError::Refused)?;
        let repair =
            Repair::between((old, old_tree), (topology, &placed.tree), &today, placed.warnings);
        match settings.max_moves.filter(|&most| repair.moved.len() > most) {
            Some(most) => Err(too_many_moves(repair.moved.len(), most)),
            None => Ok((placed.tree, repair)),
        }
    }
}

//! Repairs a tree on a network of links, or one with requirements. Each batch takes time in proportion to the network.

use std::collections::BTreeMap;

use tributary_model::{
    Change, Columns, Failure, NodeId, Placed, Progress, Request, Required, Topology, Tree,
    TreeLink, check,
};
use tributary_network::changes;

use super::report::too_many_moves;
use super::{Repair, RepairError, RepairSettings};
use crate::on_links::OnLinks;
use crate::{Effort, default_tree, requirements};

/// A valid tree, and its network.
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

    /// Lays an earlier tree, free of cycles, over today's network. Nodes are matched by id.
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
        // An idle backup takes the place of a parent that has left.
        let standing_in = |&(child, backup): &(NodeId, NodeId)| {
            let parent = old_tree.links_from(child).first()?.parent;
            let is_called = today[parent.index()].is_none()
                && backup != old_tree.sink()
                && old_tree.links_from(backup).is_empty();
            is_called.then_some((
                backup,
                TreeLink::new(backup, old_tree.links_from(parent).first()?.parent, 0.0),
            ))
        };
        let standbys: BTreeMap<_, _> = old_tree.backups().iter().filter_map(standing_in).collect();
        let links = old_tree
            .links()
            .iter()
            .chain(standbys.values())
            .filter_map(still_there)
            .filter(|link| link.node != sink);
        let backups =
            old_tree.backups().iter().filter_map(|it| today[it.0.index()].zip(today[it.1.index()]));
        let remains = Tree::new(sink, links.collect()).with_backups(backups.collect());
        let request =
            Request { topology, sink, limits: settings.limits, seed: settings.seed, progress };
        let RepairSettings { effort, min_gain_ms, max_moves, .. } = *settings;
        let placed =
            match OnLinks::of(&request).filter(|_| settings.limits.requirements.are_plain()) {
                Some(links) => {
                    links.carried_over(&remains, effort, min_gain_ms).map_err(Failure::Refused)
                }
                None => requirements::carry_over(&request, &remains, effort, min_gain_ms),
            };
        let with_moves = |Placed { tree, warnings }| {
            let repair = Repair::between((old, old_tree), (topology, &tree), &today, warnings);
            (tree, repair)
        };
        let placed = placed.map_err(super::failed)?;
        let may_move = |it: &(Tree, Repair)| max_moves.is_none_or(|most| it.1.moved.len() <= most);
        let faster = min_gain_ms.and_then(|ms| faster_afresh(&request, effort, &placed.tree, ms));
        match faster.map(with_moves).filter(may_move).unwrap_or_else(|| with_moves(placed)) {
            repaired if may_move(&repaired) => Ok(repaired),
            (_, repair) => Err(too_many_moves(repair.moved.len(), max_moves.unwrap_or(0))),
        }
    }
}

/// A fresh tree, if its mean latency is lower by so much. Single moves cannot find all that a returning node offers.
fn faster_afresh(request: &Request, effort: Effort, tree: &Tree, least_ms: f64) -> Option<Placed> {
    let mean_ms = |tree| {
        let report = check(request.topology, tree, &request.limits);
        report.metrics().filter(|_| report.is_valid()).map(|it| it.latency_ms.mean)
    };
    let fresh = default_tree(request, effort).ok()?;
    let gain_ms = mean_ms(tree)? - mean_ms(&fresh.tree)?;
    (gain_ms >= least_ms.max(1e-9)).then_some(fresh)
}

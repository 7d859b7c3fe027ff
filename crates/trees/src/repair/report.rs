//! What a repair did.

use serde::Serialize;
use tributary_model::wording::{count, counted};
use tributary_model::{Message, NodeId, Setting, Topology, Tree, message, refusal};

use super::RepairError;
use super::state::State;

/// What one batch of changes did to a tree.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Repair {
    /// The nodes that were in the tree, and now send to other parents.
    pub moved: Vec<Move>,
    /// The nodes that are new in the tree: new sources, and relays that were idle.
    pub joined: Vec<Move>,
    /// The nodes that are no longer in the tree: removed ones, and relays that now are idle.
    pub left: Vec<Move>,
    /// What to know about how the tree came about.
    pub warnings: Vec<String>,
}

/// A node whose parents changed. It has several only if its stream is split.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Move {
    /// The node's id.
    pub node: String,
    /// Its parents before.
    pub from: Vec<String>,
    /// Its parents now.
    pub to: Vec<String>,
}

/// The refusal of a repair that moves more nodes than it may.
pub(super) fn too_many_moves(fewest: usize, most: usize) -> RepairError {
    let (nodes, allowed) = (counted(fewest, "node"), count(most));
    let reason =
        format!("the smallest repair that was found moves {nodes}, and {allowed} may move");
    let remedy = message!("Raise {} to {fewest}.", Setting::MaxMoves);
    RepairError::Refused(refusal(false, reason, (fewest - most) as f64, remedy))
}

impl Repair {
    /// How two trees differ. `today` has each old node's number in the new topology.
    pub(super) fn between(
        old: (&Topology, &Tree),
        new: (&Topology, &Tree),
        today: &[Option<NodeId>],
        warnings: Vec<Message>,
    ) -> Self {
        let parents = |(topology, tree): (&Topology, &Tree), node: Option<NodeId>| {
            let links = node.map_or(&[][..], |node| tree.links_from(node));
            let mut ids: Vec<String> =
                links.iter().map(|it| topology.id(it.parent).to_owned()).collect();
            ids.sort_unstable();
            ids
        };
        let mut is_new = vec![true; new.0.node_count()];
        today.iter().flatten().for_each(|node| is_new[node.index()] = false);
        let known = old.0.nodes().map(|node| (old.0.id(node), Some(node), today[node.index()]));
        let added = new.0.nodes().filter(|node| is_new[node.index()]);
        let warnings = warnings.iter().map(Message::to_string).collect();
        let mut repair = Self { warnings, ..Self::default() };
        for (id, before, now) in known.chain(added.map(|node| (new.0.id(node), None, Some(node)))) {
            let (from, to) = (parents(old, before), parents(new, now));
            let list = match (from.is_empty(), to.is_empty()) {
                _ if from == to => continue,
                (true, _) => &mut repair.joined,
                (_, true) => &mut repair.left,
                _ => &mut repair.moved,
            };
            list.push(Move { node: id.to_owned(), from, to });
        }
        repair
    }

    /// What the batch has done so far.
    pub(super) fn of(state: &State, warnings: Vec<Message>) -> Self {
        let warnings = warnings.iter().map(Message::to_string).collect();
        let mut repair = Self { warnings, ..Self::default() };
        let id = |node: u32| state.network.id(node).to_owned();
        for (&node, origin) in &state.origins {
            let list = match (origin.is_empty(), state.parts(node).next().is_none()) {
                (true, false) => &mut repair.joined,
                (false, true) => &mut repair.left,
                _ if state.has_moved(node) => &mut repair.moved,
                _ => continue,
            };
            let from = origin.iter().map(|part| id(part.0)).collect();
            let to = state.parts(node).map(|part| id(part.0)).collect();
            list.push(Move { node: id(node), from, to });
        }
        repair
    }
}

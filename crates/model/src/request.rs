//! What a tree strategy is asked, and what it answers.

use std::fmt;

use crate::ids::NodeId;
use crate::limits::Limits;
use crate::measured::Link;
use crate::message::Message;
use crate::refusal::{Refusal, cut_off};
use crate::topology::{Columns, Topology};
use crate::tree::Tree;

/// Hears what a long placement is busy with.
pub type Progress<'a> = &'a (dyn Fn(&dyn fmt::Display) + Sync);

/// A request for a tree.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// The network.
    pub topology: &'a Topology,
    /// The root, which must be one of the topology's nodes.
    pub sink: NodeId,
    /// Rules for the whole tree, with every value in range.
    pub limits: Limits,
    /// Seeds every random choice.
    pub seed: u64,
    /// Hears of each step.
    pub progress: Progress<'a>,
}

/// A strategy's tree, not yet judged.
#[derive(Clone, Debug)]
pub struct Placed {
    /// Who sends to whom.
    pub tree: Tree,
    /// What the user should know about how it came about.
    pub warnings: Vec<Message>,
}

impl Request<'_> {
    /// The refusal to give in place of a tree that has unusable links.
    pub fn unusable_links(&self, tree: &Tree) -> Option<Refusal> {
        let nodes = Columns::of(self.topology);
        nodes.space.measured.as_ref()?;
        let ends = tree.links().iter().map(|link| (link.node.index(), link.parent.index()));
        let unusable = ends.filter(|&(from, to)| nodes.space.link(from, to) == Link::Unusable);
        let mut senders: Vec<usize> = unusable.map(|(from, _)| from).collect();
        senders.dedup();
        (!senders.is_empty()).then(|| cut_off(nodes, &senders, false))
    }
}

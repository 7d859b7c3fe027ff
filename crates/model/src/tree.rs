//! The placement of one decomposable aggregation.

use crate::NodeId;

/// A stream, or a part of one, on its way from a node to its parent.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct TreeLink {
    /// The sender.
    pub node: NodeId,
    /// The aggregator, forwarder or sink that receives it.
    pub parent: NodeId,
    /// The rate on this link.
    pub load: f64,
}

impl TreeLink {
    /// A link that carries `load` from `node` to `parent`.
    #[inline]
    pub fn new(node: NodeId, parent: NodeId, load: f64) -> Self {
        Self { node, parent, load }
    }
}

/// Who sends to whom. A tree is only a claim until the judge has checked it.
#[derive(Clone, Debug, PartialEq)]
pub struct Tree {
    sink: NodeId,
    links: Vec<TreeLink>,
    /// Each node with its second parent, ordered by node.
    backups: Vec<(NodeId, NodeId)>,
}

impl Tree {
    /// A tree of these links, in any order. A split stream has one link per part.
    pub fn new(sink: NodeId, mut links: Vec<TreeLink>) -> Self {
        links.sort_unstable_by_key(|link| (link.node, link.parent));
        Self { sink, links, backups: Vec::new() }
    }

    /// The same tree with these pairs of a node and its second parent, in any order.
    #[must_use]
    pub fn with_backups(self, mut backups: Vec<(NodeId, NodeId)>) -> Self {
        backups.sort_unstable();
        backups.dedup_by_key(|pair| pair.0);
        Self { backups, ..self }
    }

    /// Each node that has a second parent, with that parent, ordered by node.
    pub fn backups(&self) -> &[(NodeId, NodeId)] {
        &self.backups
    }

    /// The node that one sends to when its parent fails.
    pub fn backup_of(&self, node: NodeId) -> Option<NodeId> {
        Some(self.backups[self.backups.binary_search_by_key(&node, |pair| pair.0).ok()?].1)
    }

    /// The root.
    pub fn sink(&self) -> NodeId {
        self.sink
    }

    /// Every link, ordered by sender and then by parent.
    pub fn links(&self) -> &[TreeLink] {
        &self.links
    }

    /// The links that leave a node: none for the sink or an idle node, several for a split stream.
    pub fn links_from(&self, node: NodeId) -> &[TreeLink] {
        let rest = &self.links[self.links.partition_point(|link| link.node < node)..];
        &rest[..rest.iter().take_while(|link| link.node == node).count()]
    }
}

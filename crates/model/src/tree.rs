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
}

impl Tree {
    /// A tree of these links, in any order. A split stream has one link per part.
    pub fn new(sink: NodeId, mut links: Vec<TreeLink>) -> Self {
        links.sort_unstable_by_key(|link| (link.node, link.parent));
        Self { sink, links }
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

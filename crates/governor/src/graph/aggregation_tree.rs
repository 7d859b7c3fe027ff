//! A tree strategy's result, as routes.

use std::rc::Rc;

use tributary_model::Tree;

use super::{Hop, Network};
use crate::NONE;

/// By singleton step and node, the tree, if the strategy found one.
pub(crate) type AggregationTrees = foldhash::HashMap<(usize, u32), Option<Rc<AggregationTree>>>;

/// The tree that a tree strategy found, as each node's parent.
pub(crate) struct AggregationTree {
    root: u32,
    as_leaf: Vec<u32>,
    /// `NONE` for a node that receives nothing.
    as_aggregator: Vec<u32>,
}

impl AggregationTree {
    /// `hosts` has the node of each member of the tree, and `nodes` is the size of the network.
    pub(crate) fn of(tree: &Tree, hosts: &[u32], nodes: usize) -> Self {
        let mut receives = vec![false; hosts.len()];
        tree.links().iter().for_each(|link| receives[link.parent.index()] = true);
        let none = vec![NONE; nodes];
        let (mut as_leaf, mut as_aggregator) = (none.clone(), none);
        for link in tree.links() {
            let parents =
                if receives[link.node.index()] { &mut as_aggregator } else { &mut as_leaf };
            parents[hosts[link.node.index()] as usize] = hosts[link.parent.index()];
        }
        Self { root: hosts[tree.sink().index()], as_leaf, as_aggregator }
    }

    pub(crate) fn aggregates(&self, node: u32) -> bool {
        self.as_aggregator[node as usize] != NONE
    }

    pub(crate) fn route(
        &self,
        network: &Network,
        mut node: u32,
        route: &mut Vec<Hop>,
        most: usize,
    ) -> bool {
        while node != self.root && route.len() < most {
            let parents = if self.aggregates(node) { &self.as_aggregator } else { &self.as_leaf };
            let parent = Some(parents[node as usize]).filter(|&parent| parent != NONE);
            let Some(hop) = parent.and_then(|parent| network.hop(node, parent)) else {
                return false;
            };
            route.push(hop);
            node = hop.to;
        }
        true
    }
}

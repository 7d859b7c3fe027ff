//! Makes an existing tree fit the limits, and changes as little of it as it can.

use tributary_model::Tree;

use super::descent::descend_gently;
use super::forest::Forest;
use super::growth::Growth;
use super::net::{NO_LINK, Net};
use super::relief::Relief;
use crate::NO_PARENT;
use crate::problem::largest_parents;

/// Each return to a wanted link frees room for others.
const ROUNDS: usize = 8;

/// The links and roles of an earlier tree, which are to be kept where they fit.
pub(super) struct Wanted {
    /// By node: a usable link, or [`NO_LINK`].
    pub(super) links: Vec<u32>,
    pub(super) merges: Vec<bool>,
}

impl Wanted {
    /// The links of a tree that still exist, and its roles. Of a split stream, the largest part.
    pub(super) fn of(net: &Net, tree: &Tree) -> Self {
        let mut loads = vec![[0.0; 2]; net.graph.node_count()];
        for link in tree.links() {
            loads[link.parent.index()][0] += link.load;
            loads[link.node.index()][1] += link.load;
        }
        let merges =
            |(node, [received, sent]): (usize, [f64; 2])| match received > 0.0 && sent > 0.0 {
                // Where both come to the same, the role says nothing.
                true if net.nodes.weight[node] + received > net.nodes.sends(node) => {
                    !net.nodes.forwards(node, received, sent)
                }
                _ => !net.merging_costs(),
            };
        let link = |(node, parent): (u32, u32)| {
            let link = (parent != NO_PARENT).then(|| net.graph.find(node, parent)).flatten();
            link.filter(|&link| net.is_usable(link)).unwrap_or(NO_LINK)
        };
        Self {
            links: net.all().zip(largest_parents(tree, loads.len())).map(link).collect(),
            merges: loads.into_iter().enumerate().map(merges).collect(),
        }
    }

    /// Attaches what is cut off, and then makes room. The tree may still not fit.
    pub(super) fn mended<'a>(&self, net: &'a Net<'a>) -> Forest<'a> {
        let grow = |minds_depth| {
            let links = Growth { wanted: &self.links, minds_room: false, minds_depth }.grow(net);
            Forest::new(net, &links, |node| self.merges[node as usize])
        };
        let mut forest =
            Some(grow(false)).filter(|it| !it.is_too_deep()).unwrap_or_else(|| grow(true));
        Relief::new(&mut forest, &self.links).mend();
        forest
    }

    /// In a tree that fits, gives nodes their wanted links back where it then still does. The others
    /// take the best links that have room.
    pub(super) fn restore(&self, forest: &mut Forest) {
        let strays =
            |forest: &Forest, node: u32| forest.slot(node).link != self.links[node as usize];
        for _ in 0..ROUNDS {
            let mut has_returned = false;
            for node in forest.top_down() {
                let (link, mark) = (self.links[node as usize], forest.mark());
                if link != NO_LINK && strays(forest, node) && forest.take(link) {
                    has_returned |= forest.fits();
                    if !forest.fits() {
                        forest.roll_back(mark);
                    }
                }
                forest.commit();
            }
            if !has_returned {
                break;
            }
        }
        let is_free: Vec<bool> = forest.net.all().map(|node| strays(forest, node)).collect();
        descend_gently(forest, &|node| if is_free[node as usize] { 0.0 } else { f64::INFINITY });
    }
}

//! Numbers a large network along a space-filling curve, so that a pass over it reads memory in order.

use rayon::prelude::*;
use tributary_model::{Columns, NodeId, Placed, Request, Topology, Tree, TreeLink};

use super::terrain::Terrain;

/// The bits of a position on the curve, and how many of a coordinate's are interleaved at once.
const KEY_BITS: usize = 36;
const STEP_BITS: usize = 6;

/// All nodes by domain, and then in Morton's order of the first three coordinates.
pub(super) fn along_curve(terrain: &Terrain) -> Vec<u32> {
    let range = |axis: &Vec<f64>| {
        axis.iter().fold((f64::MAX, f64::MIN), |(low, high), &it| (low.min(it), high.max(it)))
    };
    let axes: Vec<_> =
        terrain.nodes.space.axes.iter().take(3).map(|axis| (axis, range(axis))).collect();
    let width = axes.iter().map(|(_, (low, high))| high - low).fold(1e-300, f64::max);
    let (stride, bits) = (axes.len(), KEY_BITS / axes.len());
    let spread: [u64; 1 << STEP_BITS] = std::array::from_fn(|value| {
        (0..STEP_BITS).map(|bit| (value as u64 >> bit & 1) << (bit * stride)).sum()
    });
    let key = |node: usize| {
        let position = axes.iter().fold(0, |key, (axis, (low, _))| {
            let cell = ((axis[node] - low) / width * ((1u64 << bits) - 1) as f64) as u64;
            let step = |bit: usize| spread[(cell >> bit) as usize % spread.len()] << (bit * stride);
            key << 1 | (0..bits).step_by(STEP_BITS).map(step).sum::<u64>()
        });
        let domain = terrain.domains.map_or(0, |it| u64::from(it.of_node[node]));
        (domain << KEY_BITS | position, node as u32)
    };
    let mut keys: Vec<(u64, u32)> = (0..terrain.count()).into_par_iter().map(key).collect();
    keys.par_sort_unstable();
    keys.into_iter().map(|it| it.1).collect()
}

/// A network without links, with its nodes in the order of the curve.
pub(super) struct Renumbered {
    topology: Topology,
    /// The user's number of each node here, and the other way round.
    outer: Vec<u32>,
    inner: Vec<u32>,
}

impl Renumbered {
    pub(super) fn of(request: &Request) -> Self {
        let outer = along_curve(&Terrain::of(request));
        let mut inner = vec![0; outer.len()];
        outer.iter().zip(0..).for_each(|(&node, place)| inner[node as usize] = place);
        Self { topology: Columns::of(request.topology).reordered(&outer), outer, inner }
    }

    /// The same request on this network.
    pub(super) fn request<'a>(&'a self, request: &Request<'a>) -> Request<'a> {
        let sink = NodeId::new(self.inner[request.sink.index()]);
        Request { topology: &self.topology, sink, ..*request }
    }

    pub(super) fn inward(&self, placed: Placed) -> Placed {
        Placed { tree: renumber(&placed.tree, &self.inner), ..placed }
    }

    pub(super) fn outward(&self, placed: Placed) -> Placed {
        Placed { tree: renumber(&placed.tree, &self.outer), ..placed }
    }
}

fn renumber(tree: &Tree, numbers: &[u32]) -> Tree {
    let to = |node: NodeId| NodeId::new(numbers[node.index()]);
    let link = |it: &TreeLink| TreeLink::new(to(it.node), to(it.parent), it.load);
    let mut links: Vec<_> = tree.links().par_iter().map(link).collect();
    let mut backups: Vec<_> = tree.backups().par_iter().map(|it| (to(it.0), to(it.1))).collect();
    // A tree sorts these on one core, unless they are in order.
    links.par_sort_unstable_by_key(|it| it.node);
    backups.par_sort_unstable_by_key(|it| it.0);
    Tree::new(to(tree.sink()), links).with_backups(backups)
}

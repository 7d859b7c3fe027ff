//! Exact searches for the nearest node by latency, heights and the globe included.
//!
//! The boxes only bound latencies from below. The caller prices each node that a search meets.

use std::ops::Range;

use tributary_model::wording::count;
use tributary_model::{Columns, Failure, MAX_DIMENSIONS, Request};
use tributary_network::points::{Points, arc};

/// The most entries in a leaf.
const LEAF: usize = 12;
/// Above this many dimensions boxes exclude little, and a search meets nearly every node.
pub(super) const FEW_DIMENSIONS: usize = 8;

/// Refuses a topology on which one search per node would take minutes.
pub(super) fn check_size(strategy: &str, request: &Request) -> Result<(), Failure> {
    let dimensions = Columns::of(request.topology).space.axes.len();
    let most = match dimensions {
        0..=4 => return Ok(()),
        5..=FEW_DIMENSIONS => 200_000,
        _ => 10_000,
    };
    match request.topology.node_count() {
        nodes if nodes > most => Err(Failure::Unsuitable(format!(
            "{strategy} handles at most {} nodes in {dimensions} dimensions, not {}; use wedge, or at most 4 dimensions",
            count(most),
            count(nodes)
        ))),
        _ => Ok(()),
    }
}

/// Where a search starts.
pub(super) struct Origin {
    at: [f32; MAX_DIMENSIONS],
    height: f32,
}

impl Origin {
    pub(super) fn of(points: &Points, node: usize) -> Self {
        let mut origin = Self { at: [0.0; MAX_DIMENSIONS], height: points.height(node) };
        points.read(node, &mut origin.at);
        origin
    }

    /// A point that is no node, and so has no height.
    pub(super) fn at(point: impl Iterator<Item = f32>) -> Self {
        let mut origin = Self { at: [0.0; MAX_DIMENSIONS], height: 0.0 };
        origin.at.iter_mut().zip(point).for_each(|(at, value)| *at = value);
        origin
    }
}

/// A balanced k-d tree with a bounding box per cell. Cell 1 is the root, and cell `c` has the
/// halves `2c` and `2c + 1`.
pub(super) struct BoxTree {
    /// The node of each entry. Entries that are close in this order are close in space.
    pub(super) nodes: Vec<u32>,
    /// The position of each entry.
    pub(super) points: Points,
    /// A power of two, and the number of the first leaf.
    leaves: usize,
    /// The least and the greatest coordinate, cell by cell and axis by axis.
    extents: Vec<[f32; 2]>,
    least_height: Vec<f32>,
}

impl BoxTree {
    pub(super) fn new(points: &Points, nodes: &[u32]) -> Self {
        let leaves = nodes.len().div_ceil(LEAF).next_power_of_two();
        let mut keyed: Vec<(f32, u32)> = nodes.iter().map(|&node| (0.0, node)).collect();
        arrange(points, &mut keyed, 0..leaves, &|leaf| leaf * nodes.len() / leaves);
        let nodes: Vec<u32> = keyed.into_iter().map(|(_, node)| node).collect();
        let points = points.gather(&nodes);
        let mut tree = Self { nodes, points, leaves, extents: vec![], least_height: vec![] };
        let extents = |axis: &Vec<f32>| {
            let span = |a: [f32; 2], b: [f32; 2]| [a[0].min(b[0]), a[1].max(b[1])];
            tree.summarise(|entry| [axis[entry]; 2], span)
        };
        let by_axis: Vec<_> = tree.points.axes.iter().map(extents).collect();
        tree.extents =
            (0..2 * leaves).flat_map(|cell| by_axis.iter().map(move |axis| axis[cell])).collect();
        tree.least_height = tree.summarise(|entry| tree.points.height(entry), f32::min);
        tree
    }

    /// For each cell, the values of its entries merged into one.
    pub(super) fn summarise<T: Copy + Default>(
        &self,
        value: impl Fn(usize) -> T,
        merge: impl Fn(T, T) -> T,
    ) -> Vec<T> {
        let mut cells = vec![T::default(); 2 * self.leaves];
        for cell in (1..cells.len()).rev() {
            cells[cell] = match cell >= self.leaves {
                true => self.entries(cell).map(&value).reduce(&merge).unwrap_or_default(),
                false => merge(cells[2 * cell], cells[2 * cell + 1]),
            };
        }
        cells
    }

    /// The leaf that holds an entry.
    pub(super) fn leaf_of(&self, entry: usize) -> usize {
        self.leaves + ((entry + 1) * self.leaves - 1) / self.nodes.len()
    }

    pub(super) fn entries(&self, leaf: usize) -> Range<usize> {
        let start = |leaf: usize| (leaf - self.leaves) * self.nodes.len() / self.leaves;
        start(leaf)..start(leaf + 1)
    }

    /// The latency from a point that is no node to an entry.
    pub(super) fn latency_from(&self, origin: &Origin, entry: usize) -> f32 {
        let offsets = self.points.axes.iter().zip(&origin.at).map(|(axis, at)| axis[entry] - at);
        self.length(offsets) + self.points.height(entry)
    }

    /// The least `latency` below `within_ms` in the `open` cells, and its entry.
    pub(super) fn nearest(
        &self,
        origin: &Origin,
        mut within_ms: f32,
        open: impl Fn(usize) -> bool,
        latency: impl Fn(usize) -> f32,
    ) -> Option<(f32, usize)> {
        let mut found = None;
        self.search(origin, within_ms, open, |entry| {
            let latency_ms = latency(entry);
            if latency_ms < within_ms {
                (within_ms, found) = (latency_ms, Some((latency_ms, entry)));
            }
            within_ms
        });
        found
    }

    /// Lets `meet` see the entries of the `open` cells that may be nearer than `within_ms`. It
    /// answers each with the latency that is still of interest.
    pub(super) fn search(
        &self,
        origin: &Origin,
        mut within_ms: f32,
        open: impl Fn(usize) -> bool,
        mut meet: impl FnMut(usize) -> f32,
    ) {
        let bounded =
            |cell| (if open(cell) { self.least_ms(origin, cell) } else { f32::INFINITY }, cell);
        // One cell waits per level, and entries are counted in 32 bits.
        let (mut stack, mut waiting) = ([bounded(1); 32], 1);
        while waiting > 0 {
            waiting -= 1;
            let (least_ms, cell) = stack[waiting];
            // Ties are passed over too, or many nodes on one point would all meet each other.
            if least_ms >= within_ms {
                continue;
            }
            if cell >= self.leaves {
                self.entries(cell).for_each(|entry| within_ms = meet(entry));
                continue;
            }
            let (a, b) = (bounded(2 * cell), bounded(2 * cell + 1));
            (stack[waiting], stack[waiting + 1]) = if a.0 <= b.0 { (b, a) } else { (a, b) };
            waiting += 2;
        }
    }

    fn least_ms(&self, origin: &Origin, cell: usize) -> f32 {
        let dimensions = self.points.axes.len();
        let extents = self.extents[cell * dimensions..][..dimensions].iter();
        let gaps =
            extents.zip(&origin.at).map(|([low, high], at)| (low - at).max(at - high).max(0.0));
        self.length(gaps) + origin.height + self.least_height[cell]
    }

    fn length(&self, offsets: impl Iterator<Item = f32>) -> f32 {
        let chord = offsets.map(|offset| offset * offset).sum::<f32>().sqrt();
        self.points.globe_radius_ms.map_or(chord, |radius| arc(chord, radius))
    }
}

/// Halves the nodes of these leaves along their widest axis, down to single leaves.
fn arrange(
    points: &Points,
    keyed: &mut [(f32, u32)],
    leaves: Range<usize>,
    start: &(impl Fn(usize) -> usize + Sync),
) {
    let width = |axis: &&Vec<f32>| {
        let sample = keyed.iter().step_by(keyed.len().div_ceil(32));
        let sample = sample.map(|&(_, node)| axis[node as usize]);
        (sample.clone().fold(f32::MIN, f32::max) - sample.fold(f32::MAX, f32::min)).abs().to_bits()
    };
    if leaves.len() < 2 {
        return;
    }
    let Some(axis) = points.axes.iter().max_by_key(width) else { return };
    keyed.iter_mut().for_each(|(key, node)| *key = axis[*node as usize]);
    let middle = leaves.start + leaves.len() / 2;
    let split = start(middle) - start(leaves.start);
    keyed.select_nth_unstable_by(split, |a, b| a.0.total_cmp(&b.0));
    let (below, above) = keyed.split_at_mut(split);
    let mut lower = || arrange(points, below, leaves.start..middle, start);
    let mut upper = || arrange(points, above, middle..leaves.end, start);
    if split > 4096 {
        rayon::join(lower, upper);
    } else {
        lower();
        upper();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_entry_is_in_its_leaf() {
        for count in [1, 12, 13, 100, 777] {
            let axis = (0..count).map(|node| (node * 37 % 101) as f32).collect();
            let points = Points { axes: vec![axis], ..Points::default() };
            let tree = BoxTree::new(&points, &(0..count).collect::<Vec<u32>>());
            assert!((0..count as usize).all(|at| tree.entries(tree.leaf_of(at)).contains(&at)));
        }
    }
}

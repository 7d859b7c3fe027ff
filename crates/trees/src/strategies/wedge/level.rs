//! The levels of the construction: each wedge settles most of its nodes, and sends a few up.

use rayon::prelude::*;

use super::settle::{Settled, Style, settle};
use crate::anneal::{MAX_MEMBERS, Member, directions};
use crate::{NO_PARENT, TreeProblem};

/// The nodes of a wedge. More would make the search for a parent slower, fewer the tree deeper.
const WEDGE_NODES: usize = 400;
/// Where few nodes can aggregate, a wedge widens until it has about this many of them.
const WEDGE_GAINERS: usize = 32;

/// See [`block_size`].
const BLOCK_NODES: usize = 40_000;

/// A tree whose top is still missing.
pub(super) struct Level {
    /// The nodes that still need a parent, from the inside out.
    pub(super) members: Vec<Member>,
    /// The parents of all others.
    pub(super) parents: Vec<u32>,
    /// The aggregators so far.
    pub(super) aggregators: u32,
}

/// Settles level after level, until what is left can be placed as one piece.
/// Without a style, that is all the nodes.
pub(super) fn climb(
    problem: &TreeProblem,
    style: Option<Style>,
    charge_ms: f32,
    is_hurried: bool,
) -> Level {
    let mut nodes: Vec<u32> = (0..problem.node_count() as u32).collect();
    nodes.remove(problem.sink as usize);
    let useful =
        |&node: &u32| problem.is_source[node as usize] || problem.capacity[node as usize] > 0;
    nodes.retain(useful);
    // Above the first level, a node's entry in `parents` is its place among `members`.
    let parents = vec![NO_PARENT; problem.node_count()];
    let mut level = Level { members: Vec::new(), parents, aggregators: 0 };
    let (mut widening, mut number) = (1, 1);
    // The top needs two links of the depth.
    while let Some(style) = style
        && nodes.len() >= MAX_MEMBERS
        && number + 2 <= problem.max_depth
    {
        let member = |&node: &u32| level.member(problem, node);
        let gains = |node: &&u32| member(node).gain() > 1.0;
        let gainers: usize =
            nodes.par_chunks(4096).map(|nodes| nodes.iter().filter(gains).count()).sum();
        let sparse = WEDGE_GAINERS * nodes.len() / gainers.max(1);
        let usual = match number {
            1 => (nodes.len() / 64).clamp(128, WEDGE_NODES),
            _ => (nodes.len() / 32).clamp(128, 4 * WEDGE_NODES),
        };
        let size = usual.max(sparse) * widening;
        if size >= nodes.len() {
            break;
        }
        let in_blocks = is_hurried && (number, widening, size) == (1, 1, WEDGE_NODES);
        let block = if in_blocks { block_size(problem, &nodes) } else { nodes.len() };
        let settle_block = |block: &[u32]| -> Vec<Settled> {
            let settle = |wedge: &[u32]| {
                settle(problem, wedge.iter().map(member).collect(), style, number, charge_ms)
            };
            directions::arrange(&problem.points, block, size).par_chunks(size).map(settle).collect()
        };
        let wedges: Vec<Settled> = nodes.par_chunks(block).flat_map_iter(settle_block).collect();
        let promoted = || wedges.iter().flat_map(|wedge| &wedge.promoted);
        if 2 * promoted().count() > nodes.len() || !has_room(problem, promoted()) {
            widening *= 8;
            continue;
        }
        level.absorb(wedges);
        nodes = level.members.iter().map(|member| member.node).collect();
        number += 1;
    }
    level.members = nodes.iter().map(|&node| level.member(problem, node)).collect();
    level.members.sort_by_key(|member| member.floor_ms.to_bits());
    level
}

/// How many consecutive nodes are cut into wedges together.
///
/// Within a block, all that a wedge reads is in the processor's cache, and so are the parents that
/// the judge and the writers look up. In two dimensions its wedges are still thin. But each block
/// must have its share of the room, which it has not if a table lists all servers first.
fn block_size(problem: &TreeProblem, nodes: &[u32]) -> usize {
    let size = nodes.len().div_ceil((nodes.len() / BLOCK_NODES).max(1));
    let supply = |block: &[u32]| {
        let members = block.iter().step_by(5).map(|&node| Member::of(problem, node));
        let add = |sums: [f64; 3], it: Member| {
            let (gains, room, load) =
                (f64::from(it.gain() > 1.0), f64::from(it.room), f64::from(it.load()));
            [sums[0] + gains, sums[1] + room, sums[2] + load]
        };
        let [gainers, room, load] = members.fold([0.0; 3], add);
        [gainers / block.len() as f64, room / load.max(1.0)]
    };
    let supplies: Vec<[f64; 2]> = nodes.par_chunks(size).map(supply).collect();
    let has_share = |kind: usize| {
        let mean = supplies.iter().map(|supply| supply[kind]).sum::<f64>() / supplies.len() as f64;
        supplies.iter().all(|supply| supply[kind] >= 0.75 * mean)
    };
    let is_even = has_share(0) && has_share(1);
    if is_even && problem.dimensions() <= 2 { size } else { nodes.len() }
}

/// Whether these members bring more room than they need. They do not when capacity lies in other
/// directions than load.
fn has_room<'a>(problem: &TreeProblem, members: impl Iterator<Item = &'a Member>) -> bool {
    let net = |member: &Member| match i64::from(member.room) - i64::from(member.send) {
        net if net > 0 => net,
        _ => -i64::from(member.load()),
    };
    members.map(net).sum::<i64>() + i64::from(problem.capacity[problem.sink as usize]) >= 0
}

impl Level {
    #[inline(always)]
    fn member(&self, problem: &TreeProblem, node: u32) -> Member {
        match self.members.is_empty() {
            true => Member::of(problem, node),
            false => self.members[self.parents[node as usize] as usize],
        }
    }

    fn absorb(&mut self, wedges: Vec<Settled>) {
        self.members.clear();
        for wedge in wedges {
            wedge.links.iter().for_each(|&(node, parent)| self.parents[node as usize] = parent);
            self.members.extend(wedge.promoted);
            self.aggregators += wedge.aggregators;
        }
        for (member, place) in self.members.iter().zip(0..) {
            self.parents[member.node as usize] = place;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use tributary_network::{Generator, Regime, Shape};

    #[test]
    fn blocks_are_used_unless_the_rows_are_ordered_by_room() {
        for (shape, size) in [(Shape::Blobs, BLOCK_NODES), (Shape::Fog, 400_000)] {
            let generator = Generator::new(400_000).regime(Regime::Heavy).shape(shape);
            let topology = generator.build().unwrap();
            let problem = TreeProblem::new(&topology, topology.find("sink").unwrap());
            assert_eq!(block_size(&problem, &(0..400_000).collect::<Vec<u32>>()), size, "{shape}");
        }
    }
}

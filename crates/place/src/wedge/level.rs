//! The levels of the construction: each wedge settles most of its nodes, and sends a few up.

use rayon::prelude::*;

use super::directions;
use super::settle::{Settled, Style, settle};
use crate::piece::Member;
use crate::refine::MAX_MEMBERS;
use crate::{NO_PARENT, Problem};

/// The nodes of a wedge. More would make the search for a parent slower, fewer the tree deeper.
const WEDGE_NODES: usize = 400;
/// Where few nodes can aggregate, a wedge widens until it has about this many of them.
const WEDGE_GAINERS: usize = 32;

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
pub(super) fn climb(problem: &Problem, style: Option<Style>, charge_ms: f32) -> Level {
    let all = (0..problem.node_count() as u32).into_par_iter().filter(|&node| node != problem.sink);
    let useful =
        |&node: &u32| problem.is_source[node as usize] || problem.capacity[node as usize] > 0;
    let mut nodes: Vec<u32> = all.filter(useful).collect();
    // Above the first level, a node's entry in `parents` is its place among `members`.
    let mut level = Level {
        members: Vec::new(),
        parents: vec![NO_PARENT; problem.node_count()],
        aggregators: 0,
    };
    let (mut widening, mut number) = (1, 1);
    // The top needs two links of the depth.
    while let Some(style) = style
        && nodes.len() >= MAX_MEMBERS
        && number + 2 <= problem.max_depth
    {
        let member = |&node: &u32| level.member(problem, node);
        let gainers = nodes.par_iter().filter(|node| member(node).gain() > 1.0).count();
        let sparse = WEDGE_GAINERS * nodes.len() / gainers.max(1);
        let size = (nodes.len() / 64).clamp(128, WEDGE_NODES).max(sparse) * widening;
        if size >= nodes.len() {
            break;
        }
        let wedges: Vec<Settled> = directions::arrange(&problem.points, &nodes, size)
            .par_chunks(size)
            .map(|wedge| {
                settle(problem, wedge.iter().map(member).collect(), style, number, charge_ms)
            })
            .collect();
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

/// Whether these members bring more room than they need. They do not when capacity lies in other
/// directions than load.
fn has_room<'a>(problem: &Problem, members: impl Iterator<Item = &'a Member>) -> bool {
    let net = |member: &Member| match i64::from(member.room) - i64::from(member.send) {
        net if net > 0 => net,
        _ => -i64::from(member.load()),
    };
    members.map(net).sum::<i64>() + i64::from(problem.capacity[problem.sink as usize]) >= 0
}

impl Level {
    fn member(&self, problem: &Problem, node: u32) -> Member {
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

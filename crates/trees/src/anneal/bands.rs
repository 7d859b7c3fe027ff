//! Cuts a tree that is too large to anneal at once into pieces that cannot disturb each other.
//!
//! A band holds the nodes whose subtrees have a number of sources within some range. What lies
//! above it stays fixed and anchors it; what lies below it stays with its parent.

use std::collections::HashMap;
use std::ops::Range;

use super::directions;
use super::piece::{Member, Piece};
use crate::problem::top_down;
use crate::{NO_PARENT, TreeProblem};

/// How many nodes from below join the top band, in case they would serve better up there.
const RECRUITS: usize = 256;

/// A piece, and the parents that its members have in the tree.
pub(super) type Cut = (Piece, Vec<u32>);

/// The load, depth and latency of each node of a tree, from which its bands are cut.
pub(super) struct Survey<'a> {
    problem: &'a TreeProblem,
    parents: &'a [u32],
    order: Vec<u32>,
    /// The sources at and below a node.
    mass: Vec<u32>,
    /// The most links below a node.
    height: Vec<u32>,
    depth: Vec<u32>,
    latency_ms: Vec<f32>,
    spare: Vec<i64>,
}

impl<'a> Survey<'a> {
    /// Also takes the relays that carry nothing out of the tree.
    pub(super) fn of(problem: &'a TreeProblem, parents: &'a mut [u32]) -> Self {
        let mut order = top_down(problem.sink, parents);
        let mut mass: Vec<u32> = problem.is_source.iter().map(|&source| source.into()).collect();
        let mut spare: Vec<i64> = problem.capacity.iter().map(|&units| units.into()).collect();
        let (mut height, mut depth) = (vec![0; parents.len()], vec![0; parents.len()]);
        for node in order.iter().rev().map(|&node| node as usize) {
            let parent = parents[node] as usize;
            if mass[node] == 0 {
                parents[node] = NO_PARENT;
                continue;
            }
            mass[parent] += mass[node];
            spare[parent] -= i64::from(problem.send[node]);
            height[parent] = height[parent].max(height[node] + 1);
        }
        order.retain(|&node| mass[node as usize] > 0);
        for &node in &order {
            depth[node as usize] = depth[parents[node as usize] as usize] + 1;
        }
        let latency_ms = problem.latencies(&order, parents);
        Self { problem, parents, order, mass, height, depth, latency_ms, spare }
    }

    pub(super) fn depth(&self) -> u32 {
        self.height[self.problem.sink as usize]
    }

    /// The `count` nodes that carry the most, and some recruits; or all, if they are no more.
    pub(super) fn top(&self, count: usize, charge_ms: f32) -> Vec<Cut> {
        let problem = self.problem;
        let mut nodes = self.order.clone();
        // Stable, so that a parent stays ahead of a child that carries the same.
        nodes.sort_by_key(|&node| !self.mass[node as usize]);
        nodes.truncate(count);
        let mut inside = vec![false; self.parents.len()];
        nodes.iter().chain([&problem.sink]).for_each(|&node| inside[node as usize] = true);
        let merit = |&node: &u32| {
            let room = self.spare[node as usize] as f32 / problem.send[node as usize] as f32;
            !(room / (problem.to_sink[node as usize] + charge_ms)).to_bits()
        };
        let outside = (0..inside.len() as u32).filter(|&node| !inside[node as usize]);
        let mut recruits: Vec<u32> =
            outside.filter(|&node| self.spare[node as usize] > 0).collect();
        recruits.sort_by_cached_key(merit);
        for mut node in recruits {
            while node != NO_PARENT && !std::mem::replace(&mut inside[node as usize], true) {
                nodes.push(node);
                node = self.parents[node as usize];
            }
            if nodes.len() >= count + RECRUITS {
                break;
            }
        }
        self.cuts(vec![nodes], &inside, charge_ms)
    }

    /// The band of these masses, in pieces of about `size` nodes that lie in one direction.
    pub(super) fn band(&self, masses: Range<u32>, size: usize, charge_ms: f32) -> Vec<Cut> {
        let mut inside: Vec<bool> = self.mass.iter().map(|mass| masses.contains(mass)).collect();
        inside[self.problem.sink as usize] = false;
        // Each subtree within the band goes, whole, where its root goes.
        let mut root: Vec<u32> = (0..inside.len() as u32).collect();
        let mut counts = vec![0; inside.len()];
        for node in self.order.iter().map(|&node| node as usize) {
            let parent = self.parents[node] as usize;
            root[node] = if inside[parent] { root[parent] } else { root[node] };
        }
        let is_useful = |node: usize| self.mass[node] > 0 || self.spare[node] > 0;
        let all = || (0..inside.len()).filter(|&node| inside[node] && is_useful(node));
        all().for_each(|node| counts[root[node] as usize] += 1);
        let roots: Vec<u32> = all().filter(|&node| counts[node] > 0).map(|at| at as u32).collect();
        let (mut groups, mut filled) = (vec![Vec::new()], 0);
        for root in directions::arrange(&self.problem.points, &roots, 8) {
            if filled >= size {
                groups.push(Vec::new());
                filled = 0;
            }
            filled += std::mem::replace(&mut counts[root as usize], groups.len() - 1);
        }
        all().for_each(|node| groups[counts[root[node] as usize]].push(node as u32));
        self.cuts(groups, &inside, charge_ms)
    }

    fn cuts(&self, groups: Vec<Vec<u32>>, inside: &[bool], charge_ms: f32) -> Vec<Cut> {
        let problem = self.problem;
        // Each node with all that stays below it.
        let mut members: Vec<Member> =
            (0..inside.len() as u32).map(|node| Member::of(problem, node)).collect();
        for node in self.order.iter().map(|&node| node as usize).filter(|&node| !inside[node]) {
            let parent = &mut members[self.parents[node] as usize];
            parent.mass += self.mass[node];
            parent.room = parent.room.saturating_sub(problem.send[node]);
            parent.tail = parent.tail.max(self.height[node] + 1);
        }
        let aggregators = self.order.iter().filter(|&&node| self.height[node as usize] > 0).count();
        let mut unused = problem.max_aggregators.saturating_sub(aggregators as u32);
        let mut unclaimed = self.spare.clone();
        let mut cuts = Vec::new();
        for (group, left) in groups.iter().zip((1..=groups.len() as u32).rev()) {
            let (mut piece, parents) = self.cut(group, &members, &mut unclaimed, charge_ms);
            let counts =
                |&&node: &&u32| self.height[node as usize] > 0 && members[node as usize].tail == 0;
            piece.max_aggregators = group.iter().filter(counts).count() as u32 + unused / left;
            unused -= unused / left;
            cuts.push((piece, parents));
        }
        cuts
    }

    /// An anchor offers what the piece uses of it. Its spare room goes to the first piece that asks.
    fn cut(&self, group: &[u32], all: &[Member], unclaimed: &mut [i64], charge_ms: f32) -> Cut {
        let mut places: HashMap<u32, usize> = group.iter().copied().zip(0..).collect();
        let mut anchors = vec![(self.problem.sink, 0)];
        places.insert(self.problem.sink, group.len());
        for &node in group.iter().filter(|&&node| self.parents[node as usize] != NO_PARENT) {
            let parent = self.parents[node as usize];
            let place = *places.entry(parent).or_insert_with(|| {
                anchors.push((parent, 0));
                group.len() + anchors.len() - 1
            });
            if let Some(anchor) = place.checked_sub(group.len()) {
                anchors[anchor].1 += i64::from(self.problem.send[node as usize]);
            }
        }
        let anchor = |&(node, used): &(u32, i64)| {
            let spare = unclaimed[node as usize];
            unclaimed[node as usize] = spare.min(0);
            let (room, floor_ms) = ((used + spare).max(0) as u32, self.latency_ms[node as usize]);
            Member { node, room, floor_ms, send: 1, ..Member::default() }
        };
        let members =
            anchors.iter().map(anchor).chain(group.iter().map(|&node| all[node as usize]));
        let depths = anchors.iter().map(|&(node, _)| self.depth[node as usize]).collect();
        let piece = Piece::new(self.problem, members.collect(), depths, charge_ms);
        // The anchors were numbered last, and go first.
        let place = |node| places.get(&node).map(|place| (place + anchors.len()) % places.len());
        let parent =
            |&node: &u32| place(self.parents[node as usize]).map_or(NO_PARENT, |at| at as u32);
        (piece, anchors.iter().map(|_| NO_PARENT).chain(group.iter().map(parent)).collect())
    }
}

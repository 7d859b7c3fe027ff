//! One run of NEMO: virtual placement and mapping, level by level, until the sink can take the rest.

use tributary_network::random::draw;

use super::grouping;
use crate::TreeProblem;
use crate::strategies::box_tree::{BoxTree, Origin};
use crate::strategies::nemo_sgd::MAX_LEVELS;
use crate::strategies::vacancies::Vacancies;

/// A run gives up after this many levels in a row that leave no less load than an earlier one.
const MAX_STALLS: u32 = 4;

/// A stream, or a part of one.
#[derive(Clone, Copy)]
pub(super) struct Link {
    pub(super) node: u32,
    pub(super) parent: u32,
    pub(super) units: u32,
}

/// What all runs of a sweep share.
pub(super) struct Setup<'a> {
    /// Its nodes are numbered as the entries of `tree`.
    pub(super) problem: &'a TreeProblem,
    pub(super) tree: &'a BoxTree,
    /// The first level's groups.
    pub(super) groups: Vec<Vec<u32>>,
    /// A candidate with less free capacity than this is passed over.
    pub(super) least_room: u32,
    pub(super) may_split: bool,
    pub(super) seed: u32,
}

impl Setup<'_> {
    /// The links of a tree, with every link into a node before those out of it.
    pub(super) fn run(&self, step: f32, merge_factor: f32) -> Option<Vec<Link>> {
        let problem = self.problem;
        let mut run = Run::new(self);
        let mut groups = self.groups.clone();
        let mut streams = groups.concat();
        let (mut least_load, mut stalls) = (u32::MAX, 0);
        for level in 0..MAX_LEVELS {
            let load: u32 = streams.iter().map(|&node| problem.send[node as usize]).sum();
            if load <= problem.capacity[problem.sink as usize] {
                return Some(run.finish(&streams));
            }
            (least_load, stalls) =
                if load < least_load { (load, 0) } else { (least_load, stalls + 1) };
            if stalls == MAX_STALLS {
                break;
            }
            if level > 0 {
                // The nudge keeps 0.7 × 10 from rounding down to 6.
                let count = (merge_factor * groups.len().min(streams.len()) as f32 + 1e-3) as usize;
                groups = grouping::groups(&problem.points, &streams, count, draw(self.seed, level));
            }
            for group in &mut groups {
                let rest_point = self.rest_point(group, step);
                run.map(group, &rest_point);
            }
            streams = run.close_level();
        }
        None
    }

    /// Phase 2: springs to the group and to the sink, which is the origin, rest at
    /// centroid + step · (sink − centroid). The authors' step is our setting `pull`.
    fn rest_point(&self, group: &[u32], step: f32) -> Origin {
        let axes = self.problem.points.axes.iter();
        Origin::at(axes.map(|axis| (1.0 - step) * grouping::mean(axis, group)))
    }
}

struct Run<'a> {
    setup: &'a Setup<'a>,
    free: Vacancies<'a>,
    /// A link that was dropped stays, with 0 units.
    links: Vec<Link>,
    /// Where each node's latest links start.
    first_link: Vec<usize>,
    /// The streams of the next level, as a list and node by node.
    promoted: Vec<u32>,
    is_promoted: Vec<bool>,
}

impl<'a> Run<'a> {
    fn new(setup: &'a Setup<'a>) -> Self {
        let mut room = setup.problem.capacity.clone();
        room[setup.problem.sink as usize] = 0;
        Self {
            setup,
            links: Vec::with_capacity(room.len()),
            first_link: vec![usize::MAX; room.len()],
            promoted: Vec::new(),
            is_promoted: vec![false; room.len()],
            free: Vacancies::new(setup.tree, room),
        }
    }

    /// Phase 3: fills the nodes nearest to the rest point, with the members farthest from the sink first.
    fn map(&mut self, group: &mut [u32], rest_point: &Origin) {
        if let [alone] = *group {
            return self.promote(alone);
        }
        let Setup { problem, least_room, may_split, .. } = *self.setup;
        group.sort_unstable_by_key(|&node| (!problem.to_sink[node as usize].to_bits(), node));
        let mut filling = None;
        for &member in &*group {
            let mut left = problem.send[member as usize];
            while left > 0 && !self.is_promoted[member as usize] {
                filling = filling
                    .filter(|&node| self.free.room(node) >= least_room)
                    .or_else(|| self.candidate(rest_point, least_room));
                let parent = match filling {
                    Some(node) if !may_split && self.free.room(node) < left => {
                        self.candidate(rest_point, left)
                    }
                    fits => fits,
                };
                // A member that finds no room, or finds itself, waits for the next level.
                let parent = parent.map_or(member, |node| node as u32);
                self.promote(parent);
                if parent != member {
                    left -= self.link(member, parent, left);
                }
            }
        }
    }

    fn candidate(&self, rest_point: &Origin, need: u32) -> Option<usize> {
        self.free.nearest(rest_point, need, |node| self.setup.tree.latency_from(rest_point, node))
    }

    /// Sends as much of `units` as the parent has room for, and returns how much that is.
    fn link(&mut self, node: u32, parent: u32, units: u32) -> u32 {
        let room = self.free.room(parent as usize);
        if units == self.setup.problem.send[node as usize] {
            self.first_link[node as usize] = self.links.len();
        }
        let units = units.min(room);
        // A full parent regains room when a child is promoted, and may then get a second part.
        let parts = &mut self.links[self.first_link[node as usize]..];
        match parts.iter_mut().find(|part| part.parent == parent) {
            Some(part) => part.units += units,
            None => self.links.push(Link { node, parent, units }),
        }
        self.free.set_room(parent as usize, room - units);
        units
    }

    /// Makes a node a stream of the next level. It drops its parents, so no cycle can form.
    fn promote(&mut self, node: u32) {
        if std::mem::replace(&mut self.is_promoted[node as usize], true) {
            return;
        }
        self.promoted.push(node);
        let first = std::mem::replace(&mut self.first_link[node as usize], usize::MAX);
        for link in self.links.iter_mut().skip(first).take_while(|link| link.node == node) {
            let parent = link.parent as usize;
            self.free.set_room(parent, self.free.room(parent) + std::mem::take(&mut link.units));
        }
    }

    fn close_level(&mut self) -> Vec<u32> {
        let mut streams = std::mem::take(&mut self.promoted);
        streams.iter().for_each(|&node| self.is_promoted[node as usize] = false);
        streams.sort_unstable();
        streams
    }

    /// Links the last streams to the sink, and leaves out the relays that all their children left.
    fn finish(self, streams: &[u32]) -> Vec<Link> {
        let (problem, mut links) = (self.setup.problem, self.links);
        let to_sink =
            |&node| Link { node, parent: problem.sink, units: problem.send[node as usize] };
        links.extend(streams.iter().map(to_sink));
        let mut carries = problem.is_source.clone();
        links.retain(|link| {
            let needed = link.units > 0 && carries[link.node as usize];
            carries[link.parent as usize] |= needed;
            needed
        });
        links
    }
}

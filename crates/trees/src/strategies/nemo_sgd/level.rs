//! One level of the tree: the three phases, over the streams that have no parent yet.

use std::sync::OnceLock;

use rayon::prelude::*;

use super::grid::{Grid, Near, keep_nearest};
use super::sgd::{BANDWIDTH_RANK, NEIGHBOURS, Objective, norm};
use super::{Tuning, draw, kmeans};

/// What the phases of one level share.
pub(super) struct Level<'a> {
    pub(super) grid: &'a Grid,
    pub(super) tuning: &'a Tuning,
    pub(super) within_group: bool,
    pub(super) seed: u32,
    /// The capacity that each node has left.
    pub(super) free: &'a [u32],
    /// About how many sources each node's stream stands for.
    pub(super) carried: &'a [f32],
    /// How many levels in a row have barely shrunk. Members may then send outward.
    pub(super) stalls: u32,
    /// The nodes with enough room to be a replica. Only a wide search needs the list.
    pub(super) roomy: OnceLock<Vec<u32>>,
}

/// A group and its virtual aggregator.
pub(super) struct Group {
    pub(super) members: Vec<u32>,
    pub(super) load: u32,
    pub(super) position: Vec<f32>,
    /// Where a search for nearby nodes starts.
    search_radius: f32,
    seed: u32,
}

impl Level<'_> {
    /// Phases 1 and 2: about `count` groups of the streams, each with its virtual aggregator.
    pub(super) fn place_virtually(&self, streams: &[u32], count: usize) -> Vec<Group> {
        let points = &self.grid.problem.points;
        let centres = kmeans::centres(points, streams, count, self.seed);
        let groups = kmeans::groups(points, streams, &centres, kmeans::MAX_MEMBERS);
        let groups = groups.into_par_iter().enumerate().with_min_len(16);
        groups.map(|(at, members)| self.descend(members, draw(self.seed, !(at as u32)))).collect()
    }

    /// Phase 3: the links from members to replicas.
    pub(super) fn map(&self, groups: &[Group]) -> Vec<Vec<(u32, u32)>> {
        let mut claimed = vec![false; self.free.len()];
        let replicas: Vec<Vec<u32>> =
            groups.iter().map(|group| self.claim(group, &mut claimed)).collect();
        let groups = groups.par_iter().zip(&replicas).with_min_len(16);
        groups.map(|(group, replicas)| self.join(group, replicas, &claimed)).collect()
    }

    /// Starts at the closed form that equation 3 has without its penalty.
    fn descend(&self, members: Vec<u32>, seed: u32) -> Group {
        let (problem, size) = (&self.grid.problem, members.len() as f32);
        let points = problem.points.gather(&members);
        let centroid: Vec<f32> =
            points.axes.iter().map(|axis| axis.iter().sum::<f32>() / size).collect();
        let axes = points.axes.iter().zip(&centroid);
        let offsets = axes.flat_map(|(axis, mean)| axis.iter().map(move |at| at - mean));
        let radius = norm(offsets) / size.sqrt();
        let pull =
            self.tuning.pull.min(self.tuning.reach * radius / norm(centroid.iter().copied()));
        let mut group = Group {
            load: members.iter().map(|&node| problem.send[node as usize]).sum(),
            members,
            position: centroid.iter().map(|mean| (1.0 - pull) * mean).collect(),
            search_radius: 0.5 * radius,
            seed,
        };
        let mut near = self.candidates(&group, |_| true, |found| found.len() >= NEIGHBOURS);
        keep_nearest(&mut near, NEIGHBOURS);
        let Some(&(bandwidth_squared, _)) = near.get(BANDWIDTH_RANK - 1).or(near.last()) else {
            return group;
        };
        group.search_radius = bandwidth_squared.sqrt();
        let bandwidth_squared = bandwidth_squared.max(1e-18);
        let neighbours: Vec<u32> = near.iter().map(|&(_, node)| node).collect();
        let objective = Objective {
            members: &points,
            pull,
            load: group.load as f32,
            penalty: self.tuning.penalty * bandwidth_squared,
            neighbours: problem.points.gather(&neighbours),
            capacities: neighbours.iter().map(|&node| self.free[node as usize] as f32).collect(),
            bandwidth_squared,
        };
        objective.minimise(&mut group.position, seed);
        group
    }

    /// Nodes near the group's virtual aggregator that pass `keep` and could be its replicas.
    ///
    /// A replica sends its own weight upward, so it must take in more than that for the level to
    /// shrink.
    pub(super) fn candidates(
        &self,
        group: &Group,
        keep: impl Fn(usize) -> bool,
        enough: impl Fn(&[Near]) -> bool,
    ) -> Vec<Near> {
        let send = &self.grid.problem.send;
        let gain = if self.stalls < 2 { self.tuning.gain } else { 1.0 };
        let is_roomy = |node: usize| {
            let (free, send) = (self.free[node], send[node]);
            free > send && free as f32 >= gain * send as f32
        };
        let eligible = |node: usize| is_roomy(node) && group.load > send[node] && keep(node);
        if self.within_group {
            let members =
                group.members.iter().map(|&node| node as usize).filter(|&node| eligible(node));
            return members.map(|node| self.grid.near(&group.position, node)).collect();
        }
        if self.roomy.get().is_some_and(Vec::is_empty) {
            return Vec::new();
        }
        let list = || (0..send.len() as u32).filter(|&node| is_roomy(node as usize)).collect();
        let roomy = || &self.roomy.get_or_init(list)[..];
        self.grid.search(
            (&group.position, group.search_radius),
            group.seed,
            roomy,
            eligible,
            enough,
        )
    }
}

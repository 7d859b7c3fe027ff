//! Phase 3: mapping a virtual aggregator to as many physical replicas as its load needs.

use super::grid::{Near, keep_nearest};
use super::level::{Group, Level};
use crate::points::gather;
use crate::simd::{least, vectorised};

/// The most replicas of one virtual aggregator.
pub const MAX_REPLICAS: usize = 256;

impl Level<'_> {
    /// The eligible nodes nearest to the virtual aggregator that can take its load with some
    /// slack. Groups claim one after the other, so competing claims settle in a fixed order.
    pub(super) fn claim(&self, group: &Group, claimed: &mut [bool]) -> Vec<u32> {
        let wanted = (group.load as f32 * self.tuning.slack) as u64;
        let room = |&(_, node): &Near| u64::from(self.free[node as usize]);
        let enough = |found: &[Near]| {
            found.len() >= MAX_REPLICAS || found.iter().map(room).sum::<u64>() >= wanted
        };
        let mut found = self.candidates(group, |node| !claimed[node], enough);
        keep_nearest(&mut found, MAX_REPLICAS);
        let (mut replicas, mut held) = (Vec::new(), 0);
        for near in &found {
            if held >= wanted {
                break;
            }
            held += room(near);
            claimed[near.1 as usize] = true;
            replicas.push(near.1);
        }
        replicas
    }

    /// Links members to replicas: first those that are far from the sink and stand for many sources per
    /// unit of load, each to the replica with room that costs it the least detour.
    ///
    /// A member without one waits for the next level, as does one
    /// that is a replica itself or, while levels shrink well, one that would have to send outward.
    pub(super) fn join(
        &self,
        group: &Group,
        replicas: &[u32],
        claimed: &[bool],
    ) -> Vec<(u32, u32)> {
        let problem = &self.grid.problem;
        let mut members: Vec<u32> =
            group.members.iter().copied().filter(|&node| !claimed[node as usize]).collect();
        let urgency =
            |node: usize| self.carried[node] * problem.to_sink[node] / problem.send[node] as f32;
        members.sort_by_cached_key(|&node| !urgency(node as usize).to_bits());
        let (points, onward) =
            (problem.points.gather(replicas), gather(&problem.to_sink, replicas));
        let mut free = gather(self.free, replicas);
        let (mut point, mut costs) = (vec![0.0; problem.dimensions()], vec![0.0; replicas.len()]);
        let mut links = Vec::with_capacity(members.len());
        vectorised(
            #[inline(always)]
            || {
                for member in members {
                    let send = problem.send[member as usize];
                    problem.points.read(member as usize, &mut point);
                    points.latencies_from(&point, &mut costs);
                    for ((cost, onward), &free) in costs.iter_mut().zip(&onward).zip(&free) {
                        *cost = if free >= send { *cost + onward } else { f32::INFINITY };
                    }
                    let inward = |&replica: &usize| {
                        self.stalls > 0 || onward[replica] <= problem.to_sink[member as usize]
                    };
                    if let Some(replica) = least(&costs).filter(inward) {
                        free[replica] -= send;
                        links.push((member, replicas[replica]));
                    }
                }
            },
        );
        links
    }
}

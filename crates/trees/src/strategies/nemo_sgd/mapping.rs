//! Phase 3: mapping a virtual aggregator to as many physical replicas as its load needs.

use tributary_model::MAX_DIMENSIONS;
use tributary_network::buckets::{keyed, sort_keyed};
use tributary_network::points::{Points, gather};
use tributary_network::simd::{least, vectorised};

use super::grid::{Near, keep_nearest};
use super::level::{Group, Level};
use crate::TreeProblem;
use crate::strategies::soonest::{Choice, LANES};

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
        let urgency =
            |node: usize| self.carried[node] * problem.to_sink[node] / problem.send[node] as f32;
        let members = group.members.iter().filter(|&&node| !claimed[node as usize]);
        let mut members: Vec<u64> =
            members.map(|&node| keyed(!urgency(node as usize).to_bits(), node)).collect();
        sort_keyed(&mut members);
        let mut open = Replicas::new(problem, replicas, self.free);
        let mut links = Vec::with_capacity(members.len());
        for member in members.into_iter().map(|entry| entry as u32) {
            let inward = |&replica: &usize| {
                self.stalls > 0 || open.onward_ms[replica] <= problem.to_sink[member as usize]
            };
            if let Some(replica) = open.soonest(problem, member as usize).filter(inward) {
                open.free[replica] -= problem.send[member as usize];
                links.push((member, replicas[replica]));
            }
        }
        links
    }
}

/// One group's replicas as columns, padded with some that have no room.
struct Replicas {
    count: usize,
    points: Points,
    onward_ms: Vec<f32>,
    free: Vec<u32>,
}

impl Replicas {
    fn new(problem: &TreeProblem, replicas: &[u32], free: &[u32]) -> Self {
        let mut padded = replicas.to_vec();
        padded.resize(replicas.len().next_multiple_of(LANES), problem.sink);
        let mut free = gather(free, replicas);
        free.resize(padded.len(), 0);
        let (points, onward_ms) =
            (problem.points.gather(&padded), gather(&problem.to_sink, &padded));
        Self { count: replicas.len(), points, onward_ms, free }
    }

    /// The replica with room through which a member reaches the sink soonest.
    #[inline]
    fn soonest(&self, problem: &TreeProblem, member: usize) -> Option<usize> {
        let Self { count, points, onward_ms, free: room } = self;
        let send = problem.send[member];
        if let [xs, ys] = &points.axes[..]
            && points.globe_radius_ms.is_none()
            && points.height.is_empty()
        {
            let point = [problem.points.axes[0][member], problem.points.axes[1][member]];
            let (count, axes) = (*count, [&xs[..], ys]);
            let choice = Choice { point, send, count, axes, onward_ms, room, depths: None };
            return choice.soonest().map(|(replica, _)| replica);
        }
        let (mut point, mut costs) = ([0.0; MAX_DIMENSIONS], [0.0; MAX_REPLICAS]);
        let (point, costs) = (&mut point[..points.axes.len()], &mut costs[..room.len()]);
        problem.points.read(member, point);
        vectorised(
            #[inline(always)]
            || {
                points.latencies_from(point, costs);
                for ((cost, onward), &free) in costs.iter_mut().zip(onward_ms).zip(room) {
                    *cost = if free >= send { *cost + onward } else { f32::INFINITY };
                }
                least(costs)
            },
        )
    }
}

//! A part of a problem that can be solved without looking at the rest.

use tributary_network::points::Points;

use crate::{NO_PARENT, TreeProblem};

/// One node, as a piece sees it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Member {
    /// Its number in the problem.
    pub(crate) node: u32,
    /// The units that it sends.
    pub(crate) send: u32,
    /// The units that it may receive from within the piece.
    pub(crate) room: u32,
    /// The sources that it stands for: itself, and those below it outside the piece.
    pub(crate) mass: u32,
    /// The most links below it outside the piece.
    pub(crate) tail: u32,
    /// An anchor's latency to the sink. For the others, the least that is possible.
    pub(crate) floor_ms: f32,
}

impl Member {
    /// A node with nothing below it.
    #[inline(always)]
    pub(crate) fn of(problem: &TreeProblem, node: u32) -> Self {
        let at = node as usize;
        Self {
            node,
            send: problem.send[at],
            room: problem.capacity[at],
            mass: problem.is_source[at].into(),
            tail: 0,
            floor_ms: problem.to_sink[at],
        }
    }

    /// The units that it must send: none for a relay that carries nothing.
    #[inline]
    pub(crate) fn load(&self) -> u32 {
        if self.mass > 0 { self.send } else { 0 }
    }

    /// The room that it brings per unit that it takes.
    #[inline]
    pub(crate) fn gain(&self) -> f32 {
        self.room as f32 / self.send as f32
    }
}

/// A part of a tree that is solved by itself: members that need a parent, and *anchors*, whose
/// own path to the sink is fixed.
#[derive(Clone, Debug)]
pub(crate) struct Piece {
    /// The anchors, and then the others.
    pub(crate) members: Vec<Member>,
    /// The links between each anchor and the sink.
    pub(crate) anchor_depths: Vec<u32>,
    pub(crate) points: Points,
    pub(crate) max_depth: u32,
    /// How many members may become aggregators. Anchors and members with a tail count as none.
    pub(crate) max_aggregators: u32,
    /// Added to every link, so that of two trees of nearly equal latency the shallower wins.
    pub(crate) link_charge_ms: f32,
}

impl Piece {
    /// A piece under the problem's own limits.
    pub(crate) fn new(
        problem: &TreeProblem,
        members: Vec<Member>,
        anchor_depths: Vec<u32>,
        link_charge_ms: f32,
    ) -> Self {
        let nodes: Vec<u32> = members.iter().map(|member| member.node).collect();
        Self {
            points: problem.points.gather(&nodes),
            members,
            anchor_depths,
            max_depth: problem.max_depth,
            max_aggregators: problem.max_aggregators,
            link_charge_ms,
        }
    }

    pub(crate) fn anchors(&self) -> usize {
        self.anchor_depths.len()
    }

    /// Whether giving this member a child uses up one of `max_aggregators`.
    #[inline(always)]
    pub(crate) fn would_count(&self, member: usize) -> bool {
        member >= self.anchors() && self.members[member].tail == 0
    }

    /// Copies the members' parents, which are numbered within the piece, into the whole tree.
    pub(crate) fn export(&self, within: &[u32], parents: &mut [u32]) {
        for (member, &parent) in self.members.iter().zip(within).skip(self.anchors()) {
            parents[member.node as usize] =
                self.members.get(parent as usize).map_or(NO_PARENT, |parent| parent.node);
        }
    }
}

/// A link's charge: so small a share of the mean direct latency that it only breaks near-ties.
pub(crate) fn link_charge_ms(problem: &TreeProblem) -> f32 {
    let sample = problem.to_sink.iter().step_by(problem.node_count().div_ceil(4096));
    let mean = sample.clone().sum::<f32>() / sample.count() as f32;
    (1e-5 * mean).max(1e-9)
}

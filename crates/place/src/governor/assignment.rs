//! Governor's second phase: a branch's operators go on the nodes along its route.

use super::context::Context;
use super::draft::{Draft, Move, Start};
use super::layout::Leg;
use super::network::Hop;
use super::rules::Stance;

/// One branch and the route that was selected for it.
pub(super) struct Assignment<'a> {
    pub(super) cx: &'a Context<'a>,
    pub(super) start: Start,
    pub(super) route: &'a [Hop],
    /// Whether joining another branch's instance may change the rest of the route.
    pub(super) may_divert: bool,
    /// Whether the origin aggregates, even if that does not reduce its own stream.
    pub(super) origin_aggregates: bool,
    /// The slots that a new merge leaves to sources that cannot run their own chain.
    pub(super) spared_slots: i32,
}

/// Reused between branches.
#[derive(Default)]
pub(super) struct Scratch {
    moves: Vec<Move>,
    /// For each operator of the chain, the first position on the route that it may take.
    not_before: Vec<usize>,
}

impl<'a> Assignment<'a> {
    fn leg(&self, draft: &Draft) -> &'a Leg {
        &self.cx.layout.legs[usize::from(draft.branches[self.start.branch].leg)]
    }

    fn node_at(&self, draft: &Draft, position: usize) -> u32 {
        position
            .checked_sub(1)
            .map_or(draft.branches[self.start.branch].node, |at| self.route[at].to)
    }

    /// Books the branch, if it fits. `crossings` counts the routes of its copy through a node.
    pub(super) fn book(
        &self,
        draft: &mut Draft,
        stance: Stance,
        crossings: impl Fn(u32) -> u32,
        scratch: &mut Scratch,
    ) -> bool {
        let operators = self.leg(draft).chain.len();
        scratch.not_before.clear();
        scratch.not_before.resize(operators, 0);
        match stance {
            Stance::NearSource => {}
            Stance::NearSink | Stance::Once => self.latest(draft, &mut scratch.not_before),
            Stance::SharedNodes => scratch.not_before.fill(self.most_crossed(draft, crossings)),
        }
        self.walk(draft, scratch)
    }

    fn can_join(&self, draft: &Draft, node: u32, part: u16) -> bool {
        draft.instances(node, part, draft.copy_of(self.start)).next().is_some()
    }

    fn latest(&self, draft: &Draft, not_before: &mut [usize]) {
        let (mut position, mut taken) = (self.route.len(), 0);
        for (stage, &part) in self.leg(draft).chain.iter().enumerate().rev() {
            while position > 0 {
                let node = self.node_at(draft, position);
                let can_join = taken == 0 && self.can_join(draft, node, part);
                if self.cx.allows(part, node)
                    && (can_join || draft.books.free_slots[node as usize] > taken)
                {
                    taken += i32::from(!can_join);
                    break;
                }
                (position, taken) = (position - 1, 0);
            }
            not_before[stage] = position;
        }
    }

    /// Of equally crossed inner nodes with room, the first.
    fn most_crossed(&self, draft: &Draft, crossings: impl Fn(u32) -> u32) -> usize {
        let Some(&part) = self.leg(draft).chain.get(self.start.stage) else { return 0 };
        let has_room = |&position: &usize| {
            let node = self.node_at(draft, position);
            draft.books.free_slots[node as usize] > 0 || self.can_join(draft, node, part)
        };
        let inner = (1..self.route.len()).rev().filter(has_room);
        inner.max_by_key(|&position| crossings(self.node_at(draft, position))).unwrap_or(0)
    }

    fn walk(&self, draft: &mut Draft, Scratch { moves, not_before }: &mut Scratch) -> bool {
        let (cx, leg) = (self.cx, self.leg(draft));
        let mut stage = self.start.stage;
        moves.clear();
        for position in 0..=self.route.len() {
            let node = self.node_at(draft, position);
            let mut free = draft.books.free_slots[node as usize];
            while let Some(&part) = leg.chain.get(stage) {
                if position < not_before[stage] || !cx.allows(part, node) {
                    break;
                }
                if (free <= 0 || cx.tactics.shares_instances)
                    && self.join(draft, moves, position, part)
                {
                    return true;
                }
                if free <= 0 {
                    break;
                }
                moves.push(Move::Run);
                (stage, free) = (stage + 1, free - 1);
            }
            let Some(&hop) = self.route.get(position) else { break };
            if let Some(combiner) = leg.combiner.filter(|_| stage >= leg.chain.len()) {
                if self.can_join(draft, node, combiner) {
                    return self.join(draft, moves, position, combiner);
                }
                if free > 0 && self.combines(draft, position, stage, free) {
                    moves.push(Move::Combine);
                    stage = leg.chain.len() + 1;
                }
            }
            moves.push(Move::Hop(hop));
        }
        stage >= leg.chain.len()
            && draft.book(self.start, moves, draft.target(self.start.branch)).is_ok()
    }

    /// Whether to open a combiner. Inner nodes get one in the hope of company; a merge that turns
    /// out to reduce nothing becomes a forwarder in the end.
    fn combines(&self, draft: &Draft, position: usize, stage: usize, free: i32) -> bool {
        let (leg, rate) = (self.leg(draft), draft.branches[self.start.branch].rate);
        let bytes = |stage| self.cx.layout.load_at(leg, rate, stage).bytes;
        match position {
            0 => self.origin_aggregates || bytes(stage + 1) < bytes(stage),
            _ if stage == leg.chain.len() => true,
            _ => {
                let node = self.node_at(draft, position);
                let running = leg.chain.iter().filter(|&&part| self.can_join(draft, node, part));
                free > self.spared_slots - running.count() as i32
            }
        }
    }

    /// Ends the branch in an instance that is there already.
    fn join(&self, draft: &mut Draft, moves: &[Move], position: usize, part: u16) -> bool {
        let node = self.node_at(draft, position);
        let follows_route =
            |&instance: &u32| draft.hops(instance).eq(self.route[position..].iter().copied());
        let instances = || draft.instances(node, part, draft.copy_of(self.start));
        let Some(newest) = instances().next() else { return false };
        let diverting = self.may_divert.then_some(newest);
        let only = diverting.filter(|_| instances().nth(1).is_none());
        let instance = only.or_else(|| instances().find(follows_route)).or(diverting);
        instance.is_some_and(|instance| draft.book(self.start, moves, instance).is_ok())
    }
}

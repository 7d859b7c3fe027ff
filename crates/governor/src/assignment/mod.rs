//! Operator assignment, Governor's second phase: puts a branch's operators on the nodes of its path.

use std::fmt::Debug;
use std::panic::RefUnwindSafe;

use crate::draft::{Draft, Move, Pipeline, Start};
use crate::graph::Hop;

/// Where along its path an operator goes. The rules that ask for one implement it.
pub(crate) trait Position: Debug + Sync + RefUnwindSafe {
    /// Why an operator is on its node, as the start of a sentence. No two positions have the same.
    fn reason(&self, is_blocking: bool) -> &'static str;

    /// Raises the first index on the path that each operator of the chain may take. All start at 0.
    fn hold_back(&self, _assignment: &Assignment, _draft: &Draft, _not_before: &mut [usize]) {}

    /// Whether a node nearer to the sink is better, where its own choice has no room.
    fn is_late(&self) -> bool {
        false
    }

    /// Whether the first nodes with room will do, where its own choice has none.
    fn is_optional(&self) -> bool {
        false
    }

    /// Whether each operator runs once, and not once for each branch.
    fn runs_once(&self) -> bool {
        false
    }

    /// Why a node that has room did not get an operator. `measure` is the objective's.
    fn refusal(&self, measure: &str) -> String {
        format!("it would not fit the limits further on, or not lower {measure}")
    }
}

impl PartialEq for dyn Position {
    fn eq(&self, other: &Self) -> bool {
        self.reason(false) == other.reason(false)
    }
}

/// One branch and the route that was selected for it.
pub(crate) struct Assignment<'a> {
    pub(crate) pipeline: &'a Pipeline,
    pub(crate) start: Start,
    pub(crate) route: &'a [Hop],
    /// How many routes of the branch's copy cross a node.
    pub(crate) crossings: &'a dyn Fn(u32) -> u32,
    /// Whether the branch joins an instance that is there, even where it could have its own.
    pub(crate) shares_instances: bool,
    /// Whether joining another branch's instance may change the rest of the route.
    pub(crate) may_divert: bool,
    /// Whether the origin aggregates, even if that does not reduce its own stream.
    pub(crate) origin_aggregates: bool,
    /// The slots that a new merge leaves to sources that cannot run their own chain.
    pub(crate) spared_slots: i32,
    /// By node, template and copy, the forwarders that go on as this route would. With them, the route
    /// may be only the start of the whole.
    pub(crate) forwarders: &'a Forwarders,
}

/// The instances that a branch may end in, by node, template and copy.
pub(crate) type Forwarders = foldhash::HashMap<(u32, u16, u8), u32>;

/// Buffers that are reused between branches.
#[derive(Default)]
pub(crate) struct Scratch {
    moves: Vec<Move>,
    /// For each operator of the chain, the first position on the route that it may take.
    not_before: Vec<usize>,
}

impl Assignment<'_> {
    pub(crate) fn node_at(&self, draft: &Draft, index: usize) -> u32 {
        index.checked_sub(1).map_or(draft.branches[self.start.branch].node, |at| self.route[at].to)
    }

    pub(crate) fn can_join(&self, draft: &Draft, node: u32, template: u16) -> bool {
        draft.instances(node, template, draft.copy_of(self.start)).next().is_some()
    }

    /// Puts each operator on the first node that `position` allows and that has room, and
    /// reserves the branch. Returns whether it fits.
    pub(crate) fn reserve(
        &self,
        draft: &mut Draft,
        position: &dyn Position,
        Scratch { moves, not_before }: &mut Scratch,
    ) -> bool {
        not_before.clear();
        not_before.resize(self.pipeline.chain.len(), 0);
        position.hold_back(self, draft, not_before);
        let (pipeline, mut stage) = (self.pipeline, self.start.stage);
        moves.clear();
        for index in 0..=self.route.len() {
            let node = self.node_at(draft, index);
            let mut free = draft.usage.free_slots[node as usize];
            while let Some(&template) = pipeline.chain.get(stage) {
                if index < not_before[stage] || !draft.allows(template, node) {
                    break;
                }
                let prefers_joining = free <= 0 || self.shares_instances;
                if prefers_joining && self.join(draft, moves, index, template) {
                    return true;
                }
                if free <= 0 {
                    break;
                }
                moves.push(Move::Run);
                (stage, free) = (stage + 1, free - 1);
            }
            let Some(&hop) = self.route.get(index) else { break };
            if let Some(combiner) = pipeline.combiner.filter(|_| stage >= pipeline.chain.len()) {
                if self.can_join(draft, node, combiner) {
                    return self.join(draft, moves, index, combiner);
                }
                if free > 0 && self.combines(draft, index, stage, free) {
                    moves.push(Move::Combine);
                    stage = pipeline.chain.len() + 1;
                }
            }
            if let (false, Some(Move::Hop(_))) = (self.forwarders.is_empty(), moves.last())
                && let Some(&end) = self.forwarders.get(&(
                    node,
                    pipeline.carriers[stage],
                    draft.copy_of(self.start),
                ))
            {
                return draft.reserve(self.start, moves, end).is_ok();
            }
            moves.push(Move::Hop(hop));
        }
        stage >= pipeline.chain.len()
            && self.node_at(draft, self.route.len()) == draft.target_node(self.start.branch)
            && draft.reserve(self.start, moves, draft.target(self.start.branch)).is_ok()
    }

    /// Whether to open a combiner. Inner nodes get one for later branches to join. A merge that turns
    /// out to reduce nothing becomes a forwarder in the end.
    fn combines(&self, draft: &Draft, index: usize, stage: usize, free: i32) -> bool {
        let (pipeline, rate) = (self.pipeline, draft.branches[self.start.branch].rate);
        let bytes = |stage| draft.layout.load_at(pipeline, rate, stage).bytes;
        match index {
            0 => self.origin_aggregates || bytes(stage + 1) < bytes(stage),
            _ if stage == pipeline.chain.len() => true,
            _ => {
                let node = self.node_at(draft, index);
                let running =
                    pipeline.chain.iter().filter(|&&template| self.can_join(draft, node, template));
                free > self.spared_slots - running.count() as i32
            }
        }
    }

    /// Ends the branch in an instance that is there already.
    fn join(&self, draft: &mut Draft, moves: &[Move], index: usize, template: u16) -> bool {
        let node = self.node_at(draft, index);
        let follows_route =
            |&instance: &u32| draft.hops(instance).eq(self.route[index..].iter().copied());
        let instances = || draft.instances(node, template, draft.copy_of(self.start));
        let Some(newest) = instances().next() else { return false };
        let diverting = self.may_divert.then_some(newest);
        let only = diverting.filter(|_| instances().nth(1).is_none());
        let instance = only.or_else(|| instances().find(follows_route)).or(diverting);
        instance.is_some_and(|instance| draft.reserve(self.start, moves, instance).is_ok())
    }
}

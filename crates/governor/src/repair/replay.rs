//! Repair: every branch that still holds is reserved as it was, before any other is placed.

use foldhash::HashMap;
use tributary_model::OperatorKind as Kind;

use super::prior::OldJob;
use crate::NONE;
use crate::draft::{Draft, Move, Start};

/// A branch's route in the earlier plan, in today's node numbers.
#[derive(Default)]
pub(crate) struct OldRoute {
    hops: Vec<(u32, u32)>,
    /// The node of each operator of its chain.
    operators: Vec<u32>,
}

impl OldRoute {
    pub(crate) fn crossed(&self, from: u32, to: u32) -> bool {
        self.hops.contains(&(from, to))
    }

    pub(crate) fn ran(&self, stage: usize, node: u32) -> bool {
        self.operators.get(stage) == Some(&node)
    }

    pub(crate) fn nodes(&self) -> impl Iterator<Item = u32> {
        self.hops.iter().map(|hop| hop.1).filter(|&node| node != NONE)
    }
}

/// Reserves one copy of an old job into a draft.
pub(crate) struct Replay<'a> {
    old: &'a OldJob<'a>,
    /// Which of the old instances have become a branch's origin.
    is_claimed: Vec<bool>,
    instance_of: HashMap<u32, u32>,
    broken: HashMap<(usize, usize), OldRoute>,
}

impl<'a> Replay<'a> {
    pub(crate) fn new(old: &'a OldJob<'a>) -> Self {
        let is_claimed = vec![false; old.instances.len()];
        Self { old, is_claimed, instance_of: HashMap::default(), broken: HashMap::default() }
    }

    pub(crate) fn broken(&self, start: Start) -> Option<&OldRoute> {
        self.broken.get(&(start.branch, start.twin))
    }

    /// Reserves what holds, and leaves the other branches in `order`.
    pub(crate) fn keep(&mut self, draft: &mut Draft, order: &mut Vec<usize>, twins: bool) {
        let mut operators = Vec::new();
        let copy = draft.branches.last().map(|branch| branch.copy);
        let origins: Vec<Option<u32>> = (0..draft.branches.len())
            .map(|at| (Some(draft.branches[at].copy) == copy).then(|| self.claim(draft, at))?)
            .collect();
        order.retain(|&branch| {
            let Some(origin) = origins[branch] else { return true };
            let mut holds = true;
            for twin in 0..=usize::from(twins) {
                let side = twin + usize::from(draft.branches[branch].copy);
                let Some(before_fork) = self.trace(draft, (branch, origin), side, &mut operators)
                else {
                    continue;
                };
                let start = Start { branch, twin, stage: if twin == 1 { before_fork } else { 0 } };
                let forks = twin == 0 || draft.fork(branch, start.stage) == start.stage;
                if !(forks && self.reserve(draft, start, &operators[start.stage..]).is_some()) {
                    self.broken.insert((branch, twin), self.way(draft, branch, &operators));
                    holds = false;
                }
            }
            !holds || draft.branches[branch].taps[0] == NONE
        });
    }

    /// The old operator at a branch's origin.
    fn claim(&mut self, draft: &Draft, branch: usize) -> Option<u32> {
        let (old, branch) = (self.old, &draft.branches[branch]);
        let pipeline = draft.layout.pipeline(branch);
        let key = (pipeline.step, branch.node);
        let first = old.instances.partition_point(|it| (it.0, it.1) < key);
        let here = old.instances[first..].iter().take_while(|it| (it.0, it.1) == key);
        let is_ours = |it| !draft.layout.follows_singleton(branch) || old.copy(it) == branch.copy;
        let (at, found) =
            (first..).zip(here).find(|(at, it)| !self.is_claimed[*at] && is_ours(it.2))?;
        self.is_claimed[at] = true;
        Some(found.2)
    }

    /// Lists the operators from an origin up to the singleton step, taking one `side` where the route forks.
    /// Returns how many come before the fork; nothing if a second route is wanted and there is none.
    fn trace(
        &self,
        draft: &Draft,
        (branch, mut at): (usize, u32),
        side: usize,
        operators: &mut Vec<u32>,
    ) -> Option<usize> {
        let (old, singleton) =
            (self.old, draft.layout.template(draft.instance(draft.target(branch)).template));
        let mut before_fork = (side == 0 || old.copy(at) > 0).then_some(0);
        operators.clear();
        while let Some(readers) = old.readers.get(&at) {
            before_fork = before_fork.or((readers[1] != NONE).then_some(operators.len()));
            at = if readers[side] == NONE { readers[0] } else { readers[side] };
            operators.push(at);
            if Some(old.kind(at)) == singleton.kind && old.step(at) == singleton.step {
                break;
            }
        }
        before_fork
    }

    fn reserve(&mut self, draft: &mut Draft, start: Start, operators: &[u32]) -> Option<()> {
        let (old, layout, branch) = (self.old, draft.layout, draft.branches[start.branch]);
        let pipeline = layout.pipeline(&branch);
        let (mut moves, mut opened) = (Vec::new(), Vec::new());
        let (mut node, mut stage, mut end) = (branch.node, start.stage, draft.target(start.branch));
        for (at, &operator) in operators.iter().enumerate() {
            let here = Some(old.prior.node(operator)).filter(|&here| here != NONE)?;
            if here != node {
                moves.push(Move::Hop(draft.network.hop(std::mem::replace(&mut node, here), here)?));
            }
            let Some(&next) = operators.get(at + 1) else { break };
            let step = match old.kind(operator) {
                Kind::Forward => continue,
                Kind::PartialAggregate
                    if old.kind(next) == Kind::Merge && old.prior.node(next) == node =>
                {
                    continue;
                }
                Kind::PartialAggregate | Kind::Merge => {
                    let may_combine = pipeline.combiner.is_some() && stage >= pipeline.chain.len();
                    may_combine.then_some(Move::Combine)?
                }
                _ => {
                    let template = layout.template(*pipeline.chain.get(stage)?);
                    let is_allowed = template.may_run_on(draft.network, node);
                    (template.step == old.step(operator) && is_allowed).then_some(Move::Run)?
                }
            };
            stage += 1;
            if let Some(&instance) = self.instance_of.get(&operator) {
                (end, stage) = (instance, pipeline.chain.len());
                break;
            }
            moves.push(step);
            opened.push(operator);
        }
        (stage >= pipeline.chain.len() && draft.instance(end).node == node).then_some(())?;
        draft.reserve(start, &moves, end).ok()?;
        let instances =
            draft.onward(draft.branches[start.branch].taps[start.twin]).map(|it| it.next);
        let is_operator =
            |&it: &u32| it != NONE && layout.template(draft.instance(it).template).takes_slot();
        self.instance_of.extend(opened.into_iter().zip(instances.filter(is_operator)));
        Some(())
    }

    fn way(&self, draft: &Draft, branch: usize, operators: &[u32]) -> OldRoute {
        let (mut way, mut node) = (OldRoute::default(), draft.branches[branch].node);
        for &operator in operators {
            let here = self.old.prior.node(operator);
            way.hops.extend((here != node).then_some((node, here)));
            if matches!(self.old.kind(operator), Kind::Filter | Kind::Project) {
                way.operators.push(here);
            }
            node = here;
        }
        way
    }
}

//! Repair: every branch that still holds is booked as it was, before any other is placed.

use foldhash::HashMap;
use tributary_model::{NodeId, OperatorKind as Kind, Plan};

use super::NONE;
use super::draft::{Draft, Move, Start};
use super::layout::Origin;

/// An earlier plan, to keep as much of as still holds.
#[derive(Clone, Copy, Debug)]
pub struct Prior<'a> {
    /// It need not be valid any more.
    pub plan: &'a Plan,
    /// For each of its node numbers, today's node.
    pub node_now: &'a [Option<NodeId>],
    /// For each of its jobs, today's job, which has the same steps.
    pub job_now: &'a [Option<u32>],
}

impl<'a> Prior<'a> {
    /// Today's number of an operator's node, or `NONE`.
    pub(super) fn node(&self, operator: u32) -> u32 {
        let then = self.plan.operators()[operator as usize].node.index();
        self.node_now.get(then).copied().flatten().map_or(NONE, |node| node.index() as u32)
    }

    /// For each of today's jobs, its number then and its operators.
    pub(super) fn by_job(&self, jobs: usize) -> Vec<Option<(u32, Vec<u32>)>> {
        let mut by_job = vec![None; jobs];
        for operator in 0..self.plan.operators().len() {
            for duty in &self.plan.role(operator).duties {
                let now = self.job_now.get(duty.job as usize).copied().flatten();
                if let Some(job) = now.and_then(|now| by_job.get_mut(now as usize)) {
                    job.get_or_insert_with(|| (duty.job, Vec::new())).1.push(operator as u32);
                }
            }
        }
        by_job
    }
}

/// One job of the earlier plan.
pub(super) struct OldJob<'a> {
    prior: Prior<'a>,
    job: u32,
    /// Who read each operator, the first copy first.
    readers: HashMap<u32, [u32; 2]>,
    /// Every instance of a whole step, as step, today's node and operator, in order.
    instances: Vec<(usize, u32, u32)>,
    pub(super) has_tree: bool,
}

impl<'a> OldJob<'a> {
    pub(super) fn new(prior: Prior<'a>, job: u32, operators: &[u32]) -> Self {
        let (plan, readers, instances) = (prior.plan, HashMap::default(), Vec::new());
        let mut old = Self { prior, job, readers, instances, has_tree: false };
        for &operator in operators {
            let role = plan.role(operator as usize);
            for &input in plan.inputs(operator as usize).iter().filter(|&&input| input < operator) {
                let readers = old.readers.entry(input).or_insert([NONE; 2]);
                *readers = match readers[0] {
                    first if first == NONE || role.copy == 0 => [operator, first],
                    first => [first, operator],
                };
            }
            match role.kind {
                Kind::Forward => {}
                Kind::PartialAggregate | Kind::Merge => old.has_tree = true,
                _ => old.instances.push((old.step(operator), prior.node(operator), operator)),
            }
        }
        // Sources on one node keep their order, whatever else has changed.
        let replica = |operator: u32| plan.operators()[operator as usize].replica;
        old.instances.sort_unstable_by_key(|&(step, node, it)| (step, node, replica(it), it));
        old
    }

    fn step(&self, operator: u32) -> usize {
        self.prior.plan.role(operator as usize).step_in(self.job).unwrap_or(usize::MAX)
    }

    fn kind(&self, operator: u32) -> Kind {
        self.prior.plan.role(operator as usize).kind
    }

    fn copy(&self, operator: u32) -> u8 {
        self.prior.plan.role(operator as usize).copy
    }

    fn instances_of(&self, step: usize) -> impl Iterator<Item = &(usize, u32, u32)> {
        let from = &self.instances[self.instances.partition_point(|it| it.0 < step)..];
        from.iter().take_while(move |it| it.0 == step)
    }

    /// Whether a step's instances also served another job.
    pub(super) fn was_shared(&self, step: usize) -> bool {
        let first = self.instances_of(step).next();
        first.is_some_and(|it| self.prior.plan.role(it.2 as usize).duties.len() > 1)
    }

    /// The node of a site, if it is still there.
    pub(super) fn site(&self, step: usize, copy: u8) -> Option<u32> {
        let found = self.instances_of(step).find(|it| self.copy(it.2) == copy);
        found.map(|it| it.1).filter(|&node| node != NONE)
    }

    /// Whether no filter or projection ran twice in one copy.
    pub(super) fn ran_all_once(&self) -> bool {
        let first_copy = self
            .instances
            .iter()
            .filter(|it| self.kind(it.2) != Kind::Source && self.copy(it.2) == 0);
        first_copy.is_sorted_by(|a, b| a.0 < b.0)
    }

    pub(super) fn has_union(&self) -> bool {
        self.instances.iter().any(|it| self.kind(it.2) == Kind::Union)
    }

    pub(super) fn has_whole_copies(&self) -> bool {
        let is_site = |kind| matches!(kind, Kind::Join | Kind::Aggregate | Kind::Union);
        self.instances.iter().any(|it| self.copy(it.2) > 0 && is_site(self.kind(it.2)))
    }
}

/// What is left of a branch's way.
#[derive(Default)]
pub(super) struct OldWay {
    hops: Vec<(u32, u32)>,
    /// The node of each operator of its chain.
    operators: Vec<u32>,
}

impl OldWay {
    pub(super) fn crossed(&self, from: u32, to: u32) -> bool {
        self.hops.contains(&(from, to))
    }

    pub(super) fn ran(&self, stage: usize, node: u32) -> bool {
        self.operators.get(stage) == Some(&node)
    }

    pub(super) fn nodes(&self) -> impl Iterator<Item = u32> {
        self.hops.iter().map(|hop| hop.1).filter(|&node| node != NONE)
    }
}

/// Books one copy of an old job into a draft.
pub(super) struct Replay<'a> {
    old: &'a OldJob<'a>,
    /// Which of the old instances have become a branch's origin.
    is_claimed: Vec<bool>,
    station_of: HashMap<u32, u32>,
    broken: HashMap<(usize, usize), OldWay>,
}

impl<'a> Replay<'a> {
    pub(super) fn new(old: &'a OldJob<'a>) -> Self {
        let is_claimed = vec![false; old.instances.len()];
        Self { old, is_claimed, station_of: HashMap::default(), broken: HashMap::default() }
    }

    pub(super) fn broken(&self, start: Start) -> Option<&OldWay> {
        self.broken.get(&(start.branch, start.twin))
    }

    /// Books what holds, and leaves the other branches in `order`.
    pub(super) fn keep(&mut self, draft: &mut Draft, order: &mut Vec<usize>, twins: bool) {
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
                if !(forks && self.book(draft, start, &operators[start.stage..]).is_some()) {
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
        let leg = &draft.layout.legs[usize::from(branch.leg)];
        let first = old.instances.partition_point(|it| (it.0, it.1) < (leg.step, branch.node));
        let here =
            old.instances[first..].iter().take_while(|it| (it.0, it.1) == (leg.step, branch.node));
        let is_ours =
            |operator| !matches!(leg.origin, Origin::Site(_)) || old.copy(operator) == branch.copy;
        let (at, found) =
            (first..).zip(here).find(|(at, it)| !self.is_claimed[*at] && is_ours(it.2))?;
        self.is_claimed[at] = true;
        Some(found.2)
    }

    /// Lists the operators from an origin up to the site, taking one `side` where the way forks.
    /// Returns how many come before the fork; nothing if a second way is wanted and there is none.
    fn trace(
        &self,
        draft: &Draft,
        (branch, mut at): (usize, u32),
        side: usize,
        operators: &mut Vec<u32>,
    ) -> Option<usize> {
        let (old, site) = (self.old, draft.layout.part(draft.station(draft.target(branch)).part));
        let mut before_fork = (side == 0 || old.copy(at) > 0).then_some(0);
        operators.clear();
        while let Some(readers) = old.readers.get(&at) {
            before_fork = before_fork.or((readers[1] != NONE).then_some(operators.len()));
            at = if readers[side] == NONE { readers[0] } else { readers[side] };
            operators.push(at);
            if Some(old.kind(at)) == site.kind && old.step(at) == site.step {
                break;
            }
        }
        before_fork
    }

    fn book(&mut self, draft: &mut Draft, start: Start, operators: &[u32]) -> Option<()> {
        let (old, layout, branch) = (self.old, draft.layout, draft.branches[start.branch]);
        let (leg, tiers) = (&layout.legs[usize::from(branch.leg)], &draft.network.scenario.tiers);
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
                    leg.combiner.filter(|_| stage >= leg.chain.len()).map(|_| Move::Combine)?
                }
                _ => {
                    let part = layout.part(*leg.chain.get(stage)?);
                    let is_allowed = part.pin.is_none_or(|pin| pin.allows(tiers, node as usize));
                    (part.step == old.step(operator) && is_allowed).then_some(Move::Run)?
                }
            };
            stage += 1;
            if let Some(&station) = self.station_of.get(&operator) {
                (end, stage) = (station, leg.chain.len());
                break;
            }
            moves.push(step);
            opened.push(operator);
        }
        (stage >= leg.chain.len() && draft.station(end).node == node).then_some(())?;
        draft.book(start, &moves, end).ok()?;
        let stations =
            draft.onward(draft.branches[start.branch].taps[start.twin]).map(|it| it.next);
        let is_operator =
            |&it: &u32| it != NONE && layout.part(draft.station(it).part).takes_slot();
        self.station_of.extend(opened.into_iter().zip(stations.filter(is_operator)));
        Some(())
    }

    fn way(&self, draft: &Draft, branch: usize, operators: &[u32]) -> OldWay {
        let (mut way, mut node) = (OldWay::default(), draft.branches[branch].node);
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

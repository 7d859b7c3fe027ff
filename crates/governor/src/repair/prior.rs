//! The plan that a repair starts from, job by job.

use foldhash::HashMap;
use tributary_model::{NodeId, OperatorKind as Kind, Plan};

use crate::NONE;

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
    pub(crate) fn node(&self, operator: u32) -> u32 {
        let then = self.plan.operators()[operator as usize].node.index();
        self.node_now.get(then).copied().flatten().map_or(NONE, |node| node.index() as u32)
    }

    /// For each of today's jobs, its number then and its operators.
    pub(crate) fn by_job(&self, jobs: usize) -> Vec<Option<(u32, Vec<u32>)>> {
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
pub(crate) struct OldJob<'a> {
    pub(crate) prior: Prior<'a>,
    job: u32,
    /// Who read each operator, the first copy first.
    pub(crate) readers: HashMap<u32, [u32; 2]>,
    /// Every instance of a whole step, as step, today's node and operator, in order.
    pub(crate) instances: Vec<(usize, u32, u32)>,
    pub(crate) has_tree: bool,
    has_copies: bool,
}

impl<'a> OldJob<'a> {
    pub(crate) fn new(prior: Prior<'a>, job: u32, operators: &[u32]) -> Self {
        let (plan, readers, instances) = (prior.plan, HashMap::default(), Vec::new());
        let mut old = Self { prior, job, readers, instances, has_tree: false, has_copies: false };
        // A singleton step that drops duplicates is of the first copy, but may read a twin without a forwarder.
        let side = |reader: u32| {
            let role = plan.role(reader as usize);
            (role.copy, role.drops_duplicates)
        };
        for &operator in operators {
            let role = plan.role(operator as usize);
            for &input in plan.inputs(operator as usize).iter().filter(|&&input| input < operator) {
                let readers = old.readers.entry(input).or_insert([NONE; 2]);
                *readers = match readers[0] {
                    first if first == NONE || side(operator) <= side(first) => [operator, first],
                    first => [first, operator],
                };
            }
            old.has_copies |= role.copy > 0;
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

    pub(crate) fn step(&self, operator: u32) -> usize {
        self.prior.plan.role(operator as usize).step_in(self.job).unwrap_or(usize::MAX)
    }

    pub(crate) fn kind(&self, operator: u32) -> Kind {
        self.prior.plan.role(operator as usize).kind
    }

    pub(crate) fn copy(&self, operator: u32) -> u8 {
        self.prior.plan.role(operator as usize).copy
    }

    fn instances_of(&self, step: usize) -> impl Iterator<Item = &(usize, u32, u32)> {
        let from = &self.instances[self.instances.partition_point(|it| it.0 < step)..];
        from.iter().take_while(move |it| it.0 == step)
    }

    /// Whether a step's instances also served another job.
    pub(crate) fn was_shared(&self, step: usize) -> bool {
        let first = self.instances_of(step).next();
        first.is_some_and(|it| self.prior.plan.role(it.2 as usize).duties.len() > 1)
    }

    /// The node of a singleton step, if it is still there.
    pub(crate) fn singleton(&self, step: usize, copy: u8) -> Option<u32> {
        let found = self.instances_of(step).find(|it| self.copy(it.2) == copy);
        found.map(|it| it.1).filter(|&node| node != NONE)
    }

    /// Whether no filter or projection ran twice in one copy.
    pub(crate) fn ran_all_once(&self) -> bool {
        let is_counted = |operator| self.kind(operator) != Kind::Source && self.copy(operator) == 0;
        self.instances.iter().filter(|it| is_counted(it.2)).is_sorted_by(|a, b| a.0 < b.0)
    }

    pub(crate) fn has_union(&self) -> bool {
        self.instances.iter().any(|it| self.kind(it.2) == Kind::Union)
    }

    /// Whether its branches ran twice, and its singleton steps once.
    pub(crate) fn has_twins(&self) -> bool {
        self.has_copies && !self.has_whole_copies()
    }

    pub(crate) fn has_whole_copies(&self) -> bool {
        let is_singleton = |kind| matches!(kind, Kind::Join | Kind::Aggregate | Kind::Union);
        self.instances.iter().any(|it| self.copy(it.2) > 0 && is_singleton(self.kind(it.2)))
    }
}

//! How a repaired plan differs from the one before.

use foldhash::HashMap;
use tributary_model::{NodeId, OperatorKind as Kind, Plan};

use super::prior::Prior;
use crate::NONE;

/// An operator that takes a slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Instance {
    /// Today's number of the first job that it serves.
    pub job: u32,
    /// Its step in that job.
    pub step: u32,
    /// What it does.
    pub kind: Kind,
    /// Its node, by the numbers of its own plan.
    pub node: NodeId,
}

/// What a repair did to the jobs that both plans have.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PlanChanges {
    /// Operators with a slot that are where they were.
    pub kept: usize,
    /// Those that are new on their node.
    pub added: Vec<Instance>,
    /// Those that are gone from their node.
    pub removed: Vec<Instance>,
    /// Sources that both plans have, and whose stream crosses other nodes now.
    pub rerouted: usize,
}

/// A plan in today's numbers. `NONE` stands for a job or a node that is gone.
struct Side<'a> {
    plan: &'a Plan,
    job: &'a dyn Fn(u32) -> u32,
    node: &'a dyn Fn(usize) -> u32,
}

/// Compares a plan with the one that it was repaired from.
pub fn changes(prior: &Prior, plan: &Plan) -> PlanChanges {
    let job_now = |job: u32| prior.job_now.get(job as usize).copied().flatten().unwrap_or(NONE);
    let old = Side { plan: prior.plan, job: &job_now, node: &|it| prior.node(it as u32) };
    let new = Side { plan, job: &|job| job, node: &|it| plan.operators()[it].node.index() as u32 };
    let mut changes = PlanChanges::default();
    let mut before = old.instances().into_iter().peekable();
    for (key, instance) in new.instances() {
        let gone = std::iter::from_fn(|| before.next_if(|it| it.0 < key));
        changes.removed.extend(gone.map(|it| it.1));
        match before.next_if(|it| it.0 == key) {
            Some(_) => changes.kept += 1,
            None => changes.added.push(instance),
        }
    }
    changes.removed.extend(before.map(|it| it.1));
    let mut routes: HashMap<_, Vec<u64>> = HashMap::default();
    old.routes(|source, route| routes.entry(source).or_default().push(route));
    new.routes(|source, route| {
        changes.rerouted +=
            usize::from(routes.get(&source).is_some_and(|old| !old.contains(&route)));
    });
    changes
}

impl Side<'_> {
    /// Today's first job and step of an operator.
    fn duty(&self, operator: usize) -> Option<(u32, u32)> {
        let duties =
            self.plan.role(operator).duties.iter().map(|duty| ((self.job)(duty.job), duty.step));
        duties.filter(|duty| duty.0 != NONE).min()
    }

    fn instances(&self) -> Vec<((u32, u32, Kind, u32), Instance)> {
        let instance = |operator: usize| {
            let (kind, node) =
                (self.plan.role(operator).kind, self.plan.operators()[operator].node);
            let (job, step) = self.duty(operator).filter(|_| kind.takes_slot())?;
            Some(((job, step, kind, (self.node)(operator)), Instance { job, step, kind, node }))
        };
        let mut instances: Vec<_> = (0..self.plan.operators().len()).filter_map(instance).collect();
        instances.sort_unstable();
        instances
    }

    /// Calls `tell` for each source, with a hash of the nodes that its stream crosses on all its routes.
    fn routes(&self, mut tell: impl FnMut((u32, u32, u32), u64)) {
        let mut onward = vec![0u64; self.plan.operators().len()];
        for operator in (0..onward.len()).rev() {
            let (Some((job, step)), node) = (self.duty(operator), (self.node)(operator)) else {
                continue;
            };
            if self.plan.role(operator).kind == Kind::Source {
                tell((job, step, node), onward[operator]);
            }
            for input in self.plan.inputs(operator).iter().map(|&input| input as usize) {
                let entered = (onward[operator] ^ u64::from(node) ^ (1 << 40))
                    .wrapping_mul(0x9E37_79B9_7F4A_7C15);
                let is_local = (self.node)(input) == node;
                let way = if is_local { onward[operator] } else { entered.rotate_left(29) };
                onward[input] = onward[input].wrapping_add(way);
            }
        }
    }
}

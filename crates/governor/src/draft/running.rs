//! An assembly that starts from the plan of jobs that run already, so that one more can read their operators.

use foldhash::HashMap;
use tributary_model::{Job, Operator, OperatorKind as Kind, Plan};

use super::sharing::{Instance, SharedOutput};
use super::{Assembly, Sharing};

/// The plan of all of a task's jobs but the last. None of its operators moves.
#[derive(Clone, Copy, Debug)]
pub struct Running<'a> {
    /// It has no parts and no second copy.
    pub plan: &'a Plan,
    /// The rows per second that each operator emits.
    pub rates: &'a [f64],
}

impl<'a> Assembly<'a> {
    pub(crate) fn beside(jobs: &'a [Job], Running { plan, rates }: Running) -> Self {
        let mut assembly = Self::new(jobs, Sharing::new(jobs, |_| true));
        let (plan, is_partial) = with_partial_roles(plan);
        let mut of_role = vec![Vec::new(); plan.roles.len()];
        (0..).zip(plan.operators()).for_each(|(number, it)| of_role[it.role as usize].push(number));
        // By job and step, the operators that do the whole step.
        let mut whole: HashMap<(usize, usize), &[u32]> = HashMap::default();
        for (number, role) in plan.roles.iter().enumerate() {
            let forwards = role.kind == Kind::Forward && !is_partial[number];
            for (job, step) in role.duties.iter().map(|it| (it.job as usize, it.step as usize)) {
                assembly.roles_of[job][step].push((number as u32, forwards));
                if !forwards && !is_partial[number] {
                    whole.insert((job, step), &of_role[number]);
                }
            }
        }
        let node = |operator: u32| plan.operators()[operator as usize].node.index() as u32;
        for (job, own) in jobs.iter().enumerate().take(jobs.len() - 1) {
            let steps = own.query.steps.iter().enumerate();
            for (reader, step) in steps.flat_map(|it| it.1.inputs.iter().map(move |&s| (it.0, s))) {
                let Some(operators) = whole.get(&(job, step)) else { continue };
                if !assembly.sharing.wants(job, step) {
                    continue;
                }
                let instance = |&operator: &u32| Instance {
                    operator,
                    node: node(operator),
                    rate: rates[operator as usize],
                };
                let mut instances: Vec<_> = operators.iter().map(instance).collect();
                instances.sort_by_key(|it| plan.operators()[it.operator as usize].replica);
                let has_tree =
                    assembly.roles_of[job][reader].iter().any(|it| is_partial[it.0 as usize]);
                let delivery = match whole.get(&(job, reader)) {
                    Some(&&[only]) if !has_tree => {
                        let inputs = plan.inputs(only as usize).iter().copied();
                        let is_ours =
                            |&it: &u32| plan.role(it as usize).step_in(job as u32) == Some(step);
                        Some((node(only), inputs.filter(is_ours).collect()))
                    }
                    _ => None,
                };
                assembly.sharing.store(SharedOutput { job, step, instances, delivery });
            }
        }
        assembly.plan = plan;
        assembly
    }
}

/// The plan with roles apart for the forwarders of partial aggregates, which a plan's file does not tell
/// from those of results. Also says which roles emit partial aggregates.
fn with_partial_roles(plan: &Plan) -> (Plan, Vec<bool>) {
    let (mut split, mut is_partial, mut roles) = (Plan::default(), Vec::new(), HashMap::default());
    for (number, operator) in plan.operators().iter().enumerate() {
        let (role, inputs) = (plan.role(number), plan.inputs(number));
        let emits_partials = match (role.kind, inputs.first()) {
            (Kind::Forward, Some(&input)) => {
                is_partial[split.operators()[input as usize].role as usize]
            }
            (kind, _) => matches!(kind, Kind::PartialAggregate | Kind::Merge),
        };
        let role = *roles.entry((operator.role, emits_partials)).or_insert_with(|| {
            split.roles.push(role.clone());
            is_partial.push(emits_partials);
            split.roles.len() as u32 - 1
        });
        split.push(Operator { role, ..*operator }, inputs.iter().copied());
    }
    (split, is_partial)
}

//! Whether each operator does a step of its queries, where it may, on the right inputs.

use super::Case;
use crate::query::{Operation, Step};
use crate::{Duty, Findings, Job, OperatorKind as Kind, Role, ViolationKind};

/// Returns whether each operator emits partial aggregates, or nothing if the plan makes no sense.
pub(super) fn check(case: &Case, findings: &mut Findings) -> Option<Vec<bool>> {
    let plan = case.plan;
    for role in &plan.roles {
        if let Some(fault) = role_fault(case.jobs, role) {
            findings.add(ViolationKind::WrongOperator, || {
                format!("an operator of the kind {} {fault}", role.kind.name())
            });
        }
    }
    for (number, operator) in plan.operators().iter().enumerate() {
        if operator.node.index() >= case.nodes.ids.len() {
            findings.add(ViolationKind::UnknownNode, || {
                format!("the topology has no node at index {}", operator.node.index())
            });
        } else if plan.inputs(number).iter().any(|&input| input as usize >= number) {
            findings.add(ViolationKind::Cycle, || {
                format!("operator {number} reads one that does not come before it")
            });
        }
    }
    if findings.break_tree() {
        return None;
    }
    let mut is_partial: Vec<bool> = Vec::with_capacity(plan.operators().len());
    // Neighbouring operators mostly join the same two roles.
    let mut accepted = None;
    for (number, operator) in plan.operators().iter().enumerate() {
        let (role, inputs) = (plan.role(number), plan.inputs(number));
        is_partial.push(match role.kind {
            Kind::Forward => inputs.first().is_some_and(|&input| is_partial[input as usize]),
            kind => matches!(kind, Kind::PartialAggregate | Kind::Merge),
        });
        check_place(case, number, findings);
        for input in inputs.iter().map(|&input| input as usize) {
            let partials = [is_partial[input], is_partial[number]];
            let pair = Some((plan.operators()[input].role, operator.role, partials));
            if pair == accepted || may_read(case.jobs, role, plan.role(input), partials) {
                accepted = pair;
            } else {
                findings.add(ViolationKind::WrongOperator, || {
                    let [reader, read] = [number, input].map(|it| case.name(it));
                    format!("{reader} reads {read}, which is not its input in the query")
                });
            }
        }
    }
    (!findings.break_tree()).then_some(is_partial)
}

fn role_fault(jobs: &[Job], role: &Role) -> Option<&'static str> {
    let find = |duty: &Duty| {
        let job = jobs.get(duty.job as usize)?;
        Some((job, job.query.steps.get(duty.step as usize)?, duty.step as usize))
    };
    let Some(found) = role.duties.iter().map(find).collect::<Option<Vec<_>>>() else {
        return Some("names a step that its query lacks");
    };
    let Some(&(first_job, step, first_step)) = found.first() else {
        return Some("serves no query");
    };
    let fits = match (role.kind, &step.operation) {
        (Kind::Forward, operation) => *operation != Operation::Sink,
        (Kind::PartialAggregate | Kind::Merge, Operation::Aggregate(aggregate)) => {
            aggregate.partials.is_some()
        }
        (kind, operation) => kind == operation.kind(),
    };
    let is_equal = |&(job, _, step): &(&Job, &Step, usize)| job.equals(step, first_job, first_step);
    if !fits {
        Some("stands for a step that it cannot do")
    } else if !role.duties.is_sorted_by(|a, b| a.job < b.job) {
        Some("serves one query twice")
    } else if !found[1..].iter().all(is_equal) || (role.kind == Kind::Sink && found.len() > 1) {
        Some("serves steps that differ")
    } else {
        None
    }
}

fn check_place(case: &Case, number: usize, findings: &mut Findings) {
    let (operator, role) = (case.plan.operators()[number], case.plan.role(number));
    if matches!(role.kind, Kind::Forward | Kind::PartialAggregate | Kind::Merge) {
        return;
    }
    for duty in &role.duties {
        let (job, step) = (&case.jobs[duty.job as usize], duty.step as usize);
        let (is_in_place, kind) = match job.query.steps[step].operation {
            Operation::Source(stream) => {
                let source = case.scenario.streams[stream].sources.get(operator.replica as usize);
                (source.is_some_and(|it| it.node == operator.node), ViolationKind::WrongOperator)
            }
            Operation::Sink => (operator.node == job.sink, ViolationKind::WrongOperator),
            _ => {
                let allows = |pin: crate::Pin| pin.allows(&case.scenario.tiers, case.node(number));
                (job.pins[step].is_none_or(allows), ViolationKind::Pin)
            }
        };
        if !is_in_place {
            findings.add(kind, || {
                format!("{} is not where the query {:?} has it", case.name(number), job.name)
            });
        }
    }
}

/// `partials` says whether the one that is read, and the reader, emit partial aggregates.
fn may_read(jobs: &[Job], reader: &Role, read: &Role, partials: [bool; 2]) -> bool {
    reader.duties.iter().all(|duty| {
        let Some(from) = read.step_in(duty.job) else { return false };
        let (steps, step) = (&jobs[duty.job as usize].query.steps, duty.step as usize);
        let is_input = !partials[0] && steps[step].inputs.contains(&from);
        // Merging partial aggregates does the work of a union below them.
        let is_below_union = steps[step].inputs.iter().map(|&input| &steps[input]).any(|input| {
            !partials[0] && input.operation == Operation::Union && input.inputs.contains(&from)
        });
        let is_own_partial = partials[0] && from == step;
        match reader.kind {
            Kind::Forward => from == step && partials[0] == partials[1],
            Kind::Merge => is_own_partial,
            Kind::PartialAggregate => is_input || is_below_union,
            Kind::Aggregate => is_input || is_below_union || is_own_partial,
            _ => is_input,
        }
    })
}

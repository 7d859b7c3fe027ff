//! Plans that several queries share, to which one is added or from which one is taken while the others stay.

use tributary_governor::{self as governor, Policy, Running};
use tributary_model::query::have_equal_steps;
use tributary_model::{Duty, Job, Operator, Plan, Role};

use super::{ExecutionPlan, PlanFile, Workload};
use crate::{Moves, PlaceError, PlaceOptions};

/// A workload's compiled queries.
pub fn jobs(workload: &Workload) -> &[Job] {
    &workload.jobs
}

/// The ids of a plan's nodes, and what it says of its queries.
pub fn contents(plan: &PlanFile) -> (&tributary_model::Ids, &[tributary_formats::QueryRecord]) {
    (plan.0.hosts(), &plan.0.queries)
}

/// Whether all its queries' policies ask to share operators with other queries.
pub fn asks_to_share(workload: &Workload) -> bool {
    workload.policies.iter().all(governor::shares_queries)
}

/// Whether nothing but the least latency is asked of its queries. Others read no operator of another query.
pub fn asks_only_latency(workload: &Workload, limits: &tributary_model::Limits) -> bool {
    workload
        .jobs
        .iter()
        .all(|job| job.required(limits).is_ok_and(|it| tributary_model::Required::are_plain(&it)))
}

/// The position of a query among others that one plan would serve for both: with the same steps,
/// pins, rules and sink's node.
pub fn twin_of(query: &Workload, among: &Workload) -> Option<usize> {
    let (own, policy) = query.jobs.first().zip(query.policies.first())?;
    let is_twin = |(job, rules): (&Job, &Policy)| {
        (job.sink, &job.pins) == (own.sink, &own.pins)
            && rules.places_like(policy)
            && have_equal_steps(&job.query, &own.query)
    };
    among.jobs.iter().zip(&among.policies).position(is_twin)
}

/// The queries of several workloads, on the scenario of the first.
pub fn joint<'a>(first: &Workload, others: impl IntoIterator<Item = &'a Workload>) -> Workload {
    let mut all = first.clone();
    for other in others {
        all.jobs.extend_from_slice(&other.jobs);
        all.records.extend_from_slice(&other.records);
        all.policies.extend_from_slice(&other.policies);
    }
    all
}

/// A plan with one more query, which reads what it can of the others' operators and moves none.
///
/// The query's scenario has only the room that is still free.
pub fn beside(
    running: &ExecutionPlan,
    query: &Workload,
    options: &PlaceOptions,
) -> Result<ExecutionPlan, PlaceError> {
    let all = Workload { changed: query.changed.clone(), ..joint(&running.workload, [query]) };
    let view = running.view();
    all.run_beside(Running { plan: view.plan, rates: &view.flows.rate }, &running.workload, options)
}

/// The operators of a plan that serve some of its queries, and their numbers in that plan.
pub fn operators_of(plan: &Plan, jobs: &[usize]) -> (Plan, Vec<u32>) {
    let (mut part, mut kept, mut role_now) = (Plan::default(), Vec::new(), Vec::new());
    for role in &plan.roles {
        let duty = |it: &Duty| {
            Some(Duty { job: jobs.binary_search(&(it.job as usize)).ok()? as u32, step: it.step })
        };
        let duties: Vec<Duty> = role.duties.iter().filter_map(duty).collect();
        role_now.push((!duties.is_empty()).then_some(part.roles.len() as u32));
        part.roles.extend((!duties.is_empty()).then_some(Role { duties, ..*role }));
    }
    for (operator, number) in plan.operators().iter().zip(0..) {
        let Some(role) = role_now[operator.role as usize] else { continue };
        let inputs = plan.inputs(number as usize).iter();
        let inputs = inputs.filter_map(|input| Some(kept.binary_search(input).ok()? as u32));
        part.push(Operator { role, ..*operator }, inputs);
        kept.push(number);
    }
    (part, kept)
}

/// The plan of some of a plan's queries, whose positions are in ascending order.
pub fn only(plan: &ExecutionPlan, jobs: &[usize]) -> Result<ExecutionPlan, PlaceError> {
    fn pick<T: Clone>(all: &[T], jobs: &[usize]) -> Vec<T> {
        jobs.iter().map(|&job| all[job].clone()).collect()
    }
    let all = &plan.workload;
    let workload = Workload {
        jobs: pick(&all.jobs, jobs),
        records: pick(&all.records, jobs),
        policies: pick(&all.policies, jobs),
        ..Workload::on(all.file.clone(), all.changed.clone())
    };
    let own = operators_of(&plan.plan, jobs).0;
    ExecutionPlan::valid(workload, own, &plan.strategy, plan.options.clone())
}

/// The plan of one query alone, which is a plan's query at this position or a [twin](twin_of) of that.
pub fn share_of(
    plan: &ExecutionPlan,
    job: usize,
    query: Workload,
) -> Result<ExecutionPlan, PlaceError> {
    let (own, sink) = (operators_of(&plan.plan, &[job]).0, query.options(plan.options.limits).sink);
    let strategy = query.policy_name().to_owned();
    let options = tributary_formats::PlanOptions { sink, ..plan.options.clone() };
    ExecutionPlan::valid(query, own, &strategy, options)
}

/// How a plan differs from an earlier one of the same queries.
pub fn moves_since(old: &PlanFile, plan: &ExecutionPlan) -> Option<Moves> {
    let earlier = plan.workload.earlier(old).ok()?;
    Some(earlier.moves_to(plan, &earlier.nodes_in(&plan.workload)))
}

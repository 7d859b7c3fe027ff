//! What the command line and the coordinator need beyond the public library.
//!
//! These are no methods, since `tributary` would export those with their types.

use std::sync::Arc;

use tributary_formats::{PlanOptions, QueryPlan, QueryRecord, StoredQueryPlan};
use tributary_model::Scenario;
use tributary_model::text::quoted;

pub use super::catalog::{
    LIKE_OPTIMAL, built_in, built_in_file, compose, policy_file, twin_of, usual_policy,
};
use super::compile::{Compiler, pinned_steps, unpinnable};
use super::{ExecutionPlan, PlanFile, Query, QueryError, Workload};
use crate::{NodeId, PlaceError, Placement, Policy, Strategy};

/// All parts of a plan.
pub fn view(plan: &ExecutionPlan) -> QueryPlan<'_> {
    plan.view()
}

/// A plan that has been read.
pub fn plan_file(stored: StoredQueryPlan) -> PlanFile {
    PlanFile(stored)
}

/// Some queries, each with the policy, pins and selectivity that the same SQL has in a plan, unless
/// it has its own. Also returns how many of them the plan has.
pub fn completed(mut queries: Vec<Query>, plan: &PlanFile) -> (Vec<Query>, usize) {
    let partners = plan.partners(queries.iter().map(|query| &query.record));
    for (earlier, now) in plan.queries().iter().zip(&partners) {
        if let Some(query) = now.map(|now| &mut queries[now as usize]) {
            *query = query.clone().or(earlier);
        }
    }
    (queries, partners.iter().flatten().count())
}

/// Adds a [pin](Query::pin) to each query that has such steps. One must have.
pub fn pinned(workload: &Workload, steps: &str, place: &str) -> Result<Workload, QueryError> {
    let (mut queries, mut is_used) = (Vec::new(), false);
    for (job, query) in workload.jobs.iter().zip(workload.queries()) {
        let applies = !pinned_steps(&job.query, steps).map_err(QueryError::new)?.is_empty();
        is_used |= applies;
        queries.push(if applies { query.pin(steps, place) } else { query });
    }
    match &workload.jobs[..] {
        _ if is_used => workload.with_queries(&queries, built_in()),
        [only] => Err(QueryError::new(unpinnable(&only.query, steps))),
        _ => Err(QueryError::new(format!("no query has a step {} to pin", quoted(steps)))),
    }
}

/// The same queries on another scenario. If there are any, it must have the same nodes and streams.
pub fn moved_to(workload: &Workload, scenario: Arc<Scenario>) -> Workload {
    Workload { changed: Some(scenario), ..workload.clone() }
}

/// A plan that was made on a share of a workload's scenario, judged on the whole of it.
pub fn judged_on(plan: ExecutionPlan, whole: &Workload) -> Result<ExecutionPlan, PlaceError> {
    let ExecutionPlan { workload, plan, strategy, options, .. } = plan;
    let workload = Workload { changed: whole.changed.clone(), ..workload };
    match ExecutionPlan::judged(workload, plan, &strategy, options) {
        Ok(judged) if judged.report().is_valid() => Ok(judged),
        Ok(judged) => Err(PlaceError::rejected(judged.report().violations())),
        Err(report) => Err(PlaceError::rejected(report.violations())),
    }
}

/// The node that `--sink` names, or without a name the usual one.
pub fn sink(workload: &Workload, name: Option<&str>) -> Result<NodeId, String> {
    Compiler::new(workload.scenario(), &workload.file).sink(name)
}

/// What a plan would say of each query.
pub fn records(workload: &Workload) -> &[QueryRecord] {
    &workload.records
}

/// Each query's policy.
pub fn policies(workload: &Workload) -> &[Policy] {
    &workload.policies
}

/// The name of the queries' policy, or `mixed`.
pub fn policy_name(workload: &Workload) -> &str {
    let mut names = workload.policies.iter().map(Policy::name);
    names.next().filter(|first| names.all(|name| name == *first)).unwrap_or("mixed")
}

/// What a tree was made with.
pub fn options_of(placement: &Placement) -> PlanOptions {
    placement.plan().options.clone()
}

/// Whether a strategy has a use beside a query.
pub fn places_queries(strategy: Strategy) -> bool {
    matches!(strategy, Strategy::Wedge | Strategy::NemoSgd | Strategy::Optimal)
}

/// What a strategy does, in a sentence.
pub fn description(strategy: Strategy) -> &'static str {
    match strategy {
        Strategy::Wedge => "Aggregators on the way to the sink, improved by annealing.",
        Strategy::NemoSgd => "K-means groups, with aggregators placed by gradient descent.",
        Strategy::Nemo => "K-means groups, with aggregators placed by spring relaxation.",
        Strategy::NemoPlus => "As nemo, but splits a stream where an aggregator fills up.",
        Strategy::Leach => {
            "A random tenth of the nodes are heads, and the others join the nearest."
        }
        Strategy::Mst => "The minimum spanning tree.",
        Strategy::Chain => "One short path through all nodes.",
        Strategy::Direct => "Every source sends straight to the sink.",
        Strategy::Optimal => "The least mean latency, by an integer program. For small cases.",
    }
}

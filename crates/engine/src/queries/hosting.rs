//! What a coordinator needs beyond the public library, to keep many plans on one changing network.

use std::sync::Arc;

use tributary_formats::{PlanOptions, QueryRecord};
use tributary_model::Scenario;

pub use super::catalog::{LIKE_OPTIMAL, record as policy_file};
use super::compile::Compiler;
use super::{ExecutionPlan, Workload};
use crate::{NodeId, PlaceError, Placement, Policy, Strategy};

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

/// What a tree was made with.
pub fn options_of(placement: &Placement) -> PlanOptions {
    placement.plan().options.clone()
}

/// Whether a strategy has a use beside a query.
pub fn places_queries(strategy: Strategy) -> bool {
    matches!(strategy, Strategy::Wedge | Strategy::NemoSgd | Strategy::Optimal)
}

/// What a strategy does, in a sentence.
pub fn summary(strategy: Strategy) -> &'static str {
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

//! A placement: its operators on their nodes, and the reasons for them.

use serde::Serialize;
use tributary_engine::{ExecutionPlan, Workload};
use tributary_formats::{self as formats, PlanOutput, QueryRecord};
use tributary_governor::{self as governor, Explainer};
use tributary_model::{OperatorKind, Violation};
use utoipa::ToSchema;

use super::Metrics;
use crate::state::{Histogram, PlacementSnapshot};

const MAX_OPERATORS: usize = 2000;
const MAX_ROUTED_SOURCES: usize = 200;

/// Where everything runs. A tree has no operators here; its map and its file show it.
#[derive(Serialize, ToSchema)]
pub(crate) struct Placement {
    id: String,
    kind: PlacementKind,
    strategy: String,
    /// That of the topology which it was judged on.
    topology_revision: u64,
    /// How long planning took.
    seconds: f64,
    /// Of a tree that was asked for `from` another, how many nodes got another parent.
    moved_count: Option<usize>,
    /// Only the baselines that ignore limits can break one.
    valid: bool,
    violations: Vec<Violation>,
    warnings: Vec<String>,
    metrics: Metrics,
    query_plan: Option<QueryPlan>,
    /// The first 2,000, each after its inputs.
    operators: Vec<Operator>,
    more_operators: usize,
    /// Those of the first 200 sources.
    routes: Vec<Route>,
    histogram: Histogram,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
enum PlacementKind {
    Query,
    Tree,
}

/// A query's logical operators.
#[derive(Serialize, ToSchema)]
pub(crate) struct QueryPlan {
    name: String,
    query: String,
    /// The node that gets the result.
    sink: String,
    steps: Vec<Step>,
    /// What the rates assume.
    notes: Vec<String>,
}

#[derive(Serialize, ToSchema)]
struct Step {
    kind: String,
    text: String,
    /// The positions of the steps that it reads.
    inputs: Vec<usize>,
    /// Rows per second.
    rate: f64,
}

/// One instance of a step.
#[derive(Serialize, ToSchema)]
pub(super) struct Operator {
    id: usize,
    /// As in a plan's JSON.
    kind: &'static str,
    binding: Binding,
    node: String,
    inputs: Vec<u32>,
    rate: f64,
    step: u32,
    text: String,
    replica: u32,
    /// 1 in the redundant copy, else 0.
    copy: u8,
    /// If its step is split into parts, the share of the keys or the rows that it takes.
    share: Option<f64>,
    why: Why,
}

/// Who chose an operator's node: the user, the planner or the route.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
enum Binding {
    Pinned,
    Unpinned,
    Forward,
}

#[derive(Serialize, ToSchema)]
struct Why {
    rule: &'static str,
    reason: String,
    /// The nodes that the rule would have preferred.
    refused: Vec<RefusedNode>,
}

#[derive(Serialize, ToSchema)]
struct RefusedNode {
    node: String,
    reason: String,
}

/// The way of one copy of a source's stream.
#[derive(Serialize, ToSchema)]
struct Route {
    /// The id of the source's operator.
    source: usize,
    copy: usize,
    rule: &'static str,
    reason: String,
    nodes: Vec<String>,
    latency_ms: f64,
}

impl QueryPlan {
    pub(crate) fn of(record: &QueryRecord, workload: &Workload) -> Self {
        let record = record.clone();
        let steps = record.steps.into_iter();
        let steps =
            steps.map(|it| Step { kind: it.kind, text: it.text, inputs: it.inputs, rate: it.rate });
        Self {
            name: record.name.unwrap_or_default(),
            query: record.sql,
            sink: record.sink.unwrap_or_default(),
            steps: steps.collect(),
            notes: workload.notes().into_iter().map(str::to_owned).collect(),
        }
    }
}

impl Placement {
    pub(crate) fn of(snapshot: &PlacementSnapshot) -> Self {
        let (placed, plan) = (&snapshot.placed, snapshot.placed.plan());
        let kind = if plan.is_some() { PlacementKind::Query } else { PlacementKind::Tree };
        let violations = placed.solution.violations().to_vec();
        let count = plan.map_or(0, |plan| plan.operators().len());
        let list = |reasons: Reasons| {
            let operators = (0..count.min(MAX_OPERATORS)).map(|id| reasons.operator(id));
            (operators.collect(), reasons.routes())
        };
        let (operators, routes) = explained(snapshot, list).unwrap_or_default();
        Self {
            id: snapshot.id.clone(),
            kind,
            strategy: placed.strategy.clone(),
            topology_revision: placed.topology_revision,
            seconds: placed.seconds,
            moved_count: placed.moved_count,
            valid: violations.is_empty(),
            violations,
            warnings: placed.warnings.clone(),
            metrics: Metrics::of(placed),
            query_plan: plan
                .map(|plan| QueryPlan::of(&PlanOutput::from(plan).records[0], plan.workload())),
            operators,
            more_operators: count.saturating_sub(MAX_OPERATORS),
            routes,
            histogram: placed.map_index().histogram.clone(),
        }
    }
}

pub(super) struct Reasons<'a> {
    plan: &'a ExecutionPlan,
    explainer: Explainer<'a>,
}

/// Asks about a query's placement. The slots of other queries count, since those may be the reason.
pub(super) fn explained<T>(
    snapshot: &PlacementSnapshot,
    ask: impl FnOnce(Reasons) -> T,
) -> Option<T> {
    let plan = snapshot.placed.plan()?;
    let mut flows = PlanOutput::from(plan).flows.clone();
    for (node, slots) in snapshot.reserved.slots.on(&snapshot.placed.network) {
        flows.slots[node] = slots as u32;
    }
    let explainer = tributary_engine::explainer(plan, &flows);
    Some(ask(Reasons { plan, explainer }))
}

impl Reasons<'_> {
    pub(super) fn operator(&self, id: usize) -> Operator {
        let (view, why) = (PlanOutput::from(self.plan), self.explainer.operator(id));
        let (operator, role) = (view.plan.operators()[id], view.plan.role(id));
        let refused =
            why.refused.into_iter().map(|it| RefusedNode { node: it.node, reason: it.reason });
        Operator {
            id,
            kind: role.kind.name(),
            binding: match view.binding(role) {
                formats::Binding::Pinned => Binding::Pinned,
                formats::Binding::Unpinned => Binding::Unpinned,
                formats::Binding::Forward => Binding::Forward,
            },
            node: view.scenario.topology.id(operator.node).to_owned(),
            inputs: view.plan.inputs(id).to_vec(),
            rate: view.flows.rate[id],
            step: role.duties[0].step,
            text: view.text_of(role).to_owned(),
            replica: operator.replica,
            copy: role.copy,
            share: (!role.part.is_whole()).then(|| role.part.share()),
            why: Why { rule: why.rule, reason: why.reason, refused: refused.collect() },
        }
    }

    fn routes(&self) -> Vec<Route> {
        let sources = self.plan.operators().enumerate();
        let sources = sources.filter(|(_, operator)| operator.kind == OperatorKind::Source);
        let routes = sources.take(MAX_ROUTED_SOURCES).flat_map(|(source, _)| {
            self.explainer.route(source).into_iter().enumerate().map(move |(copy, route)| {
                let governor::RouteExplanation { rule, reason, nodes, latency_ms, .. } = route;
                Route { source, copy, rule, reason, nodes, latency_ms }
            })
        });
        routes.collect()
    }
}

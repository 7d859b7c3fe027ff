//! The judge of plans: validity and every metric, from the scenario, the queries and the plan alone.
//!
//! It shares no bookkeeping with any strategy.

mod cut_off;
mod delivery;
mod failures;
mod figures;
mod loads;
mod parts;
mod rules;
mod trail;
mod wiring;

use std::fmt;

use rayon::prelude::*;

use self::delivery::Deliveries;
pub use self::figures::{Failures, Flows, LinkFlow, PlanMetrics};
use self::loads::Loads;
use crate::wording::counted;
use crate::{
    Cells, Columns, Cuts, Findings, Job, Latencies, Limits, NodeId, Plan, Scenario, Violation,
    ViolationKind,
};

/// In place of a number: there is none.
const NONE: u32 = u32::MAX;

/// The judge's verdict on a plan.
#[derive(Clone, Debug)]
pub struct PlanReport {
    violations: Vec<Violation>,
    measured: Option<Box<(PlanMetrics, Flows)>>,
}

impl PlanReport {
    /// Whether the plan breaks no rule.
    pub fn is_valid(&self) -> bool {
        self.violations.is_empty()
    }

    /// Every rule that the plan breaks.
    pub fn violations(&self) -> &[Violation] {
        &self.violations
    }

    /// The plan's figures. An overloaded plan has them too; one that gives a wrong result has none.
    pub fn metrics(&self) -> Option<&PlanMetrics> {
        self.measured.as_deref().map(|(metrics, _)| metrics)
    }
}

/// A plan that gives a wrong result is an error, and this says why.
impl fmt::Display for PlanReport {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let faults: Vec<String> = self.violations.iter().map(Violation::to_string).collect();
        match self.is_valid() {
            true => out.write_str("the plan is valid"),
            false => write!(out, "the plan is not valid: {}", faults.join("; ")),
        }
    }
}

impl std::error::Error for PlanReport {}

impl Flows {
    /// The figures behind a report's metrics.
    pub fn of(report: &PlanReport) -> Option<&Self> {
        report.measured.as_deref().map(|(_, flows)| flows)
    }
}

impl Findings {
    /// A verdict of these findings alone, for a plan too broken to be measured.
    pub fn into_plan_report(self) -> PlanReport {
        PlanReport { violations: self.0, measured: None }
    }
}

/// What is being judged.
#[derive(Clone, Copy)]
struct Case<'a> {
    scenario: &'a Scenario,
    nodes: &'a Columns,
    jobs: &'a [Job],
    plan: &'a Plan,
    limits: &'a Limits,
    sites: Option<&'a Cells>,
}

impl Case<'_> {
    fn node(&self, operator: usize) -> usize {
        self.plan.operators()[operator].node.index()
    }

    /// Each job's, in order.
    fn operators_by_job(&self) -> Vec<Vec<u32>> {
        let mut of_job = vec![Vec::new(); self.jobs.len()];
        for operator in 0..self.plan.operators().len() {
            let duties = self.plan.role(operator).duties.iter();
            duties.for_each(|duty| of_job[duty.job as usize].push(operator as u32));
        }
        of_job
    }

    /// An operator, for a message.
    fn name(&self, operator: usize) -> String {
        let kind = self.plan.role(operator).kind.name();
        let id = self.plan.ids.get(operator).copied().unwrap_or(operator as u64);
        format!("the {kind} {id} on {:?}", self.nodes.ids.get(self.node(operator)))
    }
}

/// Judges a plan: whether every source reaches its sink exactly once, through the query's steps and
/// within all limits, and at what cost. The jobs must have been made for this scenario.
pub fn check_plan(scenario: &Scenario, jobs: &[Job], plan: &Plan, limits: &Limits) -> PlanReport {
    let nodes = Columns::of(&scenario.topology);
    let case = Case { scenario, nodes, jobs, plan, limits, sites: nodes.labels.sites() };
    let mut findings = Findings::default();
    let Some(is_partial) = wiring::check(&case, &mut findings) else {
        return findings.into_plan_report();
    };
    let cuts = Cuts::of(jobs, plan);
    let (loads, direct_ms) = rayon::join(|| Loads::of(&case, &cuts, &is_partial), || direct(&case));
    loads.check(&case, &mut findings);
    let of_job = case.operators_by_job();
    let (deliveries, cut_off) = rayon::join(
        || Deliveries::follow(&case, &loads, (&cuts, &of_job), &mut findings),
        || cut_off::by_node(&case, &of_job),
    );
    if findings.break_tree() {
        return findings.into_plan_report();
    }
    rules::check(&case, &loads, &of_job, &mut findings);
    let footprint = rules::footprint(&case, &loads, cut_off.as_deref());
    let (metrics, flows) = measure(&case, loads, deliveries, direct_ms);
    let metrics = PlanMetrics { footprint, ..metrics };
    if let Some(most) = limits.max_depth.filter(|&most| metrics.depth > most) {
        let depth = metrics.depth;
        findings.add(ViolationKind::TooDeep, || {
            format!("a source is {depth} links from its sink and may be {most}")
        });
    }
    if let Some(most) = limits.max_aggregators.filter(|&most| metrics.aggregators > most as usize) {
        findings.add(ViolationKind::TooManyAggregators, || {
            let aggregators = counted(metrics.aggregators, "aggregator");
            format!("the plan has {aggregators} and may have {most}")
        });
    }
    PlanReport { violations: findings.0, measured: Some(Box::new((metrics, flows))) }
}

fn direct(case: &Case) -> Latencies {
    let mut jobs: Vec<&Job> = case.jobs.iter().collect();
    jobs.sort_by_key(|job| job.sink);
    let to_one_sink = |jobs: &[&Job]| -> Vec<f64> {
        let (sink, sources) =
            (jobs[0].sink, jobs.iter().flat_map(|job| job.source_nodes(case.scenario)));
        match &case.nodes.space.graph {
            Some(graph) => {
                let shortest = graph.latencies_to(sink.index() as u32);
                sources.map(|node| shortest[node.index()]).collect()
            }
            None => sources.map(|node| case.scenario.topology.latency_ms(node, sink)).collect(),
        }
    };
    let by_sink: Vec<_> = jobs.par_chunk_by(|a, b| a.sink == b.sink).map(to_one_sink).collect();
    Latencies::of(by_sink.concat())
}

fn measure(
    case: &Case,
    loads: Loads,
    deliveries: Deliveries,
    direct_ms: Latencies,
) -> (PlanMetrics, Flows) {
    let failures = deliveries.fatal.report(case, &loads);
    let (mut flows, sum) = (loads.flows, |sum: f64, value: f64| sum + value);
    let mut is_used = vec![false; case.nodes.ids.len()];
    case.plan.operators().iter().for_each(|operator| is_used[operator.node.index()] = true);
    let mut sinks: Vec<NodeId> = case.jobs.iter().map(|job| job.sink).collect();
    sinks.sort_unstable();
    sinks.dedup();
    let (sources, latency_ms) = (deliveries.latency_ms.len(), Latencies::of(deliveries.latency_ms));
    let loaded = flows.received.iter().zip(&case.nodes.capacity).filter(|(load, _)| **load > 0.0);
    let busy = flows.links.iter().zip(&loads.links).filter(|(flow, _)| flow.bytes_per_s > 0.0);
    let metrics = PlanMetrics {
        nodes: is_used.len(),
        sources,
        operators: case.plan.operators().len(),
        latency_ms,
        direct_ms,
        delta_ms: latency_ms.minus(direct_ms),
        depth: deliveries.depth,
        aggregators: deliveries.is_aggregator.iter().filter(|is| **is).count(),
        slots_used: flows.slots.iter().map(|&slots| slots as usize).sum(),
        nodes_used: is_used.iter().filter(|is| **is).count(),
        estimated_links: loads.links.iter().filter(|link| link.is_estimated).count(),
        throughput_headroom: busy
            .map(|(flow, link)| link.bytes_per_s / flow.bytes_per_s)
            .fold(f64::INFINITY, f64::min),
        peak_utilisation: loaded.map(|(load, capacity)| load / capacity).fold(0.0, f64::max),
        sink_load: sinks.iter().map(|sink| flows.received[sink.index()]).fold(0.0, sum),
        traffic: flows.links.iter().map(|link| link.rate).fold(0.0, sum),
        traffic_bytes_per_s: flows.links.iter().map(|link| link.bytes_per_s).fold(0.0, sum),
        energy_mw: loads.energy_uw / 1000.0,
        failures,
        footprint: Default::default(),
    };
    flows.links.sort_unstable_by_key(|link| (link.from, link.to));
    flows.job_latency_ms = deliveries.job_latency_ms;
    (metrics, flows)
}

//! Placed queries, and the files that they are written to and read from.

mod json_reader;
mod json_writer;
mod nebula_slots;
mod record;
mod steps;
mod stored;
mod tables;

use std::io::{self, Write};

use tributary_model::{
    Columns, Duty, Flows, Job, LinkFlow, OperatorKind, Plan, PlanMetrics, PlanReport, Role,
    Scenario,
};

pub use self::json_reader::StoredSolution;
pub use self::record::QueryRecord;
pub use self::stored::StoredPlan;
use crate::PlanOptions;

/// Only a plan that splits a step has this format, since a reader of format 1 would misread it.
const FORMAT_WITH_PARTS: u64 = 2;

/// A judged plan in which every stream reaches its sink, ready to be written.
#[derive(Clone, Copy, Debug)]
pub struct PlanOutput<'a> {
    /// The network and its streams.
    pub scenario: &'a Scenario,
    /// The queries.
    pub jobs: &'a [Job],
    /// What a file says of each of them.
    pub records: &'a [QueryRecord],
    /// The placement.
    pub plan: &'a Plan,
    /// The judge's verdict.
    pub report: &'a PlanReport,
    /// The report's figures.
    pub metrics: &'a PlanMetrics,
    /// The report's flows.
    pub flows: &'a Flows,
    /// The name of the policy or strategy that made the plan.
    pub strategy: &'a str,
    /// What it was made with.
    pub options: &'a PlanOptions,
}

/// Who chose an operator's node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Binding {
    /// The scenario or the user: a source, a sink, or a step with a pin.
    Pinned,
    /// The planner.
    Unpinned,
    /// The route.
    Forward,
}

impl PlanOutput<'_> {
    /// Writes one row per used link.
    pub fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        tables::write_links(self, out)
    }

    /// Writes the plan JSON.
    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        json_writer::write(self, out)
    }

    /// The topology's nodes.
    pub fn nodes(&self) -> &Columns {
        Columns::of(&self.scenario.topology)
    }

    /// Who chose the nodes of the operators of this role.
    pub fn binding(&self, role: &Role) -> Binding {
        let has_pin = |duty: &Duty| self.jobs[duty.job as usize].pins[duty.step as usize].is_some();
        match role.kind {
            OperatorKind::Forward => Binding::Forward,
            OperatorKind::Source | OperatorKind::Sink => Binding::Pinned,
            OperatorKind::PartialAggregate | OperatorKind::Merge => Binding::Unpinned,
            _ if role.duties.iter().any(has_pin) => Binding::Pinned,
            _ => Binding::Unpinned,
        }
    }

    /// The step that operators of this role do, as SQL. A forwarder or a merge has none of its own.
    pub fn text_of(&self, role: &Role) -> &str {
        let Duty { job, step } = role.duties[0];
        match role.kind {
            OperatorKind::Forward | OperatorKind::Merge => "",
            _ => &self.records[job as usize].steps[step as usize].text,
        }
    }

    /// A used link's bandwidth, if it has one.
    pub(crate) fn bandwidth_mbps(&self, link: &LinkFlow) -> Option<f64> {
        let graph = self.nodes().space.graph.as_ref()?;
        let edge = graph.edges()[graph.find(link.from, link.to)? as usize];
        Some(edge.bandwidth_mbps).filter(|mbps| mbps.is_finite())
    }

    /// The operators' numbers, ordered by node.
    pub fn by_node(&self) -> Vec<u32> {
        let operators = self.plan.operators();
        let mut order: Vec<u32> = (0..operators.len() as u32).collect();
        order.sort_by_key(|&operator| operators[operator as usize].node);
        order
    }

    /// Each kind among some operators, with its count if that is above 1: `source, filter ×2`.
    pub(crate) fn tally(&self, operators: &[u32], between: &str) -> String {
        let mut kinds: Vec<OperatorKind> =
            operators.iter().map(|&operator| self.plan.role(operator as usize).kind).collect();
        kinds.sort_by_key(|&kind| flow_order(kind));
        let runs = kinds.chunk_by(|a, b| a == b).map(|run| times(run[0].name(), run.len()));
        runs.collect::<Vec<_>>().join(between)
    }

    /// Each used node with a tally of its operators.
    pub fn operators_by_node(&self) -> Vec<(&str, String)> {
        let (order, node) = (self.by_node(), |&it: &u32| self.plan.operators()[it as usize].node);
        let line = |run: &[u32]| (self.scenario.topology.id(node(&run[0])), self.tally(run, ", "));
        order.chunk_by(|a, b| node(a) == node(b)).map(line).collect()
    }
}

/// A sort key that puts kinds of operator in the order in which rows usually pass them.
pub fn flow_order(kind: OperatorKind) -> (u8, OperatorKind) {
    match kind {
        OperatorKind::Aggregate | OperatorKind::Forward | OperatorKind::Sink => (1, kind),
        _ => (0, kind),
    }
}

/// A name, and how often it occurs if more than once.
pub fn times(name: &str, count: usize) -> String {
    match count {
        1 => name.to_owned(),
        _ => format!("{name} ×{}", tributary_model::wording::count(count)),
    }
}

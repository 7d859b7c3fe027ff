//! Why an operator is where it is, and why a stream takes its route.
//!
//! All of it is worked out from the finished plan, on request, and so costs planning nothing. What it
//! says of a node's slots and capacity is true of the finished plan.

mod operator;
mod refused;

use serde::Serialize;
use tributary_model::{Columns, Flows, Job, Plan, Scenario};

use crate::{NONE, Policy};

const OPTIMAL: &str = "It is part of the plan of least mean latency that the solver found.";

const CUT: &str =
    "The stream is cut, and goes to each part of a step. This is the route of its slowest part.";

/// Why an operator is on its node.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// The rule that decided, or `pinned`, `partition` or `optimal`.
    pub rule: &'static str,
    /// What it decided, in a sentence.
    pub reason: String,
    /// The nodes that the rule would have preferred.
    pub refused: Vec<RefusedNode>,
}

/// A node that did not get an operator.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct RefusedNode {
    /// Its id.
    pub node: String,
    /// Why not.
    pub reason: String,
}

/// The route of one copy of a source's stream.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct RouteExplanation {
    /// 0, or 1 for the second copy.
    pub copy: usize,
    /// The path rule, `partition` or `optimal`.
    pub rule: &'static str,
    /// What it decided, in a sentence.
    pub reason: String,
    /// The ids of the nodes from the source to the sink.
    pub nodes: Vec<String>,
    /// The sum over its links.
    pub latency_ms: f64,
}

/// Answers questions about one judged plan.
pub struct Explainer<'a> {
    scenario: &'a Scenario,
    nodes: &'a Columns,
    jobs: &'a [Job],
    policies: &'a [Policy],
    plan: &'a Plan,
    flows: &'a Flows,
    /// Each operator's readers in its first job.
    readers: Vec<[u32; 2]>,
}

/// Prepares to explain a plan. `policies` has one for each job, or none if `optimal` made the plan.
pub fn explain<'a>(
    scenario: &'a Scenario,
    jobs: &'a [Job],
    policies: &'a [Policy],
    plan: &'a Plan,
    flows: &'a Flows,
) -> Explainer<'a> {
    let mut readers = vec![[NONE; 2]; plan.operators().len()];
    for reader in 0..readers.len() {
        for &input in plan.inputs(reader) {
            let job = plan.role(input as usize).duties[0].job;
            let free = readers[input as usize].iter_mut().find(|it| **it == NONE);
            if let Some(free) = free.filter(|_| plan.role(reader).step_in(job).is_some()) {
                *free = reader as u32;
            }
        }
    }
    if plan.has_parts() {
        keep_slowest_parts(scenario, plan, &mut readers);
    }
    let nodes = Columns::of(&scenario.topology);
    Explainer { scenario, nodes, jobs, policies, plan, flows, readers }
}

/// The route of a stream that is cut is that of its slowest part, as in the judge's figures.
fn keep_slowest_parts(scenario: &Scenario, plan: &Plan, readers: &mut [[u32; 2]]) {
    let (node, mut onward) = (|it: usize| plan.operators()[it].node, vec![-1.0_f64; readers.len()]);
    let is_cut = |reader: u32| reader != NONE && !plan.role(reader as usize).part.is_whole();
    for reader in (0..readers.len()).rev() {
        for input in plan.inputs(reader).iter().map(|&it| it as usize) {
            let ms = onward[reader].max(0.0)
                + if node(input) == node(reader) {
                    0.0
                } else {
                    scenario.topology.latency_ms(node(input), node(reader))
                };
            if ms > onward[input] && readers[input].into_iter().any(is_cut) {
                readers[input] = [reader as u32, NONE];
            }
            onward[input] = onward[input].max(ms);
        }
    }
}

impl<'a> Explainer<'a> {
    fn node(&self, operator: usize) -> usize {
        self.plan.operators()[operator].node.index()
    }

    fn policy(&self, operator: usize) -> Option<&'a Policy> {
        self.policies.get(self.plan.role(operator).duties[0].job as usize)
    }

    /// The route of a source's stream to the sink of its first query, and that of its copy if it has one.
    pub fn route(&self, source: usize) -> Vec<RouteExplanation> {
        let way = |side: usize| {
            let next = |&at: &usize| {
                let readers = self.readers[at];
                [readers[side], readers[0]].into_iter().find(|&it| it != NONE).map(|it| it as usize)
            };
            let mut nodes: Vec<usize> =
                std::iter::successors(Some(source), next).map(|at| self.node(at)).collect();
            nodes.dedup();
            nodes
        };
        let mut ways = vec![way(0), way(1)];
        ways.dedup();
        let onward =
            |&at: &usize| Some(self.readers[at][0]).filter(|&it| it != NONE).map(|it| it as usize);
        let is_cut = std::iter::successors(Some(source), onward)
            .any(|at| !self.plan.role(at).part.is_whole());
        let (rule, reason) = match self.policy(source) {
            _ if is_cut => ("partition", CUT.to_owned()),
            Some(it) => (it.rules()[0].name, it.tactics().objective.explain_routes(ways.len())),
            None => ("optimal", OPTIMAL.to_owned()),
        };
        let link_ms = |two: &[usize]| self.nodes.space.latency_ms(two[0], two[1]);
        let explain = |(copy, nodes): (usize, Vec<usize>)| RouteExplanation {
            copy,
            rule,
            reason: reason.clone(),
            latency_ms: nodes.windows(2).map(link_ms).fold(0.0, |a, b| a + b),
            nodes: nodes.into_iter().map(|node| self.nodes.ids.get(node).to_owned()).collect(),
        };
        ways.into_iter().enumerate().map(explain).collect()
    }
}

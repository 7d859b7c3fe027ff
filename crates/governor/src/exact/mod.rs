//! The least mean latency, by an integer program. It is `optimal`, and every policy's last resort.
//!
//! It may replicate or share filters and projections as it likes, as the policies may where limits
//! bind. It builds no aggregation tree and no second copy, and shares nothing between queries.

mod decode;
mod program;

use std::time::Instant;

use tributary_model::query::Operation;
use tributary_model::wording::count;
use tributary_model::{Refusal, Setting, message, with_proof};

use self::program::{Flow, Program};
use crate::draft::{Cut, Layout};
use crate::graph::{Network, overlay};
use crate::objectives::PathCache;
use crate::planner::Planner;
use crate::policy::{Policy, Tactics};
use crate::task::check_size;
use crate::{Failure, Planned, PlanningTask};

/// The most pairs of a link and a stream that the program may have, as `optimal` and as a last resort.
const MAX_FLOWS: usize = 20_000;
const MAX_RESCUE_FLOWS: usize = 6_000;
/// A last resort is content with a latency within this share of the least, which spares it the proof.
const RESCUE_GAP: f64 = 0.1;

enum Verdict {
    Found(Planned),
    Impossible,
    GaveUp,
}

/// Places the jobs at the least mean latency, whatever their policies.
pub fn optimal(task: &PlanningTask) -> Result<Planned, Failure> {
    check_size(task)?;
    let network = Network::new(task.scenario, task.jobs, &task.limits);
    let (afresh, cache) = (PlanningTask { prior: None, ..*task }, PathCache::new(&network));
    let planner = Planner { task: &afresh, network: &network, path_cache: &cache };
    let layouts = layouts(task);
    if Flow::estimate(&planner, &layouts) > MAX_FLOWS {
        return Err(Failure::Unsuitable(format!(
            "optimal handles up to {} pairs of a link and a stream, and {} nodes without links; use low-latency",
            count(MAX_FLOWS),
            overlay::ALL_PAIRS,
        )));
    }
    planner.prove_impossible().map_or(Ok(()), |refusal| Err(Failure::Refused(refusal)))?;
    let plain = Tactics::of(&[]);
    let by_rules = || planner.by_rules(&vec![plain; task.jobs.len()]).map_err(|it| it.refusal);
    let cut_short =
        message!("the time limit ended the search before a proof; raise {}", Setting::TimeLimit);
    let mut planned = match solve(&planner, &layouts, 0.0) {
        Verdict::Found(planned) => Ok(planned),
        Verdict::Impossible => {
            // The program builds no tree, which another strategy could.
            let is_proof = !task.jobs.iter().any(|job| layout(task, job, true).has_tree());
            by_rules()
                .map_err(|refusal| planner.unless_parts_could_help(with_proof(refusal, is_proof)))
        }
        Verdict::GaveUp => by_rules(),
    }
    .map_err(Failure::Refused)?;
    if !planned.proven_optimal {
        planned.warnings = vec![cut_short];
        let is_faster = |it: &Planned| planner.cost(it, plain).beats(planner.cost(&planned, plain));
        if let Some(faster) = by_rules().ok().filter(is_faster) {
            planned.plan = faster.plan;
        }
    }
    Ok(planned)
}

/// A plan for a small case in which the rules found none, or the refusal, as a proof if it is one.
pub(crate) fn rescue(planner: &Planner, refusal: Refusal) -> Result<Planned, Refusal> {
    let (task, layouts) = (planner.task, layouts(planner.task));
    if Flow::estimate(planner, &layouts) > MAX_RESCUE_FLOWS {
        return Err(refusal);
    }
    (task.progress)(&"asking the exact solver");
    // What the program leaves out could still make room.
    let can_do_more = |(job, policy): (_, &&Policy)| {
        let tactics = policy.tactics();
        (tactics.builds_trees && layout(task, job, true).has_tree())
            || (tactics.shares_queries && task.jobs.len() > 1)
    };
    match solve(planner, &layouts, RESCUE_GAP) {
        Verdict::Found(planned) => {
            let warning = "the limits are too tight for the policy's rules, so the exact solver found a plan that fits";
            Ok(Planned { warnings: vec![warning.into()], proven_optimal: false, ..planned })
        }
        Verdict::Impossible => {
            Err(with_proof(refusal, !task.jobs.iter().zip(task.policies).any(can_do_more)))
        }
        Verdict::GaveUp => Err(refusal),
    }
}

fn layout(task: &PlanningTask, job: &tributary_model::Job, builds_trees: bool) -> Layout {
    let row_bytes: Vec<f64> =
        job.query.steps.iter().map(|step| step.bytes_of(|it| step.needed[it])).collect();
    let cut =
        Cut { all_once: false, builds_trees, row_bytes: &row_bytes, shared: &[], domains: None };
    Layout::new(task.scenario, job, &cut)
}

fn layouts(task: &PlanningTask) -> Vec<Layout> {
    task.jobs.iter().map(|job| layout(task, job, false)).collect()
}

/// A shared instance has one output. The first program lets its branches part ways after it, which is
/// much easier, and seldom used. Only if its answer then lacks slots is the strict one needed.
fn solve(planner: &Planner, layouts: &[Layout], gap: f64) -> Verdict {
    if planner.task.jobs.iter().any(|job| has_a_step_for_no_node(planner, job)) {
        return Verdict::Impossible;
    }
    let (began, flows) = (Instant::now(), Flow::all(planner, layouts));
    for is_strict in [false, true] {
        let Some(program) = Program::new(planner, layouts, &flows, is_strict) else {
            return Verdict::Impossible;
        };
        let mut options = microlp::SolveOptions::default();
        options.time_limit = Some(planner.task.time_limit.saturating_sub(began.elapsed()));
        options.mip_gap = gap;
        let outcome = match program.model.solve_with(options) {
            Ok(outcome) => outcome,
            Err(microlp::Error::Infeasible) => return Verdict::Impossible,
            Err(_) => return Verdict::GaveUp,
        };
        let proven_optimal = outcome.is_optimal();
        let Ok(solution) = outcome.into_solution() else { return Verdict::GaveUp };
        if let Some(plan) = decode::plan(planner, layouts, &flows, (&program, &solution)) {
            return Verdict::Found(Planned { plan, warnings: Vec::new(), proven_optimal });
        }
    }
    Verdict::GaveUp
}

/// Whether a join or an aggregation reads more than any node with a slot may receive. The solver would take long to see that.
fn has_a_step_for_no_node(planner: &Planner, job: &tributary_model::Job) -> bool {
    let (network, steps) = (planner.network, &job.query.steps);
    let mut local = vec![0.0; network.graph.node_count()];
    // For each step, the least that must arrive for it, wherever the steps below it run.
    let mut least: Vec<f64> = Vec::new();
    steps.iter().any(|step| {
        if let Operation::Source(stream) = step.operation {
            network.scenario.streams[stream]
                .sources
                .iter()
                .for_each(|it| local[it.node.index()] += it.rate);
        }
        let input: f64 = step.inputs.iter().map(|&it| least[it]).sum();
        least.push(match step.operation.selectivity() {
            _ if step.inputs.is_empty() => step.rate,
            _ if step.is_blocking() => 0.0,
            share => input * share.unwrap_or(1.0).min(1.0),
        });
        let fits = |node: usize| {
            planner.path_cache.empty.free_slots[node] > 0
                && input - local[node] <= network.capacity(node as u32)
        };
        step.is_blocking() && input > 0.0 && !(0..local.len()).any(fits)
    })
}

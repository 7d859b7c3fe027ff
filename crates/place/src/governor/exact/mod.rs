//! The least mean latency, by an integer program. It is `optimal`, and every policy's last resort.
//!
//! It may replicate or share filters and projections as it likes, as the policies may where limits
//! bind. It builds no aggregation tree and no second copy, and shares nothing between queries.

mod decode;
mod program;

use std::time::Instant;

use tributary_model::text::count;

use self::program::{Flow, Program};
use super::context::Atlas;
use super::ladder::Stage;
use super::layout::{Cut, Layout};
use super::network::Network;
use super::rules::Tactics;
use super::{Planned, Task, check_size, overlay};
use crate::{Failure, Refusal};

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
pub fn optimal(task: &Task) -> Result<Planned, Failure> {
    check_size(task)?;
    let network = Network::new(task.scenario, task.jobs, &task.limits);
    let stage = Stage {
        task: &Task { prior: None, ..*task },
        network: &network,
        atlas: &Atlas::new(&network),
    };
    let layouts = layouts(task);
    if Flow::estimate(&stage, &layouts) > MAX_FLOWS {
        return Err(Failure::Unsuitable(format!(
            "optimal handles up to {} pairs of a link and a stream, and {} nodes without links; use low-latency",
            count(MAX_FLOWS),
            overlay::ALL_PAIRS,
        )));
    }
    stage.prove_impossible().map_or(Ok(()), |refusal| Err(Failure::Refused(refusal)))?;
    let plain = Tactics::of(&[]);
    let by_rules = || stage.by_rules(&vec![plain; task.jobs.len()]);
    let cut_short = "the time limit ended the search before a proof; raise --time-limit";
    let mut planned = match solve(&stage, &layouts, 0.0) {
        Verdict::Found(planned) => Ok(planned),
        Verdict::Impossible => by_rules().map_err(|refusal| Refusal { proven: true, ..refusal }),
        Verdict::GaveUp => by_rules(),
    }
    .map_err(Failure::Refused)?;
    if !planned.proven_optimal {
        planned.warnings = vec![cut_short.to_owned()];
        if let Some(faster) =
            by_rules().ok().filter(|it| stage.cost(it, plain).beats(stage.cost(&planned, plain)))
        {
            planned.plan = faster.plan;
        }
    }
    Ok(planned)
}

/// A plan for a small case in which the rules found none, or the refusal, as a proof if it is one.
pub(super) fn rescue(stage: &Stage, refusal: Refusal) -> Result<Planned, Refusal> {
    let (task, layouts) = (stage.task, layouts(stage.task));
    if Flow::estimate(stage, &layouts) > MAX_RESCUE_FLOWS {
        return Err(refusal);
    }
    (task.progress)(&"asking the exact solver");
    // What the program leaves out could still make room.
    let can_do_more = |(job, policy): (_, &&super::Policy)| {
        let tactics = policy.tactics();
        (tactics.builds_trees && layout(task, job, true).has_tree())
            || (tactics.shares_queries && task.jobs.len() > 1)
    };
    match solve(stage, &layouts, RESCUE_GAP) {
        Verdict::Found(planned) => {
            let warning = "the limits are too tight for the policy's rules, so the exact solver found a plan that fits";
            Ok(Planned { warnings: vec![warning.to_owned()], proven_optimal: false, ..planned })
        }
        Verdict::Impossible => Err(Refusal {
            proven: !task.jobs.iter().zip(task.policies).any(can_do_more),
            ..refusal
        }),
        Verdict::GaveUp => Err(refusal),
    }
}

fn layout(task: &Task, job: &tributary_model::Job, builds_trees: bool) -> Layout {
    let row_bytes: Vec<f64> =
        job.query.steps.iter().map(|step| step.bytes_of(|it| step.needed[it])).collect();
    Layout::new(
        task.scenario,
        job,
        &Cut { all_once: false, builds_trees, row_bytes: &row_bytes, shared: &[] },
    )
}

fn layouts(task: &Task) -> Vec<Layout> {
    task.jobs.iter().map(|job| layout(task, job, false)).collect()
}

/// A shared instance has one output. The first program lets its branches part ways after it, which is
/// much easier, and seldom used. Only if its answer then lacks slots is the strict one needed.
fn solve(stage: &Stage, layouts: &[Layout], gap: f64) -> Verdict {
    let (began, flows) = (Instant::now(), Flow::all(stage, layouts));
    for is_strict in [false, true] {
        let Some(program) = Program::new(stage, layouts, &flows, is_strict) else {
            return Verdict::Impossible;
        };
        let mut options = microlp::SolveOptions::default();
        options.time_limit = Some(stage.task.time_limit.saturating_sub(began.elapsed()));
        options.mip_gap = gap;
        let outcome = match program.model.solve_with(options) {
            Ok(outcome) => outcome,
            Err(microlp::Error::Infeasible) => return Verdict::Impossible,
            Err(_) => return Verdict::GaveUp,
        };
        let proven_optimal = outcome.is_optimal();
        let Ok(solution) = outcome.into_solution() else { return Verdict::GaveUp };
        if let Some(plan) = decode::plan(stage, layouts, &flows, (&program, &solution)) {
            return Verdict::Found(Planned { plan, warnings: Vec::new(), proven_optimal });
        }
    }
    Verdict::GaveUp
}

//! Turns a solution of the integer program into a plan. Reserving its routes also checks them.

use microlp::{Solution, Variable};
use tributary_model::Plan;

use super::program::{Choices, Flow, Program};
use crate::draft::{Draft, Layout, Move, Start};
use crate::graph::Hop;
use crate::planner::Planner;

/// Nothing if the solution does not fit after all.
pub(crate) fn plan(
    planner: &Planner,
    layouts: &[Layout],
    flows: &[Flow],
    (program, solution): (&Program, &Solution),
) -> Option<Plan> {
    let is_chosen = |variable: Variable| solution.var_value(variable) > 0.5;
    let mut progress = planner.start(|_| false);
    for (job, layout) in layouts.iter().enumerate() {
        let host = |singleton| {
            program.hosts[&(job, singleton)].iter().find(|it| is_chosen(*it.1)).map(|it| *it.0)
        };
        let nodes: Vec<u32> = (0..layout.singletons.len()).map(host).collect::<Option<_>>()?;
        let mut draft = Draft::new(planner.network, layout, progress.usage);
        draft.merges_equals = true;
        draft.open_copy(&planner.task.jobs[job], &[], &nodes, 0);
        let choices = flows.iter().zip(&program.choices).filter(|it| it.0.job == job);
        for (branch, (_, choices)) in choices.enumerate() {
            let moves = moves_of(&draft, branch, choices, &is_chosen)?;
            let start = Start { branch, twin: 0, stage: 0 };
            draft.reserve(start, &moves, draft.target(branch)).ok()?;
        }
        nodes.iter().all(|&node| draft.usage.free_slots[node as usize] >= 0).then_some(())?;
        progress.usage = progress.assembly.add(job, draft, &[]);
    }
    Some(progress.assembly.plan)
}

/// Follows the chosen hops, each at most once.
fn moves_of(
    draft: &Draft,
    branch: usize,
    choices: &Choices,
    is_chosen: &dyn Fn(Variable) -> bool,
) -> Option<Vec<Move>> {
    let operators = draft.pipeline(branch).chain.len();
    let mut left: Vec<(usize, u32)> =
        choices.hops.iter().filter(|it| is_chosen(*it.1)).map(|it| *it.0).collect();
    let (mut node, mut stage, mut moves) = (draft.branches[branch].node, 0, Vec::new());
    while stage < operators || node != draft.target_node(branch) {
        if choices.runs.get(&(stage, node)).is_some_and(|&run| is_chosen(run)) {
            moves.push(Move::Run);
            stage += 1;
        } else {
            let starts_here =
                |it: &(_, u32)| it.0 == stage && draft.network.edge(it.1).from == node;
            let (_, link) = left.swap_remove(left.iter().position(starts_here)?);
            node = draft.network.edge(link).to;
            moves.push(Move::Hop(Hop { to: node, link }));
        }
    }
    Some(moves)
}

//! A `SELECT` list becomes a step only if no other can do its work.

use tributary_model::query::{Aggregate, Expr, Operation, Project};

use super::Node;
use super::rewrite::{Definitions, picks, renumber};
use crate::BOUNDS;
use crate::error::Result;
use crate::limits::Budget;

/// `outputs` of the rows of `node`. A source or a filter keeps its own names for them.
pub(crate) fn project(
    mut node: Node,
    mut outputs: Vec<Expr>,
    names: &[String],
    budget: &Budget,
) -> Result<Node> {
    budget.spend(names.len())?;
    if let Some(picks) = picks(&outputs)
        && (fold(&mut node, &picks, names) || picks.into_iter().eq(0..node.names.len()))
    {
        if matches!(node.operation, Operation::Union | Operation::Project(_)) {
            node.names = names.to_vec();
        }
        return Ok(node);
    }
    if node.operation == Operation::Union {
        let branches = node.inputs.into_iter().map(|branch| {
            let copies = outputs.iter().map(|it| budget.copy(it)).collect::<Result<_>>()?;
            project(branch, copies, names, budget)
        });
        return Ok(super::union(branches.collect::<Result<_>>()?, names.to_vec()));
    }
    if let Operation::Project(inner) = &node.operation {
        let definitions = Definitions::new(&inner.outputs);
        if definitions.are_cheap_in(&outputs, definitions.terms()) {
            outputs.iter_mut().try_for_each(|output| definitions.inline(output, budget))?;
            return project(node.take_input(), outputs, names, budget);
        }
    }
    Ok(Node::reading(node, Operation::Project(Project { outputs }), names.to_vec()))
}

/// Has a join or an aggregate emit just `picks`, also from under a filter that reads no others.
fn fold(node: &mut Node, picks: &[usize], names: &[String]) -> bool {
    let picked = |outputs: &[usize]| picks.iter().map(|&at| outputs[at]).collect();
    match &mut node.operation {
        Operation::Join(join) => join.outputs = picked(&join.outputs),
        Operation::Aggregate(aggregate) => {
            aggregate.outputs = picked(&aggregate.outputs);
            drop_unused_calls(aggregate);
        }
        Operation::Filter(filter) => {
            let mut moved = vec![None; node.names.len()];
            picks.iter().enumerate().rev().for_each(|(to, &from)| moved[from] = Some(to));
            let stays = filter.predicate.columns().all(|at| moved[at].is_some());
            if !stays || !fold(&mut node.inputs[0], picks, names) {
                return false;
            }
            renumber(&mut filter.predicate, &|at| moved[at].unwrap_or(at));
        }
        _ => return false,
    }
    node.names = names.to_vec();
    true
}

/// An unused median would keep the aggregate from being split.
fn drop_unused_calls(aggregate: &mut Aggregate) {
    let first_call = BOUNDS + aggregate.keys.len();
    let mut unmoved: Vec<_> = aggregate.calls.drain(..).map(Some).collect();
    let mut moved = vec![0; unmoved.len()];
    for output in aggregate.outputs.iter_mut().filter(|output| **output >= first_call) {
        let call = *output - first_call;
        if let Some(used) = unmoved[call].take() {
            moved[call] = first_call + aggregate.calls.len();
            aggregate.calls.push(used);
        }
        *output = moved[call];
    }
}

/// Takes off a projection that only picks columns, for a reader that can pick them by itself.
/// Gives the position that each of the node's columns has afterwards.
pub(super) fn peel(mut node: Node) -> (Node, Vec<usize>) {
    if let Operation::Project(project) = &node.operation
        && let Some(picks) = picks(&project.outputs)
    {
        return (node.take_input(), picks);
    }
    let positions = (0..node.names.len()).collect();
    (node, positions)
}

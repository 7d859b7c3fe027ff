//! Filters go as near to the sources as they can without changing the result.

use tributary_model::query::{Aggregate, Expr, Filter, Operation};

use super::Node;
use super::blocking::push_into_join;
use super::lookup::push_into_lookup;
use super::rewrite::{Definitions, conjoin, renumber, split};
use crate::BOUNDS;
use crate::error::Result;
use crate::limits::Budget;

/// The rows of `node` for which `predicate` holds.
pub(crate) fn filter(node: Node, predicate: Expr, budget: &Budget) -> Result<Node> {
    let mut conditions = Vec::new();
    split(predicate, &mut conditions);
    apply(node, conditions, budget)
}

fn apply(mut node: Node, conditions: Vec<Expr>, budget: &Budget) -> Result<Node> {
    let Some(predicate) = conjoin(push(&mut node, conditions, budget)?) else { return Ok(node) };
    budget.spend(node.names.len())?;
    let names = node.names.clone();
    Ok(Node::reading(node, Operation::Filter(Filter { predicate, selectivity: 1.0 }), names))
}

/// Filters the input at `at`, which keeps its place.
pub(super) fn apply_to(
    inputs: &mut Vec<Node>,
    at: usize,
    conditions: Vec<Expr>,
    budget: &Budget,
) -> Result<()> {
    let last = inputs.len() - 1;
    let filtered = apply(inputs.swap_remove(at), conditions, budget)?;
    inputs.push(filtered);
    inputs.swap(at, last);
    Ok(())
}

/// Moves conditions into `node` or below it, and returns those that must be tested above.
fn push(node: &mut Node, conditions: Vec<Expr>, budget: &Budget) -> Result<Vec<Expr>> {
    if conditions.is_empty() {
        return Ok(conditions);
    }
    let inputs = &mut node.inputs;
    match &mut node.operation {
        Operation::Source(_) | Operation::Sink => Ok(conditions),
        Operation::Filter(filter) => {
            let mut merged = Vec::new();
            split(budget.copy(&filter.predicate)?, &mut merged);
            merged.extend(push(&mut inputs[0], conditions, budget)?);
            if let Some(predicate) = conjoin(merged) {
                filter.predicate = predicate;
            }
            Ok(Vec::new())
        }
        Operation::Union => {
            for at in 0..inputs.len() {
                let copies = conditions.iter().map(|it| budget.copy(it)).collect::<Result<_>>()?;
                apply_to(inputs, at, copies, budget)?;
            }
            Ok(Vec::new())
        }
        Operation::Project(project) => {
            let definitions = Definitions::new(&project.outputs);
            // All or none: leaving some behind would make two steps of one.
            if !definitions.are_cheap_in(&conditions, 0) {
                return Ok(conditions);
            }
            apply_to(inputs, 0, inlined(conditions, &definitions, budget)?, budget)?;
            Ok(Vec::new())
        }
        Operation::Lookup(lookup) => push_into_lookup(lookup, inputs, conditions, budget),
        Operation::Join(join) => push_into_join(join, inputs, conditions, budget),
        Operation::Aggregate(aggregate) => push_keys(aggregate, inputs, conditions, budget),
    }
}

/// A condition on the keys alone drops whole groups, so it may drop their rows instead.
fn push_keys(
    aggregate: &Aggregate,
    inputs: &mut Vec<Node>,
    conditions: Vec<Expr>,
    budget: &Budget,
) -> Result<Vec<Expr>> {
    let keys = BOUNDS..BOUNDS + aggregate.keys.len();
    let definitions = Definitions::new(&aggregate.keys);
    let (mut below, mut above) = (Vec::new(), Vec::new());
    for condition in conditions {
        if condition.columns().all(|at| keys.contains(&aggregate.outputs[at])) {
            let mut on_keys = budget.copy(&condition)?;
            renumber(&mut on_keys, &|at| aggregate.outputs[at] - BOUNDS);
            if definitions.are_cheap_in(std::slice::from_ref(&on_keys), 0) {
                below.push(on_keys);
                continue;
            }
        }
        above.push(condition);
    }
    apply_to(inputs, 0, inlined(below, &definitions, budget)?, budget)?;
    Ok(above)
}

fn inlined(conditions: Vec<Expr>, definitions: &Definitions, budget: &Budget) -> Result<Vec<Expr>> {
    let mut inlined = Vec::new();
    for mut condition in conditions {
        definitions.inline(&mut condition, budget)?;
        split(condition, &mut inlined);
    }
    Ok(inlined)
}

//! A join with a table works row by row, so it goes below unions as a filter does.

use tributary_model::query::{Expr, Lookup, Operation};

use super::Node;
use super::blocking::{reads_only, sort_conditions};
use super::filter::apply_to;
use super::rewrite::split;
use crate::error::Result;
use crate::limits::Budget;

/// The pairs of `input` and a table for which `on` holds. `names` are those of a pair's columns.
pub(crate) fn lookup(
    input: Node,
    (table, keeps_all): (usize, bool),
    on: Expr,
    names: &[String],
    budget: &Budget,
) -> Result<Node> {
    budget.spend(names.len())?;
    if input.operation == Operation::Union {
        let branches = input.inputs.into_iter();
        let joined = |branch| lookup(branch, (table, keeps_all), budget.copy(&on)?, names, budget);
        return Ok(super::union(branches.map(joined).collect::<Result<_>>()?, names.to_vec()));
    }
    let mut lookup =
        Lookup { table, keeps_all, keys: Vec::new(), predicate: None, selectivity: 1.0 };
    let mut conditions = Vec::new();
    split(on, &mut conditions);
    require(&mut lookup, input.names.len(), conditions);
    Ok(Node::reading(input, Operation::Lookup(lookup), names.to_vec()))
}

/// Moves conditions on a lookup's output into it or below it, and returns those that must stay above.
pub(super) fn push_into_lookup(
    lookup: &mut Lookup,
    inputs: &mut Vec<Node>,
    mut conditions: Vec<Expr>,
    budget: &Budget,
) -> Result<Vec<Expr>> {
    let width = inputs[0].names.len();
    // Below, they would take a step of their own, unless there is a filter already.
    if lookup.keeps_all || matches!(inputs[0].operation, Operation::Filter(_)) {
        let own = conditions.extract_if(.., |it| reads_only(it.columns(), &(0..width))).collect();
        apply_to(inputs, 0, own, budget)?;
    }
    if !lookup.keeps_all {
        require(lookup, width, std::mem::take(&mut conditions));
    }
    Ok(conditions)
}

fn require(lookup: &mut Lookup, input_width: usize, conditions: Vec<Expr>) {
    let sides = [0..input_width, input_width..usize::MAX];
    sort_conditions(conditions, &sides, &mut lookup.keys, &mut lookup.predicate);
}

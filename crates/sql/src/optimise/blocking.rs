//! Joins and aggregates, which pick their own columns from their inputs.

use std::ops::Range;

use tributary_model::query::{Aggregate, Expr, Join, JoinKind, Op, Operation, Window};

use super::Node;
use super::filter::apply_to;
use super::project::peel;
use super::rewrite::{conjoin, renumber, split};
use crate::BOUNDS;
use crate::error::Result;
use crate::limits::Budget;

pub(crate) fn aggregate(input: Node, mut aggregate: Aggregate, names: Vec<String>) -> Node {
    let (input, positions) = peel(input);
    let arguments = aggregate.calls.iter_mut().filter_map(|call| call.argument.as_mut());
    for expr in aggregate.keys.iter_mut().chain(arguments) {
        renumber(expr, &|at| positions[at]);
    }
    aggregate.timestamp = aggregate.timestamp.map(|at| positions[at]);
    Node::reading(input, Operation::Aggregate(aggregate), names)
}

/// The pairs of `sides` for which `on` holds, with all their columns.
pub(crate) fn join(
    sides: [Node; 2],
    kind: JoinKind,
    on: Expr,
    window: Window,
    timestamps: Option<[usize; 2]>,
    names: Vec<String>,
    budget: &Budget,
) -> Result<Node> {
    let [(left, of_left), (right, of_right)] = sides.map(peel);
    let timestamps = timestamps.map(|[left, right]| [of_left[left], of_right[right]]);
    let outputs = (0..BOUNDS)
        .chain(of_left.iter().map(|at| BOUNDS + at))
        .chain(of_right.iter().map(|at| BOUNDS + left.names.len() + at))
        .collect();
    let mut join = Join { kind, keys: Vec::new(), predicate: None, window, timestamps, outputs };
    let mut inputs = vec![left, right];
    let mut conditions = Vec::new();
    split(on, &mut conditions);
    conditions.iter_mut().for_each(|it| renumber(it, &|at| join.outputs[at]));
    // A row that fails ON is still emitted, without a partner, if the join keeps its side.
    let rest = filter_sides(&mut inputs, conditions, |side| !kind.keeps(side), budget)?;
    require(&mut join, &inputs, rest);
    Ok(Node { operation: Operation::Join(join), inputs, names })
}

/// Moves conditions on a join's output into it or below it, and returns those that must stay above.
pub(super) fn push_into_join(
    join: &mut Join,
    inputs: &mut Vec<Node>,
    conditions: Vec<Expr>,
    budget: &Budget,
) -> Result<Vec<Expr>> {
    let (kind, sides) = (join.kind, sides(inputs));
    // Filtering a side that is padded with NULL would turn pairs into padded rows, not drop them.
    let may_filter = |side: usize| !kind.keeps(1 - side);
    let (mut movable, above): (Vec<_>, Vec<_>) = conditions.into_iter().partition(|condition| {
        let is_on =
            |side: usize| reads_only(condition.columns().map(|at| join.outputs[at]), &sides[side]);
        kind == JoinKind::Inner || (0..2).any(|side| may_filter(side) && is_on(side))
    });
    movable.iter_mut().for_each(|it| renumber(it, &|at| join.outputs[at]));
    let rest = filter_sides(inputs, movable, may_filter, budget)?;
    require(join, inputs, rest);
    Ok(above)
}

/// Where each input's columns lie in a pair.
fn sides(inputs: &[Node]) -> [Range<usize>; 2] {
    let middle = BOUNDS + inputs[0].names.len();
    [BOUNDS..middle, middle..middle + inputs[1].names.len()]
}

/// Whether there are `columns`, and all lie in `side`.
pub(super) fn reads_only(columns: impl Iterator<Item = usize>, side: &Range<usize>) -> bool {
    let mut columns = columns.peekable();
    columns.peek().is_some() && columns.all(|at| side.contains(&at))
}

/// Filters each side that may be by the conditions on it alone, and returns the others.
fn filter_sides(
    inputs: &mut Vec<Node>,
    mut conditions: Vec<Expr>,
    may_filter: impl Fn(usize) -> bool,
    budget: &Budget,
) -> Result<Vec<Expr>> {
    for (at, side) in sides(inputs).iter().enumerate().filter(|&(at, _)| may_filter(at)) {
        let mut own: Vec<_> =
            conditions.extract_if(.., |it| reads_only(it.columns(), side)).collect();
        own.iter_mut().for_each(|it| renumber(it, &|at| at - side.start));
        apply_to(inputs, at, own, budget)?;
    }
    Ok(conditions)
}

fn require(join: &mut Join, inputs: &[Node], conditions: Vec<Expr>) {
    sort_conditions(conditions, &sides(inputs), &mut join.keys, &mut join.predicate);
}

/// Adds conditions on pairs to a join's keys where they can be such, and else to its predicate.
pub(super) fn sort_conditions(
    conditions: Vec<Expr>,
    sides: &[Range<usize>; 2],
    keys: &mut Vec<[Expr; 2]>,
    predicate: &mut Option<Expr>,
) {
    let mut others = Vec::new();
    predicate.take().into_iter().for_each(|earlier| split(earlier, &mut others));
    for mut condition in conditions {
        let side_of = |arg: &Expr| sides.iter().position(|side| reads_only(arg.columns(), side));
        let operands = match (&condition.op, &condition.args[..]) {
            (Op::Equal, [first, second]) => side_of(first).zip(side_of(second)),
            _ => None,
        };
        let Some((first, _)) = operands.filter(|(first, second)| first != second) else {
            others.push(condition);
            continue;
        };
        let mut key = [condition.args.remove(first), condition.args.remove(0)];
        for (expr, side) in key.iter_mut().zip(sides) {
            renumber(expr, &|at| at - side.start);
        }
        keys.push(key);
    }
    *predicate = conjoin(others);
}

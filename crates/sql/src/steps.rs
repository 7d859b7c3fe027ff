//! A tree of operators as a list of steps, with their columns.

use tributary_model::query::{Aggregate, Column, DataType, Expr, Join, Operation, Step, Window};

use crate::error::{Fault, Result, WHOLE};
use crate::estimates::Estimates;
use crate::limits::{MAX_STEPS, too_many};
use crate::optimise::Node;
use crate::rates::{Rates, distinct, distinct_in_union};
use crate::{BOUNDS, Inputs};

/// The steps, each after its inputs from left to right, and the notes on their rates.
pub(crate) fn list(
    tree: Node,
    given: Inputs,
    estimates: &Estimates,
) -> Result<(Vec<Step>, Vec<String>)> {
    estimates.check_ranges()?;
    let mut steps = Vec::new();
    append(tree, given, &mut steps)?;
    estimates.check_filters(&steps)?;
    check_times(&steps)?;
    mark_needed(&mut steps);
    let notes = Rates::new(given, estimates).fill_in(&mut steps);
    Ok((steps, notes))
}

/// Gives the position of the node's own step.
fn append(node: Node, given: Inputs, steps: &mut Vec<Step>) -> Result<usize> {
    let mut inputs = Vec::new();
    for input in node.inputs {
        inputs.push(append(input, given, steps)?);
    }
    if steps.len() == MAX_STEPS {
        return Err(too_many(MAX_STEPS, "steps", WHOLE));
    }
    let read: Vec<&[Column]> = inputs.iter().map(|&at| &steps[at].schema[..]).collect();
    let unnamed = columns(&node.operation, &read, given).into_iter();
    let schema: Vec<_> = unnamed.zip(node.names).map(|(it, name)| Column { name, ..it }).collect();
    let needed = vec![node.operation == Operation::Sink; schema.len()];
    steps.push(Step { operation: node.operation, inputs, schema, needed, rate: 0.0 });
    Ok(steps.len() - 1)
}

/// What an operation emits, but for the names.
fn columns(operation: &Operation, read: &[&[Column]], given: Inputs) -> Vec<Column> {
    let picked =
        |all: Vec<Column>, picks: &[usize]| picks.iter().map(|&at| all[at].clone()).collect();
    match operation {
        Operation::Source(at) => given.streams[*at].schema.clone(),
        Operation::Filter(_) | Operation::Sink => read[0].to_vec(),
        Operation::Project(project) => {
            project.outputs.iter().map(|it| computed(it, read[0])).collect()
        }
        Operation::Lookup(lookup) => {
            let own = given.tables[lookup.table].schema.iter();
            let own =
                own.map(|it| Column { nullable: it.nullable || lookup.keeps_all, ..it.clone() });
            read[0].iter().cloned().chain(own).collect()
        }
        Operation::Union => (read[0].iter().enumerate())
            .map(|(at, first)| Column {
                nullable: read.iter().any(|input| input[at].nullable),
                distinct: distinct_in_union(read.iter().map(|input| input[at].distinct)),
                ..first.clone()
            })
            .collect(),
        Operation::Join(join) => picked(pair(join, read), &join.outputs),
        Operation::Aggregate(aggregate) => picked(group(aggregate, read[0]), &aggregate.outputs),
    }
}

fn plain(data_type: DataType, nullable: bool) -> Column {
    Column { name: String::new(), data_type, nullable, distinct: None }
}

fn computed(expr: &Expr, input: &[Column]) -> Column {
    Column { distinct: distinct(expr, input), ..plain(expr.data_type, expr.is_nullable(input)) }
}

fn pair(join: &Join, read: &[&[Column]]) -> Vec<Column> {
    let bound = join.bound_type([read[0], read[1]]);
    let mut pair = vec![plain(bound, false); BOUNDS];
    for (side, input) in read.iter().enumerate() {
        let is_padded = join.kind.keeps(1 - side);
        pair.extend(
            input.iter().map(|it| Column { nullable: it.nullable || is_padded, ..it.clone() }),
        );
    }
    pair
}

fn group(aggregate: &Aggregate, input: &[Column]) -> Vec<Column> {
    let bound = Window::bound_type(aggregate.timestamp.map(|at| input[at].data_type));
    let mut group = vec![plain(bound, false); BOUNDS];
    group.extend(aggregate.keys.iter().map(|key| computed(key, input)));
    group.extend(
        aggregate.calls.iter().map(|call| plain(call.data_type(), call.is_nullable(input))),
    );
    group
}

/// A source works out its watermark from its own rows, so a window's time cannot come from a table.
fn check_times(steps: &[Step]) -> Result<()> {
    let mut from_table: Vec<Vec<bool>> = Vec::new();
    for step in steps {
        let (input, width) = (|side: usize| &from_table[step.inputs[side]], step.schema.len());
        let times = match &step.operation {
            Operation::Aggregate(aggregate) => Vec::from_iter(aggregate.timestamp),
            Operation::Join(join) => join.timestamps.into_iter().flatten().collect(),
            _ => Vec::new(),
        };
        if times.iter().enumerate().any(|(side, &at)| input(side)[at]) {
            let message = "a window's timestamp must come from the stream's rows, not from a table";
            return Err(Fault::new(WHOLE, message));
        }
        let is_from_table = |at: usize| match &step.operation {
            Operation::Source(_) | Operation::Join(_) | Operation::Aggregate(_) => false,
            Operation::Project(project) => project.outputs[at].columns().any(|it| input(0)[it]),
            _ => (0..step.inputs.len()).any(|side| input(side).get(at) != Some(&false)),
        };
        from_table.push((0..width).map(is_from_table).collect());
    }
    Ok(())
}

/// From the sink, which needs everything, back to the sources.
fn mark_needed(steps: &mut [Step]) {
    for at in (0..steps.len()).rev() {
        let (earlier, later) = steps.split_at_mut(at);
        let step = &later[0];
        let first_width = step.inputs.first().map_or(0, |&input| earlier[input].schema.len());
        for (input, column) in reads(step, first_width) {
            earlier[step.inputs[input]].needed[column] = true;
        }
    }
}

/// The input and the column of all that a step reads to emit its needed columns.
fn reads(step: &Step, first_width: usize) -> Vec<(usize, usize)> {
    let needed = || (0..step.needed.len()).filter(|&at| step.needed[at]);
    let of_first = |at: usize| (0, at);
    match &step.operation {
        Operation::Source(_) => Vec::new(),
        Operation::Union | Operation::Sink => {
            (0..step.inputs.len()).flat_map(|input| needed().map(move |at| (input, at))).collect()
        }
        Operation::Filter(filter) => {
            needed().chain(filter.predicate.columns()).map(of_first).collect()
        }
        Operation::Lookup(lookup) => {
            let exprs = lookup.keys.iter().map(|[own, _]| own).chain(&lookup.predicate);
            let of_pair = needed().chain(exprs.flat_map(Expr::columns));
            of_pair.filter(|&at| at < first_width).map(of_first).collect()
        }
        Operation::Project(project) => {
            needed().flat_map(|at| project.outputs[at].columns()).map(of_first).collect()
        }
        Operation::Aggregate(aggregate) => {
            let arguments = aggregate.calls.iter().filter_map(|call| call.argument.as_ref());
            let columns = aggregate.keys.iter().chain(arguments).flat_map(Expr::columns);
            columns.chain(aggregate.timestamp).map(of_first).collect()
        }
        Operation::Join(join) => {
            let emitted = needed().map(|at| join.outputs[at]);
            let of_pair = emitted.chain(join.predicate.iter().flat_map(Expr::columns));
            let of_pair = of_pair.filter_map(|at| at.checked_sub(BOUNDS));
            let of_pair =
                of_pair.map(|at| at.checked_sub(first_width).map_or((0, at), |at| (1, at)));
            let keys = join.keys.iter().flat_map(|key| key.iter().enumerate());
            let of_keys = keys.flat_map(|(side, key)| key.columns().map(move |at| (side, at)));
            of_pair
                .chain(of_keys)
                .chain(join.timestamps.into_iter().flatten().enumerate())
                .collect()
        }
    }
}

//! Runs a query's steps on finite streams, sending only the columns that are marked as needed.

use std::collections::BTreeMap;

use tributary_model::query::{
    Aggregate, Call, Join, Op, Operation, Query, Statistic, Step, Value, Window,
};

use crate::evaluate::{Row, arithmetic, compare, evaluate, show};

/// The result, for the rows of each stream.
pub(crate) fn run(query: &Query, streams: &[Vec<Row>]) -> Vec<Row> {
    let mut emitted: Vec<Vec<Row>> = Vec::new();
    for step in &query.steps {
        let inputs: Vec<_> =
            step.inputs.iter().map(|&at| std::mem::take(&mut emitted[at])).collect();
        let rows = match &step.operation {
            Operation::Source(stream) => streams[*stream].clone(),
            Operation::Union | Operation::Sink => inputs.concat(),
            Operation::Filter(filter) => {
                let passes = |row: &&Row| evaluate(&filter.predicate, row) == Value::Boolean(true);
                inputs[0].iter().filter(passes).cloned().collect()
            }
            Operation::Project(project) => {
                let outputs = || project.outputs.iter().zip(&step.needed);
                let projected =
                    |row| outputs().map(|(it, needed)| needed.then(|| evaluate(it, row))).collect();
                inputs[0].iter().map(projected).collect()
            }
            Operation::Aggregate(aggregate) => {
                pick(groups(aggregate, &inputs[0]), &aggregate.outputs)
            }
            Operation::Lookup(_) => panic!("joins with tables are compared with DuckDB instead"),
            Operation::Join(join) => {
                let widths = [0, 1].map(|side| query.steps[step.inputs[side]].schema.len());
                pick(pairs(join, &inputs, widths), &join.outputs)
            }
        };
        emitted.push(rows.into_iter().map(|row| send(row, step)).collect());
    }
    emitted.pop().unwrap()
}

/// Rows as sorted text, for comparing results.
pub(crate) fn lines(rows: &[Row]) -> Vec<String> {
    let line = |row: &Row| row.iter().flatten().map(show).collect::<Vec<_>>().join(",");
    let mut lines: Vec<String> = rows.iter().map(line).collect();
    lines.sort();
    lines
}

/// Checks a row against the step's schema, and drops what is not needed.
fn send(row: Row, step: &Step) -> Row {
    assert_eq!(row.len(), step.schema.len());
    let cells = row.into_iter().zip(&step.schema).zip(&step.needed);
    let sent = cells.map(|((cell, column), needed)| {
        let value = needed.then(|| cell.expect("a needed column was sent"))?;
        let fits = match &value {
            Value::Null => column.nullable,
            Value::Boolean(_) => column.data_type.name() == "BOOLEAN",
            Value::Integer(number) => {
                column.data_type.range().is_some_and(|it| it.contains(number))
            }
            Value::Float(_) => column.data_type.is_float(),
            Value::Text(_) => column.data_type.is_text(),
        };
        assert!(fits, "{value:?} in {column:?}");
        Some(value)
    });
    sent.collect()
}

fn pick(rows: Vec<Row>, outputs: &[usize]) -> Vec<Row> {
    rows.iter().map(|row| outputs.iter().map(|&at| row[at].clone()).collect()).collect()
}

/// The rows of each window, by its start.
fn windows(window: Window, timestamp: usize, rows: &[Row]) -> BTreeMap<i128, Vec<&Row>> {
    let (size, advance) = (i128::from(window.size_ms), i128::from(window.advance_ms));
    let mut windows: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for row in rows {
        let Value::Integer(time @ 0..) = row[timestamp].clone().unwrap() else { continue };
        let starts = (0..=time / advance).rev().map(|count| count * advance);
        for start in starts.take_while(|start| time < start + size) {
            windows.entry(start).or_default().push(row);
        }
    }
    windows
}

fn bounds(window: Window, start: i128) -> Row {
    [start, start + i128::from(window.size_ms)].map(|it| Some(Value::Integer(it))).into()
}

fn groups(aggregate: &Aggregate, rows: &[Row]) -> Vec<Row> {
    let mut groups = Vec::new();
    for (start, rows) in windows(aggregate.window, aggregate.timestamp.unwrap(), rows) {
        let key = |row| aggregate.keys.iter().map(|key| Some(evaluate(key, row))).collect::<Row>();
        let mut by_key: BTreeMap<_, Vec<_>> = BTreeMap::new();
        rows.into_iter().for_each(|row| by_key.entry(lines(&[key(row)])).or_default().push(row));
        groups.extend(by_key.into_values().map(|rows| {
            let results = aggregate.calls.iter().map(|call| Some(result(call, &rows))).collect();
            [bounds(aggregate.window, start), key(rows[0]), results].concat()
        }));
    }
    groups
}

fn result(call: &Call, rows: &[&Row]) -> Value {
    let Some(argument) = &call.argument else { return Value::Integer(rows.len() as i128) };
    let mut values: Vec<Value> = rows.iter().map(|row| evaluate(argument, row)).collect();
    values.retain(|value| *value != Value::Null);
    values.sort_by(compare);
    let count = values.len();
    let apply = |op, a, b| arithmetic(&op, &[a, b], call.data_type());
    let sum =
        |values: &[Value]| values.iter().cloned().reduce(|a, b| apply(Op::Add, a, b)).unwrap();
    let mean = |values: &[Value]| apply(Op::Divide, sum(values), Value::Float(values.len() as f64));
    match call.statistic {
        Statistic::Count => Value::Integer(count as i128),
        _ if count == 0 => Value::Null,
        Statistic::Min => values[0].clone(),
        Statistic::Max => values[count - 1].clone(),
        Statistic::Sum => sum(&values),
        Statistic::Avg => mean(&values),
        Statistic::Median => mean(&values[(count - 1) / 2..=count / 2]),
        other => panic!("{other:?} is compared with DuckDB instead"),
    }
}

fn pairs(join: &Join, inputs: &[Vec<Row>], widths: [usize; 2]) -> Vec<Row> {
    let sides =
        [0, 1].map(|side| windows(join.window, join.timestamps.unwrap()[side], &inputs[side]));
    let mut pairs = Vec::new();
    for side in 0..2 {
        let padding = vec![Some(Value::Null); widths[1 - side]];
        for (start, rows) in &sides[side] {
            for row in rows {
                let others = sides[1 - side].get(start).into_iter().flatten();
                let both = |other| if side == 0 { [*row, other] } else { [other, *row] };
                let pair = |[left, right]: [&Row; 2]| {
                    [&bounds(join.window, *start)[..], left, right].concat()
                };
                let partners: Vec<_> = others
                    .map(|other| both(*other))
                    .filter(|&it| agree(join, it, &pair(it)))
                    .collect();
                if partners.is_empty() && join.kind.keeps(side) {
                    pairs.push(pair(both(&padding)));
                } else if side == 0 {
                    pairs.extend(partners.into_iter().map(pair));
                }
            }
        }
    }
    pairs
}

fn agree(join: &Join, rows: [&Row; 2], pair: &Row) -> bool {
    let keys_agree = join.keys.iter().all(|key| {
        assert_eq!(key[0].data_type, key[1].data_type);
        let [left, right] = [0, 1].map(|side| evaluate(&key[side], rows[side]));
        left != Value::Null && left == right
    });
    keys_agree && join.predicate.iter().all(|it| evaluate(it, pair) == Value::Boolean(true))
}

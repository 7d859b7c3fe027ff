//! Each query: its steps with their expressions, and its operators with their sources and sinks.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};
use tributary_connectors::{Input, Output, RowFormat};
use tributary_engine::Solution;
use tributary_formats::{Contents, PlanOutput};
use tributary_model::query::{Expr, Op, Operation, Query, Value, Window};
use tributary_model::{OperatorKind, Plan};

/// The operators that one reads, past any forwarders.
pub(super) fn inputs(plan: &Plan, operator: usize) -> Vec<usize> {
    let (mut due, mut found) = (plan.inputs(operator).to_vec(), Vec::new());
    while let Some(input) = due.pop().map(|it| it as usize) {
        match plan.role(input).kind {
            OperatorKind::Forward => due.extend(plan.inputs(input)),
            _ => found.push(input),
        }
    }
    found.sort_unstable();
    found
}

pub(super) fn query(solution: &Solution, view: PlanOutput, job: usize) -> Json {
    let PlanOutput { plan, jobs, records, .. } = view;
    let own = (0..plan.operators().len()).filter(|&at| plan.role(at).kind != OperatorKind::Forward);
    let own = Vec::from_iter(own.filter_map(|at| Some((at, plan.role(at).step_in(job as u32)?))));
    let number = |at: usize| own.binary_search_by_key(&at, |it| it.0).ok();
    let inputs = Vec::from_iter(
        own.iter().map(|it| Vec::from_iter(inputs(plan, it.0).into_iter().filter_map(number))),
    );
    let mut readers = vec![Vec::new(); own.len()];
    inputs
        .iter()
        .enumerate()
        .for_each(|(reader, all)| all.iter().for_each(|&it| readers[it].push(reader)));
    let mut ordinals = BTreeMap::new();
    let operators = own.iter().enumerate().map(|(number, &(at, step))| {
        let (role, node) = (plan.role(at), plan.operators()[at].node);
        let source = match jobs[job].query.steps[step].operation {
            Operation::Source(stream) => {
                let ordinal = ordinals.entry((step, node)).and_modify(|it| *it += 1).or_insert(0);
                source(
                    solution,
                    &view.scenario.streams[stream].name,
                    view.scenario.topology.id(node),
                    *ordinal,
                )
            }
            _ => Json::Null,
        };
        json!({
            "number": number,
            "kind": role.kind,
            "step": step,
            "node": node.index(),
            "inputs": inputs[number],
            "readers": readers[number],
            "is_copy": role.copy > 0 || role.drops_duplicates,
            "is_part": !role.part.is_whole(),
            "is_shared": role.duties.len() > 1,
            "source": source,
        })
    });
    json!({
        "number": job,
        "name": jobs[job].name,
        "sql": jobs[job].query.sql,
        "policy": records[job].policy.as_ref().map(|it| &it.name),
        "operators": Vec::from_iter(operators),
        "steps": steps(&jobs[job].query),
        "sink": sink(solution, view, job),
    })
}

fn format_name(format: RowFormat) -> &'static str {
    if format == RowFormat::Csv { "csv" } else { "json" }
}

fn source(solution: &Solution, stream: &str, node: &str, ordinal: u32) -> Json {
    let (_, spec) =
        Contents::of(solution.workload().file()).connections.source(stream, node, ordinal);
    let file = if let Input::File(file) = &spec.input { Some(file) } else { None };
    json!({
        "stream": stream,
        "kind": spec.input.settings().map(|it| it.0),
        "path": file.map(|it| &it.path),
        "format": file.and_then(|it| it.format).map(format_name),
        "delimiter": spec.delimiter.map(char::from),
        "lateness_ms": spec.lateness_ms,
        "extracted": Vec::from_iter(spec.columns.iter().map(|it| &it.0)),
    })
}

fn sink(solution: &Solution, view: PlanOutput, job: usize) -> Json {
    let named = [Some(&view.options.sink), view.jobs[job].query.into.as_ref()];
    let name =
        view.scenario.sink_on(view.jobs[job].sink, named.into_iter().flatten().map(String::as_str));
    let spec = name
        .map(|it| Contents::of(solution.workload().file()).connections.sink(it))
        .unwrap_or_default();
    let file = if let Output::File(file) = &spec.output { Some(file) } else { None };
    json!({
        "name": name,
        "node": view.jobs[job].sink.index(),
        "kind": spec.output.settings().map_or("print", |it| it.0),
        "path": file.map(|it| &it.path),
        "format": file.map(|it| format_name(it.format)),
    })
}

fn steps(query: &Query) -> Vec<Json> {
    // For each step below a window: the column of its own that the window goes by, if it has one.
    let mut times: Vec<Option<Option<usize>>> = vec![None; query.steps.len()];
    for (at, step) in query.steps.iter().enumerate().rev() {
        for (side, &input) in step.inputs.iter().enumerate() {
            times[input] = match step.operation.window() {
                Some((_, columns)) => Some(columns[side]),
                None => times[at].map(|column| query.passed_on(at, column?)),
            };
        }
    }
    let steps = query.steps.iter().zip(times).map(|(step, time)| {
        let columns = step.schema.iter().enumerate().map(|(at, it)| {
            json!({"number": at, "name": it.name, "type": it.data_type.name(), "is_nullable": it.nullable, "is_needed": step.needed[at]})
        });
        let mut described = operation(&step.operation);
        described["inputs"] = json!(step.inputs);
        described["columns"] = columns.collect();
        described["is_windowed"] = time.is_some().into();
        described["time"] = json!(time.flatten());
        described
    });
    steps.collect()
}

fn operation(operation: &Operation) -> Json {
    let all = |it: &[Expr]| Json::from_iter(it.iter().map(expression));
    match operation {
        Operation::Filter(it) => json!({"kind": "filter", "predicate": expression(&it.predicate)}),
        Operation::Project(it) => json!({"kind": "project", "outputs": all(&it.outputs)}),
        Operation::Lookup(_) => json!({"kind": "lookup"}),
        Operation::Join(it) => json!({
            "kind": "join",
            "keeps": [it.kind.keeps(0), it.kind.keeps(1)],
            "keys": Json::from_iter(it.keys.iter().map(|pair| all(pair))),
            "predicate": it.predicate.as_ref().map(expression),
            "window": window(it.window),
            "outputs": it.outputs,
        }),
        Operation::Aggregate(it) => {
            let calls = it.calls.iter().map(|call| {
                json!({"function": call.statistic.name(), "argument": call.argument.as_ref().map(expression), "fraction": call.fraction})
            });
            json!({"kind": "aggregate", "keys": all(&it.keys), "calls": Json::from_iter(calls), "window": window(it.window), "outputs": it.outputs})
        }
        other => json!({"kind": other.kind()}),
    }
}

fn window(Window { size_ms, advance_ms, zone }: Window) -> Json {
    json!({"size_ms": size_ms, "advance_ms": advance_ms, "zone": zone.map(|it| it.name())})
}

fn expression(expr: &Expr) -> Json {
    let (op, value) = match &expr.op {
        Op::Column(at) => ("column", json!(at)),
        Op::Call(function) => ("call", json!(function.name())),
        Op::Literal(Value::Null) => ("literal", Json::Null),
        Op::Literal(Value::Boolean(it)) => ("literal", json!(it.to_string())),
        Op::Literal(Value::Integer(it)) => ("literal", json!(it.to_string())),
        Op::Literal(Value::Float(it)) => ("literal", json!(format!("{it:?}"))),
        Op::Literal(Value::Text(it)) => ("literal", json!(**it)),
        Op::Cast => ("cast", Json::Null),
        Op::Negate => ("negate", Json::Null),
        Op::Add => ("+", Json::Null),
        Op::Subtract => ("-", Json::Null),
        Op::Multiply => ("*", Json::Null),
        Op::Divide => ("/", Json::Null),
        Op::Remainder => ("%", Json::Null),
        Op::Equal => ("=", Json::Null),
        Op::NotEqual => ("<>", Json::Null),
        Op::Less => ("<", Json::Null),
        Op::LessOrEqual => ("<=", Json::Null),
        Op::Greater => (">", Json::Null),
        Op::GreaterOrEqual => (">=", Json::Null),
        Op::And => ("and", Json::Null),
        Op::Or => ("or", Json::Null),
        Op::Not => ("not", Json::Null),
        Op::IsNull => ("is null", Json::Null),
        Op::In => ("in", Json::Null),
        Op::Like => ("like", Json::Null),
        Op::Case => ("case", Json::Null),
    };
    json!({"op": op, "value": value, "type": expr.data_type.name(), "args": Json::from_iter(expr.args.iter().map(expression))})
}

//! Queries from text to steps, and from steps to rows.

mod errors;
mod evaluate;
mod interpreter;
mod language;
mod limits;
mod lowering;
mod nebulastream;
mod properties;
mod rates;
mod tables;
mod translation;

use tributary_model::query::{Column, DataType, Operation, Query};
use tributary_model::{NodeId, Source, Stream};
use tributary_sql::{Estimates, SqlError};

/// Columns are written `name TYPE`, with `?` after a nullable type, and then any `distinct`.
fn stream(name: &str, columns: &str, rate: f64) -> Stream {
    let column = |text: &str| {
        let words: Vec<&str> = text.split_whitespace().collect();
        Column {
            name: words[0].to_owned(),
            data_type: DataType::from_name(words[1].trim_end_matches('?')).unwrap(),
            nullable: words[1].ends_with('?'),
            distinct: words.get(2).map(|count| count.parse().unwrap()),
        }
    };
    let sources = vec![Source { node: NodeId::new(0), rate }];
    Stream { name: name.to_owned(), schema: columns.split(',').map(column).collect(), sources }
}

fn streams() -> Vec<Stream> {
    vec![
        stream("heat", "ts UINT64, zone UINT32 8, value FLOAT64", 200.0),
        stream("damp", "ts UINT64, zone UINT32 20, value FLOAT64?", 50.0),
        stream(
            "cars",
            "at INT64, id INT32, seats UINT8, speed FLOAT32, plate VARSIZED, free BOOLEAN",
            1000.0,
        ),
    ]
}

fn try_parse(sql: &str) -> Result<Query, SqlError> {
    tributary_sql::parse(sql, &streams(), &Estimates::new())
}

fn parse(sql: &str) -> Query {
    try_parse(sql).unwrap_or_else(|error| panic!("{error}"))
}

/// A line per step: its kind, its inputs unless it just reads the step before, and its description.
fn outline(query: &Query) -> Vec<String> {
    let line = |at: usize| {
        let step = &query.steps[at];
        let kind = match step.operation {
            Operation::Source(_) => "source".to_owned(),
            Operation::Filter(_) => "filter".to_owned(),
            Operation::Lookup(_) => "lookup".to_owned(),
            Operation::Project(_) => "project".to_owned(),
            Operation::Aggregate(_) => "aggregate".to_owned(),
            Operation::Sink => "sink".to_owned(),
            Operation::Union => format!("union {:?}", step.inputs),
            Operation::Join(_) => format!("join {:?}", step.inputs),
        };
        format!("{kind} {}", query.describe(at)).trim_end().to_owned()
    };
    (0..query.steps.len()).map(line).collect()
}

fn result_columns(query: &Query) -> &[Column] {
    &query.steps.last().unwrap().schema
}

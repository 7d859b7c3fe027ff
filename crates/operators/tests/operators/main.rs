//! Operators on rows: against stated values, and against the SQL crate's reference interpreter.

mod codec;
mod driver;
#[path = "../../../sql/tests/queries/evaluate.rs"]
mod evaluate;
#[path = "../../../sql/tests/queries/interpreter.rs"]
mod interpreter;
mod limits;
mod properties;
mod scalars;
mod slices;
mod statistics;
mod steps;
mod tables;
mod times;
mod windows;

use proptest::test_runner::{Config, RngSeed};
use tributary_model::query::{Column, DataType, Query, Step};
use tributary_model::{NodeId, Source, Stream};
use tributary_sql::{Estimates, SqlError};

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// Each is written `name TYPE`, with `?` after a nullable type.
fn columns(text: &str) -> Vec<Column> {
    let column = |text: &str| {
        let (name, data_type) = text.trim().split_once(' ').unwrap();
        Column {
            name: name.to_owned(),
            data_type: DataType::from_name(data_type.trim_end_matches('?')).unwrap(),
            nullable: data_type.ends_with('?'),
            distinct: None,
        }
    };
    text.split(',').map(column).collect()
}

fn stream(name: &str, schema: &str) -> Stream {
    let sources = vec![Source { node: NodeId::new(0), rate: 1.0 }];
    Stream { name: name.to_owned(), schema: columns(schema), sources }
}

/// Over the streams `s` and `r`, which both have this schema.
fn try_parse(sql: &str, schema: &str) -> Result<Query, SqlError> {
    tributary_sql::parse(sql, &[stream("s", schema), stream("r", schema)], &Estimates::new())
}

fn parse(sql: &str, schema: &str) -> Query {
    try_parse(sql, schema).unwrap_or_else(|error| panic!("{error}"))
}

/// The position of the first join or aggregation.
fn window_step(query: &Query) -> usize {
    query.steps.iter().position(Step::is_blocking).unwrap()
}

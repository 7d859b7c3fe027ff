//! SQL: split, parsed, checked and optimised.

#![no_main]

use std::sync::LazyLock;

use tributary_formats::{Contents, ScenarioFile};
use tributary_fuzz::network;
use tributary_model::query::{Operation, Query};
use tributary_sql::{Estimates, parse, split};

static NETWORK: LazyLock<ScenarioFile> = LazyLock::new(|| network(include_str!("../network.yaml")));

libfuzzer_sys::fuzz_target!(|input: &[u8]| check(&String::from_utf8_lossy(input)));

fn check(text: &str) {
    let streams = &Contents::of(&NETWORK).scenario().streams;
    for (start, sql) in split(text).unwrap_or_else(|_| vec![(0, text)]) {
        match parse(sql, streams, &Estimates::new()) {
            Ok(query) => assert_is_a_tree(&query),
            Err(error) => assert!(text.get(error.within(text, start).span()).is_some()),
        }
    }
}

/// Each step but the sink is read once, by a later one.
fn assert_is_a_tree(query: &Query) {
    let mut read: Vec<usize> = query.steps.iter().flat_map(|it| it.inputs.clone()).collect();
    read.sort_unstable();
    assert!(read.into_iter().eq(0..query.steps.len() - 1));
    for (at, step) in query.steps.iter().enumerate() {
        assert_eq!(step.operation == Operation::Sink, at + 1 == query.steps.len());
        assert!(step.inputs.iter().all(|&input| input < at));
        assert!(step.needed.len() == step.schema.len() && (0.0..=1e18).contains(&step.rate));
        query.describe(at);
    }
}

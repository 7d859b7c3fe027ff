//! Every run as a row of CSV.

use std::io::{self, Write};

use serde_json::Value;
use tributary_text::table::cell::push_text;

use super::results::Results;

/// Each column's title, and where its value is in a run's JSON.
const COLUMNS: [(&str, &str); 18] = [
    ("experiment", "/experiment"),
    ("topology", "/topology"),
    ("nodes", "/nodes"),
    ("sigma", "/sigma"),
    ("seed", "/seed"),
    ("strategy", "/name"),
    ("status", "/status"),
    ("device", "/device"),
    ("seconds", "/seconds"),
    ("mean_delta_ms", "/metrics/delta_ms/mean"),
    ("p50_delta_ms", "/metrics/delta_ms/p50"),
    ("p90_delta_ms", "/metrics/delta_ms/p90"),
    ("p99_delta_ms", "/metrics/delta_ms/p99"),
    ("max_delta_ms", "/metrics/delta_ms/max"),
    ("overloaded", "/metrics/overloaded"),
    ("depth", "/metrics/depth"),
    ("aggregators", "/metrics/aggregators"),
    ("split_streams", "/metrics/split_streams"),
];

pub(super) fn write_csv(results: &Results, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "{}", COLUMNS.map(|(title, _)| title).join(","))?;
    for run in &results.runs {
        let run = serde_json::to_value(run)?;
        writeln!(out, "{}", COLUMNS.map(|(_, pointer)| cell(run.pointer(pointer))).join(","))?;
    }
    Ok(())
}

fn cell(value: Option<&Value>) -> String {
    let mut cell = String::new();
    match value {
        None | Some(Value::Null) => {}
        Some(Value::String(text)) => push_text(&mut cell, text),
        Some(number) => cell = number.to_string(),
    }
    cell
}

//! One worker's rows per second.

use std::io::{BufWriter, Write};

use serde_json::{Value, json};
use tributary_model::wording::count;

use super::Figures;
use crate::commands::bench::rig::{Rig, number};
use crate::console::Console;
use crate::failure::Failure;
use crate::summary::table;

/// Rows in a second of event time.
const RATE: u64 = 1_000_000;
const WINDOW: &str = "SELECT start, key, COUNT(*), SUM(value), AVG(value), MAX(value) FROM s GROUP BY key WINDOW TUMBLING(ts, SIZE 10 SEC)";
const READING: &str = "SELECT * FROM s WHERE value < 0";

/// What the source is, the type of its key, and how many values that takes.
const CASES: [(&str, &str, u64); 5] = [
    ("generator", "uint32", 16),
    ("generator", "uint32", 1000),
    ("generator", "uint32", 100_000),
    ("generator", "varsized", 1000),
    ("CSV file", "uint32", 1000),
];

pub(super) fn measure(rows: u64, console: &Console) -> Result<Figures, Failure> {
    let header = ["source", "key", "keys", "rows", "window", "reading alone", "ratio"];
    let (mut lines, mut cases) = (vec![header.map(String::from).to_vec()], Vec::new());
    for (source, key, keys) in CASES {
        console.step(&format!("{} keys from a {source}", count(keys as usize)));
        let is_file = source != "generator";
        let rows = if is_file { rows / 10 } else { rows };
        let rig = Rig::new(&scenario(key, keys, (!is_file).then_some(rows)).to_string())?;
        if is_file {
            write_rows(&rig, rows, keys)?;
        }
        let rate = |sql| {
            let summary = rig.run(&["--query", sql])?;
            Ok::<_, Failure>(
                number(&summary["queries"][0]["sources"][0]["rows"]) / number(&summary["seconds"]),
            )
        };
        let (window, reading) = (rate(WINDOW)?, rate(READING)?);
        let names = [source.to_owned(), key.to_owned(), count(keys as usize), count(rows as usize)];
        let figures = [window / 1e6, reading / 1e6].map(|it| format!("{it:.1}"));
        lines.push([&names[..], &figures, &[format!("{:.2}", window / reading)]].concat());
        cases.push(json!({"source": source, "key": key, "keys": keys, "rows": rows, "rows_per_s": window, "reading_rows_per_s": reading}));
    }
    let title = "Million rows a second on one worker, from the start until the coordinator knows of the end.\n";
    Ok(Figures([vec![title.to_owned()], table(&lines)].concat(), json!({"cases": cases})))
}

/// It generates so many rows, or else reads the file.
fn scenario(key: &str, keys: u64, generated: Option<u64>) -> Value {
    let source = match generated {
        Some(rows) => {
            json!({"node": "sink", "rate": RATE, "generate": {"rows": rows, "paced": false}})
        }
        None => json!({"node": "sink", "rate": RATE, "file": "rows.csv", "lateness_ms": 0}),
    };
    let schema = json!(["ts", {"name": "key", "type": key, "distinct": keys}, {"name": "value", "type": "float64"}]);
    json!({
        "nodes": [{"id": "sink", "x": 0, "y": 0}],
        "streams": [{"name": "s", "schema": schema, "sources": [source]}],
        "sinks": [{"node": "sink", "file": "results.csv"}],
    })
}

fn write_rows(rig: &Rig, rows: u64, keys: u64) -> std::io::Result<()> {
    let mut file = BufWriter::new(std::fs::File::create(rig.path("rows.csv"))?);
    for row in 0..rows {
        let mixed = row.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
        writeln!(file, "{},{},{}.{}", row * 1000 / RATE, mixed % keys, mixed % 97, mixed % 89)?;
    }
    file.flush()
}

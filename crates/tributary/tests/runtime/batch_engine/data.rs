//! Three streams of random rows, in files and in SQLite's tables.

use std::fs;

use rand::RngExt;
use rand::seq::IndexedRandom;
use rusqlite::Connection;
use serde_json::{Map, Value, json};

use super::{Random, SENSORS};
use crate::folder::Folder;

const SPAN_MS: i64 = 8000;
/// Each with its type, and the number of values that estimates assume. All can be NULL.
const COLUMNS: [(&str, &str, u32); 8] = [
    ("ts", "int64", 1_000_000),
    ("k", "int8", 2),
    ("name", "varsized", 2),
    ("flag", "boolean", 2),
    ("u", "uint16", 1_000_000),
    ("v", "int32", 1000),
    ("x", "float64", 1000),
    ("f", "float32", 2),
];

/// Writes the files and the tables, and returns the scenario's streams. The first source of `big`
/// is three batches long.
pub(super) fn streams(folder: &Folder, database: &Connection, random: &mut Random) -> Value {
    let lengths = [
        ("one", &[150, 0, 90, 1, 120, 60][..]),
        ("two", &[70, 110, 40]),
        ("big", &[17_000, 300, 50, 20, 70, 10]),
    ];
    let schema = COLUMNS.map(|(name, kind, distinct)| json!({"name": name, "type": kind, "nullable": true, "distinct": distinct}));
    let stream = |(name, lengths): (&str, &[i64])| {
        let columns = COLUMNS.map(|column| column.0).join(", ");
        database.execute(&format!("CREATE TABLE {name} ({columns})"), []).unwrap();
        let source = |(&length, node)| {
            let rows = rows(length, random);
            let cells = (0..COLUMNS.len()).map(|at| format!("value ->> {at}")).collect::<Vec<_>>();
            let insert =
                format!("INSERT INTO {name} SELECT {} FROM json_each(?)", cells.join(", "));
            database.execute(&insert, [json!(rows).to_string()]).unwrap();
            let (format, spell): (_, fn(_) -> _) =
                if random.random() { ("csv", csv_line) } else { ("jsonl", json_line) };
            let file = format!("{name}-{node}.{format}");
            fs::write(folder.path().join(&file), rows.into_iter().map(spell).collect::<String>())
                .unwrap();
            json!({"node": node, "rate": 100, "file": file})
        };
        let sources: Vec<_> = lengths.iter().zip(SENSORS).map(source).collect();
        json!({"name": name, "schema": schema, "sources": sources})
    };
    json!(lengths.map(stream))
}

/// They are out of order, some lie before time 0, and some on the edges of windows. Floats are
/// multiples of a quarter, so that their sums do not depend on the order.
fn rows(length: i64, random: &mut Random) -> Vec<[Value; 8]> {
    let (start, disorder) = (random.random_range(0..1000), *[1, 300, 1500].choose(random).unwrap());
    let row = |number| {
        let time = start + number * SPAN_MS / length - random.random_range(0..disorder);
        let cells = [
            json!(if random.random_bool(0.2) { time / 100 * 100 } else { time }),
            json!(random.random_range(-2..3)),
            json!(["north", "North", "süd", "a, \"b\""].choose(random)),
            json!(random.random::<bool>()),
            json!(random.random_range(0..40)),
            json!(random.random_range(-1000..1000)),
            json!(f64::from(random.random_range(-4000..4000)) / 4.0),
            json!(f64::from(random.random_range(-3..4)) / 2.0),
        ];
        cells.map(|cell| if random.random_bool(0.08) { Value::Null } else { cell })
    };
    (0..length).map(row).collect()
}

fn csv_line(row: [Value; 8]) -> String {
    let cell = |cell| match cell {
        Value::Null => String::new(),
        Value::String(text) => format!("\"{}\"", text.replace('"', "\"\"")),
        other => other.to_string(),
    };
    row.map(cell).join(",") + "\n"
}

fn json_line(row: [Value; 8]) -> String {
    let names = COLUMNS.map(|column| column.0.to_owned());
    format!("{}\n", Value::Object(names.into_iter().zip(row).collect::<Map<_, _>>()))
}

//! NebulaStream's own queries.

use serde_json::Value as Json;
use tributary_formats::{Contents, SideFiles, TableOptions, read_scenario};
use tributary_model::Stream;
use tributary_model::query::Column;
use tributary_sql::{Estimates, parse};

use crate::evaluate::{Row, read};
use crate::interpreter::{lines, run};
use crate::{outline, result_columns, stream};

fn sample(path: &str) -> String {
    let data = std::env::var("TRIBUTARY_DATA").expect("TRIBUTARY_DATA names the data folder");
    std::fs::read_to_string(format!("{data}/{path}")).unwrap()
}

fn list<'a>(json: &'a Json, key: &str) -> impl Iterator<Item = &'a Json> {
    json[key].as_array().unwrap().iter()
}

fn text(json: &Json) -> &str {
    json.as_str().unwrap()
}

fn declared(json: &Json) -> Stream {
    let column = |it: &Json| {
        let nullable = if it["nullable"] == true { "?" } else { "" };
        format!("{} {}{nullable}", text(&it["name"]), text(&it["type"]))
    };
    stream(
        text(&json["name"]),
        &list(json, "schema").map(column).collect::<Vec<_>>().join(","),
        1.0,
    )
}

/// Cells are separated by commas, or else by spaces.
fn row(line: &str, schema: &[Column]) -> Row {
    let cells: Vec<&str> = line.split(if line.contains(',') { ',' } else { ' ' }).collect();
    assert_eq!(cells.len(), schema.len(), "{line}");
    cells
        .iter()
        .zip(schema)
        .map(|(cell, column)| Some(read(cell.trim(), column.data_type)))
        .collect()
}

#[test]
#[ignore = "needs TRIBUTARY_DATA"]
fn the_system_tests_give_their_expected_rows() {
    let cases = sample("nebulastream/sql-cases.jsonl");
    assert_eq!(cases.lines().count(), 152);
    for line in cases.lines() {
        let case: Json = serde_json::from_str(line).unwrap();
        let name = text(&case["name"]);
        let streams: Vec<Stream> = list(&case, "streams").map(declared).collect();
        let input = list(&case, "streams").zip(&streams).map(|(json, stream)| {
            let lines = list(json, "files").flat_map(|file| text(file).lines());
            lines.map(|line| row(line, &stream.schema)).collect()
        });
        let query = parse(text(&case["query"]), &streams, &Estimates::new());
        let query = query.unwrap_or_else(|error| panic!("{name}: {error}"));
        assert_eq!(query.into.as_deref(), case["sink"].as_str());
        let expected: Vec<_> =
            list(&case, "rows").map(|it| row(text(it), result_columns(&query))).collect();
        let input: Vec<_> = input.collect();
        assert_eq!(lines(&run(&query, &input)), lines(&expected), "{name}");
        let again = crate::translation::translated(&query, &streams)
            .unwrap_or_else(|it| panic!("{name}: {it}"));
        assert_eq!(lines(&run(&again, &input)), lines(&expected), "{name}: {}", again.sql);
    }
}

#[test]
#[ignore = "needs TRIBUTARY_DATA"]
fn the_queries_of_topology_files_need_few_operators() {
    for (file, operators, columns) in [
        ("nebulastream/topologies/cli-3-node-chain", 0, 1),
        ("nebulastream/topologies/cli-9-node-star-chained-joins", 7, 3),
        ("nebulastream/topologies/cli-bad-cycle", 0, 1),
        ("nebulastream/topologies/cli-bad-reversed-edges", 0, 1),
        ("nebulastream/topologies/cli-multi-query-single-node", 0, 1),
        ("nebulastream/topologies/old-2026-03-no-workers", 0, 1),
        ("nebulastream/topologies/old-2026-04-data-key", 0, 1),
        ("nebulastream/topologies/planner-complex-join", 3, 14),
        ("nebulastream/topologies/planner-multiple-physical-sources", 0, 1),
        ("governor/demo", 2, 2),
    ] {
        let (bytes, options) = (sample(&format!("{file}.yaml")).into(), TableOptions::new());
        let read = read_scenario(file, bytes, SideFiles::new(), &options, |_| Err("no fit".into()))
            .unwrap();
        let contents = Contents::of(&read);
        assert!(!contents.queries.is_empty());
        for spec in &contents.queries {
            let query = parse(&spec.sql, &contents.scenario().streams, &Estimates::new());
            let query = query.unwrap_or_else(|error| panic!("{file}: {error}"));
            let steps = outline(&query);
            let inner =
                steps.iter().filter(|it| !it.starts_with("source") && !it.starts_with("sink"));
            assert_eq!(
                (inner.count(), result_columns(&query).len()),
                (operators, columns),
                "{steps:#?}"
            );
        }
    }
}

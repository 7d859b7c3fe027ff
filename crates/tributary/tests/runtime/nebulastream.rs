//! NebulaStream's system tests give their expected rows through real workers.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};
use tributary::Catalog;

use crate::cluster::Cluster;
use crate::folder::Folder;
use crate::queue::{NO_FAILURES, operators, run_all};

/// Of a float, which NebulaStream prints with six digits.
const TOLERANCE: f64 = 1e-5;

fn cases() -> Vec<Value> {
    let data = std::env::var_os("TRIBUTARY_DATA").expect("it names the data folder");
    let text = fs::read_to_string(PathBuf::from(data).join("nebulastream/sql-cases.jsonl"));
    // One expected row has a typo.
    let text = text.unwrap().replace(",10,11A\"", ",10,11\"");
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn list<'a>(json: &'a Value, key: &str) -> impl Iterator<Item = &'a Value> {
    json[key].as_array().unwrap().iter()
}

fn text(json: &Value) -> &str {
    json.as_str().unwrap()
}

/// All cases share one scenario, so the names of a case's streams get its number.
fn numbered(sql: &str, case: &Value, number: usize) -> String {
    let is_in_word = |it: char| it.is_alphanumeric() || it == '_';
    let rename = |piece: &str| {
        let (word, rest) = piece.split_at(piece.trim_end_matches(|it| !is_in_word(it)).len());
        match list(case, "streams").any(|it| text(&it["name"]).eq_ignore_ascii_case(word)) {
            true => format!("{word}_of_{number}{rest}"),
            false => piece.to_owned(),
        }
    };
    sql.split_inclusive(|it| !is_in_word(it)).map(rename).collect()
}

/// Adds each case's streams and sink to a network. The sources take turns on the `hosts`.
fn with_cases(mut scenario: Value, hosts: &[&str], cases: &[Value]) -> Folder {
    let (folder, mut hosts) = (Folder::new(), hosts.iter().cycle());
    let (mut streams, mut sinks) = (Vec::new(), Vec::new());
    for (number, case) in cases.iter().enumerate() {
        for stream in list(case, "streams") {
            let name = numbered(text(&stream["name"]), case, number);
            let source = |(at, rows)| {
                let file = format!("{name}-{at}.csv");
                fs::write(folder.path().join(&file), text(rows)).unwrap();
                json!({"node": hosts.next(), "file": file})
            };
            let sources: Vec<_> = list(stream, "files").enumerate().map(source).collect();
            streams.push(json!({"name": name, "schema": stream["schema"], "sources": sources}));
        }
        let name = text(&case["name"]);
        sinks.push(json!({"name": name, "node": "sink", "file": format!("{name}.csv")}));
    }
    (scenario["streams"], scenario["sinks"]) = (streams.into(), sinks.into());
    fs::write(folder.path().join("scenario.yaml"), scenario.to_string()).unwrap();
    folder
}

fn is_same_cell(written: &str, expected: &str) -> bool {
    let is_whole = written.parse::<i128>().is_ok();
    match (written, expected, written.parse::<f64>(), expected.parse::<f64>()) {
        ("", "NULL", ..) | ("true", "1", ..) | ("false", "0", ..) => true,
        (.., Ok(it), Ok(wanted)) if !is_whole => {
            it == wanted || (it - wanted).abs() <= TOLERANCE * wanted.abs()
        }
        _ => written == expected,
    }
}

/// Expected cells are separated by commas, or else by spaces.
fn is_same_row(written: &str, expected: &str) -> bool {
    let expected = expected.split(if expected.contains(',') { ',' } else { ' ' });
    written.split(',').count() == expected.clone().count()
        && written.split(',').zip(expected).all(|(it, wanted)| is_same_cell(it, wanted.trim()))
}

/// Nothing if the case's file has exactly its rows, in any order.
fn difference(cluster: &Cluster, case: &Value) -> Option<String> {
    let mut surplus = cluster.rows(&format!("{}.csv", text(&case["name"])));
    let is_lacking = |row: &&str| {
        let found = surplus.iter().position(|written| is_same_row(written, row));
        found.map(|at| surplus.swap_remove(at)).is_none()
    };
    let lacking: Vec<_> = list(case, "rows").map(text).filter(is_lacking).collect();
    (!lacking.is_empty() || !surplus.is_empty())
        .then(|| format!("{} lacks {lacking:?}, and has {surplus:?} too", case["name"]))
}

/// Runs all cases, under the policies in turn, and returns their plans.
fn check(network: Value, hosts: &[&str]) -> Vec<Value> {
    let (cases, catalog) = (cases(), Catalog::new());
    assert_eq!(cases.len(), 152);
    let _busy = crate::cluster::CORES.read();
    let cluster = Cluster::start(with_cases(network, hosts, &cases), NO_FAILURES);
    let request = |(number, case): (usize, &Value)| {
        let policy = &catalog.policies()[number % catalog.policies().len()];
        let sql = numbered(text(&case["query"]), case, number);
        json!({"query": sql, "strategy": policy.name(), "sink": case["name"]})
    };
    let plans = run_all(&cluster, &cases.iter().enumerate().map(request).collect::<Vec<_>>());
    let wrong: Vec<_> = cases.iter().filter_map(|case| difference(&cluster, case)).collect();
    assert!(wrong.is_empty(), "{} are wrong:\n{}", wrong.len(), wrong.join("\n"));
    plans
}

#[test]
#[ignore = "needs TRIBUTARY_DATA"]
fn all_cases_give_their_rows_on_one_node() {
    check(json!({"nodes": ["sink"]}), &["sink"]);
}

#[test]
#[ignore = "needs TRIBUTARY_DATA"]
fn all_cases_give_their_rows_spread_over_nine_nodes() {
    let layers =
        [(&["a", "b", "c", "d"][..], 1), (&["g0", "g1"], 6), (&["h0", "h1"], 8), (&["sink"], 0)];
    let nodes = layers
        .iter()
        .flat_map(|(ids, slots)| ids.iter().map(move |id| json!({"id": id, "slots": slots})));
    let mut links = Vec::new();
    for (below, above) in layers.iter().zip(&layers[1..]) {
        for (from, at) in below.0.iter().zip(0..) {
            let link = |(to, up): (_, u32)| json!({"from": from, "to": to, "latency_ms": 1 + (at + up) % 2});
            links.extend(above.0.iter().zip(0..).map(link));
        }
    }
    let plans = check(json!({"nodes": nodes.collect::<Vec<_>>(), "links": links}), layers[0].0);

    let computing = |plan: &Value| -> BTreeSet<String> {
        let computes = |it: &&Value| !["source", "forward", "sink"].contains(&text(&it["kind"]));
        operators(plan).filter(computes).map(|it| it["node"].to_string()).collect()
    };
    assert_eq!(plans.iter().flat_map(computing).collect::<BTreeSet<_>>().len(), 8);
    let spread = plans.iter().filter(|plan| computing(plan).len() > 1).count();
    assert!(spread >= 20, "only {spread} plans compute on several nodes");
}

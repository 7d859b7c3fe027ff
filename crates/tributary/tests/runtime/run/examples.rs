//! The examples, with generators that end and take no time.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{sorted_rows, summary};
use crate::folder::Folder;

const SETTINGS: [&str; 3] = ["rows: 2000", "paced: false", "start_ms: 0"];

fn examples() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples")
}

/// Every generator of the examples has `columns`, in a map of either style.
fn finite(example: &Path) -> String {
    let line = |line: &str| match line.split_once("columns:") {
        Some((indent, _)) if indent.trim().is_empty() => {
            SETTINGS.map(|setting| format!("{indent}{setting}\n")).concat() + line
        }
        _ => line.replace("columns:", &format!("{}, columns:", SETTINGS.join(", "))),
    };
    fs::read_to_string(example).unwrap().split_inclusive('\n').map(line).collect()
}

#[test]
fn every_query_of_every_example_gives_rows() {
    let mut queries = 0;
    let entries = fs::read_dir(examples()).unwrap().map(|entry| entry.unwrap().path());
    // The folders belong to the tutorials, which run them.
    for example in entries.filter(|path| path.extension().is_some_and(|it| it == "yaml")) {
        let folder = Folder::with(&[("scenario.yaml", &finite(&example))]);
        for query in summary(&folder, "")["queries"].as_array().unwrap() {
            assert_ne!(query["results"]["rows"], 0, "{example:?}: {}", query["name"]);
            assert_eq!(query["notices"].as_array().unwrap(), &[] as &[Value], "{example:?}");
            queries += 1;
        }
    }
    assert!(queries >= 6);
}

#[test]
fn the_tree_brings_the_sink_the_same_results_in_a_tenth_of_the_bytes() {
    let scenario = finite(&examples().join("air-quality.yaml"));
    let scenario = scenario.replace("node: town-hall}", "node: town-hall, file: out.csv}");
    let folder = Folder::with(&[("scenario.yaml", &scenario)]);
    let [(tree_bytes, tree), (raw_bytes, raw)] = ["hierarchical", "top-down"].map(|strategy| {
        let summary = summary(&folder, &format!("--strategy {strategy}"));
        let links = summary["links"].as_array().unwrap().iter();
        let last = links.filter(|link| link["to"] == "town-hall");
        (last.map(|link| link["bytes"].as_u64().unwrap()).sum::<u64>(), folder.read("out.csv"))
    });
    assert!(tree_bytes > 0 && 10 * tree_bytes <= raw_bytes, "{tree_bytes} and {raw_bytes}");

    let numbers = |csv| -> Vec<f64> {
        let cells = sorted_rows(csv).into_iter().flat_map(|row| row.split(','));
        cells.map(|cell| cell.parse().unwrap()).collect()
    };
    // Four districts in four windows have three columns each.
    assert_eq!((numbers(&tree).len(), numbers(&raw).len()), (48, 48));
    assert!(
        numbers(&tree).iter().zip(numbers(&raw)).all(|(it, raw)| (it - raw).abs() < 1e-9),
        "{tree}{raw}"
    );
}

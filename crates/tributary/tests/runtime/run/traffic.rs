//! What `run` prints, and what it says has crossed each link.

use serde_json::{Value, json};

use super::{Run, diamond, sorted_rows};
use crate::folder::Folder;

/// The filter keeps 2 of the 5 rows on `a`, and 1 of the 4 on `b`.
fn filtered() -> Folder {
    let sources = "{node: [a, b], file: '{node}.csv'}";
    Folder::with(&[
        ("scenario.yaml", &diamond(sources, "SELECT * FROM s WHERE v > 6 INTO screen")),
        ("a.csv", "1,7\n2,0\n3,8\n4,0\n5,0\n"),
        ("b.csv", "ts,v\n6,0\n7,9\n8,0\n9,0\n"),
    ])
}

#[test]
fn it_ends_with_its_sources_and_prints_the_rows_and_the_links() {
    let printed = Run::start(&filtered(), "").end(Some(0)).stdout;
    let (rows, summary) = printed.split_once("\n\n").unwrap();
    assert_eq!((&rows[..5], sorted_rows(rows)), ("ts,v\n", vec!["1,7", "3,8", "7,9"]));
    for words in ["All sources had ended", "9 rows from 2 sources", "written     3 rows"] {
        assert!(summary.contains(words), "{summary}");
    }
    let links = summary.lines().filter(|line| line.contains('→'));
    let links = links.map(|line| line.split_whitespace().take(4).collect::<Vec<_>>().join(" "));
    assert_eq!(links.collect::<Vec<_>>(), ["a → near 2", "b → near 4", "near → sink 3"]);
}

#[test]
fn rows_cross_the_links_of_the_plan_and_no_other() {
    let folder = filtered();
    let twice =
        json!({"a far": 5, "a near": 5, "b far": 4, "b near": 4, "far sink": 3, "near sink": 3});
    let late = json!({"a near": 5, "b near": 4, "near sink": 9});
    for (strategy, expected) in [("top-down", late), ("fault-tolerance", twice)] {
        let ended = Run::start(&folder, &format!("--json --strategy {strategy}")).end(Some(0));
        let summary: Value = serde_json::from_str(&ended.stdout).unwrap();
        let links = summary["links"].as_array().unwrap();
        let ends = |link: &Value| ["from", "to"].map(|end| link[end].as_str().unwrap()).join(" ");
        let rows: Value = links.iter().map(|link| (ends(link), link["rows"].clone())).collect();
        assert_eq!(rows, expected, "{strategy}");
        assert!(links.iter().all(|link| link["bytes"].as_u64() > link["rows"].as_u64()));

        let plan =
            folder.run(&format!("place scenario.yaml --strategy {strategy} --out -"), 0).stdout;
        let plan = String::from_utf8(plan).unwrap();
        let planned = sorted_rows(&plan).into_iter();
        let planned = planned.map(|row| row.split(',').take(2).collect::<Vec<_>>().join(" "));
        assert_eq!(planned.collect::<Vec<_>>(), links.iter().map(ends).collect::<Vec<_>>());

        assert_eq!(
            (&summary["finished"], &summary["queries"][0]["results"]["rows"]),
            (&json!(true), &json!(3))
        );
        let printed = ended.stderr.lines().filter(|line| ["1,7", "3,8", "7,9"].contains(line));
        assert_eq!(printed.count(), 3, "{}", ended.stderr);
    }
}

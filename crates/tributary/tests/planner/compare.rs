//! `tributary compare`, used as a user would.

use crate::folder::{Folder, stderr, stdout};
use serde_json::Value;

const NODES: &str = "id,x,y,capacity\nsink,0,0,1\nhub,10,0,5\na,14,3,1\nb,14,-3,0\n";
const GOOD: &str = "node,parent,load\nhub,sink,1\na,hub,1\nb,hub,1\n";
const DETOUR: &str = "node,parent,load\nhub,sink,1\na,hub,1\nb,a,1\n";
const GREEDY: &str = "node,parent,load\nhub,sink,1\na,sink,1\nb,sink,1\n";
const LOST: &str = "node,parent,load\nhub,sink,1\na,ghost,1\n";

fn folder() -> Folder {
    Folder::with(&[
        ("n.csv", NODES),
        ("good.csv", GOOD),
        ("detour.csv", DETOUR),
        ("greedy.csv", GREEDY),
        ("lost.csv", LOST),
    ])
}

fn entry<'a>(comparison: &'a Value, name: &str) -> &'a Value {
    comparison["entries"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap()
}

#[test]
fn every_strategy_gets_the_figures_that_place_gives_it() {
    let (folder, flags) = (Folder::new(), "--seed 4 --hop-cost 0.5 --effort low --trials 2 --json");
    folder.run("generate --nodes 120 --out n.csv", 0);
    let comparison = folder.json(&format!("compare n.csv {flags}"), 0);
    assert_eq!(comparison["entries"].as_array().unwrap().len(), 9);
    for (name, status) in [("wedge", 0), ("nemo-sgd", 0), ("nemo-plus", 0), ("direct", 1)] {
        let placed = folder.json(&format!("place n.csv --strategy {name} {flags}"), status);
        assert_eq!(entry(&comparison, name)["metrics"], placed["metrics"], "{name}");
    }
    let optimal = entry(&comparison, "optimal");
    assert_eq!(optimal["status"], "skipped");
    assert!(optimal["reason"].as_str().unwrap().contains("at most"));
}

#[test]
fn a_faster_tree_that_breaks_limits_ranks_below_every_valid_one() {
    let command = "compare n.csv --strategies wedge --plan lost=lost.csv --plan greedy=greedy.csv \
                   --plan detour=detour.csv --plan good=good.csv";
    let comparison = folder().json(&format!("{command} --json"), 0);
    let row =
        |it: &Value| format!("{} {} {}", it["rank"], it["name"], it["status"]).replace('"', "");
    let rows: Vec<String> = comparison["entries"].as_array().unwrap().iter().map(row).collect();
    let expected =
        "1 wedge valid; 1 good valid; 3 detour valid; null greedy breaks-limits; null lost broken";
    assert_eq!(rows.join("; "), expected);
    assert_eq!(entry(&comparison, "lost")["violations"][0]["kind"], "unknown-node");

    let text = stdout(&folder().run(command, 0));
    let order =
        ["3  detour", "These break limits", "!  greedy", "is overloaded", "no node \"ghost\""];
    assert!(order.map(|part| text.find(part).expect(part)).is_sorted(), "{text}");
}

#[test]
fn a_json_plan_is_judged_by_the_limits_of_the_comparison() {
    let folder = folder();
    folder.run("place n.csv --out plan.json", 0);
    let command = "compare n.csv --strategies wedge --plan old=plan.json --max-depth 1 --json";
    let comparison = folder.json(command, 1);
    assert_eq!(entry(&comparison, "old")["violations"][0]["kind"], "too-deep");
    assert!(entry(&comparison, "old")["notes"][0].as_str().unwrap().contains("other limits"));
    assert_eq!(entry(&comparison, "wedge")["status"], "refused");
}

#[test]
fn the_report_stands_alone_and_keeps_text_as_text() {
    let nodes = NODES.replace("hub", "<script>hub");
    let plan = GREEDY.replace("hub", "<script>hub");
    let folder = Folder::with(&[("n&m.csv", &nodes), ("p.csv", &plan), ("lost.csv", LOST)]);
    folder.run("compare n&m.csv --plan <img>=p.csv --plan <q>=lost.csv --report r.html", 0);
    let page = folder.read("r.html").replace("xmlns=\"http://www.w3.org/2000/svg\"", "");
    for banned in ["<script", "<img", "<q>", "n&m", "http", "href", "src=", "url(", "NaN"] {
        assert!(!page.contains(banned), "{banned}");
    }
    for wanted in ["&lt;img&gt;", "&lt;script&gt;hub", "Latency distributions", "Run time", "ghost"]
    {
        assert!(page.contains(wanted), "{wanted}");
    }
    assert_eq!(page.matches("<article>").count(), 10, "nine strategies and one plan are drawn");
}

#[test]
fn a_large_topology_skips_the_slow_chain_and_has_a_small_report() {
    let folder = Folder::new();
    folder.run("generate --nodes 25000 --out n.csv", 0);
    let comparison = folder.json("compare n.csv --effort low --trials 1 --report r.html --json", 0);
    assert!(entry(&comparison, "chain")["reason"].as_str().unwrap().contains("--strategies"));
    assert!(folder.read("r.html").len() < 1_500_000);
}

#[test]
fn a_lone_sink_and_nodes_at_one_point_have_reports() {
    for nodes in ["id,x,y\nsink,0,0\n", "id,x,y\nsink,1,1\na,1,1\nb,1,1\n"] {
        let output = Folder::with(&[("n.csv", nodes)]).run("compare n.csv --report -", 0);
        assert!(stdout(&output).ends_with("</html>\n") && !stdout(&output).contains("NaN"));
    }
}

#[test]
fn bad_usage_writes_nothing() {
    let folder = Folder::with(&[("n.csv", NODES), ("good.html", GOOD)]);
    for (flags, message) in [
        ("--plan good.html", "NAME=FILE"),
        ("--plan wedge=good.html", "two entries are named"),
        ("--plan a=absent.csv --report r.html", "cannot read absent.csv"),
        ("--plan a=good.html --report good.html", "it is an input"),
        ("--report r.pdf", "ends in .html"),
        ("--pull 5 --report r.html", "pull must lie between"),
        ("--strategies wedge,best", "invalid value"),
    ] {
        let said = stderr(&folder.run(&format!("compare n.csv {flags}"), 2));
        assert!(said.contains(message), "{flags}: {said}");
    }
    assert_eq!(folder.names(), ["good.html", "n.csv"]);
    assert_eq!(folder.read("good.html"), GOOD);
}

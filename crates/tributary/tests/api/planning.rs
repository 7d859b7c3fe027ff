//! Dry runs, policies, comparisons, maps and files.

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};

use crate::folder::Folder;
use crate::server::Server;
use crate::{FORK, filter, list};

#[test]
fn the_demo_places_its_five_examples_and_explains_them() {
    let folder = Folder::new();
    let server = Server::start(&folder, "demo --no-workers");
    let examples = server.get("topology")["examples"].clone();
    assert_eq!(list(&examples).len(), 5);
    for example in list(&examples) {
        let placement = server.post("placements", example, 200);
        assert_eq!(placement["strategy"], example["strategy"]);
        assert_eq!(placement["query_plan"], server.post("query-plans", example, 200));
        let operators = list(&placement["operators"]);
        for operator in operators {
            let binding = match operator["kind"].as_str().unwrap() {
                "source" | "sink" => "pinned",
                "forward" => "forward",
                _ => "unpinned",
            };
            assert_eq!(operator["binding"], binding);
        }
        let free = operators.iter().find(|it| it["binding"] == "unpinned").unwrap();
        let [node, id] = [&free["node"], &placement["id"]].map(|it| it.as_str().unwrap());
        let detail = server.get(&format!("topology/node?id={node}&placement={id}"));
        assert!(list(&detail["operators"]).iter().any(|it| it["operator"] == *free));
        assert!(free["why"]["reason"] != "" && detail["node"]["slots_used"] != 0);
    }
    assert_eq!(folder.names(), ["log"]);
}

#[test]
fn a_downloaded_plan_passes_check_with_the_same_figures() {
    let (folder, server) = Server::on(FORK);
    server.post("queries", &filter("other"), 201);
    for request in [filter("mine"), json!({})] {
        let placement = server.post("placements", &request, 200);
        let path = format!("placements/{}/plan", placement["id"].as_str().unwrap());
        fs::write(folder.path().join("plan.json"), server.send("GET", &path, "").text).unwrap();
        let checked = folder.json("check scenario.yaml plan.json --json", 0);
        for (key, figure) in placement["metrics"].as_object().unwrap() {
            assert_eq!(&checked["metrics"][key], figure, "{key}");
        }
        for (format, mark) in
            [("dot", "digraph"), ("svg", "<svg"), ("html", "<html"), ("csv", "far")]
        {
            let file = server.send("GET", &format!("{path}?format={format}"), "");
            assert!(file.text.contains(mark), "{format}");
            assert!(
                file.headers["content-disposition"].to_str().unwrap().starts_with("attachment")
            );
        }
    }
}

#[test]
fn a_composed_policy_places_queries_and_joins_comparisons() {
    let folder = Folder::new();
    let server = Server::start(&folder, "demo --no-workers");
    let mut policy = json!({"name": "wide", "paths": ["widest"], "assignment": ["shared-nodes"]});
    assert_eq!(server.post("policies", &policy, 201)["built_in"], false);
    policy["name"] = "twin".into();
    server.send("POST", "policies", &policy.to_string()).error(409, "conflict");
    policy["paths"] = json!(["widst"]);
    let message = server.send("POST", "policies", &policy.to_string()).error(422, "bad-input");
    assert!(message.contains("did you mean \"widest\""));

    let request = &server.get("topology")["examples"][0];
    let compared = server.post("comparisons", &json!({"request": request}), 200);
    let entries = list(&compared["entries"]);
    assert_eq!(entries.len(), list(&server.get("policies")["policies"]).len());
    let [fastest, own] = [&entries[0], entries.last().unwrap()];
    assert!(list(&fastest["best"]).contains(&json!("latency_ms.mean")));
    let kept = server.get(&format!("placements/{}", own["placement"].as_str().unwrap()));
    assert_eq!((&kept["strategy"], &kept["metrics"]), (&json!("wide"), &own["metrics"]));

    let asked = json!({"request": request, "strategies": ["mst", "nemo-sgd"]});
    let entries = &server.post("comparisons", &asked, 200)["entries"];
    assert_eq!([&entries[0]["status"], &entries[1]["status"]], ["skipped", "valid"]);
    assert!(entries[0]["reason"].as_str().unwrap().contains("baseline"), "{entries}");
}

#[test]
fn a_comparison_has_the_keys_and_the_values_of_the_command_line() {
    let (folder, server) = Server::on("id,x,y,capacity\nsink,0,0,1\na,3,4,5\nb,6,8,0");
    let asked = json!({"request": {}, "strategies": ["wedge", "direct"]});
    let served = server.post("comparisons", &asked, 200);
    let printed = folder.json("compare scenario.yaml --strategies wedge,direct --json", 0);
    assert_eq!(served["entries"][1]["status"], "breaks-limits");
    for (served, printed) in list(&served["entries"]).iter().zip(list(&printed["entries"])) {
        for key in ["name", "status", "violations", "reason", "notes"] {
            assert_eq!(served.get(key).unwrap(), printed.get(key).unwrap(), "{key}");
        }
        for (key, figure) in printed["metrics"].as_object().unwrap() {
            assert_eq!(served["metrics"].get(key), Some(figure), "{key}");
        }
    }
}

fn sum(numbers: impl Iterator<Item = Value>) -> f64 {
    numbers.map(|number| number.as_f64().unwrap()).sum()
}

#[test]
fn a_large_topology_is_paged_and_its_tree_is_mapped_at_a_level_of_detail() {
    let folder = Folder::new();
    folder.run("generate --nodes 5000 --out nodes.csv", 0);
    let server = Server::start(&folder, "serve nodes.csv");
    let topology = server.get("topology");
    assert_eq!((&topology["complete"], &topology["nodes"]), (&json!(false), &json!([])));
    let page = server.get("topology/nodes?search=n499&offset=1&limit=3");
    assert_eq!((&page["node_count"], &page["nodes"][0]["id"]), (&json!(11), &json!("n4990")));

    let tree = server.post("placements", &json!({"strategy": "nemo-sgd"}), 200);
    assert_eq!(sum(list(&tree["histogram"]["counts"]).iter().cloned()), 4999.0);
    let id = tree["id"].as_str().unwrap();
    let map = server.get(&format!("placements/{id}/map?cells_per_side=16&budget=50"));
    assert_eq!(sum(list(&map["density"]).iter().map(|cell| cell[2].clone())), 5000.0);
    assert_eq!([&map["nodes"], &map["links"]].map(|it| list(it).len()), [50, 50]);
    assert_eq!([&map["nodes"][0]["role"], &map["nodes"][1]["role"]], ["sink", "aggregator"]);

    // Each cell of a coarse grid that has any node shows one, however far from the sink.
    let coarse = server.get(&format!("placements/{id}/map?cells_per_side=5&budget=50"));
    let [x0, y0, x1, y1] = [0, 1, 2, 3].map(|side| coarse["view"][side].as_f64().unwrap());
    let cell = |at: &Value, low: f64, high: f64| {
        ((at.as_f64().unwrap() - low) / (high - low) * 5.0).min(4.0) as u8
    };
    let shown =
        list(&coarse["nodes"]).iter().map(|it| (cell(&it["x"], x0, x1), cell(&it["y"], y0, y1)));
    assert_eq!(shown.collect::<BTreeSet<_>>().len(), list(&coarse["density"]).len());

    let busy = &map["nodes"][1];
    let [x, y] = ["x", "y"].map(|axis| busy[axis].as_f64().unwrap());
    let view = format!("x0={}&y0={}&x1={}&y1={}", x - 1.0, y - 1.0, x + 1.0, y + 1.0);
    let close = server.get(&format!("placements/{id}/map?{view}"));
    assert!(close["complete"] == true && list(&close["nodes"]).contains(busy));
    let node = format!("topology/node?id={}&placement={id}", busy["id"].as_str().unwrap());
    assert_eq!(server.get(&node)["tree"]["load"], busy["load"]);
}

#[test]
fn only_recent_dry_runs_are_kept() {
    let (_folder, server) = Server::on(FORK);
    let place =
        |_| server.post("placements", &filter("dry"), 200)["id"].as_str().unwrap().to_owned();
    let ids: Vec<String> = (0..65).map(place).collect();
    server.send("GET", &format!("placements/{}", ids[0]), "").error(404, "not-found");
    server.get(&format!("placements/{}", ids[1]));
}

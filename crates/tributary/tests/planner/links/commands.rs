//! The command line on a node table and a link table.

use crate::folder::{Folder, stderr, stdout};
use crate::repair_commands::moved;

const NODES: &str = "id,weight,slots,capacity\nsink,0,,2\nrouter,0,0,\nhub,0,,2\nspare,0,,\na,1,0,\nb,1,0,\nc,1,0,\n";
const LINKS: &str = "from,to,latency_ms\nrouter,sink,10\nhub,router,1\nspare,router,3\n\
                     a,hub,1\nb,hub,1\nc,hub,1\nc,spare,1\nb,spare,2\n";

fn folder(more: &[(&str, &str)]) -> Folder {
    let folder = Folder::with(&[&[("nodes.csv", NODES), ("links.csv", LINKS)], more].concat());
    folder.run("place nodes.csv --links links.csv --out t.csv --out t.json --out t.dot --out t.html --out-nodes n.csv", 0);
    folder
}

#[test]
fn every_form_of_a_plan_says_who_forwards_and_reads_back() {
    let folder = folder(&[(
        "bare.csv",
        "node,parent\nrouter,sink\nhub,router\nspare,router\na,hub\nb,hub\nc,spare\n",
    )]);
    assert!(folder.read("t.csv").contains("router,sink,2\n"));
    assert!(folder.read("t.json").contains(r#""kind":"forward","node":"router""#));
    assert!(folder.read("n.csv").contains("router,forwarder,sink"));
    assert!(folder.read("t.html").contains("forwards 2"));
    for plan in ["t.csv", "t.json", "n.csv", "bare.csv"] {
        let metrics =
            &folder.json(&format!("check nodes.csv {plan} --links links.csv --json"), 0)["metrics"];
        let figures =
            [&metrics["aggregators"], &metrics["forwarders"], &metrics["latency_ms"]["max"]];
        assert_eq!(figures.map(|it| it.as_f64().unwrap()), [1.0, 2.0, 14.0], "{plan}");
    }
    let lie = folder.read("t.json").replace(r#""merge""#, r#""forward""#);
    std::fs::write(folder.path().join("lie.json"), lie).unwrap();
    folder.run("check nodes.csv lie.json --links links.csv", 1);
}

#[test]
fn compare_runs_every_strategy() {
    let comparison =
        folder(&[]).json("compare nodes.csv --links links.csv --json --report r.html", 0);
    let entries = comparison["entries"].as_array().unwrap();
    assert!(
        entries.len() >= 9 && entries.iter().all(|entry| entry["metrics"].is_object()),
        "{entries:?}"
    );
}

#[test]
fn links_that_point_the_wrong_way_are_called_that() {
    let folder = folder(&[("back.csv", &LINKS.replace("from,to", "to,from"))]);
    let error = stderr(&folder.run("place nodes.csv --links back.csv", 1));
    assert!(
        error.contains(r#"3 sources: "a", "b", "c""#) && error.contains("wrong way"),
        "{error}"
    );
}

#[test]
fn a_repair_moves_only_what_was_cut_off() {
    let changes = r#"{"op": "remove-link", "from": "b", "to": "hub"}"#;
    let folder =
        folder(&[("changes.jsonl", changes), ("fewer.csv", &LINKS.replace("b,hub,1\n", ""))]);
    let repair = "repair nodes.csv t.json --links links.csv --changes changes.jsonl --json";
    let from = |plan| format!("place nodes.csv --links fewer.csv --from {plan} --json");
    for command in [repair.to_owned(), from("t.json"), from("t.csv")] {
        let moves = &folder.json(&command, 0)["moves"]["moved"];
        assert_eq!(
            moves.to_string(),
            r#"[{"from":["hub"],"node":"b","to":["spare"]}]"#,
            "{command}"
        );
    }
    assert_eq!(moved(&folder.json(&format!("{} --min-gain 1", from("t.csv")), 0)), 2);
    folder.run(&format!("{repair} --max-moves 0"), 1);
    folder.run(&format!("{repair} --out-topology new.csv"), 2);
    folder.run(&format!("{repair} --out new.json --out-topology new.yaml"), 0);
    folder.run("check new.yaml new.json", 0);
    assert!(
        stdout(&folder.run("check new.yaml t.json", 1)).contains(r#"no link from "b" to "hub""#)
    );
}

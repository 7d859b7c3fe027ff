//! `tributary repair` and `tributary place --from`.

use tributary_network::random::draw;

use crate::folder::{Folder, stderr, stdout};

const NODES: &str = "id,x,y,capacity,weight,address\nsink,0,0,2,0,h0\nhub,10,0,5,0,h1\n\
                     spare,10,9,5,0,h2\na,14,3,0,1,h3\nb,14,-3,0,1,h4\n007,15,0,0,1,h5\n";

fn placed(changes: &str) -> Folder {
    let folder = Folder::with(&[("n.csv", NODES), ("c.jsonl", changes)]);
    folder.run("place n.csv --max-depth 2 --out old.json --out old.csv", 0);
    folder
}

/// How many nodes or operators a summary says have moved.
pub(crate) fn moved(summary: &serde_json::Value) -> usize {
    summary["moves"]["moved"].as_array().unwrap().len()
}

#[test]
fn a_repair_writes_a_plan_that_fits_the_table_it_writes() {
    let changes = "\u{feff}{\"op\": \"drain-node\", \"id\": \"hub\", \"why\": \"disk\"}\r\n\r\n\
        {\"Op\": \"add_node\", \"id\": 9, \"x\": 12, \"y\": \"8\", \"capacity\": 0, \"address\": \"=h9\"}\r\n\
        {\"op\": \"update-node\", \"id\": \"007\", \"y\": 4}\r\n\
        {\"op\": \"add-node\", \"id\": \"c\", \"capacity\": 0, \"rtt\": {\"sink\": 20, \"hub\": 10, \"a\": NaN}}";
    for old in ["old.json", "old.csv"] {
        let folder = placed(changes);
        let command =
            format!("repair n.csv {old} --changes c.jsonl --out new.json --out-topology m.csv");
        let summary = folder.json(&format!("{command} --compare-fresh --json"), 0);
        assert!(
            summary["moves"]["moved"].as_array().unwrap().iter().any(|it| it["from"][0] == "hub")
        );
        assert!(summary["fresh"]["relative_gap"].as_f64().unwrap().abs() < 0.1, "{summary}");
        assert_eq!(folder.json("check m.csv new.json --json", 0)["metrics"], summary["metrics"]);
        let table = folder.read("m.csv");
        assert!(
            table.contains("\n007,15,4,0,1,h5") && table.contains("\n9,12,8,0,1,'=h9"),
            "{table}"
        );
        let output = folder.run(&command, 0);
        assert!(stdout(&output).contains("moved from \"hub\" to"), "{}", stdout(&output));
        assert!(stderr(&output).contains("\"why\" has no effect"));
    }
}

#[test]
fn a_bad_or_impossible_batch_writes_nothing() {
    let first = "{\"op\": \"remove-node\", \"id\": \"spare\"}\n\n";
    for (change, status, words) in [
        ("{\"op\": \"remove-node\", \"id\": \"hub\"}", 1, "no valid placement exists"),
        ("{\"op\": \"remove-node\", \"id\": \"7\"}", 2, "c.jsonl, line 3: there is no node \"7\""),
        ("{\"op\": \"remove-nod\", \"id\": \"a\"}", 2, "remove-node"),
        ("{\"op\": \"update-node\", \"id\": \"a\", \"capcity\": 1}", 2, "looks like capacity"),
        ("{\"op\": \"update-node\", \"id\": \"a\", \"capacity\": NaN}", 2, "not at NaN"),
        ("{\"op\": \"add-node\", \"id\": \"d\", \"x\": 1}", 2, "2 coordinates"),
        ("{\"op\": \"remove-node\",\n\"id\": a}", 2, "line 4: expected value"),
        (&"{\"op\":".repeat(100_000), 2, "recursion limit"),
    ] {
        let folder = placed(&format!("{first}{change}"));
        let (names, old) = (folder.names(), folder.read("old.json"));
        let command = "repair n.csv old.json --changes c.jsonl --out new.json --out-topology m.csv";
        let error = stderr(&folder.run(command, status));
        assert!(error.contains(words), "{error}");
        assert_eq!((folder.names(), folder.read("old.json")), (names, old));
    }
    let error =
        stderr(&placed("").run("repair n.csv old.json --changes c.jsonl --out old.json", 2));
    assert!(error.contains("input"), "{error}");
}

#[test]
fn from_works_out_the_changes_itself() {
    for old in ["old.json", "old.csv"] {
        let folder = placed("");
        let later = NODES.replace("hub,10,0,5,0,h1\n", "").replace("b,14,-3,0,1", "new,9,9,0,1");
        std::fs::write(folder.path().join("later.csv"), later).unwrap();
        let summary = folder.json(&format!("place later.csv --from {old} --json"), 0);
        let names = |list: &str| {
            summary["moves"][list]
                .as_array()
                .unwrap()
                .iter()
                .map(|it| it["node"].to_string())
                .collect::<String>()
        };
        assert!(names("left").contains("\"b\"") && names("left").contains("hub"), "{summary}");
        assert!(names("joined").contains("new") && moved(&summary) <= 2, "{summary}");
        let refusal = folder.json(&format!("place later.csv --from {old} --max-moves 0 --json"), 1);
        assert_eq!(refusal["valid"], false);
    }
}

#[test]
fn from_moves_a_node_only_for_the_minimum_gain() {
    let folder = placed("");
    let later = NODES.replace("hub,10,0", "hub,10,-9").replace("spare,10,9", "spare,10,0");
    std::fs::write(folder.path().join("later.csv"), later).unwrap();
    let moves = |gain: u32| {
        moved(&folder.json(&format!("place later.csv --from old.json --min-gain {gain} --json"), 0))
    };
    assert!(moves(50) == 0 && moves(1) >= 1);
}

#[test]
fn another_strategys_plan_stays_as_it_is_on_unchanged_input() {
    let folder = Folder::new();
    folder.run("generate --nodes 400 --regime heavy --out n.csv", 0);
    folder.run("place n.csv --strategy nemo --out old.json --out old.csv", 0);
    for from in ["old.json", "old.csv --strategy nemo"] {
        folder.run(&format!("place n.csv --from {from} --out new.csv"), 0);
        assert!(folder.read("new.csv") == folder.read("old.csv"), "{from}");
    }
}

#[test]
fn gateways_at_sites_are_placed_in_three_levels_and_then_stay() {
    let at = |site: u32| [0, 1].map(|axis| f64::from(draw(axis, site) % 150));
    let ping = |(a, b): (u32, u32)| {
        let direct = (at(a)[0] - at(b)[0]).hypot(at(a)[1] - at(b)[1]);
        format!(
            "site{a},site{b},{:.1}\n",
            3.0 + direct * (1.0 + f64::from(draw(a, b) % 40) / 100.0)
        )
    };
    let pings: String = (0..40).flat_map(|a| (0..40).map(move |b| (a, b))).map(ping).collect();
    let gateways: String = (0..3000).map(|n| format!("gw{n},site{}\n", draw(7, n) % 40)).collect();
    let folder = Folder::with(&[
        ("n.csv", &format!("id,site\nsink,site0\n{gateways}")),
        ("p.csv", &format!("from,to,rtt\n{pings}")),
        (
            "c.jsonl",
            "{\"op\":\"add-node\",\"id\":\"new\",\"site\":\"site5\"}\n{\"op\":\"update-link\",\"from\":\"new\",\"to\":\"sink\",\"rtt\":900}",
        ),
    ]);
    let place = "place n.csv --rtt p.csv --capacity 20 --max-depth 3";
    let first = folder.json(&format!("{place} --out old.json --out old.csv --json"), 0);
    assert!(first["metrics"]["delta_ms"]["mean"].as_f64() < Some(2.0), "{first}");
    for old in ["old.json", "old.csv"] {
        assert_eq!(moved(&folder.json(&format!("{place} --from {old} --json"), 0)), 0);
    }
    let outputs = "--out new.json --out-topology m.csv --out-rtt q.csv --json";
    let repaired =
        folder.json(&format!("repair n.csv old.json --rtt p.csv --changes c.jsonl {outputs}"), 0);
    assert_eq!(
        folder.json("check m.csv new.json --rtt q.csv --json", 0)["metrics"],
        repaired["metrics"]
    );
}

#[test]
fn an_impossible_new_measurement_is_screened_as_check_will_screen_it() {
    let at = |node: u32| [0, 1].map(|axis| f64::from(draw(axis, node) % 100 + 300 * (node % 2)));
    let cell = |a, b| format!("{:.1}", 2.0 + (at(a)[0] - at(b)[0]).hypot(at(a)[1] - at(b)[1]));
    let row = |a| (0..60).map(|b| cell(a, b)).collect::<Vec<_>>().join(",") + "\n";
    let change = "{\"op\":\"update-link\",\"from\":\"1\",\"to\":\"0\",\"latency_ms\":1}";
    let folder =
        Folder::with(&[("m.csv", &(0..60).map(row).collect::<String>()), ("c.jsonl", change)]);
    folder.run("place m.csv --sink 0 --capacity 8 --measured-only --out old.json", 0);
    let outputs = "--out new.json --out-topology n.csv --out-rtt q.csv --json";
    let repaired = folder.json(&format!("repair m.csv old.json --changes c.jsonl {outputs}"), 0);
    assert!(repaired["metrics"]["delta_ms"]["mean"].as_f64() > Some(-1.0), "{repaired}");
    assert_eq!(
        folder.json("check n.csv new.json --rtt q.csv --json", 0)["metrics"],
        repaired["metrics"]
    );
}

#[test]
fn a_site_is_plain_text_among_coordinates_and_no_changes_are_fine() {
    let change = "{\"op\":\"update-node\",\"id\":\"a\",\"site\":\"ham\"}";
    let folder = Folder::with(&[
        ("n.csv", &NODES.replace("address", "site")),
        ("c.jsonl", change),
        ("none", ""),
    ]);
    folder.run("place n.csv --out old.json", 0);
    folder.run("repair n.csv old.json --changes c.jsonl --out-topology m.csv", 0);
    assert!(folder.read("m.csv").contains("\na,14,3,0,1,ham\n"));
    assert_eq!(moved(&folder.json("repair n.csv old.json --changes none --json", 0)), 0);
}

#[test]
fn a_repair_writes_a_row_for_each_node_that_is_left() {
    let changes = "{\"op\": \"remove-node\", \"id\": \"hub\"}\n\
        {\"op\": \"update-node\", \"id\": \"spare\", \"address\": \"h9\"}";
    let pairs = "from,to,latency_ms\nhub,sink,1\nspare,sink,5\n\
        a,hub,1\nb,hub,1\n007,hub,1\na,spare,1\nb,spare,1\n007,spare,1\n";
    for network in ["", "--rtt pairs.csv --measured-only", "--links pairs.csv"] {
        let folder = Folder::with(&[("n.csv", NODES), ("c.jsonl", changes), ("pairs.csv", pairs)]);
        folder.run(&format!("place n.csv {network} --effort low --out old.json"), 0);
        folder.run(
            &format!("repair n.csv old.json {network} --changes c.jsonl --out-nodes r.csv"),
            0,
        );
        let rows = folder.read("r.csv");
        assert_eq!(rows.lines().count(), 6, "{rows}");
        assert!(
            rows.lines().any(|row| row.contains(",source,spare,") && row.ends_with(",h9")),
            "{rows}"
        );
    }
}

//! Ties, unreachable pairs and returning nodes, on the command line.

use crate::folder::{Folder, stderr, stdout};

/// Meters that reach the cloud through either of two gateways.
fn two_gateways(east_ms: u32, west_ms: u32) -> String {
    let meters = || (0..8).map(|it| format!("m{it}"));
    let nodes: String =
        meters().map(|id| format!("  - {{id: {id}, tier: sensor, slots: 0}}\n")).collect();
    let links: String = meters().map(|id| format!("  - {{from: {id}, to: east, latency_ms: {east_ms}}}\n  - {{from: {id}, to: west, latency_ms: {west_ms}}}\n")).collect();
    format!("nodes:
  - {{id: cloud, slots: 0}}
  - {{id: east, slots: 8, weight: 0}}
  - {{id: west, slots: 8, weight: 0}}
{nodes}links:
  - {{from: east, to: cloud, latency_ms: 9}}
  - {{from: west, to: cloud, latency_ms: 9}}
{links}streams: [{{name: power, schema: [{{name: watts, type: uint32}}], sources: [{{tier: sensor, rate: 5}}]}}]
query: SELECT * FROM power WHERE watts > 900 INTO cloud
")
}

#[test]
fn equal_gateways_get_half_of_the_work_each() {
    let meters: String = (0..8).map(|it| format!("m{it},30,0,0,1,0\n")).collect();
    let table = format!(
        "id,x,y,capacity,weight,slots\nsink,0,0,2,0,\neast,9,0,20,0,\nwest,9,0,20,0,\n{meters}"
    );
    let folder = Folder::with(&[("nodes.csv", &table), ("fog.yaml", &two_gateways(3, 3))]);
    for input in ["nodes.csv", "fog.yaml"] {
        let summary = folder.json(&format!("place {input} --json"), 0);
        assert_eq!(summary["metrics"]["worst_failure"]["sources"], 4, "{input}");
    }
}

#[test]
fn a_pair_whose_every_ping_failed_is_unreachable() {
    let pings = |between: &str| {
        format!("from,to,rtt_ms\nsink,left,7\nleft,sink,7\nsink,right,7\nright,sink,7\n{between}")
    };
    let folder = Folder::with(&[
        ("nodes.csv", "id,capacity\nsink,1\nleft,3\nright,3\n"),
        ("unmeasured.csv", &pings("")),
        ("lossy.csv", &pings("left,right,timeout\nleft,right,4\n")),
        ("dead.csv", &pings("left,right,timeout\nright,left,timeout\n")),
    ]);
    folder.run("place nodes.csv --rtt unmeasured.csv", 0);
    folder.run("place nodes.csv --rtt lossy.csv --out tree.csv", 0);
    let refusal = stderr(&folder.run("place nodes.csv --rtt dead.csv", 1));
    assert!(["left", "right", "ping"].iter().all(|it| refusal.contains(it)), "{refusal}");
    folder.run("check nodes.csv tree.csv --rtt dead.csv", 1);
}

#[test]
fn a_returning_node_is_offered_and_taken_for_a_gain() {
    let links: String = (0..8)
        .map(|it| format!("m{it}"))
        .map(|id| {
            format!("{{\"op\":\"add-link\",\"from\":\"{id}\",\"to\":\"east\",\"latency_ms\":1}}\n")
        })
        .collect();
    let back = r#"{"op":"add-node","id":"east","slots":8,"weight":0}
{"op":"add-link","from":"east","to":"cloud","latency_ms":9}
"#
    .to_owned()
        + &links;
    let folder = Folder::with(&[
        ("fog.yaml", &two_gateways(1, 50)),
        ("gone.jsonl", r#"{"op":"remove-node","id":"east"}"#),
        ("back.jsonl", &back),
    ]);
    folder.run("place fog.yaml --out plan.json", 0);
    folder.run(
        "repair fog.yaml plan.json --changes gone.jsonl --out slow.json --out-topology less.yaml",
        0,
    );
    let repair = "repair less.yaml slow.json --changes back.jsonl";
    assert!(stdout(&folder.run(repair, 0)).contains("A mean latency of 10"));
    for (flags, mean_ms) in [("", 59.0), ("--min-gain 50", 59.0), ("--min-gain 1", 10.0)] {
        assert_eq!(
            folder.json(&format!("{repair} {flags} --json"), 0)["metrics"]["latency_ms"]["mean"],
            mean_ms,
            "{flags}"
        );
    }
}

#[test]
fn an_idle_gateway_stands_in_for_one_that_fails() {
    let gateways = "near,9,0,5,0,eu\nnext,9,2,5,0,eu\nfar,9,7,5,0,eu\n";
    let table = format!(
        "id,x,y,capacity,weight,law\nsink,0,0,1,0,us\n{gateways}a,12,0,0,1,eu\nb,13,0,0,1,eu\n"
    );
    let folder = Folder::with(&[
        ("nodes.csv", &table),
        ("loss.jsonl", r#"{"op":"remove-node","id":"near"}"#),
    ]);
    for rule in ["", "--keep-raw-within law"] {
        folder.run(&format!("place nodes.csv --backup {rule} --out tree.json --out tree.csv"), 0);
        assert_eq!(
            folder.read("tree.csv"),
            "node,parent,load,backup\nnear,sink,1,\na,near,1,next\nb,near,1,next\n"
        );
        folder.run(&format!("place nodes.csv --from tree.csv --backup {rule} --max-moves 0 --out-nodes roles.csv"), 0);
        assert!(folder.read("roles.csv").contains("\nnext,standby,"));
        let after = folder.run("repair nodes.csv tree.json --changes loss.jsonl --out -", 0);
        assert_eq!(
            stdout(&after),
            "node,parent,load,backup\nnext,sink,1,\na,next,1,far\nb,next,1,far\n"
        );
    }
}

#[test]
fn on_links_the_backups_keep_a_share_too() {
    let links: String = [("a", 1), ("b", 2), ("c", 3)]
        .iter()
        .flat_map(|(hub, ms)| {
            (0..4).map(move |it| format!("m{it},{hub},{ms}\n")).chain([format!("{hub},sink,9\n")])
        })
        .collect();
    let nodes =
        "id,capacity,weight\nsink,9,0\na,9,0\nb,9,0\nc,9,0\nm0,0,1\nm1,0,1\nm2,0,1\nm3,0,1\n";
    let folder = Folder::with(&[
        ("nodes.csv", nodes),
        ("links.csv", &format!("from,to,latency_ms\n{links}")),
    ]);
    folder.run("place nodes.csv --links links.csv --max-share 0.5 --backup --out tree.json", 0);
    folder.run("check nodes.csv tree.json --links links.csv", 0);
}

#[test]
fn a_setting_that_would_do_nothing_is_an_error() {
    let folder = Folder::with(&[
        ("nodes.csv", "id,x,y,Law\nsink,0,0,us\na,5,0,eu\nb,6,0,eu\n"),
        ("fog.yaml", &two_gateways(3, 3)),
    ]);
    for (arguments, cause) in [
        ("nodes.csv --keep-raw-within lwa", "lwa"),
        ("nodes.csv --within 3", "--objective"),
        ("nodes.csv --failure-domain law", "--backup"),
        ("nodes.csv --objective cost", "price"),
        ("nodes.csv --max-share 15", "0.15"),
        ("fog.yaml --backup", "fault-tolerance"),
    ] {
        let message = stderr(&folder.run(&format!("place {arguments}"), 2));
        assert!(message.contains(cause), "{arguments}: {message}");
    }
}

#[test]
fn the_frontier_trades_latency_for_network_and_aggregators() {
    let folder = Folder::new();
    folder.run("generate --nodes 150 --out nodes.csv", 0);
    let frontier =
        folder.json("compare nodes.csv --frontier --effort low --json --report frontier.html", 0);
    let points = frontier["frontier"].as_array().unwrap();
    let figure = |objective: &str, key: &str| {
        points.iter().rfind(|it| it["objective"] == objective).unwrap()["metrics"][key]
            .as_f64()
            .unwrap()
    };
    assert!(figure("network", "network_use") < 0.5 * figure("latency", "network_use"));
    assert!(figure("aggregators", "aggregators") < figure("latency", "aggregators"));
    assert!(folder.read("frontier.html").contains("<svg"));
}

#[test]
fn a_bad_price_and_a_forwarder_with_all_sources_are_warned_of() {
    let links = "from,to,latency_ms\na,hub,1\nb,hub,1\nc,hub,1\nhub,sink,1\n";
    let nodes = "id,capacity,weight,price\nsink,9,0,1\nhub,9,0,$4\na,0,1,1\nb,0,1,1\nc,0,1,1\n";
    let folder = Folder::with(&[("nodes.csv", nodes), ("links.csv", links)]);
    let warnings = stderr(&folder.run("place nodes.csv --links links.csv --max-share 0.5", 0));
    assert!(warnings.contains("\"$4\" of \"hub\" is no price"), "{warnings}");
    assert!(warnings.contains("3 of the 3 sources still pass through \"hub\""), "{warnings}");
}

#[test]
fn older_files_may_use_the_new_keys_for_their_own_purposes() {
    let policy = "name: mine\npaths: [lowest-latency]\nassignment: [replicate]\nobjective:";
    let folder = Folder::with(&[
        ("own.yaml", &format!("backup: true\n{}", two_gateways(3, 3))),
        ("policy.yaml", &format!("{policy} keep the bill low\n")),
        ("slip.yaml", &format!("{policy} netwrok\n")),
    ]);
    let warnings = stderr(&folder.run("place own.yaml --policy policy.yaml", 0));
    assert_eq!(warnings.matches("has no effect").count(), 2, "{warnings}");
    assert!(stderr(&folder.run("place own.yaml --policy slip.yaml", 2)).contains("network"));
}

#[test]
fn a_large_tree_follows_each_objective_and_gets_backups() {
    let folder = Folder::new();
    folder.run("generate --nodes 52000 --regime light --out plain.csv", 0);
    let price = |row: usize| if row == 0 { "price".to_owned() } else { (1 + row % 9).to_string() };
    let plain = folder.read("plain.csv");
    let rows = plain.lines().enumerate().map(|(row, line)| format!("{line},{}\n", price(row)));
    std::fs::write(folder.path().join("nodes.csv"), rows.collect::<String>()).unwrap();
    let metrics =
        |flags: &str| folder.json(&format!("place nodes.csv --json {flags}"), 0)["metrics"].take();
    let fastest = metrics("--backup --failure-domain price");
    for (objective, key) in
        [("cost", "/cost"), ("aggregators", "/aggregators"), ("network", "/network_use")]
    {
        let other = metrics(&format!("--objective {objective} --within 3"));
        let both = |key| [&fastest, &other].map(|it| it.pointer(key).unwrap().as_f64().unwrap());
        let (value, mean_ms) = (both(key), both("/latency_ms/mean"));
        assert!(
            value[1] < 0.5 * value[0] && mean_ms[1] <= mean_ms[0] + 3.0,
            "{objective}: {value:?}"
        );
    }
}

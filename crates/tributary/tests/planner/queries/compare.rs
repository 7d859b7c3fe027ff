//! `compare`.

use serde_json::{Value, json};

use super::{diamond, example};
use crate::folder::stdout;

fn entry<'a>(comparison: &'a Value, name: &str) -> &'a Value {
    comparison["entries"].as_array().unwrap().iter().find(|entry| entry["name"] == name).unwrap()
}

#[test]
fn each_policy_is_marked_on_its_own_measure() {
    let comparison = diamond().json("compare net.yaml --json", 0);
    for (name, measure) in [
        ("low-latency", "latency_ms.mean"),
        ("optimal", "latency_ms.mean"),
        ("fault-tolerance", "failures.survived_share"),
        ("high-throughput", "throughput_headroom"),
        ("min-resource", "slots_used"),
        ("min-energy", "energy_mw"),
    ] {
        let best = entry(&comparison, name)["best"].as_array().unwrap();
        assert!(best.contains(&json!(measure)), "{name}: {best:?}");
    }
    assert!(!entry(&comparison, "low-latency")["best"].to_string().contains("headroom"));
}

#[test]
fn plans_and_policies_from_files_take_part_and_the_report_draws_them() {
    let folder = diamond();
    folder.run("place net.yaml --pin filter=cloud --out late.json", 0);
    folder.run("place net.yaml --query @window.sql --out other.json", 0);
    folder.write("mine.yaml", "{name: <mine>, paths: widest, assignment: replicate}");
    let own = "--plan late=late.json --plan other=other.json --policy mine.yaml";
    let arguments = format!("compare net.yaml --strategies low-latency,wedge {own}");
    let comparison = folder.json(&format!("{arguments} --json --report report.html"), 0);
    assert_eq!(comparison["entries"].as_array().unwrap().len(), 5);
    assert_eq!(entry(&comparison, "late")["metrics"]["sink_load"], 200.0);
    assert_eq!(entry(&comparison, "other")["status"], "broken");
    let report = folder.read("report.html");
    assert_eq!(report.matches("<svg xmlns").count(), 4);
    assert!(
        report.contains("&lt;mine&gt;")
            && !report.contains("<mine>")
            && !report.contains("<script")
    );
    assert!(stdout(&folder.run(&arguments, 0)).contains("11.5*"));
    folder.complains("compare net.yaml --plan min-energy=late.json", 2, "two entries");
    folder.complains("compare net.yaml --no-query --strategies min-energy", 2, "needs a query");
}

#[test]
fn queries_with_policies_of_their_own_are_an_entry_too() {
    let comparison = example("ride-sharing").json("compare net.yaml --json --time-limit 0", 0);
    assert_eq!(entry(&comparison, "as-given")["status"], "valid");
}

#[test]
fn the_five_policies_give_five_different_plans_for_the_fleet() {
    let policies =
        ["low-latency", "fault-tolerance", "high-throughput", "min-resource", "min-energy"];
    let folder = example("ride-sharing");
    let plan = |policy| {
        folder.json(&format!("place net.yaml --strategy {policy} --out {policy}.json --json"), 0);
        let text = std::fs::read_to_string(folder.path().join(format!("{policy}.json"))).unwrap();
        let plan: Value = serde_json::from_str(&text).unwrap();
        let place = |it: &Value| format!("{} {} {}", it["queries"], it["kind"], it["node"]);
        let mut places: Vec<String> =
            plan["operators"].as_array().unwrap().iter().map(place).collect();
        places.sort_unstable();
        places
    };
    assert_eq!(std::collections::BTreeSet::from(policies.map(plan)).len(), 5);
}

#[test]
fn it_fails_when_no_policy_has_a_plan() {
    let comparison = diamond().json("compare net.yaml --max-depth 1 --json", 1);
    assert_eq!(entry(&comparison, "min-energy")["status"], "refused");
}

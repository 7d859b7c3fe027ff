//! What many queries reserve and cost the workers if they share operators, beside one query and beside no sharing.

use std::time::Duration;

use serde_json::{Value, json};

use super::Figures;
use super::api::{Api, list};
use super::layers::Layers;
use super::overlapping::overlapping;
use crate::commands::bench::rig::{Rig, cpu_seconds, number};
use crate::commands::run::crew::{Briefing, Crew};
use crate::commands::run::new_token;
use crate::console::Console;
use crate::failure::Failure;
use crate::summary::table;

const QUERIES: usize = 200;
/// The shortest window. The workers are watched for a whole number of every window.
const WINDOW_MS: usize = 2000;
const WATCH: Duration = Duration::from_millis(12 * WINDOW_MS as u64);
const SETTLING: Duration = Duration::from_secs(8);

/// What the queries are, their policy, their number, and whether they are equal.
const CASES: [(&str, &str, usize, bool); 5] = [
    ("one", "shared-tree", 1, true),
    ("equal", "shared-tree", QUERIES, true),
    ("equal", "hierarchical", QUERIES, true),
    ("overlapping", "shared-tree", QUERIES, false),
    ("overlapping", "hierarchical", QUERIES, false),
];

pub(super) fn measure(rate: u64, console: &Console) -> Result<Figures, Failure> {
    let header = [
        "queries",
        "policy",
        "slots",
        "reserved B/s",
        "measured B/s",
        "workers' CPU",
        "behind, s",
        "running",
    ];
    let (mut lines, mut cases) = (vec![header.map(String::from).to_vec()], Vec::new());
    for (name, policy, count, is_equal) in CASES {
        console.step(&format!("{name} under {policy}"));
        let queries = (0..count).map(|at| overlapping(if is_equal { 0 } else { at }, WINDOW_MS));
        let [slots, reserved, measured, cores, lag_s, running] = run(rate, queries, policy)?;
        let whole = [slots, reserved, measured].map(|it| format!("{it:.0}"));
        let rest = [format!("{:.1}%", 100.0 * cores), format!("{lag_s:.1}"), running.to_string()];
        lines.push([&[name, policy].map(String::from)[..], &whole, &rest].concat());
        cases.push(json!({"queries": name, "policy": policy, "slots": slots, "reserved_bytes_per_s": reserved, "bytes_per_s": measured, "cores": cores, "lag_seconds": lag_s, "running": running as u64}));
    }
    let title = format!(
        "{QUERIES} queries through the API, on 4 sources of {rate} rows a second. CPU includes writing, in shares of one core.\n"
    );
    Ok(Figures([vec![title], table(&lines)].concat(), json!({"cases": cases})))
}

fn run(
    rate: u64,
    queries: impl Iterator<Item = String>,
    policy: &str,
) -> Result<[f64; 6], Failure> {
    let (layers, token) = (Layers::new(2, 2, 1), new_token()?);
    let rig = Rig::new(&scenario(&layers, rate).to_string())?;
    let (_coordinator, url) = rig.serve("127.0.0.1:0", &token)?;
    let nodes =
        [layers.sensors.concat(), layers.gateways, layers.hubs, vec!["sink".into()]].concat();
    let (crew, api) = (Crew::start(&nodes, &Briefing::plain(&url, &token))?, Api::new(&url));
    for (at, sql) in queries.enumerate() {
        api.post("queries", &json!({"query": format!("{sql} INTO out{at}"), "strategy": policy}))?;
    }
    let counters = || -> Result<[f64; 2], Failure> {
        let seconds = nodes.iter().filter_map(|node| crew.process_id(node)).map(cpu_seconds);
        Ok([link_bytes(&api)?, seconds.sum::<Result<f64, Failure>>()?])
    };
    std::thread::sleep(SETTLING);
    let before = counters()?;
    std::thread::sleep(WATCH);
    let after = counters()?;
    let [bytes_per_s, cores] = [0, 1].map(|at| (after[at] - before[at]) / WATCH.as_secs_f64());
    let (reserved, first) =
        (api.get("topology")?["reserved"].take(), api.get("queries/1/execution")?);
    // While a repair is deployed, the older epoch runs.
    let queries = api.get("queries")?;
    let running = list(&queries["queries"]).iter().filter(|it| !it["execution"]["epoch"].is_null());
    Ok([
        number(&reserved["slots"]),
        number(&reserved["traffic_bytes_per_s"]),
        bytes_per_s,
        cores,
        number(&first["lag_ms"]) / 1000.0,
        running.count() as f64,
    ])
}

fn scenario(layers: &Layers, rate: u64) -> Value {
    let sources = json!([{"node": layers.sensors.concat(), "rate": rate, "generate": {}}]);
    let schema = json!(["ts", {"name": "id", "type": "uint32", "distinct": 100}, "value"]);
    let sink =
        |at| json!({"name": format!("out{at}"), "node": "sink", "file": format!("out{at}.csv")});
    json!({
        "nodes": layers.nodes(1000).chain([json!({"id": "sink"})]).collect::<Vec<_>>(),
        "links": layers.links(),
        "streams": [{"name": "a", "schema": schema, "sources": sources}],
        "sinks": (0..QUERIES).map(sink).collect::<Vec<_>>(),
    })
}

fn link_bytes(api: &Api) -> Result<f64, Failure> {
    let metrics = api.metrics()?;
    let value =
        metrics.lines().find_map(|line| line.strip_prefix("tributary_link_bytes ")?.parse().ok());
    value.ok_or_else(|| Failure("the coordinator has no figure for its links".to_owned()))
}

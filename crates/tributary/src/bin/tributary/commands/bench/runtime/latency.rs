//! The air-quality example: what its tree saves, and whether its predicted latency is true.

use serde_json::{Value, json};
use tributary::{SideFiles, TableOptions, read_scenario};
use tributary_formats::Contents;
use tributary_model::wording::count;
use tributary_model::{Columns, Edge};

use super::Figures;
use super::api::list;
use crate::commands::bench::rig::{Rig, number};
use crate::console::Console;
use crate::failure::Failure;
use crate::summary::table;

const AIR_QUALITY: &str = include_str!("../../../../../../../../examples/air-quality.yaml");
const SINK: &str = "town-hall";
/// Added to the latency of every link.
const MORE_MS: f64 = 20.0;
/// The example's, with windows short enough to give many samples.
const EVERY_SECOND: &str =
    "SELECT start, district, AVG(no2) FROM air GROUP BY district WINDOW TUMBLING(ts, SIZE 1 SEC)";
const STRATEGIES: [&str; 2] = ["hierarchical", "top-down"];

pub(super) fn measure(seconds: u64, console: &Console) -> Result<Figures, Failure> {
    let (rig, seconds) = (Rig::new(AIR_QUALITY)?, seconds.to_string());
    std::fs::write(rig.path("slower.csv"), slower_links()?)?;
    let header = [
        "policy",
        "bytes at the sink",
        "rows",
        "undelayed",
        "delayed",
        "difference",
        "slowest route",
        "ratio",
    ];
    let (mut rows, mut entries) = (vec![header.map(String::from).to_vec()], Vec::new());
    for strategy in STRATEGIES {
        console.step(strategy);
        let run =
            |more: &[&str]| rig.run(&[&["--for", &seconds, "--strategy", strategy], more].concat());
        let summary = run(&[])?;
        let arriving = |key| {
            list(&summary["links"])
                .iter()
                .filter(|it| it["to"] == SINK)
                .map(|it| number(&it[key]))
                .sum::<f64>()
        };
        let latency = |more: &[&str]| -> Result<Value, Failure> {
            Ok(run(&[&["--links", "slower.csv", "--query", EVERY_SECOND], more].concat())?["queries"][0]["latency"].take())
        };
        let (plain, delayed) = (latency(&[])?, latency(&["--emulate-latency"])?);
        let (plain_ms, delayed_ms) = (number(&plain["p50_ms"]), number(&delayed["p50_ms"]));
        let (route_ms, traffic) =
            (number(&delayed["predicted_max_ms"]), ["bytes", "rows"].map(arriving));
        let times =
            [plain_ms, delayed_ms, delayed_ms - plain_ms, route_ms].map(|it| format!("{it:.1}"));
        let ratio = format!("{:.2}", (delayed_ms - plain_ms) / route_ms);
        rows.push(
            [&[strategy.to_owned()], &traffic.map(|it| count(it as usize))[..], &times, &[ratio]]
                .concat(),
        );
        entries.push(json!({
            "policy": strategy, "sink_bytes": traffic[0], "sink_rows": traffic[1],
            "undelayed_ms": plain_ms, "delayed_ms": delayed_ms, "slowest_route_ms": route_ms,
        }));
    }
    let saving = number(&entries[1]["sink_bytes"]) / number(&entries[0]["sink_bytes"]);
    let title = format!(
        "Runs of {seconds} s. Times are median ms from the last source's closing a window to its result, with {MORE_MS} ms more on every link.\n"
    );
    let closing = format!("\nThe tree brings {saving:.0} times fewer bytes to the sink.");
    Ok(Figures(
        [vec![title], table(&rows), vec![closing]].concat(),
        json!({"policies": entries, "saving": saving}),
    ))
}

fn slower_links() -> Result<String, Failure> {
    let file = read_scenario(
        "air-quality.yaml",
        AIR_QUALITY.into(),
        SideFiles::new(),
        &TableOptions::new(),
    )?;
    let nodes = Columns::of(&Contents::of(&file).scenario().topology);
    let edges = nodes.space.graph.iter().flat_map(|graph| graph.edges());
    let row = |edge: &Edge| {
        let [from, to] = [edge.from, edge.to].map(|node| nodes.ids.get(node as usize));
        format!("{from},{to},{},{}\n", edge.latency_ms + MORE_MS, edge.bandwidth_mbps)
    };
    Ok(["from,to,latency_ms,bandwidth_mbps\n".to_owned()]
        .into_iter()
        .chain(edges.map(row))
        .collect())
}

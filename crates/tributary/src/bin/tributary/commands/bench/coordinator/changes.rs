//! Single changes to a large fleet with many queries, and the start after many of them.

use std::time::Instant;

use clap::Args;
use serde_json::{Value, json};
use tributary_model::wording::count;

use super::fleet::Fleet;
use super::{post, quantile, serve};
use crate::console::Console;
use crate::failure::Failure;
use crate::summary::table;

const KINDS: [&str; 5] = [
    "a sensor's rate changes",
    "a sensor fails",
    "it returns",
    "a sensor joins a stream",
    "it leaves",
];

#[derive(Args)]
pub(super) struct Flags {
    /// The size of the fleet
    #[arg(long, value_name = "N", default_value_t = 1_000_000, value_parser = clap::value_parser!(u32).range(1000..=5_000_000))]
    nodes: u32,

    /// Each reads 100 sensors
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = clap::value_parser!(u32).range(1..=10_000))]
    queries: u32,

    /// How many changes are stored before the second start. Each is to a sensor of a query
    #[arg(long, value_name = "N", default_value_t = 10_000, value_parser = clap::value_parser!(u32).range(3..))]
    changes: u32,

    /// Latencies follow from coordinates, and there are no links
    #[arg(long)]
    coordinates: bool,
}

pub(super) fn measure(flags: &Flags, console: &Console) -> Result<(Vec<String>, Value), Failure> {
    let (sensors, streams) = (Fleet::sensors_among(flags.nodes as usize), flags.queries as usize);
    let fleet = Fleet { sensors, streams, sensors_per_stream: 100, has_links: !flags.coordinates };
    let rig = fleet.rig()?;
    let start = || {
        console.step("starting the coordinator");
        let started = Instant::now();
        serve(&rig).map(|(process, client)| (process, client, started.elapsed().as_secs_f64()))
    };
    let timed = |client: &_, path, body: Value| {
        let started = Instant::now();
        post(client, path, &body).map(|_| started.elapsed().as_secs_f64() * 1e3)
    };
    let (process, client, _) = start()?;
    let submit = |stream| {
        console.step(&format!("submitting query {stream}"));
        timed(&client, "queries", json!({"query": Fleet::query(stream, 10)}))
    };
    let submission_ms =
        quantile(&mut (0..streams).map(submit).collect::<Result<Vec<_>, _>>()?, 0.5);
    let first_peak = process.peak_bytes();
    drop(process);

    let (process, client, fresh_seconds) = start()?;
    let mut times = KINDS.map(|_| Vec::new());
    for round in 0..flags.changes.div_ceil(3) as usize {
        console.step(&format!("making change {}", 3 * round));
        let stream = round * 7 % streams;
        let sensor = fleet.sensor(stream, round % 100);
        let (id, new, stream) = (format!("s{sensor}"), format!("new{round}"), format!("t{stream}"));
        let mut joining = vec![
            json!({"op": "add-node", "id": new, "x": 50, "y": 50, "slots": 0, "streams": {&stream: 10}}),
        ];
        joining.extend(fleet.has_links.then(|| json!({"op": "add-link", "from": new, "to": Fleet::gateway_of(sensor), "latency_ms": 2})));
        let steps = [
            (
                "topology/changes",
                json!([{"op": "update-node", "id": id, "streams": {&stream: 5 + round % 10}}]),
            ),
            ("topology/failures", json!({"node": id, "failed": true})),
            ("topology/failures", json!({"node": id, "failed": false})),
            ("topology/changes", json!(joining)),
            ("topology/changes", json!([{"op": "remove-node", "id": new}])),
        ];
        for ((path, body), times) in steps.into_iter().zip(&mut times) {
            times.push(timed(&client, path, body)?);
        }
    }
    let peak = process.peak_bytes().max(first_peak);
    drop(process);
    let (process, client, later_seconds) = start()?;
    let (peak_mb, waiting) = (
        process.peak_bytes().max(peak) / 1e6,
        client.queries()?.iter().filter(|it| it.error.is_some()).count(),
    );

    let figures = times.each_mut().map(|it| [0.5, 0.99, 1.0].map(|share| quantile(it, share)));
    let row = |(kind, figures): (&&str, &[f64; 3])| {
        [kind.to_string()]
            .into_iter()
            .chain(figures.iter().chain(&[figures[0] / submission_ms]).map(|it| format!("{it:.2}")))
            .collect()
    };
    let header = ["change", "median (ms)", "p99 (ms)", "max (ms)", "median over a submission"]
        .map(String::from)
        .into();
    let (nodes, stored) = (fleet.ids().count(), 3 * times[0].len());
    let mut lines = vec![format!(
        "{} queries on {} nodes. A submission takes {submission_ms:.2} ms.\n",
        count(streams),
        count(nodes)
    )];
    lines.extend(table(&Vec::from_iter(
        [header].into_iter().chain(KINDS.iter().zip(&figures).map(row)),
    )));
    lines.push(format!("\nThe coordinator peaked at {peak_mb:.0} MB. {waiting} queries wait."));
    lines.push(format!("A start takes {fresh_seconds:.2} s, and after {} stored changes {later_seconds:.2} s: {:.2} times as long.", count(stored), later_seconds / fresh_seconds));
    let change = |(kind, [median, p99, max]): (_, [f64; 3])| json!({"change": kind, "median_ms": median, "p99_ms": p99, "max_ms": max});
    let json = json!({
        "node_count": nodes, "query_count": streams, "waiting_count": waiting, "submission_ms": submission_ms,
        "changes": Vec::from_iter(KINDS.into_iter().zip(figures).map(change)), "peak_mb": peak_mb,
        "stored_change_count": stored, "fresh_start_seconds": fresh_seconds, "later_start_seconds": later_seconds,
    });
    Ok((lines, json))
}

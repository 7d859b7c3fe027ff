//! Whether back-pressure keeps memory flat.

use std::collections::BTreeMap;
use std::io::Read;
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::json;
use tributary_model::wording::count;

use super::Figures;
use super::api::{Api, list, text};
use crate::commands::bench::rig::{Process, Rig, SCENARIO, number, url_in};
use crate::console::Console;
use crate::failure::Failure;
use crate::summary::table;

/// The sink's reader takes so many bytes this often: 160 KB a second.
const READER: (usize, Duration) = (16_000, Duration::from_millis(100));
const PARTS: usize = 10;

/// Endless generators that emit as fast as they are let, and three queries that print.
const FAST_SOURCES: &str = "
nodes: [{id: a, slots: 0}, {id: b, slots: 0}, {id: hub}, {id: sink, slots: 0}]
links: [{from: a, to: hub}, {from: b, to: hub}, {from: hub, to: sink}]
streams:
  - name: s
    schema: &schema [ts, {name: key, type: uint32, distinct: 1000}, {name: value, type: float64}]
    sources: [{node: [a, b], rate: 100000, generate: {paced: false}}]
  - name: t
    schema: *schema
    sources: [{node: b, rate: 1000, generate: {paced: false}}]
query:
  - SELECT * FROM s WHERE value > 50
  - SELECT start, key, AVG(value) FROM s GROUP BY key WINDOW SLIDING(ts, SIZE 2 SEC, ADVANCE BY 1 SEC)
  - SELECT s.key, s.value, t.value FROM s JOIN t ON s.key = t.key WINDOW TUMBLING(ts, SIZE 100 MS)
";

pub(super) fn measure(seconds: u64, console: &Console) -> Result<Figures, Failure> {
    let rig = Rig::new(FAST_SOURCES)?;
    let mut run = Process(rig.command(&["run", SCENARIO])?.stderr(Stdio::piped()).spawn()?);
    let api = Api::new(&url_in(run.0.stderr.take())?);
    let mut results = run.0.stdout.take().ok_or(Failure("the run prints nothing".to_owned()))?;
    let (mut peaks, mut bytes) = (BTreeMap::<String, [f64; PARTS]>::new(), 0);
    let (started, mut buffer) = (Instant::now(), vec![0; READER.0]);
    while let part @ ..PARTS = (started.elapsed().as_secs() * PARTS as u64 / seconds) as usize {
        console.step(&format!("part {} of {PARTS}", part + 1));
        std::thread::sleep(READER.1);
        bytes += results.read(&mut buffer)?;
        for worker in list(&api.get("workers")?["workers"]) {
            let peak = &mut peaks.entry(text(&worker["node"]).to_owned()).or_default()[part];
            *peak = peak.max(number(&worker["memory_bytes"]));
        }
    }
    let written = (1..=3)
        .map(|id| Ok(api.get(&format!("queries/{id}/execution"))?["results"]["rows"].take()));
    let written = written.collect::<Result<Vec<_>, Failure>>()?;

    let parts = (1..=PARTS).map(|part| part.to_string());
    let mut rows =
        vec![["worker".to_owned()].into_iter().chain(parts).chain(["10th / 2nd".into()]).collect()];
    rows.extend(peaks.iter().map(|(node, peaks)| {
        let megabytes = peaks.iter().map(|bytes| format!("{:.0}", bytes / 1e6));
        let growth = format!("{:.2}", peaks[PARTS - 1] / peaks[1]);
        [node.clone()].into_iter().chain(megabytes).chain([growth]).collect()
    }));
    let title = format!("Peak resident MB in each tenth of {seconds} s.\n");
    let counts: Vec<_> = written.iter().map(|rows| count(number(rows) as usize)).collect();
    let closing = format!(
        "\nThe reader took {} bytes. Rows of the filter, the window and the join: {}.",
        count(bytes),
        counts.join("; ")
    );
    let json =
        json!({"seconds": seconds, "peak_bytes": peaks, "bytes_read": bytes, "rows": written});
    Ok(Figures([vec![title], table(&rows), vec![closing]].concat(), json))
}

//! A fleet in the field: outages, reboots, wrong clocks and thin links.
//!
//! Two gateways, `a` and `b`, each read a topic of a real broker. They reach two hubs and the coordinator
//! over an uplink of proxies. `scripts/field-trial` is the long form, in network namespaces.

mod clocks;
mod crashes;
mod edits;
mod journals;
mod links;
mod outages;
mod sharing;
mod stored;

use std::collections::BTreeMap;
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use serde_json::{Value, json};

use crate::cluster::{Cluster, eventually, program};
use crate::folder::Folder;
use crate::mosquitto::Mosquitto;
use crate::proxy::{Line, Proxy};
use crate::servers::free_port;

const GATEWAYS: [&str; 2] = ["a", "b"];
const NODES: [&str; 5] = ["a", "b", "near", "far", "cloud"];
const BY_SECOND: &str =
    "SELECT start, COUNT(*) AS n, SUM(v) AS total FROM s WINDOW TUMBLING(ts, SIZE 1 SEC)";

/// The number of rows and the sum of their values, by the start of their window.
type Windows = BTreeMap<u64, [u64; 2]>;

struct Fleet {
    cluster: Cluster,
    broker: Mosquitto,
    /// Between the gateways and the broker.
    local: Proxy,
    uplinks: BTreeMap<&'static str, Arc<Line>>,
    flags: BTreeMap<&'static str, String>,
    scenario: String,
    /// The time and the value of each row that the broker has acknowledged.
    sent: Vec<[u64; 2]>,
}

fn now_ms() -> u64 {
    UNIX_EPOCH.elapsed().unwrap().as_millis() as u64
}

fn pause(ms: u64) {
    std::thread::sleep(Duration::from_millis(ms));
}

/// Runs a program with a clock that is off by some time, such as `-300` for seconds.
fn skew(command: &mut Command, offset: &str) {
    let library =
        format!("/usr/lib/{}-linux-gnu/faketime/libfaketimeMT.so.1", std::env::consts::ARCH);
    assert!(
        std::fs::exists(&library).unwrap(),
        "this test needs libfaketime; scripts/test installs it"
    );
    command.envs([
        ("LD_PRELOAD", &*library),
        ("FAKETIME", offset),
        ("FAKETIME_DONT_FAKE_MONOTONIC", "1"),
        ("FAKETIME_FORCE_MONOTONIC_FIX", "0"),
    ]);
}

impl Fleet {
    /// `source` and `sinks` are more of the scenario, and `flags` are the gateways'. `{id}` stands for a gateway's id.
    fn new(source: &str, sinks: &str, flags: &str) -> Self {
        let mut fleet = Self::without_workers(source, sinks, flags);
        NODES.into_iter().for_each(|node| fleet.start(node));
        fleet.cluster.await_workers();
        fleet
    }

    fn without_workers(source: &str, sinks: &str, flags: &str) -> Self {
        let broker = Mosquitto::new("allow_anonymous true");
        let local = Proxy::to(&format!("127.0.0.1:{}", broker.port));
        let scenario = format!(
            "
nodes: [{{id: a, tier: gateway}}, {{id: b, tier: gateway}}, near, far, cloud]
links:
  - {{from: a, to: near, latency_ms: 1}}
  - {{from: b, to: near, latency_ms: 1}}
  - {{from: a, to: far, latency_ms: 5}}
  - {{from: b, to: far, latency_ms: 5}}
  - {{from: near, to: cloud}}
  - {{from: far, to: cloud}}
streams: [{{name: s, schema: [ts, v], sources: [{{tier: gateway, rate: 10, mqtt: 'mqtt://{}/in/{{node}}', {source}}}]}}]
sinks: [{{name: out, node: cloud, file: out.csv, missing_column: true}}, {sinks}]
",
            local.address
        );
        let cluster = Cluster::serve(
            Folder::with(&[("scenario.yaml", &scenario)]),
            &format!("--allow-address {} --allow-files .", local.address),
        );
        let (coordinator, ports) = (cluster.api.address.to_string(), NODES.map(|_| free_port()));
        let uplinks = BTreeMap::from(GATEWAYS.map(|node| (node, Arc::<Line>::default())));
        let flags = NODES.into_iter().zip(ports).map(|(node, port)| {
            let own = format!("--id {node} --listen 127.0.0.1:{port}");
            let Some(line) = uplinks.get(node) else {
                return (node, format!("{own} --coordinator {coordinator}"));
            };
            let targets = [
                coordinator.clone(),
                format!("127.0.0.1:{}", ports[2]),
                format!("127.0.0.1:{}", ports[3]),
            ];
            let [control, near, far] =
                targets.map(|target| Proxy::over(line.clone(), &target).address);
            (
                node,
                format!(
                    "{own} --coordinator {control} --reach near={near} --reach far={far} {}",
                    flags.replace("{id}", node)
                ),
            )
        });
        Self { flags: flags.collect(), cluster, broker, local, uplinks, scenario, sent: Vec::new() }
    }

    fn command(&self, node: &str) -> Command {
        let mut command = program(&self.cluster.folder, &format!("worker {}", self.flags[node]));
        command.env("TRIBUTARY_SECRET_DB", "ingest's word");
        command
    }

    fn start(&mut self, node: &str) {
        self.cluster.add_process(node, self.command(node));
    }

    fn reboot(&mut self, node: &str) {
        self.cluster.kill(node);
        self.start(node);
    }

    /// Returns once both gateways read, and a new second has begun.
    #[track_caller]
    fn submit(&self, sql: &str, on_missing: &str) -> Value {
        let sql = if sql.contains("INTO") { sql.to_owned() } else { format!("{sql} INTO out") };
        let query =
            self.cluster.api.post("queries", &json!({"query": sql, "on_missing": on_missing}), 201);
        self.cluster.await_state(&query, "running");
        eventually(
            || "subscriptions".into(),
            || (self.broker.subscribers("in/") >= 2).then_some(()),
        );
        pause(500);
        pause(1300 - now_ms() % 1000);
        query
    }

    fn publish(&self, gateway: &str, message: &str) {
        assert!(
            self.broker
                .client("mosquitto_pub", &format!("in/{gateway}"))
                .args(["-m", message])
                .status()
                .unwrap()
                .success()
        );
    }

    fn send(&mut self, gateway: &str, time: u64) {
        let value = self.sent.len() as u64;
        self.publish(gateway, &format!("{time},{value}"));
        self.sent.push([time, value]);
    }

    /// Both gateways get a few rows a second, until something has happened.
    #[track_caller]
    fn send_until(&mut self, mut has_happened: impl FnMut(&mut Self) -> bool) {
        let round = || {
            let time = now_ms();
            GATEWAYS.into_iter().for_each(|gateway| self.send(gateway, time));
            has_happened(self).then_some(())
        };
        eventually(|| "the fleet".into(), round);
    }

    fn send_for(&mut self, ms: u64) {
        let end = now_ms() + ms;
        self.send_until(|_| now_ms() >= end);
    }

    fn expected(&self, size_ms: u64) -> Windows {
        let mut windows = Windows::new();
        for [time, value] in &self.sent {
            let window = windows.entry(time - time % size_ms).or_default();
            *window = [window[0] + 1, window[1] + value];
        }
        windows
    }

    /// The last row of each window in the sink's file, and the starts of those that are marked there.
    /// A window may be there again only with a higher revision.
    fn written(&self, file: &str) -> (Windows, Vec<u64>) {
        let mut last = BTreeMap::new();
        for row in self.cluster.rows(file) {
            let (figures, missing) = row.rsplit_once(',').unwrap();
            let figures: Vec<u64> = figures.split(',').map(|it| it.parse().unwrap()).collect();
            let before = last.insert(
                figures[0],
                ([figures[1], figures[2]], figures.get(3).copied(), !missing.is_empty()),
            );
            assert!(before.is_none_or(|it| it.1 < figures.get(3).copied()), "{row} is there twice");
        }
        (
            last.iter().map(|(&start, it)| (start, it.0)).collect(),
            last.iter().filter(|it| it.1.2).map(|it| *it.0).collect(),
        )
    }

    /// Waits until the file has every row that was sent, in windows that are not marked.
    #[track_caller]
    fn await_exact(&self, query: &Value, size_ms: u64) -> Value {
        let wanted = (self.expected(size_ms), Vec::new());
        let state = || {
            format!(
                "{wanted:?}, not {:?}: {}",
                self.written("out.csv"),
                self.cluster.execution(query)
            )
        };
        eventually(state, || (self.written("out.csv") == wanted).then_some(()));
        self.cluster.await_execution(query, |it| {
            it["results"]["rows"] == self.cluster.rows("out.csv").len()
        })
    }

    /// Waits for the last window, and returns the starts of those that lack rows. All of them must be marked.
    #[track_caller]
    fn await_honest(&self, query: &Value, size_ms: u64) -> Vec<u64> {
        let wanted = self.expected(size_ms);
        self.cluster.await_execution(query, |_| {
            self.written("out.csv").0.keys().last() == wanted.keys().last()
        });
        let (written, marked) = self.written("out.csv");
        let short: Vec<u64> = written
            .iter()
            .filter(|(start, it)| wanted.get(start) != Some(it))
            .map(|it| *it.0)
            .collect();
        assert!(
            short.iter().all(|start| marked.contains(start)),
            "{short:?} are short, and {marked:?} marked"
        );
        short
    }
}

/// For sources whose windows close soon after the last row.
const QUICK: &str = "idle_ms: 2000";
const DISK: &str = "--data {id}.data";

//! How long results pause when something fails.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::Figures;
use super::api::{Api, list, text};
use super::layers::Layers;
use crate::commands::bench::rig::{Process, Rig, number};
use crate::commands::run::crew::{Briefing, Crew};
use crate::commands::run::new_token;
use crate::console::Console;
use crate::failure::Failure;
use crate::summary::table;

/// Each has a result ten times a second, and a sink of its name.
const QUERIES: [(&str, &str); 3] = [
    ("filtered", "SELECT * FROM a WHERE value > 50"),
    ("joined", "SELECT * FROM a JOIN b ON a.id = b.id WINDOW TUMBLING(ts, SIZE 100 MS)"),
    ("summed", "SELECT start, SUM(value) FROM a WINDOW SLIDING(ts, SIZE 1 SEC, ADVANCE BY 100 MS)"),
];
/// After each event, results are watched for this long.
const WATCH: Duration = Duration::from_secs(10);
const START_TIME: Duration = Duration::from_secs(60);
/// More than the queries can take of one node.
const ROOMY_SLOTS: u32 = 1000;

type Act = fn(&mut Cluster) -> Result<(), Failure>;

const EVENTS: [(&str, Act); 6] = [
    ("nothing", |_| Ok(())),
    ("a hub is killed", |it| it.signal(&it.busiest_hub()?, "KILL")),
    ("a hub is frozen", |it| {
        it.frozen = it.busiest_hub()?;
        it.signal(&it.frozen, "STOP")
    }),
    ("it thaws", |it| it.signal(&it.frozen, "CONT")),
    ("a node is added", Cluster::add_a_hub),
    ("the coordinator restarts", Cluster::restart_coordinator),
];

/// With the sink, its nodes are 30.
fn layers() -> Layers {
    Layers::new(8, 8, 5)
}

fn scenario() -> Value {
    let layers = layers();
    let [a, b] = &layers.sensors;
    let stream = |name, nodes| {
        let sources =
            json!([{"node": nodes, "rate": 20, "generate": {"columns": {"id": "source"}}}]);
        json!({"name": name, "schema": ["ts", "id", "value"], "sources": sources})
    };
    json!({
        "nodes": layers.nodes(ROOMY_SLOTS).chain([json!({"id": "sink"})]).collect::<Vec<_>>(),
        "links": layers.links(),
        "streams": [stream("a", a), stream("b", b)],
        "sinks": QUERIES.map(|(name, _)| json!({"name": name, "node": "sink", "file": name})),
    })
}

struct Cluster {
    crew: Crew,
    coordinator: Option<Process>,
    api: Api,
    url: String,
    token: String,
    /// The node that was last frozen.
    frozen: String,
    rig: Rig,
}

pub(super) fn measure(console: &Console) -> Result<Figures, Failure> {
    let header = ["policy", "event", "filter", "join", "window"];
    let (mut rows, mut entries) = (vec![header.map(String::from).to_vec()], Vec::new());
    for policy in ["hierarchical", "fault-tolerance"] {
        let mut cluster = Cluster::start(policy)?;
        for (event, act) in EVENTS {
            console.step(&format!("{policy}: {event}"));
            let files = QUERIES.map(|(name, _)| cluster.rig.path(name));
            let watcher = std::thread::spawn(move || longest_pauses(files));
            act(&mut cluster)?;
            let pauses =
                watcher.join().map_err(|_| Failure("the watcher has failed".to_owned()))?;
            let names = [policy, event].map(String::from);
            rows.push(names.into_iter().chain(pauses.map(|it| format!("{it:.2}"))).collect());
            entries.push(json!({"policy": policy, "event": event, "pause_seconds": pauses}));
        }
    }
    let title = format!(
        "The longest pause between results, in seconds, in the {} s after each event.\n",
        WATCH.as_secs()
    );
    Ok(Figures([vec![title], table(&rows)].concat(), json!({"events": entries})))
}

impl Cluster {
    fn start(policy: &str) -> Result<Self, Failure> {
        let (rig, token) = (Rig::new(&scenario().to_string())?, new_token()?);
        let (coordinator, url) = rig.serve("127.0.0.1:0", &token)?;
        let Layers { sensors: [a, b], gateways, hubs } = layers();
        let nodes = [a, b, gateways, hubs, vec!["sink".to_owned()]].concat();
        let crew = Crew::start(&nodes, &Briefing::plain(&url, &token))?;
        let cluster = Self {
            crew,
            coordinator: Some(coordinator),
            api: Api::new(&url),
            url,
            token,
            frozen: String::new(),
            rig,
        };
        for (sink, sql) in QUERIES {
            cluster.api.post(
                "queries",
                &json!({"query": format!("{sql} INTO {sink}"), "strategy": policy}),
            )?;
        }
        let started = Instant::now();
        for id in 1..=QUERIES.len() {
            while number(&cluster.api.get(&format!("queries/{id}/execution"))?["results"]["rows"])
                < 10.0
            {
                if started.elapsed() > START_TIME {
                    return Err(Failure("the queries give no results".to_owned()));
                }
                std::thread::sleep(Duration::from_millis(100));
            }
        }
        Ok(cluster)
    }

    /// The hub with the most operators. All results come through hubs.
    fn busiest_hub(&self) -> Result<String, Failure> {
        let mut hosts = Vec::new();
        for id in 1..=QUERIES.len() {
            let plan = self.api.get(&format!("placements/q{id}/plan"))?;
            hosts.extend(list(&plan["operators"]).iter().map(|it| text(&it["node"]).to_owned()));
        }
        let hubs = layers().hubs;
        let busiest =
            hubs.into_iter().max_by_key(|hub| hosts.iter().filter(|it| *it == hub).count());
        Ok(busiest.unwrap_or_default())
    }

    fn signal(&self, node: &str, signal: &str) -> Result<(), Failure> {
        let id =
            self.crew.process_id(node).ok_or_else(|| Failure(format!("{node} has no worker")))?;
        let status = std::process::Command::new("sh")
            .arg("-c")
            .arg(format!("kill -{signal} {id}"))
            .status()?;
        status
            .success()
            .then_some(())
            .ok_or_else(|| Failure(format!("cannot signal the worker of {node}")))
    }

    /// The busiest hub is then taken out, so that plans move to the new one.
    fn add_a_hub(&mut self) -> Result<(), Failure> {
        let gateways = layers().gateways;
        let links = gateways.iter().map(|gateway| format!("--link-from={gateway}=0.5"));
        let flags: Vec<_> = links.chain(["--link-to=sink=1".to_owned()]).collect();
        self.crew.add("new", &flags, &Briefing::plain(&self.url, &self.token))?;
        let started = Instant::now();
        while self.api.get("topology/node?id=new")?["error"].is_object()
            && started.elapsed() < START_TIME
        {
            std::thread::sleep(Duration::from_millis(10));
        }
        self.api
            .post("topology/failures", &json!({"node": self.busiest_hub()?, "failed": true}))
            .map(drop)
    }

    /// After `kill -9`.
    fn restart_coordinator(&mut self) -> Result<(), Failure> {
        self.coordinator = None;
        self.coordinator =
            Some(self.rig.serve(self.url.trim_start_matches("http://"), &self.token)?.0);
        Ok(())
    }
}

/// The longest that each file does not grow.
fn longest_pauses(paths: [PathBuf; 3]) -> [f64; 3] {
    let length = |path: &Path| std::fs::metadata(path).map_or(0, |file| file.len());
    let started = Instant::now();
    let mut files = paths.map(|path| (length(&path), path, started, Duration::ZERO));
    while started.elapsed() < WATCH {
        std::thread::sleep(Duration::from_millis(5));
        for (before, path, since, longest) in &mut files {
            *longest = since.elapsed().max(*longest);
            if std::mem::replace(before, length(path)) != *before {
                *since = Instant::now();
            }
        }
    }
    files.map(|(.., longest)| longest.as_secs_f64())
}

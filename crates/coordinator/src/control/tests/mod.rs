//! A coordinator in memory, with simulated workers and a fake clock.

mod deploying;

mod fleet;
mod monitoring;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use tributary_model::Limits;
use tributary_protocol::simulated::SimulatedWorker;
use tributary_protocol::{Orders, RunReport, Task};

use super::{ExecutionDetail, Ms, USUAL_WORKER_TIMEOUT};
use crate::views::Workers;
use crate::{Allowed, Coordinator, PlanRequest, Settings, Source, SourceFile};

/// Two ways from two meters to the cloud.
const FORK: &str = "
nodes:
  - {id: meter, slots: 0}
  - {id: other, slots: 0}
  - {id: near, slots: 2, capacity: 100}
  - {id: far, slots: 2, capacity: 100}
  - {id: cloud, slots: 0}
links:
  - {from: meter, to: near, latency_ms: 1}
  - {from: meter, to: far, latency_ms: 4}
  - {from: other, to: near, latency_ms: 1}
  - {from: other, to: far, latency_ms: 4}
  - {from: near, to: cloud, latency_ms: 10}
  - {from: far, to: cloud, latency_ms: 10}
streams:
  - name: power
    schema: [{name: watts, type: uint32}]
    sources: [{node: meter, rate: 5}, {node: other, rate: 5}]
sinks: [{name: alerts, node: cloud}]
";
const NODES: [&str; 5] = ["meter", "other", "near", "far", "cloud"];
const STEP: Ms = 100;

struct World {
    coordinator: Coordinator,
    now: Ms,
    workers: BTreeMap<String, SimulatedWorker>,
    /// They do not report.
    frozen: BTreeSet<&'static str>,
}

fn source(scenario: &str) -> Source {
    Source::new(SourceFile { name: "scenario.yaml".to_owned(), bytes: scenario.into() })
}

impl World {
    fn new(scenario: &str, policy: &str) -> Self {
        let coordinator = Coordinator::open(Settings {
            data: None,
            limits: Limits::new(),
            allowed: Allowed::new(None, vec!["device.invalid:1".into()]).unwrap(),
            planners: 1,
            worker_timeout: USUAL_WORKER_TIMEOUT,
            emulate_latency: true,
        });
        let coordinator = coordinator.unwrap();
        coordinator.upload(source(scenario)).unwrap();
        let (query, strategy) = ("SELECT * FROM power WHERE watts > 900".into(), policy.into());
        let request =
            PlanRequest { query: Some(query), strategy: Some(strategy), ..Default::default() };
        coordinator.submit(request).unwrap();
        Self { coordinator, now: 0, workers: BTreeMap::new(), frozen: BTreeSet::new() }
    }

    /// With a worker on each node, and the query in its first epoch.
    fn running(scenario: &str, policy: &str) -> Self {
        let mut world = Self::new(scenario, policy);
        NODES.into_iter().for_each(|node| world.start(node));
        world.pass(500);
        assert_eq!(world.stands(), json!(["running", 1]));
        world
    }

    fn start(&mut self, node: &str) {
        self.workers.insert(node.to_owned(), SimulatedWorker::new(node, self.now));
    }

    fn worker(&mut self, node: &str) -> &mut SimulatedWorker {
        self.workers.get_mut(node).unwrap()
    }

    fn run(&mut self, node: &str) -> &mut RunReport {
        &mut self.worker(node).report.runs[0]
    }

    /// The newest that a node has been given.
    fn task(&self, node: &str) -> &Task {
        self.workers[node].standing.runs[0].tasks.last().unwrap()
    }

    fn pass(&mut self, ms: Ms) {
        self.pass_while(ms, |_| {});
    }

    fn pass_while(&mut self, ms: Ms, mut each_step: impl FnMut(&mut Self)) {
        for _ in 0..ms / STEP {
            each_step(self);
            self.now += STEP;
            let awake = self.workers.iter_mut().filter(|it| !self.frozen.contains(&**it.0));
            let mut held = Vec::new();
            for (_, worker) in awake {
                worker.report.uptime_ms += STEP;
                let ticket = self.coordinator.control().hear(worker.report.clone());
                held.extend(ticket.map(|ticket| (worker, ticket)));
            }
            self.coordinator.tend(self.now, 1_000_000 + self.now).unwrap();
            for (worker, ticket) in held {
                let mail = ticket.mailbox.borrow().clone();
                let news = mail.filter(|orders| orders.version != worker.report.seen);
                news.into_iter().for_each(|orders| {
                    worker.obey(Orders {
                        version: orders.version,
                        standing: orders.standing(),
                        ..Orders::default()
                    })
                });
            }
        }
    }

    fn detail(&self) -> Value {
        let state = self.coordinator.state();
        json!(ExecutionDetail::of(&state.queries[&1], &self.coordinator.control()))
    }

    /// The execution's state and epoch.
    fn stands(&self) -> Value {
        let execution = &self.detail()["execution"];
        json!([execution["state"], execution["epoch"]])
    }

    fn shown(&self, node: &str) -> Value {
        let all = json!(Workers::of(&mut self.coordinator.control(), &self.coordinator.state()));
        all["workers"].as_array().unwrap().iter().find(|it| it["node"] == node).unwrap().clone()
    }

    fn repairs(&self) -> u64 {
        self.coordinator.control().counts.repairs
    }
}

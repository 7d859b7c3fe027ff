//! A worker that does as it is told, and computes nothing. For tests and benchmarks.

use std::collections::BTreeSet;

use crate::{
    Counts, Lead, OperatorReport, Orders, PeerReport, Registration, Report, ResultRow, RunOrders,
    RunReport, SinkReport, SourceDuty, SourceReport, Standing, Task, TaskReport, TaskState,
    Traffic, VERSION,
};

/// Its side of the conversation.
#[derive(Default)]
pub struct SimulatedWorker {
    /// Its next one.
    pub report: Report,
    /// Its orders.
    pub standing: Standing,
    /// Why it cannot prepare a new task.
    pub objection: Option<String>,
}

impl SimulatedWorker {
    /// One that has not reported yet.
    pub fn new(node: &str, incarnation: u64) -> Self {
        let (node, address) = (node.to_owned(), format!("{node}.invalid:{}", incarnation % 60_000));
        let worker = Registration { node, incarnation, address, ..Registration::default() };
        Self {
            report: Report { protocol: VERSION, worker, ..Report::default() },
            ..Self::default()
        }
    }

    /// # Panics
    ///
    /// If the orders break the protocol.
    pub fn obey(&mut self, orders: Orders) {
        let Some(standing) = orders.standing else { return };
        let mut known = serde_json::json!(self.standing);
        match orders.is_patch {
            true => crate::patch::apply(&mut known, standing).unwrap(),
            false => known = standing,
        }
        let standing: Standing = serde_json::from_value(known).unwrap();
        self.report.seen = orders.version;
        self.report.runs = standing.runs.iter().map(|run| self.carry_out(run)).collect();
        let peer = |node: &String| {
            let new = PeerReport { node: node.clone(), rtt_ms: Some(6.0), ..PeerReport::default() };
            self.report.peers.iter().find(|it| it.node == *node).cloned().unwrap_or(new)
        };
        self.report.peers = standing.peers.iter().map(|it| peer(&it.node)).collect();
        self.standing = standing;
    }

    fn carry_out(&self, orders: &RunOrders) -> RunReport {
        let (tasks, progress, sent, received_rows, sources, sink, notices) = Default::default();
        let id = orders.id;
        let new = RunReport { id, tasks, progress, sent, received_rows, sources, sink, notices };
        let mut run = self.report.runs.iter().find(|run| run.id == id).cloned().unwrap_or(new);
        run.tasks.retain(|task| orders.epochs.contains(&task.epoch));
        for Task { epoch, start, operators, .. } in &orders.tasks {
            match run.tasks.iter_mut().find(|task| task.epoch == *epoch) {
                Some(task) if task.state == TaskState::Prepared && start.is_some() => {
                    task.state = TaskState::Running;
                }
                Some(_) => {}
                None => {
                    assert!(start.is_none(), "a task comes started");
                    let state =
                        self.objection.clone().map_or(TaskState::Prepared, TaskState::Failed);
                    run.tasks.push(TaskReport {
                        epoch: *epoch,
                        state,
                        operators: Vec::new(),
                        failed_operators: Vec::new(),
                    });
                }
            }
            if operators.iter().any(|operator| operator.sink.is_some()) {
                run.sink.get_or_insert_with(SinkReport::default);
            }
        }
        run
    }

    /// Moves its clock on, and every count of its running tasks with it, as if each source had ten rows a second.
    pub fn work(&mut self, uptime_ms: u64, now_ms: u64) {
        (self.report.uptime_ms, self.report.busy_ms) = (uptime_ms, uptime_ms / 100);
        let rows = uptime_ms / 100;
        for (orders, run) in self.standing.runs.iter().zip(&mut self.report.runs) {
            let running = orders
                .tasks
                .iter()
                .zip(&mut run.tasks)
                .filter(|it| it.1.state == TaskState::Running);
            for (Task { operators, .. }, task) in running {
                task.operators = operators
                    .iter()
                    .map(|it| OperatorReport { id: it.id, rows_in: rows, rows_out: rows })
                    .collect();
                let targets = BTreeSet::from_iter(
                    operators.iter().flat_map(|it| &it.readers).filter_map(|it| it.node.clone()),
                );
                run.sent = targets
                    .into_iter()
                    .map(|to| (to, Traffic { rows, bytes: 40 * rows, messages: rows / 10 }))
                    .collect();
                let source = |duty: &SourceDuty| SourceReport {
                    origin: duty.origin,
                    name: duty.name.clone(),
                    counts: Counts { rows, ..Counts::default() },
                    lead: Some(Lead {
                        step: duty.origin.step + 1,
                        watermark: now_ms,
                        last_end: now_ms.next_multiple_of(10_000),
                    }),
                    watermark: Some(now_ms),
                    wants_lead: true,
                    ..SourceReport::default()
                };
                run.sources =
                    operators.iter().filter_map(|it| it.source.as_ref()).map(source).collect();
                if let Some(sink) = &mut run.sink {
                    let row = |at: u64| ResultRow {
                        cells: vec![Some((now_ms + at).to_string()); 4],
                        missing: Vec::new(),
                    };
                    (sink.has_started, sink.rows, sink.written_ms) =
                        (true, rows / 25, Some(now_ms));
                    sink.latest = (0..20).map(row).collect();
                }
            }
        }
    }

    /// The epochs in which it has a task that runs.
    pub fn running(&self) -> Vec<u64> {
        let tasks = self.report.runs.iter().flat_map(|run| &run.tasks);
        tasks.filter(|task| task.state == TaskState::Running).map(|task| task.epoch).collect()
    }

    /// What it says of one of its peers.
    pub fn peer(&mut self, node: &str) -> &mut PeerReport {
        self.report.peers.iter_mut().find(|peer| peer.node == node).expect("it is a peer")
    }
}

//! A worker that does as it is told, and computes nothing. The API's tests use it too.

use tributary_protocol::{
    Orders, PeerReport, Registration, Report, RunOrders, RunReport, SinkReport, Standing, Task,
    TaskReport, TaskState, VERSION,
};

#[derive(Default)]
pub(crate) struct Fake {
    /// Its next one.
    pub(crate) report: Report,
    pub(crate) standing: Standing,
    /// Why it cannot prepare a new task.
    pub(crate) objection: Option<String>,
}

impl Fake {
    pub(crate) fn new(node: &str, incarnation: u64) -> Self {
        let (node, address) = (node.to_owned(), format!("{node}.invalid:{}", incarnation % 60_000));
        let worker = Registration { node, incarnation, address, ..Registration::default() };
        Self {
            report: Report { protocol: VERSION, worker, ..Report::default() },
            ..Self::default()
        }
    }

    pub(crate) fn obey(&mut self, orders: Orders) {
        let Some(standing) = orders.standing else { return };
        let mut known = serde_json::json!(self.standing);
        match orders.is_patch {
            true => tributary_protocol::patch::apply(&mut known, standing).unwrap(),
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

    /// The epochs in which it has a task that runs.
    pub(crate) fn running(&self) -> Vec<u64> {
        let tasks = self.report.runs.iter().flat_map(|run| &run.tasks);
        tasks.filter(|task| task.state == TaskState::Running).map(|task| task.epoch).collect()
    }

    pub(crate) fn peer(&mut self, node: &str) -> &mut PeerReport {
        self.report.peers.iter_mut().find(|peer| peer.node == node).expect("it is a peer")
    }
}

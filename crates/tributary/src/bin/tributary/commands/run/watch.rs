//! Follows the queries in the coordinator, and says what a user should know.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use tributary_connectors::READER_LEFT;
use tributary_coordinator::{Coordinator, DeploymentState, ExecutionDetail, ExecutionState};
use tributary_model::wording::quoted;
use tributary_protocol::HEARTBEAT;

use super::crew::Crew;
use crate::console::Console;

const LOOK_EVERY: Duration = Duration::from_millis(100);
/// After a worker has ended, a query may wait for so long for somebody to start another.
const PATIENCE: Duration = Duration::from_secs(10);

/// A shorter wait is a repair in progress.
const TELL_AFTER: Duration = Duration::from_secs(2);

pub(super) enum Ending {
    Finished,
    /// By `--for`, a signal, or a reader that has left.
    Stopped,
    /// A query has no placement or no workers any more.
    Stuck(String),
    Failed(String),
}

pub(super) struct Watch {
    coordinator: Arc<Coordinator>,
    pub(super) queries: Vec<Watched>,
    /// When the first query started.
    started: Option<Instant>,
    pub(super) seconds: f64,
}

pub(super) struct Watched {
    pub(super) id: u64,
    pub(super) name: String,
    /// The one that its sink writes.
    pub(super) file: Option<String>,
    /// Its execution, as it was last seen.
    pub(super) detail: ExecutionDetail,
    /// Whether it has been stopped through the API.
    pub(super) is_stopped: bool,
    /// The last notice, and the last epoch, that the user has been told of.
    told: (u64, u64),
    /// With whether the user has been told why.
    waiting_since: Option<(Instant, bool)>,
}

impl Watch {
    pub(super) fn new(coordinator: Arc<Coordinator>, queries: Vec<Watched>) -> Self {
        Self { coordinator, queries, started: None, seconds: 0.0 }
    }

    pub(super) fn until_the_end(
        &mut self,
        crew: &mut Crew,
        duration: Option<Duration>,
        stop: &AtomicBool,
        console: &Console,
    ) -> Ending {
        let mut has_lost_a_worker = false;
        while !stop.load(Ordering::Acquire)
            && duration.is_none_or(|it| self.seconds < it.as_secs_f64())
        {
            std::thread::sleep(LOOK_EVERY);
            self.look(console);
            for (node, status) in crew.departures() {
                let message = format!("the worker of {} has ended ({status})", quoted(&node));
                if status.code() == Some(2) && self.started.is_none() {
                    return Ending::Failed(message);
                }
                console.say("warning", &message);
                has_lost_a_worker = true;
            }
            if let Some(ending) =
                self.queries.iter_mut().find_map(|it| it.trouble(has_lost_a_worker, console))
            {
                if let Ending::Stuck(reason) = &ending {
                    console.say("error", reason);
                }
                return ending;
            } else if self.queries.iter().all(Watched::is_over) {
                return Ending::Finished;
            }
        }
        // Every worker reports once more in this time.
        std::thread::sleep(HEARTBEAT);
        self.look(console);
        Ending::Stopped
    }

    fn look(&mut self, console: &Console) {
        for query in self.queries.iter_mut().filter(|query| !query.is_over()) {
            match self.coordinator.execution_of(query.id) {
                Some(detail) => query.detail = detail,
                None => query.is_stopped = true,
            }
            query.tell(console);
            if query.detail.execution.epoch.is_some() {
                self.started.get_or_insert_with(Instant::now);
            }
        }
        self.seconds = self.started.map_or(0.0, |started| started.elapsed().as_secs_f64());
    }
}

impl Watched {
    pub(super) fn new(id: u64, name: String) -> Self {
        let detail = ExecutionDetail::default();
        Self { id, name, file: None, detail, is_stopped: false, told: (0, 1), waiting_since: None }
    }

    fn is_over(&self) -> bool {
        self.is_stopped || self.detail.execution.state == ExecutionState::Finished
    }

    fn tell(&mut self, console: &Console) {
        let say = |kind, message: &str| console.say(kind, &format!("{}: {message}", self.name));
        for deployment in &self.detail.deployments {
            if deployment.epoch > self.told.1 && deployment.state == DeploymentState::Started {
                say("note", &format!("epoch {} runs: {}", deployment.epoch, deployment.cause));
                self.told.1 = deployment.epoch;
            }
        }
        for notice in &self.detail.notices {
            if notice.number > self.told.0 {
                say("warning", &notice.text);
                self.told.0 = notice.number;
            }
        }
    }

    fn trouble(&mut self, has_lost_a_worker: bool, console: &Console) -> Option<Ending> {
        let reason = self.detail.execution.reason.as_deref();
        let about = |reason| format!("the query {}: {reason}", quoted(&self.name));
        if !self.is_stopped && self.detail.execution.state == ExecutionState::Failed {
            let reason = reason.unwrap_or_default();
            let has_no_reader = reason.contains(READER_LEFT);
            return Some(if has_no_reader {
                Ending::Stopped
            } else {
                Ending::Failed(about(reason))
            });
        }
        // Before the first epoch, it only waits for the workers to start.
        let has_begun = has_lost_a_worker || self.detail.execution.epoch.is_some();
        let Some(reason) = reason.filter(|_| has_begun).map(about) else {
            self.waiting_since = None;
            return None;
        };
        let (since, is_told) = self.waiting_since.get_or_insert_with(|| (Instant::now(), false));
        if since.elapsed() > TELL_AFTER && !std::mem::replace(is_told, true) {
            console.say("warning", &reason);
        }
        (has_lost_a_worker && since.elapsed() > PATIENCE).then_some(Ending::Stuck(reason))
    }
}

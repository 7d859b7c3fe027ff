//! Follows the queries in the coordinator, and says what a user should know.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use tributary_connectors::READER_LEFT;
use tributary_coordinator::{Coordinator, DeploymentState, ExecutionDetail, ExecutionState};
use tributary_model::wording::quoted;
use tributary_protocol::HEARTBEAT;

use super::crew::{Briefing, Crew, LOOK_EVERY};
use crate::console::Console;
use crate::failure::Failure;

/// After a worker has ended, a query may wait for so long for somebody to start another.
const PATIENCE: Duration = Duration::from_secs(10);

/// A shorter wait is a repair in progress.
const TELL_AFTER: Duration = Duration::from_secs(2);

/// A page asks for figures once a second, and is back within this time when it is reloaded.
const PAGE_TIME: Duration = Duration::from_secs(3);

pub(super) enum Ending {
    Finished,
    /// No query is left, and one of its own was stopped through the API.
    Dismissed,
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
    /// When a page was last open.
    watched: Option<Instant>,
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
    /// Whether it was submitted there. Its trouble then does not end the run.
    is_guest: bool,
    /// The last notice, and the last epoch, that the user has been told of.
    told: (u64, u64),
    /// With whether the user has been told why.
    waiting_since: Option<(Instant, bool)>,
}

impl Watch {
    pub(super) fn new(coordinator: Arc<Coordinator>, queries: Vec<Watched>) -> Self {
        Self { coordinator, queries, started: None, watched: None, seconds: 0.0 }
    }

    pub(super) fn until_the_end(
        &mut self,
        (crew, briefing): (&mut Crew, &Briefing),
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
            match crew.fill_in(&self.coordinator, briefing) {
                Ok(nodes) => nodes.iter().for_each(|it| {
                    console.say("note", &format!("starting a worker for {}", quoted(it)))
                }),
                Err(Failure(message)) => console.say("warning", &message),
            }
            // Whoever has the page open may mend it, or submit another query.
            let is_watched = self.watched.is_some_and(|it| it.elapsed() < PAGE_TIME);
            for query in &mut self.queries {
                match query.trouble(has_lost_a_worker, console).filter(|_| !query.is_guest) {
                    Some(Ending::Stuck(_)) if is_watched => {}
                    Some(ending) => {
                        if let Ending::Stuck(reason) = &ending {
                            console.say("error", reason);
                        }
                        return ending;
                    }
                    None => {}
                }
            }
            // Nothing waits for another's query that cannot run.
            let is_over =
                |it: &Watched| it.is_over() || it.is_guest && !is_watched && it.is_hopeless();
            let stopped = || self.queries.iter().filter(|it| it.is_stopped);
            if self.queries.iter().all(is_over) && !(is_watched && stopped().next().is_some()) {
                return if stopped().all(|it| it.is_guest) {
                    Ending::Finished
                } else {
                    Ending::Dismissed
                };
            }
        }
        // Every worker reports once more in this time.
        std::thread::sleep(HEARTBEAT);
        self.look(console);
        Ending::Stopped
    }

    /// An open page gets the last rows and figures before the coordinator goes.
    pub(super) fn let_pages_catch_up(&self, stop: &AtomicBool) {
        let (ended, mut awaited) = (Instant::now(), Instant::now());
        while self.coordinator.is_watched()
            && awaited.elapsed() < PAGE_TIME
            && !stop.load(Ordering::Acquire)
        {
            if ended.elapsed() < PATIENCE
                && self.queries.iter().all(Watched::is_over)
                && self.coordinator.awaits_results()
            {
                awaited = Instant::now();
            }
            std::thread::sleep(LOOK_EVERY);
        }
    }

    fn look(&mut self, console: &Console) {
        if self.coordinator.is_watched() {
            self.watched = Some(Instant::now());
        }
        for (id, name) in self.coordinator.query_names() {
            if self.queries.iter().all(|it| it.id != id) {
                self.queries.push(Watched { is_guest: true, ..Watched::new(id, name) });
            }
        }
        for query in self.queries.iter_mut().filter(|query| !query.is_over()) {
            match self.coordinator.execution_of(query.id) {
                Some(detail) => query.detail = detail,
                None => {
                    query.is_stopped = true;
                    console.say("note", &format!("the query {} was stopped", quoted(&query.name)));
                }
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
        Self {
            id,
            name,
            file: None,
            detail,
            is_stopped: false,
            is_guest: false,
            told: (0, 1),
            waiting_since: None,
        }
    }

    fn is_over(&self) -> bool {
        self.is_stopped || self.detail.execution.state == ExecutionState::Finished
    }

    fn is_hopeless(&self) -> bool {
        self.detail.execution.state == ExecutionState::Failed
            || self.waiting_since.is_some_and(|it| it.0.elapsed() > PATIENCE)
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
        let reason = self.detail.execution.reason.as_deref().filter(|_| !self.is_stopped);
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
        let has_begun = self.is_guest || has_lost_a_worker || self.detail.execution.epoch.is_some();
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

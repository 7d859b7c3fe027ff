//! The worker processes. None outlives this one, however it ends.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use tributary_coordinator::Coordinator;
use tributary_model::wording::quoted;

use crate::commands::serve::WORKER_TOKEN_VARIABLE;
use crate::failure::Failure;

/// For a worker to stop by itself, so that it does not die in the middle of a line.
const GRACE: Duration = Duration::from_secs(1);

/// Each is a process of a dozen threads.
pub(super) const MAX_NODES: usize = 300;
/// A worker that cannot start is not tried again sooner.
const RESTART_AFTER: Duration = Duration::from_secs(2);
pub(super) const LOOK_EVERY: Duration = Duration::from_millis(100);

/// What every worker is told.
pub(crate) struct Briefing<'a> {
    pub(super) url: &'a str,
    /// Empty if the coordinator wants none.
    pub(super) token: &'a str,
    pub(super) is_labelled: bool,
    pub(super) prints_to_stderr: bool,
    pub(super) secrets: Option<&'a Path>,
    /// Whether the rows of a sink that prints go nowhere.
    pub(super) is_quiet: bool,
}

impl<'a> Briefing<'a> {
    pub(crate) fn plain(url: &'a str, token: &'a str) -> Self {
        Self {
            url,
            token,
            is_labelled: false,
            prints_to_stderr: false,
            secrets: None,
            is_quiet: false,
        }
    }
}

/// Those that have not been seen to end, each with its node.
pub(crate) struct Crew {
    workers: Vec<(String, Child)>,
    /// When each node's was last started.
    started: BTreeMap<String, Instant>,
}

impl Crew {
    pub(crate) fn start(nodes: &[String], briefing: &Briefing) -> Result<Self, Failure> {
        let mut crew = Self { workers: Vec::new(), started: BTreeMap::new() };
        nodes.iter().try_for_each(|node| crew.add(node, &[], briefing))?;
        Ok(crew)
    }

    pub(crate) fn add(
        &mut self,
        node: &str,
        flags: &[String],
        briefing: &Briefing,
    ) -> Result<(), Failure> {
        let mut command = Command::new(std::env::current_exe()?);
        command
            .args(["worker", "--coordinator", briefing.url, "--id", node, "--supervised"])
            .args(flags);
        command.args((!briefing.is_labelled).then_some("--unlabelled"));
        command.args(briefing.prints_to_stderr.then_some("--print-to-stderr"));
        briefing.secrets.inspect(|folder| _ = command.arg("--secrets").arg(folder));
        command.envs(Some((WORKER_TOKEN_VARIABLE, briefing.token)).filter(|it| !it.1.is_empty()));
        command.stdin(Stdio::piped()).stdout(if briefing.is_quiet {
            Stdio::null()
        } else {
            Stdio::inherit()
        });
        self.started.insert(node.to_owned(), Instant::now());
        // Ctrl-C is for this process, which takes the last figures before it stops them.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let refused =
            |error| Failure(format!("cannot start the worker of {}: {error}", quoted(node)));
        self.workers.push((node.to_owned(), command.spawn().map_err(refused)?));
        Ok(())
    }

    /// Starts the workers that queries wait for, as of a node that was restored or added. Returns their nodes.
    pub(super) fn fill_in(
        &mut self,
        coordinator: &Coordinator,
        briefing: &Briefing,
    ) -> Result<Vec<String>, Failure> {
        let mut nodes = Vec::from_iter(BTreeSet::from_iter(coordinator.unstaffed(MAX_NODES + 1)));
        nodes.retain(|node| {
            self.process_id(node).is_none()
                && self.started.get(node).is_none_or(|it| it.elapsed() > RESTART_AFTER)
        });
        if self.workers.len() + nodes.len() > MAX_NODES {
            nodes.clear();
        }
        nodes.iter().try_for_each(|node| self.add(node, &[], briefing)).map(|()| nodes)
    }

    pub(crate) fn process_id(&self, node: &str) -> Option<u32> {
        self.workers.iter().find(|(it, _)| it == node).map(|(_, child)| child.id())
    }

    /// Those that have ended since this was last asked.
    pub(super) fn departures(&mut self) -> Vec<(String, ExitStatus)> {
        let mut departed = Vec::new();
        self.workers.retain_mut(|(node, child)| {
            let status = child.try_wait().ok().flatten();
            departed.extend(status.map(|status| (node.clone(), status)));
            status.is_none()
        });
        departed
    }
}

impl Drop for Crew {
    fn drop(&mut self) {
        self.workers.iter_mut().for_each(|(_, child)| drop(child.stdin.take()));
        let asked = Instant::now();
        while !self.workers.is_empty() && asked.elapsed() < GRACE {
            std::thread::sleep(Duration::from_millis(10));
            self.departures();
        }
        // Killing fails only if it has ended meanwhile.
        self.workers.iter_mut().for_each(|(_, child)| drop((child.kill(), child.wait())));
    }
}

/// Gives each node of the demo a worker, and then each that a query lacks, until `stop` closes.
pub(crate) fn keep_staffed(
    coordinator: &Coordinator,
    (url, token): (&str, &str),
    stop: &Receiver<()>,
) -> Result<(), Failure> {
    let briefing = Briefing { is_quiet: true, ..Briefing::plain(url, token) };
    let mut crew = Crew::start(
        &super::node_ids(&coordinator.topology_file()?).unwrap_or_default(),
        &briefing,
    )?;
    while stop.recv_timeout(LOOK_EVERY) == Err(RecvTimeoutError::Timeout) {
        crew.departures();
        crew.fill_in(coordinator, &briefing)?;
    }
    Ok(())
}

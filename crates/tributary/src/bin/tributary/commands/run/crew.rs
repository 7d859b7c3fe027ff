//! The worker processes. None outlives this one, however it ends.

use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use tributary_model::wording::quoted;

use crate::commands::serve::WORKER_TOKEN_VARIABLE;
use crate::failure::Failure;

/// For a worker to stop by itself, so that it does not die in the middle of a line.
const GRACE: Duration = Duration::from_secs(1);

/// What every worker is told.
pub(crate) struct Briefing<'a> {
    pub(super) url: &'a str,
    pub(super) token: &'a str,
    pub(super) is_labelled: bool,
    pub(super) prints_to_stderr: bool,
    pub(super) secrets: Option<&'a Path>,
}

impl<'a> Briefing<'a> {
    pub(crate) fn plain(url: &'a str, token: &'a str) -> Self {
        Self { url, token, is_labelled: false, prints_to_stderr: false, secrets: None }
    }
}

/// Those that have not been seen to end, each with its node.
pub(crate) struct Crew(Vec<(String, Child)>);

impl Crew {
    pub(crate) fn start(nodes: &[String], briefing: &Briefing) -> Result<Self, Failure> {
        let mut crew = Self(Vec::new());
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
        command.env(WORKER_TOKEN_VARIABLE, briefing.token).stdin(Stdio::piped());
        // Ctrl-C is for this process, which takes the last figures before it stops them.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let refused =
            |error| Failure(format!("cannot start the worker of {}: {error}", quoted(node)));
        self.0.push((node.to_owned(), command.spawn().map_err(refused)?));
        Ok(())
    }

    pub(crate) fn process_id(&self, node: &str) -> Option<u32> {
        self.0.iter().find(|(it, _)| it == node).map(|(_, child)| child.id())
    }

    /// Those that have ended since this was last asked.
    pub(super) fn departures(&mut self) -> Vec<(String, ExitStatus)> {
        let mut departed = Vec::new();
        self.0.retain_mut(|(node, child)| {
            let status = child.try_wait().ok().flatten();
            departed.extend(status.map(|status| (node.clone(), status)));
            status.is_none()
        });
        departed
    }
}

impl Drop for Crew {
    fn drop(&mut self) {
        self.0.iter_mut().for_each(|(_, child)| drop(child.stdin.take()));
        let asked = Instant::now();
        while !self.0.is_empty() && asked.elapsed() < GRACE {
            std::thread::sleep(Duration::from_millis(10));
            self.departures();
        }
        // Killing fails only if it has ended meanwhile.
        self.0.iter_mut().for_each(|(_, child)| drop((child.kill(), child.wait())));
    }
}

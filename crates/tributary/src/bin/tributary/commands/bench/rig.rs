//! This program, started in a temporary folder.

use std::io::{BufRead, BufReader, Read};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

#[cfg(feature = "runtime")]
use serde_json::Value;
use tempfile::TempDir;

use crate::commands::serve::{TOKEN_VARIABLE, WORKER_TOKEN_VARIABLE};
use crate::failure::Failure;

pub(super) const SCENARIO: &str = "scenario.yaml";

/// Linux counts a process's time in these.
const TICKS_PER_S: f64 = 100.0;

pub(super) struct Rig(TempDir);

/// Dropping it kills it.
pub(super) struct Process(pub(super) Child);

impl Rig {
    pub(super) fn new(scenario: &str) -> Result<Self, Failure> {
        let rig = Self(tempfile::tempdir()?);
        std::fs::write(rig.path(SCENARIO), scenario)?;
        Ok(rig)
    }

    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(super) fn command(&self, arguments: &[&str]) -> Result<Command, Failure> {
        let mut command = Command::new(std::env::current_exe()?);
        command.current_dir(self.0.path()).args(arguments).stdout(Stdio::piped());
        command.env_remove(TOKEN_VARIABLE).env_remove(WORKER_TOKEN_VARIABLE);
        Ok(command)
    }

    /// A coordinator for the scenario, and its URL.
    pub(super) fn serve(&self, address: &str, token: &str) -> Result<(Process, String), Failure> {
        let mut command = self.command(&["serve", SCENARIO, "--listen", address])?;
        let mut process =
            Process(command.env(WORKER_TOKEN_VARIABLE, token).stderr(Stdio::null()).spawn()?);
        let url = url_in(process.0.stdout.take())?;
        Ok((process, url))
    }

    /// The summary of `tributary run`.
    #[cfg(feature = "runtime")]
    pub(super) fn run(&self, flags: &[&str]) -> Result<Value, Failure> {
        let output = self.command(&["run", SCENARIO, "--json"])?.args(flags).output()?;
        let said = String::from_utf8_lossy(&output.stderr);
        let failed = |_| {
            Failure(format!("a run has failed: {}", said.lines().next_back().unwrap_or_default()))
        };
        serde_json::from_slice(&output.stdout).map_err(failed)
    }
}

/// The first URL at the end of a line. What follows is read and dropped.
pub(super) fn url_in(output: Option<impl Read + Send + 'static>) -> Result<String, Failure> {
    let silent = || Failure("the coordinator has not started".to_owned());
    let mut lines = BufReader::new(output.ok_or_else(silent)?).lines().map_while(Result::ok);
    let url = lines.find_map(|line| Some(line[line.find("http://")?..].to_owned()));
    std::thread::spawn(move || lines.count());
    url.ok_or_else(silent)
}

impl Process {
    /// The most resident memory that it has had; NaN where the system does not say.
    pub(super) fn peak_bytes(&self) -> f64 {
        let status =
            std::fs::read_to_string(format!("/proc/{}/status", self.0.id())).unwrap_or_default();
        let figure = status.lines().find_map(|line| {
            line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse::<f64>().ok()
        });
        figure.map_or(f64::NAN, |kib| 1024.0 * kib)
    }
}

/// A process's user and system time.
pub(super) fn cpu_seconds(process: u32) -> Result<f64, Failure> {
    let stat = std::fs::read_to_string(format!("/proc/{process}/stat"))?;
    let fields = stat.rsplit(')').next().unwrap_or_default().split_whitespace();
    Ok(fields.skip(11).take(2).filter_map(|it| it.parse::<f64>().ok()).sum::<f64>() / TICKS_PER_S)
}

impl Drop for Process {
    fn drop(&mut self) {
        drop((self.0.kill(), self.0.wait()));
    }
}

/// NaN where the summary has none.
#[cfg(feature = "runtime")]
pub(super) fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or(f64::NAN)
}

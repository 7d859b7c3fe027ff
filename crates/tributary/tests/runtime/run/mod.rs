//! `tributary run`.

mod devices;
mod endings;
mod examples;
mod sources;
mod traffic;

use std::fs::File;
use std::io::Read;
use std::process::Stdio;
use std::thread::JoinHandle;

use serde_json::Value;

use crate::cluster::{Process, eventually, program};
use crate::folder::Folder;

/// Two sensors reach the sink through `near`, or more slowly through `far`. Only `a` has a slot.
fn diamond(sources: &str, sql: &str) -> String {
    format!(
        "
nodes: [{{id: a, slots: 1}}, {{id: b, slots: 0}}, near, far, sink]
links:
  - {{from: a, to: near}}
  - {{from: b, to: near}}
  - {{from: a, to: far, latency_ms: 9}}
  - {{from: b, to: far, latency_ms: 9}}
  - {{from: near, to: sink}}
  - {{from: far, to: sink}}
streams: [{{name: s, schema: [ts, v], sources: [{sources}]}}]
sinks: [{{name: screen, node: sink}}, {{name: file, node: sink, file: out.csv, missing_column: true}}]
query: {sql}
"
    )
}

/// A `run` of a folder's `scenario.yaml`.
struct Run<'a> {
    process: Process,
    folder: &'a Folder,
    /// Workers inherit its standard error, which therefore ends only when the last of them has.
    stderr: JoinHandle<String>,
}

struct Ended {
    stdout: String,
    stderr: String,
}

impl<'a> Run<'a> {
    /// It prints to the folder's file `stdout`.
    fn start(folder: &'a Folder, flags: &str) -> Self {
        Self::printing_to(File::create(folder.path().join("stdout")).unwrap().into(), folder, flags)
    }

    fn printing_to(stdout: Stdio, folder: &'a Folder, flags: &str) -> Self {
        let mut command = program(folder, &format!("run scenario.yaml {flags}"));
        let mut child = command.stdout(stdout).stderr(Stdio::piped()).spawn().unwrap();
        let mut pipe = child.stderr.take().unwrap();
        let stderr = std::thread::spawn(move || {
            let mut text = String::new();
            pipe.read_to_string(&mut text).unwrap();
            text
        });
        Self { process: Process(child), folder, stderr }
    }

    /// Until a file of the folder has these words.
    #[track_caller]
    fn await_words(&self, file: &str, words: &str) {
        let text = || std::fs::read_to_string(self.folder.path().join(file)).unwrap_or_default();
        eventually(
            || format!("{words:?} in {:?}", text()),
            || text().contains(words).then_some(()),
        );
    }

    /// Waits for its end, and insists that no worker is left.
    #[track_caller]
    fn end(mut self, status: Option<i32>) -> Ended {
        let found = self.process.await_end();
        eventually(|| "the workers to end".into(), || self.stderr.is_finished().then_some(()));
        let stdout = std::fs::read_to_string(self.folder.path().join("stdout")).unwrap_or_default();
        let stderr = self.stderr.join().unwrap();
        assert_eq!(found, status, "{stderr}");
        Ended { stdout, stderr }
    }
}

/// The summary of a run that ends by itself.
#[track_caller]
fn summary(folder: &Folder, flags: &str) -> Value {
    let ended = Run::start(folder, &format!("--json {flags}")).end(Some(0));
    let summary: Value = serde_json::from_str(&ended.stdout).unwrap();
    assert_eq!(summary["finished"], true);
    summary
}

fn sorted_rows(csv: &str) -> Vec<&str> {
    let mut rows: Vec<_> = csv.lines().skip(1).collect();
    rows.sort_unstable();
    rows
}

//! A journal that is full, torn or damaged, or whose disk is full.

use std::fs;
use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use crate::cluster::{Cluster, accept, eventually};
use crate::folder::Folder;

const SQL: &str = "SELECT start, COUNT(*) AS n FROM s WINDOW TUMBLING(ts, SIZE 1 HOUR)";
const ROWS: u64 = 200_000;

/// A worker whose journal has [`ROWS`] rows of one open window.
struct Edge {
    cluster: Cluster,
    query: Value,
    server: TcpListener,
    device: TcpStream,
}

impl Edge {
    /// `limit` is the shell's for the size of a file, in blocks of 512 bytes.
    fn new(flags: &str, limit: &str) -> Self {
        let server = TcpListener::bind("127.0.0.1:0").unwrap();
        let scenario = format!(
            "
nodes: [edge, cloud]
links: [{{from: edge, to: cloud}}]
streams: [{{name: s, schema: [ts, v], sources: [{{node: edge, tcp: '{}'}}]}}]
sinks: [{{name: out, node: cloud, file: out.csv, missing_column: true}}]
",
            server.local_addr().unwrap()
        );
        let mut cluster =
            Cluster::serve(Folder::with(&[("scenario.yaml", &scenario)]), "--worker-timeout 10");
        let mut worker = Command::new("sh");
        let script = format!(
            "trap '' XFSZ; ulimit -f {limit}; exec \"$0\" worker --coordinator {} --id edge --data data {flags}",
            cluster.api.address
        );
        worker.current_dir(cluster.folder.path()).args([
            "-c",
            &script,
            env!("CARGO_BIN_EXE_tributary"),
        ]);
        cluster.add_process("edge", worker);
        cluster.add_other_workers();
        let query = cluster.api.post("queries", &json!({"query": SQL, "on_missing": "wait"}), 201);
        let mut device = accept(&server);
        device
            .write_all((0..ROWS).map(|row| format!("{row},{row}\n")).collect::<String>().as_bytes())
            .unwrap();
        cluster.await_execution(&query, |it| it["sources"][0]["rows"] == ROWS);
        Self { cluster, query, server, device }
    }

    fn file(&self, extension: &str) -> PathBuf {
        let mut files = fs::read_dir(self.cluster.folder.path().join("data"))
            .unwrap()
            .map(|it| it.unwrap().path());
        files.find(|path| path.extension().is_some_and(|it| it == extension)).unwrap()
    }

    /// The window is computed again from the journal, and closed. It must be short, and marked.
    #[track_caller]
    fn assert_marked(self, notice: &str) {
        drop(self.device);
        let detail = self.cluster.await_state(&self.query, "finished");
        let row = self.cluster.rows("out.csv").remove(0);
        assert!(row.ends_with(",edge") && row != format!("0,{ROWS},edge"), "{row}");
        assert!(detail["notices"].to_string().contains(notice), "{}", detail["notices"]);
    }

    fn restart_after(mut self, harm: impl FnOnce(&Self)) -> Self {
        self.cluster.kill("edge");
        harm(&self);
        self.cluster.add_worker("edge", "--data data");
        self.device = accept(&self.server);
        self.device.write_all(format!("{ROWS},0\n").as_bytes()).unwrap();
        self
    }
}

#[test]
fn a_full_journal_says_so_first_and_keeps_to_its_size() {
    let edge = Edge::new("--journal-size 1MB", "unlimited");
    edge.cluster
        .await_execution(&edge.query, |it| it["notices"].to_string().contains("nearly full"));
    let size = || {
        ["journal", "journal-wal"]
            .map(|it| fs::metadata(edge.file(it)).unwrap().len())
            .iter()
            .sum::<u64>()
    };
    eventually(|| format!("less than {} bytes", size()), || (size() <= 1_000_000).then_some(()));
    edge.restart_after(|_| {}).assert_marked("rows are lost");
}

#[test]
fn a_full_disk_gets_a_notice_and_what_it_loses_is_marked() {
    let edge = Edge::new("", "2000");
    edge.cluster
        .await_execution(&edge.query, |it| it["notices"].to_string().contains("cannot be written"));
    edge.restart_after(|_| {}).assert_marked("windows miss rows");
}

#[test]
fn a_torn_or_damaged_journal_gets_a_notice_and_marked_windows() {
    type Harm = fn(Vec<u8>) -> Vec<u8>;
    let harms: [(&str, Harm, &str); 3] = [
        ("journal-wal", |bytes| bytes[..bytes.len() / 2].to_vec(), "torn off"),
        ("journal", |bytes| vec![7; bytes.len()], "is damaged"),
        (
            "journal",
            |mut bytes| {
                let middle = bytes.len() / 2 + 100;
                bytes[middle..middle + 8].fill(7);
                bytes
            },
            "is damaged",
        ),
    ];
    for (at, (extension, harm, notice)) in harms.into_iter().enumerate() {
        let edge = Edge::new("", "unlimited").restart_after(|edge| {
            if at > 0 {
                // This folds the log into the file.
                let journal = rusqlite::Connection::open(edge.file("journal")).unwrap();
                journal.execute_batch("PRAGMA wal_checkpoint(truncate)").unwrap();
            }
            fs::write(edge.file(extension), harm(fs::read(edge.file(extension)).unwrap())).unwrap();
        });
        edge.assert_marked(notice);
    }
}

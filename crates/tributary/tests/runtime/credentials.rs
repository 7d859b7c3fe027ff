//! The manual's deployment across hosts, with `localhost` for every host.

use std::fs::{self, File};
use std::net::TcpListener;
use std::process::{Command, Stdio};

use crate::cluster::{Process, eventually, program};
use crate::folder::{Folder, stderr};
use crate::server::Server;

const MANUAL: &str = include_str!("../../../../docs/runtime.md");
const SCENARIO: &str = "
nodes: [sensor, hub-uptown, sink]
links: [{from: sensor, to: hub-uptown}, {from: hub-uptown, to: sink}]
streams: [{name: s, schema: [n], sources: [{node: sensor, generate: {rows: 3, columns: {n: sequence}}}]}]
sinks: [{name: out, node: sink, file: out.csv}]
";

struct Deployment {
    folder: Folder,
    /// The manual's arguments for a worker.
    worker: String,
    _coordinator: Server,
}

impl Deployment {
    fn new() -> Self {
        let folder = Folder::with(&[("scenario.yaml", SCENARIO), ("query.sql", "SELECT * FROM s")]);
        let section = MANUAL.split_once("## Across hosts").unwrap().1;
        let section = section
            .replace("control.example.org", "localhost")
            .replace("hub.example.org", "localhost");
        let section = section.replace("0.0.0.0", "127.0.0.1").replace("\\\n", "");
        let mut blocks = section.split("```sh\n").skip(1).map(|it| it.split_once("```").unwrap().0);
        let script = blocks.next().unwrap();
        let made =
            Command::new("sh").args(["-ec", script]).current_dir(folder.path()).output().unwrap();
        assert!(made.status.success(), "{}", stderr(&made));

        let mut commands =
            blocks.next().unwrap().lines().filter_map(|it| it.strip_prefix("tributary "));
        let serve = commands.next().unwrap().replace("examples/air-quality.yaml", "scenario.yaml");
        let serve = format!("{} --query @query.sql", serve.replace(":7470", ":0"));
        let coordinator = Server::start(&folder, &serve);
        let worker = commands
            .next()
            .unwrap()
            .replace("7470", coordinator.address.rsplit(':').next().unwrap());
        Self { folder, worker, _coordinator: coordinator }
    }

    /// With one change to the manual's arguments. Returns its port too, and logs to `PORT.log`.
    fn worker(&self, from: &str, to: &str) -> (Process, u16) {
        assert!(self.worker.contains(from), "{}", self.worker);
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let arguments = self.worker.replace(from, to).replace(":7471 ", &format!(":{port} "));
        let log = File::create(self.folder.path().join(format!("{port}.log"))).unwrap();
        (Process(program(&self.folder, &arguments).stderr(log).spawn().unwrap()), port)
    }
}

#[test]
fn rows_flow_over_tls_between_workers_with_the_token() {
    let deployment = Deployment::new();
    let workers = ["sensor", "hub-uptown", "sink"].map(|id| deployment.worker("hub-uptown", id));
    let logs =
        || workers.each_ref().map(|it| deployment.folder.read(&format!("{}.log", it.1))).concat();
    let results = || fs::read_to_string(deployment.folder.path().join("out.csv")).ok();
    eventually(logs, || results().filter(|it| it == "n\n0\n1\n2\n"));

    let mut client = Command::new("openssl");
    client.args(["s_client", "-CAfile", "ca.pem", "-verify_return_error", "-connect"]);
    client.arg(format!("127.0.0.1:{}", workers[2].1)).current_dir(deployment.folder.path());
    let handshake = client.stdin(Stdio::null()).output().unwrap();
    assert!(stderr(&handshake).contains("localhost\nverify return:1"), "{}", stderr(&handshake));
}

#[test]
fn a_worker_without_the_token_or_without_trust_is_bad_usage() {
    let deployment = Deployment::new();
    fs::write(deployment.folder.path().join("wrong.token"), "made-up").unwrap();
    for (from, to, words) in [
        ("--worker-token-file worker.token", "", "token is missing or wrong"),
        ("worker.token", "wrong.token", "token is missing or wrong"),
        ("worker.token", "admin.token", "token is missing or wrong"),
        ("--tls-ca ca.pem", "", "--tls-ca"),
        ("--tls-ca ca.pem", "--tls-ca localhost.pem", "--tls-ca"),
        ("https://localhost", "https://127.0.0.1", "not valid for name"),
    ] {
        let (mut worker, port) = deployment.worker(from, to);
        let (status, said) = (worker.await_end(), deployment.folder.read(&format!("{port}.log")));
        assert!(status == Some(2) && said.contains(words), "{to:?} for {from}: {status:?}, {said}");
    }
    assert!(!deployment.folder.read("log").contains("epoch"));
}

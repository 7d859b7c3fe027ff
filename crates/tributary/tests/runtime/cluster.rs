//! A coordinator with a worker process for each node.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command};
use std::sync::RwLock;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::folder::Folder;
use crate::server::{Client, Server};

/// It only keeps a broken runtime from hanging the tests.
const PATIENCE: Duration = Duration::from_secs(90);

/// Tests that keep both cores busy read this. One whose many workers must not miss a heartbeat writes it.
pub(crate) static CORES: RwLock<()> = RwLock::new(());

pub(crate) struct Cluster {
    workers: BTreeMap<String, Process>,
    server: Option<Server>,
    pub(crate) serve: String,
    pub(crate) api: Client,
    pub(crate) folder: Folder,
}

/// Dropping it kills it, as `kill -9` does.
pub(crate) struct Process(pub(crate) Child);

impl Drop for Process {
    fn drop(&mut self) {
        drop((self.0.kill(), self.0.wait()));
    }
}

impl Process {
    pub(crate) fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.0.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    /// Its exit status, or none after a signal.
    #[track_caller]
    pub(crate) fn await_end(&mut self) -> Option<i32> {
        eventually(|| "a process to end".into(), || self.0.try_wait().unwrap()).code()
    }
}

/// The program in a folder, without a token from the environment.
pub(crate) fn program(folder: &Folder, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tributary"));
    command.current_dir(folder.path()).args(arguments.split_whitespace());
    command.env_remove("TRIBUTARY_TOKEN").env_remove("TRIBUTARY_WORKER_TOKEN");
    command
}

/// The connection of a TCP source.
#[track_caller]
pub(crate) fn accept(server: &TcpListener) -> TcpStream {
    server.set_nonblocking(true).unwrap();
    let (connection, _) = eventually(|| "a source to connect".into(), || server.accept().ok());
    connection.set_nonblocking(false).and(connection.set_read_timeout(Some(PATIENCE))).unwrap();
    connection
}

/// Polls until `found` has something. `what` is for the message if it never does.
#[track_caller]
pub(crate) fn eventually<T>(what: impl Fn() -> String, mut found: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = found() {
            return found;
        }
        assert!(started.elapsed() < PATIENCE, "waited in vain for {}", what());
        std::thread::sleep(Duration::from_millis(50));
    }
}

impl Cluster {
    /// Serves the folder's `scenario.yaml`, without a worker yet.
    pub(crate) fn serve(folder: Folder, flags: &str) -> Self {
        let server = Server::start(&folder, &format!("serve scenario.yaml {flags}"));
        let serve = format!("serve scenario.yaml {flags} --listen {}", server.address);
        Self {
            workers: BTreeMap::new(),
            api: server.client.clone(),
            server: Some(server),
            serve,
            folder,
        }
    }

    /// Serves it with a worker on every node, and waits until all have registered.
    pub(crate) fn start(folder: Folder, flags: &str) -> Self {
        let mut cluster = Self::serve(folder, flags);
        cluster.add_other_workers();
        cluster
    }

    /// On every node that has none yet.
    pub(crate) fn add_other_workers(&mut self) {
        for node in self.api.get("topology")["nodes"].as_array().unwrap() {
            let id = node["id"].as_str().unwrap();
            if !self.workers.contains_key(id) {
                self.add_worker(id, "");
            }
        }
        self.await_workers();
    }

    /// It prints to the folder's file `ID.out`, and logs to `ID.log`.
    pub(crate) fn add_worker(&mut self, id: &str, flags: &str) {
        let arguments = format!("worker --coordinator {} --id {id} {flags}", self.api.address);
        self.add_process(id, program(&self.folder, &arguments));
    }

    pub(crate) fn add_process(&mut self, id: &str, mut worker: Command) {
        let file = |kind| File::create(self.folder.path().join(format!("{id}.{kind}"))).unwrap();
        let child = worker.stdout(file("out")).stderr(file("log")).spawn();
        self.workers.insert(id.to_owned(), Process(child.unwrap()));
    }

    /// Until plans may use every node whose worker runs.
    #[track_caller]
    pub(crate) fn await_workers(&self) {
        eventually(
            || format!("the workers: {}", self.api.get("workers")),
            || {
                let known = self.api.get("workers");
                let usable = known["workers"].as_array().unwrap().iter();
                let usable: Vec<_> =
                    usable.filter(|it| it["state"] == "alive" && it["failed"] == false).collect();
                self.workers
                    .keys()
                    .all(|id| usable.iter().any(|it| it["node"] == **id))
                    .then_some(())
            },
        );
    }

    pub(crate) fn worker(&self, id: &str) -> &Process {
        &self.workers[id]
    }

    /// Sends SIGTERM, and waits until it has ended in good order.
    pub(crate) fn terminate(&mut self, id: &str) {
        let mut worker = self.workers.remove(id).unwrap();
        worker.signal("TERM");
        assert_eq!(worker.await_end(), Some(0));
    }

    pub(crate) fn kill(&mut self, id: &str) {
        drop(self.workers.remove(id).unwrap());
    }

    pub(crate) fn kill_coordinator(&mut self) {
        self.server = None;
    }

    pub(crate) fn restart_coordinator(&mut self) {
        self.server = Some(Server::start(&self.folder, &self.serve));
    }

    #[track_caller]
    pub(crate) fn submit(&self, sql: &str, strategy: &str) -> Value {
        self.api.post("queries", &json!({"query": sql, "strategy": strategy}), 201)
    }

    pub(crate) fn execution(&self, query: &Value) -> Value {
        self.api.get(&format!("queries/{}/execution", query["id"]))
    }

    /// Returns the query's figures once they are as wanted.
    #[track_caller]
    pub(crate) fn await_execution(
        &self,
        query: &Value,
        is_wanted: impl Fn(&Value) -> bool,
    ) -> Value {
        eventually(
            || format!("{}: {}", query["query"], self.execution(query)),
            || Some(self.execution(query)).filter(&is_wanted),
        )
    }

    #[track_caller]
    pub(crate) fn await_state(&self, query: &Value, state: &str) -> Value {
        let is_final = |now: &Value| now == state || now == "failed" || now == "finished";
        let figures = self.await_execution(query, |it| is_final(&it["execution"]["state"]));
        assert_eq!(
            figures["execution"]["state"], state,
            "{}: {}",
            query["query"], figures["execution"]
        );
        figures
    }

    /// The nodes on which the query's plan has operators of a kind.
    pub(crate) fn hosts(&self, query: &Value, kind: &str) -> Vec<String> {
        let plan = self.api.plan_of(query);
        let operators =
            plan["operators"].as_array().unwrap().iter().filter(|it| it["kind"] == kind);
        operators.map(|operator| operator["node"].as_str().unwrap().to_owned()).collect()
    }

    /// The whole lines of a CSV file that a sink is writing, without its header.
    pub(crate) fn rows(&self, file: &str) -> Vec<String> {
        let text = fs::read_to_string(self.folder.path().join(file)).unwrap_or_default();
        let whole = text.split_inclusive('\n').filter_map(|line| line.strip_suffix('\n'));
        whole.skip(1).map(str::to_owned).collect()
    }
}

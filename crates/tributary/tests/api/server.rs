//! A coordinator that a test has started, and a client for it.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use serde_json::Value;
use ureq::Agent;
use ureq::http::{HeaderMap, Request};

use crate::folder::Folder;

/// It only keeps a broken server from hanging the tests.
const PATIENCE: Duration = Duration::from_secs(120);

pub(crate) struct Server {
    child: Child,
    pub(crate) client: Client,
}

#[derive(Clone)]
pub(crate) struct Client {
    pub(crate) address: String,
    agent: Agent,
    headers: Vec<(String, String)>,
}

pub(crate) struct Answer {
    pub(crate) status: u16,
    pub(crate) headers: HeaderMap,
    pub(crate) text: String,
}

impl Server {
    /// Its log goes to the folder's file `log`.
    pub(crate) fn start(folder: &Folder, arguments: &str) -> Self {
        Self::with_variables(folder, arguments, &[])
    }

    pub(crate) fn with_variables(folder: &Folder, arguments: &str, set: &[(&str, &str)]) -> Self {
        let has_own = ["--data", "--catalog"].iter().any(|it| arguments.contains(it));
        let shared =
            (arguments.starts_with("serve") && !has_own).then(|| shared_catalog(folder)).flatten();
        let mut child = Command::new(env!("CARGO_BIN_EXE_tributary"))
            .current_dir(folder.path())
            .args(arguments.split_whitespace())
            .args((!arguments.contains("--listen")).then_some("--listen=127.0.0.1:0"))
            .args(shared.iter().map(|url| format!("--catalog={url}")))
            .env_remove("TRIBUTARY_TOKEN")
            .env_remove("TRIBUTARY_WORKER_TOKEN")
            .envs(set.iter().copied())
            .stdout(Stdio::piped())
            .stderr(File::create(folder.path().join("log")).unwrap())
            .spawn()
            .unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let scheme = if arguments.contains("--tls-cert") { "https" } else { "http" };
        let words = format!("Listening on {scheme}://");
        let address = line.trim().trim_start_matches(&words).to_owned();
        let config = Agent::config_builder().http_status_as_error(false).proxy(None);
        let agent = config.timeout_global(Some(PATIENCE)).build().into();
        let server = Self { child, client: Client { address, agent, headers: Vec::new() } };
        assert!(line.starts_with(&format!("{words}127.0.0.1:")), "{}", folder.read("log"));
        // PostgreSQL may not have noticed yet that the last one was killed.
        while shared.is_some()
            && server.attempt("GET", "ready", "").is_ok_and(|it| it.status == 503)
        {
            std::thread::sleep(Duration::from_millis(20));
        }
        server
    }

    /// Serves a scenario, with its catalog in the folder `tributary-data`.
    pub(crate) fn on(scenario: &str) -> (Folder, Self) {
        let folder = Folder::with(&[("scenario.yaml", scenario)]);
        let server = Self::start(&folder, "serve scenario.yaml");
        (folder, server)
    }

    pub(crate) fn terminate(&self) {
        self.signal("TERM");
    }

    pub(crate) fn signal(&self, name: &str) {
        let kill =
            Command::new("sh").arg("-c").arg(format!("kill -{name} {}", self.child.id())).status();
        assert!(kill.unwrap().success());
    }

    pub(crate) fn wait(mut self) -> ExitStatus {
        self.child.wait().unwrap()
    }
}

/// With `TRIBUTARY_TEST_POSTGRESQL`, each folder has a database on the server that `PGPORT`, `PGUSER` and
/// `PGPASSWORD` name. A sample catalog in the folder is moved there.
fn shared_catalog(folder: &Folder) -> Option<String> {
    std::env::var_os("TRIBUTARY_TEST_POSTGRESQL")?;
    let name = folder.path().file_name()?.to_str()?.replace('.', "");
    let [user, port] = ["PGUSER", "PGPORT"].map(|it| std::env::var(it).unwrap());
    let url = format!("postgresql://{user}@127.0.0.1:{port}/{name}");
    let is_new = Command::new("createdb").arg(&name).output().unwrap().status.success();
    if is_new && folder.path().join("tributary-data/catalog.sqlite").exists() {
        folder.run(&format!("restore tributary-data --catalog {url}"), 0);
    }
    Some(url)
}

/// As `kill -9` does.
impl Drop for Server {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).unwrap();
    }
}

impl std::ops::Deref for Server {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl Client {
    pub(crate) fn with(&self, header: &str, value: &str) -> Self {
        let mut client = self.clone();
        client.headers.push((header.to_owned(), value.to_owned()));
        client
    }

    /// One that gives a request up after so long.
    #[allow(dead_code, reason = "the tests with workers use it")]
    pub(crate) fn impatient(&self, patience: Duration) -> Self {
        let config = Agent::config_builder().http_status_as_error(false).proxy(None);
        Self { agent: config.timeout_global(Some(patience)).build().into(), ..self.clone() }
    }

    /// A path without a leading `/` is under `/api/v1`.
    fn request(&self, method: &str, path: &str) -> ureq::http::request::Builder {
        let root = if path.starts_with('/') { "" } else { "/api/v1/" };
        let request =
            Request::builder().method(method).uri(format!("http://{}{root}{path}", self.address));
        self.headers.iter().fold(request, |request, (name, value)| request.header(name, value))
    }

    pub(crate) fn attempt(
        &self,
        method: &str,
        path: &str,
        body: &str,
    ) -> Result<Answer, ureq::Error> {
        let request = self.request(method, path);
        let mut response = match method {
            "GET" | "DELETE" => self.agent.run(request.body(()).unwrap()),
            _ => self.agent.run(request.body(body).unwrap()),
        }?;
        let text = response.body_mut().read_to_string()?;
        Ok(Answer { status: response.status().as_u16(), headers: response.headers().clone(), text })
    }

    pub(crate) fn send(&self, method: &str, path: &str, body: &str) -> Answer {
        self.attempt(method, path, body).unwrap()
    }

    #[track_caller]
    pub(crate) fn get(&self, path: &str) -> Value {
        self.send("GET", path, "").json(200)
    }

    #[track_caller]
    pub(crate) fn post(&self, path: &str, body: &Value, status: u16) -> Value {
        self.send("POST", path, &body.to_string()).json(status)
    }

    #[track_caller]
    pub(crate) fn stop(&self, query: &Value) {
        assert_eq!(self.send("DELETE", &format!("queries/{}", query["id"]), "").status, 204);
    }

    #[track_caller]
    pub(crate) fn set_failed(&self, node: &str, failed: bool) -> Value {
        self.post("topology/failures", &serde_json::json!({"node": node, "failed": failed}), 200)
    }

    /// The plan JSON of a running query.
    #[track_caller]
    pub(crate) fn plan_of(&self, query: &Value) -> Value {
        self.get(&format!("placements/q{}/plan", query["id"]))
    }

    /// Sends only the head of a request, whose body has this length.
    pub(crate) fn announce(&self, route: &str, length: usize) -> TcpStream {
        let mut connection = TcpStream::connect(&self.address).unwrap();
        connection.set_read_timeout(Some(PATIENCE)).unwrap();
        let head = "Host: localhost\r\nConnection: close\r\nExpect: 100-continue";
        write!(connection, "{route} HTTP/1.1\r\n{head}\r\nContent-Length: {length}\r\n\r\n")
            .unwrap();
        connection
    }

    /// The data of each event, as it comes.
    pub(crate) fn events(&self) -> impl Iterator<Item = Value> + use<> {
        let response = self.agent.run(self.request("GET", "events").body(()).unwrap()).unwrap();
        let lines = BufReader::new(response.into_body().into_reader()).lines();
        lines.filter_map(|line| serde_json::from_str(line.unwrap().strip_prefix("data:")?).ok())
    }
}

impl Answer {
    #[track_caller]
    pub(crate) fn json(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text);
        assert_eq!(self.headers["content-type"], "application/json");
        serde_json::from_str(&self.text).unwrap()
    }

    /// The message of an error, which must have the one shape.
    #[track_caller]
    pub(crate) fn error(&self, status: u16, code: &str) -> String {
        let error = &self.json(status)["error"];
        let keys: Vec<_> = error.as_object().unwrap().keys().collect();
        assert_eq!(keys, ["code", "message", "refusal", "span"]);
        assert_eq!(error["code"], code, "{error}");
        error["message"].as_str().unwrap().to_owned()
    }
}

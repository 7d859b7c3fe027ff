//! Real servers on loopback, and certificates for them. `scripts/test` installs the programs.

// Each test program uses a different part.
#![allow(dead_code)]

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use tempfile::{TempDir, tempdir};

const START_TIME: Duration = Duration::from_secs(60);
/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;

/// Below the ports that the system gives out, so that no connection takes it before its server starts.
pub(crate) fn free_port() -> u16 {
    static GIVEN: std::sync::atomic::AtomicU16 = std::sync::atomic::AtomicU16::new(0);
    let first = 12_000 + (std::process::id() % 10) as u16 * 2000;
    let next = || first + GIVEN.fetch_add(1, std::sync::atomic::Ordering::Relaxed) % 2000;
    let is_free = |&port: &u16| TcpListener::bind(("127.0.0.1", port)).is_ok();
    std::iter::repeat_with(next).take(2000).find(is_free).unwrap()
}

#[track_caller]
fn output(command: &mut Command) -> Result<String, String> {
    let output =
        command.output().unwrap_or_else(|it| panic!("{command:?}: {it}; scripts/test installs it"));
    let [out, error] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    if output.status.success() { Ok(out) } else { Err(error) }
}

/// `ca.pem`, and `server` and `client` with `.pem` and `.key`, which it has signed for loopback.
pub(crate) struct Certificates(TempDir);

impl Certificates {
    pub(crate) fn new() -> Self {
        let folder = tempdir().unwrap();
        let signed = "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1";
        for (name, flags) in [("ca", ""), ("server", signed), ("client", signed)] {
            let new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
            let words =
                format!("{new} -subj /CN={name} -keyout {name}.key -out {name}.pem {flags}");
            output(Command::new("openssl").current_dir(&folder).args(words.split_whitespace()))
                .unwrap();
        }
        Self(folder)
    }

    pub(crate) fn path(&self, name: &str) -> String {
        self.0.path().join(name).to_str().unwrap().to_owned()
    }
}

/// A process with a folder and a port of its own.
pub(crate) struct Daemon {
    command: Command,
    process: Option<Child>,
    /// One that also ends its children.
    signal: &'static str,
    pub(crate) port: u16,
    folder: TempDir,
}

impl Daemon {
    fn new(mut command: Command, folder: TempDir, port: u16, signal: &'static str) -> Self {
        let log = fs::File::create(folder.path().join("log")).unwrap();
        command.current_dir(&folder).stdout(log.try_clone().unwrap()).stderr(log);
        let mut daemon = Self { command, process: None, signal, port, folder };
        daemon.start();
        daemon
    }

    pub(crate) fn start(&mut self) {
        let process = self.command.spawn();
        self.process = Some(
            process
                .unwrap_or_else(|it| panic!("{:?}: {it}; scripts/test installs it", self.command)),
        );
        self.wait_until(|| TcpStream::connect(("127.0.0.1", self.port)).is_ok());
    }

    pub(crate) fn wait_until(&self, mut is_ready: impl FnMut() -> bool) {
        let started = Instant::now();
        while !is_ready() {
            assert!(
                started.elapsed() < START_TIME,
                "{}",
                fs::read_to_string(self.folder.path().join("log")).unwrap()
            );
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    /// As in a crash.
    pub(crate) fn stop(&mut self) {
        if let Some(mut process) = self.process.take() {
            _ = Command::new("sh")
                .args(["-c", &format!("kill -{} {}", self.signal, process.id())])
                .status();
            _ = process.wait();
        }
    }

    /// The answer to a GET, with these parameters, as JSON.
    pub(crate) fn ask(&self, path: &str, parameters: &[(&str, &str)]) -> serde_json::Value {
        let agent: ureq::Agent =
            ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build().into();
        let request = agent
            .get(format!("http://127.0.0.1:{}{path}", self.port))
            .query_pairs(parameters.to_vec());
        let text = request.call().and_then(|answer| answer.into_body().read_to_string());
        serde_json::from_str(&text.unwrap_or_default()).unwrap_or_default()
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.stop();
    }
}

/// The user `ingest`, whose password is `ingest's word`, owns the database `iot`.
pub(crate) struct PostgreSql(pub(crate) Daemon);

/// Debian keeps the server's programs off the path.
fn postgres_program(name: &str) -> PathBuf {
    let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    versions
        .map(|it| it.path().join("bin").join(name))
        .filter(|it| it.exists())
        .max()
        .unwrap_or(name.into())
}

impl PostgreSql {
    pub(crate) fn new(tls: Option<&Certificates>) -> Self {
        let (folder, port) = (tempdir().unwrap(), free_port());
        let owner = (folder.path().metadata().unwrap().uid() == 0).then_some(NOBODY);
        chown(&folder, owner, owner).unwrap();
        let program = |name| {
            let mut command = Command::new(postgres_program(name));
            owner.inspect(|&owner| _ = command.uid(owner).gid(owner));
            command.current_dir(&folder);
            command
        };
        let flags = "-D data -U admin --no-sync --no-locale -E UTF8 --auth-local trust --auth-host scram-sha-256";
        output(program("initdb").args(flags.split(' '))).unwrap();
        let mut server = program("postgres");
        server
            .args(["-D", "data", "-h", "127.0.0.1", "-p", &port.to_string(), "-k"])
            .arg(folder.path());
        if let Some(certificates) = tls {
            for (from, to) in [("server.pem", "data/server.crt"), ("server.key", "data/server.key")]
            {
                let to = folder.path().join(to);
                fs::copy(certificates.path(from), &to).and(chown(&to, owner, owner)).unwrap();
                fs::set_permissions(to, PermissionsExt::from_mode(0o600)).unwrap();
            }
            server.args(["-c", "ssl=on"]);
        }
        let server = Self(Daemon::new(server, folder, port, "QUIT"));
        server.0.wait_until(|| {
            server.psql("postgres", "CREATE USER ingest PASSWORD 'ingest''s word'").is_ok()
        });
        server.psql("postgres", "CREATE DATABASE iot OWNER ingest").unwrap();
        server
    }

    /// Of the database `iot`, with the password.
    pub(crate) fn url(&self) -> String {
        format!("postgresql://ingest:ingest%27s%20word@127.0.0.1:{}/iot", self.0.port)
    }

    fn psql(&self, database: &str, sql: &str) -> Result<String, String> {
        let mut client = Command::new(postgres_program("psql"));
        client
            .env("PGTZ", "UTC")
            .env("PGCLIENTENCODING", "UTF8")
            .arg("-h")
            .arg(self.0.folder.path());
        output(client.args([
            "-XqAt",
            "-p",
            &self.0.port.to_string(),
            "-U",
            "admin",
            "-d",
            database,
            "-c",
            sql,
        ]))
    }

    /// Each row with `|` between its cells. The error is the server's.
    pub(crate) fn try_ask(&self, sql: &str) -> Result<Vec<String>, String> {
        Ok(self.psql("iot", sql)?.lines().map(str::to_owned).collect())
    }

    #[track_caller]
    pub(crate) fn ask(&self, sql: &str) -> Vec<String> {
        self.try_ask(sql).unwrap()
    }
}

/// It has the database `iot`, and the user `ada` with the password `word`.
pub(crate) fn influxdb() -> Daemon {
    let (folder, port) = (tempdir().unwrap(), free_port());
    let settings = format!(
        "reporting-enabled = false\nreporting-disabled = true\nbind-address = '127.0.0.1:{}'\n\
         [meta]\ndir = 'meta'\n[data]\ndir = 'data'\nwal-dir = 'wal'\n[monitor]\nstore-enabled = false\n\
         [http]\nbind-address = '127.0.0.1:{port}'\nauth-enabled = true\n",
        free_port()
    );
    let mut command = Command::new("influxd");
    command.arg("-config").arg(written(folder.path(), &settings));
    let server = Daemon::new(command, folder, port, "KILL");
    let user = [("q", "CREATE USER ada WITH PASSWORD 'word' WITH ALL PRIVILEGES")];
    server.wait_until(|| server.ask("/query", &user)["results"].is_array());
    server.ask("/query", &[("q", "CREATE DATABASE iot"), ("u", "ada"), ("p", "word")]);
    server
}

/// It scrapes one port.
pub(crate) fn prometheus(target: u16) -> Daemon {
    let (folder, port) = (tempdir().unwrap(), free_port());
    let job = format!(
        "{{job_name: results, scrape_interval: 1s, static_configs: [{{targets: ['127.0.0.1:{target}']}}]}}"
    );
    let mut command = Command::new("prometheus");
    command.arg("--config.file").arg(written(folder.path(), &format!("scrape_configs: [{job}]")));
    command.args(["--storage.tsdb.path=data", &format!("--web.listen-address=127.0.0.1:{port}")]);
    Daemon::new(command, folder, port, "KILL")
}

fn written(folder: &Path, settings: &str) -> PathBuf {
    fs::write(folder.join("settings"), settings).unwrap();
    folder.join("settings")
}

//! A real Mosquitto on loopback, and its own clients.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use tempfile::{TempDir, tempdir};

use crate::servers::Certificates;

const START_TIME: Duration = Duration::from_secs(60);

pub(crate) struct Mosquitto {
    folder: TempDir,
    pub(crate) port: u16,
    process: Option<Child>,
}

impl Mosquitto {
    pub(crate) fn new(settings: &str) -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        // Without a limit on its queue, Mosquitto 2.0.11 hangs up after each message that it refuses.
        let usual = "log_type subscribe\nmax_queued_messages 1000000\nset_tcp_nodelay true";
        let mut broker = Self { folder: tempdir().unwrap(), port, process: None };
        let settings = format!("listener {port} 127.0.0.1\n{usual}\n{settings}\n");
        fs::write(broker.folder.path().join("settings"), settings).unwrap();
        broker.start();
        broker
    }

    /// Over TLS, for the users that `rights` names. Ada's password is `ada's word`.
    pub(crate) fn secured(certificates: &Certificates, rights: &str, settings: &str) -> Self {
        let [ca, cert, key, passwords, acl] =
            ["ca.pem", "server.pem", "server.key", "passwords", "acl"]
                .map(|it| certificates.path(it));
        fs::write(&acl, rights).and(fs::write(&passwords, "")).unwrap();
        for user in rights.lines().filter_map(|line| line.strip_prefix("user ")) {
            let mut add = Command::new("mosquitto_passwd");
            assert!(
                add.args(["-b", &passwords, user, &format!("{user}'s word")])
                    .status()
                    .unwrap()
                    .success()
            );
        }
        // Started by root, it would otherwise become a user who cannot read these files.
        let files = format!(
            "cafile {ca}\ncertfile {cert}\nkeyfile {key}\npassword_file {passwords}\nacl_file {acl}"
        );
        Self::new(&format!("user root\n{files}\n{settings}"))
    }

    pub(crate) fn start(&mut self) {
        let spawn = |program| {
            let log = fs::File::create(self.folder.path().join("log")).unwrap();
            Command::new(program)
                .arg("-c")
                .arg(self.folder.path().join("settings"))
                .stderr(log)
                .spawn()
        };
        let process = spawn("mosquitto").or_else(|_| spawn("/usr/sbin/mosquitto"));
        self.process = Some(process.expect("this test needs Mosquitto; scripts/test installs it"));
        let started = Instant::now();
        while TcpStream::connect(("127.0.0.1", self.port)).is_err() {
            assert!(started.elapsed() < START_TIME, "Mosquitto does not listen");
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    pub(crate) fn stop(&mut self) {
        if let Some(mut process) = self.process.take() {
            _ = process.kill();
            _ = process.wait();
        }
    }

    /// To a topic that starts like this.
    pub(crate) fn has_subscriber(&self, topic: &str) -> bool {
        self.subscribers(topic) > 0
    }

    pub(crate) fn subscribers(&self, topic: &str) -> usize {
        fs::read_to_string(self.folder.path().join("log"))
            .unwrap()
            .matches(&format!(" 1 {topic}"))
            .count()
    }

    pub(crate) fn client(&self, program: &str, topic: &str) -> Command {
        let mut command = Command::new(program);
        command.args(["-h", "127.0.0.1", "-p", &self.port.to_string(), "-q", "1", "-t", topic]);
        command
    }
}

impl Drop for Mosquitto {
    fn drop(&mut self) {
        self.stop();
    }
}

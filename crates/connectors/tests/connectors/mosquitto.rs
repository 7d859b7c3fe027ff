//! A real Mosquitto on loopback, and its own clients.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use tempfile::{TempDir, tempdir};

const START_TIME: Duration = Duration::from_secs(60);

pub(crate) struct Mosquitto {
    folder: TempDir,
    pub(crate) port: u16,
    process: Option<Child>,
}

impl Mosquitto {
    pub(crate) fn new(settings: &str) -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let usual = "log_type subscribe\nmax_queued_messages 0\nset_tcp_nodelay true";
        let mut broker = Self { folder: tempdir().unwrap(), port, process: None };
        let settings = format!("listener {port} 127.0.0.1\n{usual}\n{settings}\n");
        fs::write(broker.folder.path().join("settings"), settings).unwrap();
        broker.start();
        broker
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
        fs::read_to_string(self.folder.path().join("log")).unwrap().contains(&format!(" 1 {topic}"))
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

//! Zenoh's sessions. Left to itself it would multicast, and listen on every interface.

use std::io::Write;
use std::net::{SocketAddr, TcpListener};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tributary_protocol::is_address;
use zenoh::{Config, Session, Wait};

use crate::error::{Error, Result};
use crate::settings::{Identity, Settings};

const USER: &str = "worker";
/// Another program may take a free port before Zenoh does.
const PORT_TRIES: usize = 5;

/// What all of a worker's sessions have in common.
pub(super) struct Credentials {
    /// The token, in a form that Zenoh's password file can hold.
    password: Option<String>,
    authority: Option<PathBuf>,
    identity: Option<Identity>,
}

/// Any text as part of a key or a password.
pub(super) fn hex(text: &str) -> String {
    text.bytes().map(|byte| format!("{byte:02x}")).collect()
}

impl Credentials {
    pub(super) fn of(settings: &Settings) -> Self {
        let (authority, identity) = (settings.authority.clone(), settings.identity.clone());
        Self { password: settings.token.as_deref().map(hex), authority, identity }
    }

    /// The session that other workers connect to, and its address.
    pub(super) fn listen(&self, wanted: SocketAddr) -> Result<(Session, SocketAddr)> {
        let refused =
            |why: &dyn std::fmt::Display| Error(format!("cannot listen on {wanted}: {why}"));
        // Zenoh reads passwords only from a file, and only as it opens. Nobody else can read this one.
        let passwords = self.password.as_ref().map(|password| {
            let mut file = tempfile::NamedTempFile::new()?;
            writeln!(file, "{USER}:{password}").map(|()| file)
        });
        let passwords = passwords.transpose().map_err(|error: std::io::Error| refused(&error))?;
        let mut tries = 0;
        loop {
            let free = TcpListener::bind(wanted).and_then(|listener| listener.local_addr());
            let address =
                free.map_err(|it| refused(&format!("{it}; choose another with --listen")))?;
            let mut config = self.config("router", passwords.as_ref().map(|file| file.path()));
            config["listen"] = json!({"endpoints": [self.endpoint(&address.to_string())]});
            tries += 1;
            match open(&config) {
                Ok(session) => return Ok((session, address)),
                Err(error) if wanted.port() != 0 || tries == PORT_TRIES => {
                    return Err(refused(&error));
                }
                Err(_) => {}
            }
        }
    }

    /// A session to another worker. Once it is open, it reconnects by itself.
    pub(super) fn connect(&self, address: &str) -> Result<Session> {
        if !is_address(address) {
            return Err(Error(format!("{address:?} is not HOST:PORT")));
        }
        let mut config = self.config("client", None);
        let retry = json!({"period_init_ms": 100, "period_max_ms": 500});
        config["connect"] = json!({"endpoints": [self.endpoint(address)], "retry": retry});
        open(&config)
    }

    /// A worker with a certificate talks to no other without TLS.
    fn endpoint(&self, address: &str) -> String {
        format!("{}/{address}", if self.identity.is_some() { "tls" } else { "tcp" })
    }

    fn config(&self, mode: &str, passwords: Option<&Path>) -> Value {
        let (identity, user) = (self.identity.as_ref(), self.password.as_ref().map(|_| USER));
        // A put that waits for long on a frozen peer holds up the process's other sessions. It is
        // dropped instead, and its channel sends it again.
        let congestion =
            json!({"drop": {"wait_before_drop": 300_000}, "block": {"wait_before_close": 500_000}});
        json!({
            "mode": mode,
            "listen": {"endpoints": []},
            "scouting": {"multicast": {"enabled": false}, "gossip": {"enabled": false}},
            "timestamping": {"enabled": false},
            "transport": {
                "unicast": {"open_timeout": 3000, "accept_pending": 1000, "max_sessions": 10_000},
                "auth": {"usrpwd": {"user": user, "password": self.password, "dictionary_file": passwords.map(Path::to_string_lossy)}},
                "link": {
                    "tx": {"queue": {"size": {"data": 16}, "congestion_control": congestion}},
                    "rx": {"max_message_size": 64 << 20},
                    "tls": {
                        "root_ca_certificate": self.authority.as_deref().map(Path::to_string_lossy),
                        "listen_certificate": identity.map(|it| it.certificate.to_string_lossy()),
                        "listen_private_key": identity.map(|it| it.key.to_string_lossy()),
                    },
                },
            },
        })
    }
}

fn open(config: &Value) -> Result<Session> {
    Config::from_json5(&config.to_string()).and_then(|it| zenoh::open(it).wait()).map_err(plain)
}

/// Zenoh's errors end in the places in its source that they passed.
pub(super) fn plain(error: zenoh::Error) -> Error {
    let text = error.to_string();
    Error::new(text.split(" at /").next().unwrap_or(&text).trim())
}

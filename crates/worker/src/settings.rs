//! What the operator chooses for a worker.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use tributary_connectors::Printing;
use tributary_connectors::trust::Trust;
use tributary_protocol::Joining;

use crate::error::{Error, Result};

/// The size of a worker's journals together, unless the operator says otherwise.
pub const USUAL_JOURNAL_BYTES: u64 = 2 << 30;

/// How a worker starts.
#[derive(Clone)]
pub struct Settings {
    /// The URL or the `HOST:PORT` of the coordinator, and of each standby.
    pub coordinators: Vec<String>,
    /// Where it says over HTTP how it is.
    pub health: Option<SocketAddr>,
    /// Whether it reaches the coordinator and HTTP sinks through the proxy that the environment names.
    pub uses_proxy: bool,
    /// Whether the system's certificates may sign, in place of the public ones that are built in.
    pub trusts_system: bool,
    /// Its node's id.
    pub node: String,
    /// Where it takes rows from other workers. Port 0 picks a free one.
    pub listen: SocketAddr,
    /// The `HOST:PORT` at which they reach it, if not there.
    pub advertise: Option<String>,
    /// Nodes that it reaches at another `HOST:PORT` than they advertise.
    pub reach: Vec<(String, String)>,
    /// Replaces the topology's.
    pub slots: Option<u32>,
    /// Replaces the topology's.
    pub capacity: Option<f64>,
    /// How to add its node, if the topology lacks it.
    pub joining: Option<Joining>,
    /// What it shows the coordinator and other workers, and demands of those.
    pub token: Option<String>,
    /// The certificates, in PEM, that the coordinator's and other workers' must be signed by.
    pub authority: Option<PathBuf>,
    /// With it, rows travel over TLS.
    pub identity: Option<Identity>,
    /// The only folder in which it opens files.
    pub files: Option<PathBuf>,
    /// The folder that has a file for each secret.
    pub secrets: Option<PathBuf>,
    /// The folder for its identity, its journals and its last orders. Without one it runs from memory.
    pub data: Option<PathBuf>,
    /// The most that its journals take there.
    pub journal_bytes: u64,
    /// How often it speaks while it has nothing to say.
    pub heartbeat: Duration,
    /// Whether its queries end with it, so that nothing need be kept for a successor.
    pub is_transient: bool,
    /// How its sinks print.
    pub printing: Printing,
}

impl Settings {
    /// Nothing stands for the public authorities.
    pub(crate) fn trust(&self) -> Result<Option<Trust>> {
        let mut own = self.authority.as_deref().map(Trust::in_file).transpose().map_err(Error)?;
        if self.trusts_system {
            let system = Some(Trust::of_system()).filter(|it| !it.roots.is_empty());
            let system = system.ok_or_else(|| {
                Error::new("the system has no certificates; install them, or set SSL_CERT_FILE")
            })?;
            own.get_or_insert_default().roots.extend(system.roots);
        }
        Ok(own)
    }
}

/// Two files in PEM.
#[derive(Clone)]
pub struct Identity {
    /// A certificate for the host that the worker advertises.
    pub certificate: PathBuf,
    /// Its private key.
    pub key: PathBuf,
}

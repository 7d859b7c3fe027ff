//! `tributary worker`.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use clap::Args;
use tributary_protocol::Joining;
use tributary_worker::{Identity, Printing, Settings, USUAL_JOURNAL_BYTES, Worker};

use super::serve::{TOKEN_VARIABLE, WORKER_TOKEN_VARIABLE, address, log_as_json, token};
use crate::console::Console;
use crate::failure::{Failure, Verdict};
use crate::flags::seconds;

#[derive(Args, Clone)]
pub(crate) struct Flags {
    /// The URL that `tributary serve` prints, or its HOST:PORT; repeat it for standbys
    #[arg(long, value_name = "ADDR", required = true)]
    coordinator: Vec<String>,

    /// The node of the topology that this worker is
    #[arg(long, allow_hyphen_values = true)]
    id: String,

    /// Where to take rows from other workers; port 0 picks a free one. Any address but loopback needs a token
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:0", value_parser = address)]
    listen: SocketAddr,

    /// Where other workers reach this one [default: where it listens]
    #[arg(long, value_name = "HOST:PORT", value_parser = host_and_port)]
    advertise: Option<String>,

    /// Answer GET /health and /ready over HTTP at this address
    #[arg(long, value_name = "ADDR", value_parser = address)]
    health: Option<SocketAddr>,

    /// Reach a node at another address than it advertises, as through a tunnel; may be repeated
    #[arg(long, value_name = "ID=HOST:PORT", value_parser = reach)]
    reach: Vec<(String, String)>,

    /// The most operators that may be placed here [default: the topology's]
    #[arg(long, value_name = "N")]
    slots: Option<u32>,

    /// The most rows per second that may arrive here [default: the topology's]
    #[arg(long, value_name = "ROWS", value_parser = amount)]
    capacity: Option<f64>,

    /// Look for sources' and sinks' files under this folder, and open none outside it [default: beside the scenario]
    #[arg(long, value_name = "DIR")]
    files: Option<PathBuf>,

    /// Look for each {secret: NAME} in the file NAME of this folder, unless $TRIBUTARY_SECRET_NAME is set
    #[arg(long, value_name = "DIR")]
    secrets: Option<PathBuf>,

    /// Keep its identity, its last orders and a journal of each live source in this folder, so that no row is lost with the process [default: run from memory]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,

    /// The most that its journals take together, in bytes or with a unit such as MB or GiB [default: 2GiB]
    #[arg(long, value_name = "SIZE", requires = "data", value_parser = size)]
    journal_size: Option<u64>,

    /// How often it speaks while it is idle, to the coordinator and to its peers. It counts as gone after five times that
    #[arg(long, value_name = "SECONDS", default_value = "0.5", value_parser = seconds(0.5..=3600.0))]
    heartbeat: Duration,

    #[command(flatten)]
    joining: JoiningFlags,

    #[command(flatten)]
    access: AccessFlags,

    /// For `tributary run`: log nothing, and stop when standard input closes
    #[arg(long, hide = true)]
    supervised: bool,

    /// For `tributary run`: print rows without their query's name
    #[arg(long, hide = true)]
    unlabelled: bool,

    /// For `tributary run`: print rows to standard error
    #[arg(long, hide = true)]
    print_to_stderr: bool,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Joining as a new node")]
struct JoiningFlags {
    /// A link from this node, with its latency; may be repeated
    #[arg(long, value_name = "ID[=MS]", value_parser = link)]
    link_to: Vec<(String, Option<f64>)>,

    /// A link to this node, with its latency; may be repeated
    #[arg(long, value_name = "ID[=MS]", value_parser = link)]
    link_from: Vec<(String, Option<f64>)>,

    /// Its coordinates in milliseconds
    #[arg(long, value_name = "X,Y", value_delimiter = ',', allow_hyphen_values = true, value_parser = number)]
    position: Vec<f64>,

    /// Its tier; it becomes one of that tier's sources
    #[arg(long, value_name = "NAME")]
    tier: Option<String>,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Access")]
struct AccessFlags {
    /// Show the token in this file, and demand it of other workers [default: $TRIBUTARY_WORKER_TOKEN, or $TRIBUTARY_TOKEN]
    #[arg(long, value_name = "FILE")]
    worker_token_file: Option<PathBuf>,

    /// Trust these certificates (PEM) to sign the coordinator's and other workers' [default: the public ones]
    #[arg(long, value_name = "FILE")]
    tls_ca: Option<PathBuf>,

    /// Trust the system's certificates to sign them, or those of $SSL_CERT_FILE, beside any of --tls-ca
    #[arg(long)]
    system_certs: bool,

    /// Reach the coordinator and HTTP sinks through the proxy of $HTTPS_PROXY, $HTTP_PROXY or $ALL_PROXY, except for $NO_PROXY
    #[arg(long)]
    system_proxy: bool,

    /// Send and take rows over TLS only, with this certificate (PEM) for the advertised host
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,

    /// The certificate's private key (PEM)
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
}

fn number(text: &str) -> Result<f64, &'static str> {
    text.trim().parse().ok().filter(|it: &f64| it.is_finite()).ok_or("write a number")
}

fn amount(text: &str) -> Result<f64, &'static str> {
    number(text).ok().filter(|&it| it >= 0.0).ok_or("write a number from 0 up")
}

fn size(text: &str) -> Result<u64, &'static str> {
    let bytes =
        parse_size::parse_size(text).ok().filter(|bytes| (1_000_000..1 << 60).contains(bytes));
    bytes.ok_or("write a size from 1MB up, as in 500MB or 2GiB")
}

fn link(text: &str) -> Result<(String, Option<f64>), &'static str> {
    match text.rsplit_once('=') {
        Some((id, latency_ms)) => Ok((id.to_owned(), Some(amount(latency_ms)?))),
        None => Ok((text.to_owned(), None)),
    }
}

fn host_and_port(text: &str) -> Result<String, &'static str> {
    let is_sound = tributary_protocol::is_address(text);
    is_sound.then(|| text.to_owned()).ok_or("write HOST:PORT, as in gateway.example.org:7471")
}

fn reach(text: &str) -> Result<(String, String), &'static str> {
    let (id, address) = text.rsplit_once('=').ok_or("write ID=HOST:PORT")?;
    Ok((id.to_owned(), host_and_port(address)?))
}

pub(crate) fn run(flags: &Flags, console: &Console) -> Result<Verdict, Failure> {
    let settings = flags.clone().settings(console)?;
    let stop = stop_on_signal()?;
    console.finish();
    if flags.supervised {
        let stop = stop.clone();
        // The pipe closes however the parent ends, so no worker outlives it.
        std::thread::spawn(move || {
            drop(std::io::copy(&mut std::io::stdin(), &mut std::io::sink()));
            stop.store(true, Ordering::Release);
        });
    } else {
        log_as_json();
    }
    Worker::bind(settings)?.run(&stop)?;
    Ok(Verdict::Valid)
}

/// A flag that SIGINT and SIGTERM set.
pub(super) fn stop_on_signal() -> Result<Arc<AtomicBool>, Failure> {
    let stop = Arc::new(AtomicBool::new(false));
    let flag = stop.clone();
    ctrlc::set_handler(move || flag.store(true, Ordering::Release))?;
    Ok(stop)
}

impl Flags {
    fn settings(self, console: &Console) -> Result<Settings, Failure> {
        let AccessFlags {
            worker_token_file,
            tls_ca,
            system_certs,
            system_proxy,
            tls_cert,
            tls_key,
        } = self.access;
        let own = token(worker_token_file.as_deref(), WORKER_TOKEN_VARIABLE, console)?;
        let token = own.or(token(None, TOKEN_VARIABLE, console)?);
        let JoiningFlags { link_to, link_from, position, tier } = self.joining;
        let joining = Joining { tier, position, links_to: link_to, links_from: link_from };
        Ok(Settings {
            coordinators: self.coordinator,
            health: self.health,
            uses_proxy: system_proxy,
            trusts_system: system_certs,
            node: self.id,
            listen: self.listen,
            advertise: self.advertise,
            reach: self.reach,
            slots: self.slots,
            capacity: self.capacity,
            joining: (joining != Joining::default()).then_some(joining),
            token,
            authority: tls_ca,
            identity: tls_cert.zip(tls_key).map(|(certificate, key)| Identity { certificate, key }),
            files: self.files,
            secrets: self.secrets,
            data: self.data,
            journal_bytes: self.journal_size.unwrap_or(USUAL_JOURNAL_BYTES),
            heartbeat: self.heartbeat,
            is_transient: self.supervised,
            printing: Printing { is_labelled: !self.unlabelled, to_stderr: self.print_to_stderr },
        })
    }
}

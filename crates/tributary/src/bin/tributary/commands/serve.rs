//! `tributary serve` and `tributary demo`.

use std::net::{SocketAddr, ToSocketAddrs};
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use clap::Args;
use tributary::Limits;
use tributary_coordinator::{
    Access, Allowed, ApiError, Candidate, CatalogPlace, Coordinator, Server, Settings,
    SharedCatalog, Source, SourceFile, Tls, USUAL_WORKER_TIMEOUT,
};

use crate::console::Console;
use crate::failure::{Failure, Verdict};
use crate::flags::{LimitFlags, TableFlags, seconds};
use crate::{input, queries};

const READ_TOKEN_VARIABLE: &str = "TRIBUTARY_READ_TOKEN";
pub(crate) const TOKEN_VARIABLE: &str = "TRIBUTARY_TOKEN";
pub(super) const WORKER_TOKEN_VARIABLE: &str = "TRIBUTARY_WORKER_TOKEN";
const USUAL_DATA: &str = "tributary-data";
const RIDE_SHARING: &str = include_str!("../../../../../../examples/ride-sharing.yaml");

#[derive(Args)]
pub(crate) struct Flags {
    /// The topology to serve [default: the catalog's, or one that is uploaded later]
    topology: Option<PathBuf>,

    /// Submit this query, or those of @FILE, unless the catalog has it; may be repeated
    #[arg(long, value_name = "SQL|@FILE", allow_hyphen_values = true)]
    query: Vec<String>,

    #[command(flatten)]
    server: ServerFlags,

    #[command(flatten)]
    table: TableFlags,

    #[command(flatten)]
    limits: LimitFlags,
}

#[derive(Args)]
pub(crate) struct DemoFlags {
    /// Start no workers [default: one for each node, if this build has them, and without TLS or --catalog]
    #[arg(long, help_heading = "Workers")]
    no_workers: bool,

    #[command(flatten)]
    server: ServerFlags,
}

#[derive(Args)]
pub(crate) struct ServerFlags {
    /// Where to listen; port 0 picks a free one. Any address but loopback needs a token
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7470", value_parser = address)]
    listen: SocketAddr,

    #[command(flatten)]
    catalog: CatalogFlags,

    /// Place at most this many queries or trees at once
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u16).range(1..=256))]
    planners: u16,

    /// Move a query to a fresh placement that lowers its mean latency by this much [default: only on request]
    #[arg(long, value_name = "MS", value_parser = gain)]
    min_gain: Option<f64>,

    /// With --min-gain: how long the gain must last first; it doubles with each move within an hour
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = seconds(0.0..=86_400.0), requires = "min_gain")]
    hold_down: Duration,

    /// Take a worker for dead after this long without a report [default: 2.5]
    #[arg(long, value_name = "SECONDS", value_parser = seconds(1.0..=3600.0), help_heading = "Workers")]
    worker_timeout: Option<Duration>,

    /// Have workers delay what they send by the topology's latencies
    #[arg(long, help_heading = "Workers")]
    emulate_latency: bool,

    /// Demand the bearer token in this file from workers [default: $TRIBUTARY_WORKER_TOKEN, or the ordinary token]
    #[arg(long, value_name = "FILE", help_heading = "Workers")]
    worker_token_file: Option<PathBuf>,

    /// Speak HTTPS, with the certificate chain in this PEM file
    #[arg(long, value_name = "FILE", requires = "tls_key", help_heading = "Access")]
    tls_cert: Option<PathBuf>,

    /// The certificate's private key, as PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert", help_heading = "Access")]
    tls_key: Option<PathBuf>,

    /// Demand this bearer token; other users of the machine can see it [default: $TRIBUTARY_TOKEN]
    #[arg(long, help_heading = "Access")]
    token: Option<String>,

    /// Demand the bearer token in this file
    #[arg(long, value_name = "FILE", conflicts_with = "token", help_heading = "Access")]
    token_file: Option<PathBuf>,

    /// Also take the token in this file, for reading and dry runs only [default: $TRIBUTARY_READ_TOKEN]
    #[arg(long, value_name = "FILE", help_heading = "Access")]
    read_token_file: Option<PathBuf>,

    /// Also answer under this host name; may be repeated
    #[arg(long, value_name = "NAME", help_heading = "Access")]
    allow_host: Vec<String>,

    /// Let uploaded scenarios name files under this folder [default: none]
    #[arg(long, value_name = "DIR", help_heading = "Access")]
    allow_files: Option<PathBuf>,

    /// Let uploaded scenarios name this address; may be repeated [default: none]
    #[arg(long, value_name = "HOST:PORT", help_heading = "Access")]
    allow_address: Vec<String>,
}

#[derive(Args)]
pub(crate) struct CatalogFlags {
    /// The catalog's folder [default: tributary-data; demo keeps nothing]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,

    /// The catalog in PostgreSQL, as postgresql://USER@HOST/DATABASE, with the password in $PGPASSWORD. Of several coordinators on it, one leads
    #[arg(long, value_name = "URL", conflicts_with = "data")]
    catalog: Option<String>,
}

impl CatalogFlags {
    pub(super) fn place(&self) -> Result<CatalogPlace, Failure> {
        Ok(match &self.catalog {
            Some(url) => CatalogPlace::Shared(SharedCatalog::at(url)?.into()),
            None => CatalogPlace::Folder(self.data.clone().unwrap_or(USUAL_DATA.into())),
        })
    }
}

fn gain(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|ms| (0.0..=1e12).contains(ms))
        .ok_or("write a number of milliseconds, from 0 to 1e12")
}

pub(super) fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let first = text.to_socket_addrs().ok().and_then(|mut all| all.next());
    first.ok_or("write HOST:PORT, as in 127.0.0.1:7470")
}

pub(crate) fn run(flags: &Flags, console: &Console) -> Result<Verdict, Failure> {
    let limits = flags.limits.over(Limits::new())?;
    let queries = queries::flags::given(&flags.query, console)?;
    let mut start = match &flags.topology {
        Some(path) => Some(Start::read(path, &flags.table, console)?),
        None if flags.table.are_given() => {
            return Err(Failure("the flags for reading a topology need a TOPOLOGY".to_owned()));
        }
        None => None,
    };
    // A standby needs its files long after its start. They may be gone by then, and a fault should show now.
    if let Some(Start { source, path, .. }) =
        start.as_mut().filter(|_| flags.server.catalog.catalog.is_some())
    {
        source.load_tables(&|table| input::table_beside(path, table, console))?;
    }
    let (queries, own_console) =
        (Vec::from_iter(queries.iter().map(|it| it.sql().to_owned())), console.clone());
    let prepare = move |coordinator: &Coordinator| {
        start.iter().try_for_each(|it| it.give_to(coordinator, &own_console))?;
        queries.iter().try_for_each(|sql| coordinator.ensure_query(sql))
    };
    flags.server.serve((Some(flags.server.catalog.place()?), limits, false), prepare, console)
}

pub(crate) fn demo(
    DemoFlags { no_workers, server: flags }: &DemoFlags,
    console: &Console,
) -> Result<Verdict, Failure> {
    let starts_workers = cfg!(feature = "runtime")
        && !no_workers
        && flags.tls_cert.is_none()
        && flags.catalog.catalog.is_none();
    let is_kept = flags.catalog.data.is_some() || flags.catalog.catalog.is_some();
    let prepare = |coordinator: &Coordinator| {
        let topology =
            SourceFile { name: "ride-sharing.yaml".to_owned(), bytes: RIDE_SHARING.into() };
        coordinator.adopt(Source::new(topology), None, &|table| Err(format!("there is no {table}")))
    };
    flags.serve(
        (is_kept.then(|| flags.catalog.place()).transpose()?, Limits::new(), starts_workers),
        prepare,
        console,
    )
}

/// The operator's own topology.
pub(crate) struct Start {
    source: Source,
    path: PathBuf,
    /// Paths of sources and sinks start beside the file that has the streams.
    folder: Option<PathBuf>,
}

impl Start {
    pub(crate) fn read(
        path: &Path,
        flags: &TableFlags,
        console: &Console,
    ) -> Result<Self, Failure> {
        let with_streams = std::path::absolute(flags.streams.as_deref().unwrap_or(path))?;
        let folder = with_streams.parent().map(|it| it.canonicalize().unwrap_or(it.to_owned()));
        Ok(Self { source: source(path, flags, console)?, path: path.to_owned(), folder })
    }

    pub(crate) fn give_to(
        &self,
        coordinator: &Coordinator,
        console: &Console,
    ) -> Result<(), ApiError> {
        let load = |table: &str| input::table_beside(&self.path, table, console);
        coordinator.adopt(self.source.clone(), self.folder.as_deref(), &load)
    }
}

fn file(path: &Path, console: &Console) -> Result<SourceFile, Failure> {
    input::read(path, console).map(|(name, bytes)| SourceFile { name, bytes })
}

pub(crate) fn source(
    path: &Path,
    flags: &TableFlags,
    console: &Console,
) -> Result<Source, Failure> {
    input::at_most_one_dash(&flags.inputs(path))?;
    if flags.rtt.len() > 1 {
        return Err(Failure(
            "a coordinator starts from one --rtt, and its workers go on measuring; give the latest"
                .into(),
        ));
    }
    let read = |path: &Path| file(path, console);
    let beside = |path: &Option<PathBuf>| path.as_deref().map(read).transpose();
    Ok(Source {
        links: beside(&flags.links)?,
        streams: beside(&flags.streams)?,
        rtt: beside(&flags.rtt.first().cloned())?,
        options: flags.options(),
        sink: flags.sink.clone(),
        ..Source::new(read(path)?)
    })
}

impl ServerFlags {
    /// Takes the address first, so that a refused one leaves no catalog behind.
    /// `prepare` gets each coordinator that leads, before it answers.
    fn serve(
        &self,
        (place, limits, starts_workers): (Option<CatalogPlace>, Limits, bool),
        prepare: impl Fn(&Coordinator) -> Result<(), ApiError> + Send + 'static,
        console: &Console,
    ) -> Result<Verdict, Failure> {
        let own = match &self.token {
            Some(token) => Some(token.clone()),
            None => token(self.token_file.as_deref(), TOKEN_VARIABLE, console)?,
        };
        let workers = token(self.worker_token_file.as_deref(), WORKER_TOKEN_VARIABLE, console)?;
        let crew_token = workers.clone().or(own.clone()).unwrap_or_default();
        let access = Access::new(own, &self.allow_host)?.for_workers(workers)?;
        let access = access.for_readers(token(
            self.read_token_file.as_deref(),
            READ_TOKEN_VARIABLE,
            console,
        )?)?;
        let allowed = Allowed::new(self.allow_files.as_deref(), self.allow_address.clone())?;
        let mut server = Server::bind(self.listen, access)?.catching_signals()?;
        if let Some((chain, key)) = self.tls_cert.as_ref().zip(self.tls_key.as_ref()) {
            server = server.secured(Tls::new(&file(chain, console)?, &file(key, console)?)?);
        }
        console.finish();
        log_as_json();
        let mut settings = Settings {
            data: None,
            limits,
            allowed,
            planners: self.planners.into(),
            worker_timeout: self.worker_timeout.unwrap_or(USUAL_WORKER_TIMEOUT),
            emulate_latency: self.emulate_latency,
        };
        let (min_gain, hold_down) = (self.min_gain, self.hold_down);
        let prepare = move |coordinator: Coordinator| {
            match prepare(&coordinator) {
                Err(problem) if coordinator.has_taken_over => coordinator.leads_without(&problem),
                other => other?,
            }
            Ok(min_gain.into_iter().fold(coordinator, |it, ms| it.improving(ms, hold_down)))
        };
        let (mut coordinator, candidate) = match place {
            Some(CatalogPlace::Shared(catalog)) => {
                let mut candidate = Candidate::new(settings, *catalog, prepare);
                (candidate.first()?, Some(candidate))
            }
            other => {
                settings.data =
                    if let Some(CatalogPlace::Folder(path)) = other { Some(path) } else { None };
                (prepare(Coordinator::open(settings)?)?, None)
            }
        };
        console.result(&format!("Listening on {}", server.url()), false)?;
        coordinator.starts_workers = starts_workers;
        let (coordinator, url, (stop, stopped)) =
            (Arc::new(coordinator), server.local_url(), mpsc::channel());
        std::thread::scope(|threads| {
            if starts_workers {
                let coordinator = coordinator.clone();
                threads.spawn(move || {
                    if let Err(Failure(cause)) =
                        super::keep_staffed(&coordinator, (&url, &crew_token), &stopped)
                    {
                        console.say("warning", &cause);
                    }
                });
            }
            server.run(coordinator, candidate);
            drop(stop);
        });
        Ok(Verdict::Valid)
    }
}

/// The one in a file, or else the one in a variable.
pub(crate) fn token(
    path: Option<&Path>,
    variable: &str,
    console: &Console,
) -> Result<Option<String>, Failure> {
    let Some(path) = path else {
        return Ok(std::env::var_os(variable).map(|it| it.display().to_string()));
    };
    let (name, bytes) = input::read_short(path, console)?;
    Ok(Some(tributary_text::decode::decode_text(&name, bytes)?.trim().to_owned()))
}

pub(super) fn log_as_json() {
    let logs = tracing_subscriber::fmt().json().flatten_event(true).with_target(false);
    // With standard error closed there is nobody left to tell.
    logs.with_writer(std::io::stderr).log_internal_errors(false).init();
}

//! `tributary serve` and `tributary demo`.

use std::net::{SocketAddr, ToSocketAddrs};
use std::path::{Path, PathBuf};

use clap::Args;
use tributary::Limits;
use tributary_coordinator::{Access, Allowed, Coordinator, Server, Settings, Source, SourceFile};

use crate::console::Console;
use crate::failure::{Failure, Verdict};
use crate::flags::{LimitFlags, TableFlags};
use crate::{input, queries};

const TOKEN_VARIABLE: &str = "TRIBUTARY_TOKEN";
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
pub(crate) struct ServerFlags {
    /// Where to listen; port 0 picks a free one. Any address but loopback needs a token
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7470", value_parser = address)]
    listen: SocketAddr,

    /// The catalog's folder [default: tributary-data; demo keeps nothing]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,

    /// Place at most this many queries or trees at once
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u16).range(1..=256))]
    planners: u16,

    /// Demand this bearer token; other users of the machine can see it [default: $TRIBUTARY_TOKEN]
    #[arg(long, help_heading = "Access")]
    token: Option<String>,

    /// Demand the bearer token in this file
    #[arg(long, value_name = "FILE", conflicts_with = "token", help_heading = "Access")]
    token_file: Option<PathBuf>,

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

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let first = text.to_socket_addrs().ok().and_then(|mut all| all.next());
    first.ok_or("write HOST:PORT, as in 127.0.0.1:7470")
}

pub(crate) fn run(flags: &Flags, console: &Console) -> Result<Verdict, Failure> {
    let limits = flags.limits.over(Limits::new())?;
    let queries = queries::flags::given(&flags.query, console)?;
    let source = match &flags.topology {
        Some(path) => Some(source(path, &flags.table, console)?),
        None if flags.table.are_given() => {
            return Err(Failure("the flags for reading a topology need a TOPOLOGY".to_owned()));
        }
        None => None,
    };
    let data = flags.server.data.clone().unwrap_or(USUAL_DATA.into());
    let (server, coordinator) = flags.server.open(Some(data), limits, console)?;
    if let Some((source, path)) = source.zip(flags.topology.as_ref()) {
        coordinator.adopt(source, &|table| input::table_beside(path, table, console))?;
    }
    queries.iter().try_for_each(|query| coordinator.ensure_query(query.sql()))?;
    listen(server, coordinator, console)
}

pub(crate) fn demo(flags: &ServerFlags, console: &Console) -> Result<Verdict, Failure> {
    let (server, coordinator) = flags.open(flags.data.clone(), Limits::new(), console)?;
    let topology = SourceFile { name: "ride-sharing.yaml".to_owned(), bytes: RIDE_SHARING.into() };
    coordinator.adopt(Source::new(topology), &|table| Err(format!("there is no {table}")))?;
    listen(server, coordinator, console)
}

fn listen(server: Server, coordinator: Coordinator, console: &Console) -> Result<Verdict, Failure> {
    console.result(&format!("Listening on http://{}", server.address()), false)?;
    server.run(coordinator);
    Ok(Verdict::Valid)
}

fn source(path: &Path, flags: &TableFlags, console: &Console) -> Result<Source, Failure> {
    input::at_most_one_dash(&flags.inputs(path))?;
    let read =
        |path: &Path| input::read(path, console).map(|(name, bytes)| SourceFile { name, bytes });
    let beside = |path: &Option<PathBuf>| path.as_deref().map(read).transpose();
    Ok(Source {
        links: beside(&flags.links)?,
        streams: beside(&flags.streams)?,
        rtt: beside(&flags.rtt)?,
        options: flags.options(),
        sink: flags.sink.clone(),
        ..Source::new(read(path)?)
    })
}

impl ServerFlags {
    /// Takes the address first, so that a refused one leaves no catalog behind.
    fn open(
        &self,
        data: Option<PathBuf>,
        limits: Limits,
        console: &Console,
    ) -> Result<(Server, Coordinator), Failure> {
        let access = Access::new(self.token(console)?, &self.allow_host)?;
        let allowed = Allowed::new(self.allow_files.as_deref(), self.allow_address.clone())?;
        let server = Server::bind(self.listen, access)?;
        console.finish();
        let logs = tracing_subscriber::fmt().json().flatten_event(true).with_target(false);
        // With standard error closed there is nobody left to tell.
        logs.with_writer(std::io::stderr).log_internal_errors(false).init();
        let settings = Settings { data, limits, allowed, planners: self.planners.into() };
        Ok((server, Coordinator::open(settings)?))
    }

    fn token(&self, console: &Console) -> Result<Option<String>, Failure> {
        let Some(path) = &self.token_file else {
            let inherited = || std::env::var_os(TOKEN_VARIABLE).map(|it| it.display().to_string());
            return Ok(self.token.clone().or_else(inherited));
        };
        let (name, bytes) = input::read(path, console)?;
        Ok(Some(tributary_formats::decode_text(&name, bytes)?.trim().to_owned()))
    }
}

//! `tributary run`: a coordinator in this process, and a worker process for each node.

pub(super) mod crew;
mod sinks;
mod summary;
mod watch;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use tributary::{Catalog, Limits, ScenarioFile, Strategy};
use tributary_coordinator::{
    Access, Allowed, Coordinator, PlanRequest, Server, Settings, USUAL_WORKER_TIMEOUT,
};
use tributary_engine::Choice;
use tributary_formats::Contents;
use tributary_model::Columns;
use tributary_model::wording::{count, counted, quoted};
use tributary_protocol::OnMissing;

use self::crew::{Briefing, Crew, MAX_NODES};
use self::watch::{Ending, Watch, Watched};
use super::serve::{self, WORKER_TOKEN_VARIABLE};
use crate::console::Console;
use crate::failure::{Failure, Verdict};
use crate::flags::{LimitFlags, TableFlags, seconds};
use crate::input;
use crate::queries::choice::{choices, policy_file, tree_strategies};
use crate::queries::flags::{Overrides, QueryFlags, needs_a_query};

#[derive(Args)]
#[command(mut_arg("no_query", |flag| flag.hide(true)))]
pub(crate) struct Flags {
    /// A scenario or a NebulaStream topology, or - for standard input
    scenario: PathBuf,

    /// A policy, or wedge, nemo-sgd or optimal [default: each query's own policy, or hierarchical]
    #[arg(long, value_parser = choices(&[Strategy::Wedge, Strategy::NemoSgd, Strategy::Optimal]))]
    strategy: Option<Choice>,

    /// Place the queries under the policy in this file; see `tributary policies`
    #[arg(long, value_name = "FILE", conflicts_with = "strategy")]
    policy: Option<PathBuf>,

    /// What places the trees of a policy with the rule aggregation-tree [default: wedge]
    #[arg(long, value_name = "NAME", value_parser = tree_strategies())]
    tree_strategy: Option<Strategy>,

    /// Seed of every random choice of the placement
    #[arg(long, default_value_t = 0)]
    seed: u64,

    /// Stop after this long [default: when all sources have ended]
    #[arg(long = "for", value_name = "SECONDS", value_parser = seconds(0.001..=1e9))]
    duration: Option<Duration>,

    /// What windows do about a source that is missing: go on and say so, wait for it, or go on and be written again when it is back [default: the query's own, or proceed]
    #[arg(long, value_name = "WHAT", value_parser = on_missing())]
    on_missing: Option<OnMissing>,

    /// Delay what crosses a link by the topology's latency
    #[arg(long)]
    emulate_latency: bool,

    /// Where the coordinator serves its page and its API, on loopback; port 0 picks a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:0", value_parser = loopback)]
    listen: SocketAddr,

    /// Have the workers look for each {secret: NAME} in the file NAME of this folder
    #[arg(long, value_name = "DIR")]
    secrets: Option<PathBuf>,

    /// Print the summary as one JSON object; printed rows then go to standard error
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    queries: QueryFlags,

    #[command(flatten)]
    limits: LimitFlags,

    #[command(flatten)]
    table: TableFlags,
}

fn on_missing() -> impl TypedValueParser<Value = OnMissing> {
    PossibleValuesParser::new(OnMissing::NAMES)
        .map(|name| OnMissing::named(&name).unwrap_or_default())
}

fn loopback(text: &str) -> Result<SocketAddr, &'static str> {
    let address = Some(serve::address(text)?).filter(|it| it.ip().to_canonical().is_loopback());
    address.ok_or(
        "`run` stays on this machine; across hosts use `tributary serve` and `tributary worker`",
    )
}

pub(crate) fn run(flags: &Flags, console: &Console) -> Result<Verdict, Failure> {
    let mut coordinator = flags.coordinator(console)?;
    coordinator.starts_workers = true;
    let file = coordinator.topology_file()?;
    input::tell_assumptions(&file, console);
    Contents::of(&file)
        .connections
        .warnings()
        .iter()
        .for_each(|warning| console.say("warning", warning));
    let nodes = node_ids(&file)?;
    let mut queries = Vec::new();
    for request in flags.requests(&coordinator, file, console)? {
        let name = request.name.clone().unwrap_or_default();
        match coordinator.submit_query(request) {
            Ok(id) => {
                coordinator.warnings_of(id).iter().for_each(|it| console.say("warning", it));
                queries.push(Watched::new(id, name));
            }
            Err(problem) if problem.is_refusal() => {
                console.say("error", &format!("the query {}: {problem}", quoted(&name)));
                return Ok(Verdict::Invalid);
            }
            Err(problem) => return Err(problem.into()),
        }
    }
    sinks::settle(
        &mut queries,
        &coordinator,
        flags.table.streams.as_ref().unwrap_or(&flags.scenario),
    )?;

    let stop = super::worker::stop_on_signal()?;
    let token = serve::token(None, WORKER_TOKEN_VARIABLE, console)?.map_or_else(new_token, Ok)?;
    let server =
        Server::bind(flags.listen, Access::new(None, &[])?.for_workers(Some(token.clone()))?)?;
    let url = server.url();
    let coordinator = Arc::new(coordinator);
    let serving = server.spawn(coordinator.clone());
    console.finish();
    console
        .say("note", &format!("starting {}; watch them at {url}", counted(nodes.len(), "worker")));
    let briefing = Briefing {
        url: &url,
        token: &token,
        is_labelled: queries.len() > 1,
        prints_to_stderr: flags.json,
        secrets: flags.secrets.as_deref(),
        is_quiet: false,
    };
    let mut crew = Crew::start(&nodes, &briefing)?;
    let mut watch = Watch::new(coordinator, queries);
    let ending = watch.until_the_end((&mut crew, &briefing), flags.duration, &stop, console);
    watch.let_pages_catch_up(&stop);
    // Workers that leave would be taken for failures.
    drop(serving);
    drop(crew);

    if let Ending::Failed(message) = ending {
        return Err(Failure(message));
    }
    let text =
        if flags.json { summary::json(&watch, &ending) } else { summary::text(&watch, &ending) };
    console.result(&text, false)?;
    summary::unread_source(&watch).map_or(Ok(()), |problem| Err(Failure(problem)))?;
    Ok(Verdict::of(!matches!(ending, Ending::Stuck(_))))
}

fn node_ids(file: &ScenarioFile) -> Result<Vec<String>, Failure> {
    let ids = &Columns::of(file.table().topology()).ids;
    if ids.len() > MAX_NODES {
        return Err(Failure(format!(
            "`run` starts a process for each node, and takes {MAX_NODES} at most; this topology has {}. Use `tributary serve` with workers on several hosts",
            count(ids.len())
        )));
    }
    Ok((0..ids.len()).map(|at| ids.get(at).to_owned()).collect())
}

/// Other users of the machine can reach loopback too.
pub(super) fn new_token() -> Result<String, Failure> {
    let half =
        || getrandom::u64().map_err(|error| Failure(format!("cannot make a token: {error}")));
    Ok(format!("{:016x}{:016x}", half()?, half()?))
}

impl Flags {
    fn coordinator(&self, console: &Console) -> Result<Coordinator, Failure> {
        let coordinator = Coordinator::open(Settings {
            data: None,
            limits: self.limits.over(Limits::new())?,
            allowed: Allowed::new(None, Vec::new())?,
            planners: 1,
            worker_timeout: USUAL_WORKER_TIMEOUT,
            emulate_latency: self.emulate_latency,
        })?;
        serve::Start::read(&self.scenario, &self.table, console)?.give_to(&coordinator, console)?;
        Ok(coordinator)
    }

    /// The queries as `place` would see them.
    fn requests(
        &self,
        coordinator: &Coordinator,
        file: ScenarioFile,
        console: &Console,
    ) -> Result<Vec<PlanRequest>, Failure> {
        if !self.queries.has_queries(&file) {
            return Err(needs_a_query("`run`"));
        }
        let own = |path: &PathBuf| policy_file(path, &mut Catalog::new(), console);
        let policy = self.policy.as_ref().map(own).transpose()?;
        let overrides =
            Overrides { sink: self.table.sink.as_deref(), policy: policy.as_ref(), catalog: None };
        let queries = self.queries.queries(&file, console)?;
        let own = Contents::of(&file).queries.iter().filter(|_| self.queries.query.is_empty());
        let mut on_missing = own.map(|it| it.on_missing).collect::<Vec<_>>().into_iter();
        let problem = self.queries.problem(queries, file, overrides, console)?;
        let requests = problem.queries().map(|(record, policy)| {
            let strategy = match &self.strategy {
                Some(named) => named.name().to_owned(),
                None => coordinator.ensure_policy(policy)?,
            };
            let request = PlanRequest {
                query: Some(record.sql.clone()),
                strategy: Some(strategy),
                tree_strategy: self.tree_strategy.map(|it| it.name().to_owned()),
                name: record.name.clone(),
                selectivity: record.selectivity,
                pins: Some(record.pins.clone()),
                sink: record.sink.clone().filter(|_| record.overrides_into),
                seed: Some(self.seed),
                on_missing: self.on_missing.or(on_missing.next().flatten()),
                ..PlanRequest::default()
            };
            Ok(request.requiring(record.requirements))
        });
        requests.collect()
    }
}

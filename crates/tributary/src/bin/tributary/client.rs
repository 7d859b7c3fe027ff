//! A typed client for a coordinator's API. Of several coordinators it finds the one that leads.

use std::cell::Cell;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::Args;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tributary_connectors::trust::{Trust, with_remedy};
use tributary_coordinator::{Execution, ExecutionDetail};
use tributary_model::spelling::suggestion;
use tributary_model::wording::{listed, quoted};
use tributary_protocol::coordinator_url;
use ureq::Agent;
use ureq::http::Request;

use crate::commands::serve::{TOKEN_VARIABLE, token};
use crate::console::Console;
use crate::failure::Failure;

const CONNECT_TIME: Duration = Duration::from_secs(5);
/// For a coordinator to say whether it leads.
const PROBE_TIME: Duration = Duration::from_secs(3);
/// For a read. A write may place many queries, and takes as long as it takes.
const READ_TIME: Duration = Duration::from_secs(60);
/// For a standby to take over.
const ELECTION_TIME: Duration = Duration::from_secs(10);
const MAX_ANSWER_BYTES: u64 = 1 << 30;

#[derive(Args)]
#[command(next_help_heading = "Reaching the coordinator")]
pub(crate) struct ClientFlags {
    /// The URL that `tributary serve` prints, or its HOST:PORT; repeat it for standbys
    #[arg(
        long,
        value_name = "ADDR",
        env = "TRIBUTARY_COORDINATOR",
        hide_env_values = true,
        value_delimiter = ',',
        required = true
    )]
    coordinator: Vec<String>,

    /// Show the token in this file [default: $TRIBUTARY_TOKEN]
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,

    /// Trust these certificates (PEM) to sign the coordinator's [default: the system's]
    #[arg(long, value_name = "FILE")]
    tls_ca: Option<PathBuf>,

    /// Go through the proxy of $HTTPS_PROXY, $HTTP_PROXY or $ALL_PROXY, except for $NO_PROXY
    #[arg(long)]
    system_proxy: bool,
}

pub(crate) struct Client {
    agent: Agent,
    urls: Vec<String>,
    /// The position of the one that led at the last look.
    leader: Cell<Option<usize>>,
    authorization: Option<String>,
}

/// An answer's error, or why there is no answer.
#[derive(Deserialize)]
pub(crate) struct Problem {
    pub(crate) code: String,
    message: String,
    refusal: Option<Refusal>,
}

#[derive(Deserialize)]
struct Refusal {
    remedy: String,
}

/// A submitted query.
#[derive(Deserialize)]
pub(crate) struct Query {
    pub(crate) id: u64,
    pub(crate) name: String,
    pub(crate) query: String,
    pub(crate) strategy: String,
    /// Why it has no placement.
    pub(crate) error: Option<Problem>,
    pub(crate) execution: Execution,
}

#[derive(Deserialize)]
pub(crate) struct Worker {
    pub(crate) node: String,
    pub(crate) state: String,
}

impl ClientFlags {
    pub(crate) fn client(&self, console: &Console) -> Result<Client, Failure> {
        let url = |given: &String| coordinator_url(given, self.tls_ca.is_some()).map_err(Failure);
        let urls: Vec<_> = self.coordinator.iter().map(url).collect::<Result<_, _>>()?;
        let trust = match &self.tls_ca {
            Some(file) => Trust::in_file(file).map_err(Failure)?,
            None if urls.iter().any(|it| it.starts_with("https")) => Trust::of_system(),
            None => Trust::default(),
        };
        let proxy = ureq::Proxy::try_from_env().filter(|_| self.system_proxy);
        Client::new(
            urls,
            token(self.token_file.as_deref(), TOKEN_VARIABLE, console)?,
            (&trust, proxy),
        )
    }
}

impl Client {
    pub(crate) fn new(
        urls: Vec<String>,
        token: Option<String>,
        (trust, proxy): (&Trust, Option<ureq::Proxy>),
    ) -> Result<Self, Failure> {
        let config =
            Agent::config_builder().http_status_as_error(false).max_redirects(0).proxy(proxy);
        let agent = config
            .timeout_connect(Some(CONNECT_TIME))
            .tls_config(trust.for_http().map_err(Failure)?)
            .build()
            .into();
        let authorization = token.map(|it| format!("Bearer {}", it.trim()));
        Ok(Self { agent, urls, leader: Cell::new(None), authorization })
    }

    /// The URL of the one that has answered last.
    pub(crate) fn url(&self) -> &str {
        &self.urls[self.leader.get().unwrap_or(0)]
    }

    pub(crate) fn queries(&self) -> Result<Vec<Query>, Problem> {
        #[derive(Deserialize)]
        struct Queries {
            queries: Vec<Query>,
        }
        self.call("GET", "queries", &[]).map(|it: Queries| it.queries)
    }

    pub(crate) fn workers(&self) -> Result<Vec<Worker>, Problem> {
        #[derive(Deserialize)]
        struct Workers {
            workers: Vec<Worker>,
        }
        self.call("GET", "workers", &[]).map(|it: Workers| it.workers)
    }

    pub(crate) fn execution(&self, id: u64) -> Result<ExecutionDetail, Problem> {
        self.call("GET", &format!("queries/{id}/execution"), &[])
    }

    /// The one query with this name, or else with this id.
    pub(crate) fn find(&self, wanted: &str) -> Result<Query, Failure> {
        let is_meant = |it: &Query| match wanted.strip_prefix("id:") {
            Some(id) if it.name != wanted => id.parse() == Ok(it.id),
            _ => it.name == wanted || wanted.parse() == Ok(it.id),
        };
        let (named, others): (Vec<_>, Vec<_>) = self.queries()?.into_iter().partition(is_meant);
        let ids = Vec::from_iter(named.iter().map(|it| format!("id:{}", it.id)));
        if ids.len() > 1 {
            return Err(Failure(format!(
                "{} queries go by {}; give one of their ids: {}",
                ids.len(),
                quoted(wanted),
                ids.join(", ")
            )));
        }
        let names = || others.iter().map(|it| it.name.as_str());
        let known = if others.is_empty() { "none".to_owned() } else { listed(names()) };
        let missing = format!(
            "there is no query {}{}; the coordinator has {known}",
            quoted(wanted),
            suggestion(wanted, names())
        );
        named.into_iter().next().ok_or(Failure(missing))
    }

    /// Asks the leader. `path` is under `/api/v1`. A write is sent again only if it is known not to be stored.
    pub(crate) fn call<T: DeserializeOwned>(
        &self,
        method: &str,
        path: &str,
        body: &[u8],
    ) -> Result<T, Problem> {
        let (started, is_read) = (Instant::now(), method == "GET");
        loop {
            let was_known = self.leader.get().is_some();
            let answer = self
                .find_leader()
                .and_then(|at| self.ask(at, (method, path, body), is_read.then_some(READ_TIME)));
            match answer {
                Err(it) if it.code == "standby" && started.elapsed() < ELECTION_TIME => {}
                Err(it) if it.code == "unreachable" && is_read && was_known => {}
                other => return other,
            }
            self.leader.set(None);
            std::thread::sleep(Duration::from_millis(200));
        }
    }

    fn find_leader(&self) -> Result<usize, Problem> {
        let mut problems = Vec::new();
        let mut leads = |&at: &usize| {
            let probe =
                || self.ask::<serde::de::IgnoredAny>(at, ("GET", "ready", &[]), Some(PROBE_TIME));
            self.urls.len() == 1 || probe().map_err(|it| problems.push(it)).is_ok()
        };
        self.leader.set(self.leader.get().or_else(|| (0..self.urls.len()).find(&mut leads)));
        self.leader.get().ok_or_else(|| {
            let code = if problems.iter().any(|it| it.code == "standby") {
                "standby"
            } else {
                "unreachable"
            };
            let each = problems.iter().zip(&self.urls).map(|(it, url)| {
                if it.code == "standby" { format!("{url} stands by") } else { it.message.clone() }
            });
            Problem::new(code, format!("no coordinator leads: {}", Vec::from_iter(each).join("; ")))
        })
    }

    fn ask<T: DeserializeOwned>(
        &self,
        at: usize,
        (method, path, body): (&str, &str, &[u8]),
        patience: Option<Duration>,
    ) -> Result<T, Problem> {
        let url = &self.urls[at];
        let unreachable = |cause: &dyn std::fmt::Display| {
            let cause = with_remedy(cause.to_string()).replace("ca: FILE", "--tls-ca FILE");
            Problem::new("unreachable", format!("cannot reach the coordinator at {url}: {cause}"))
        };
        let request = Request::builder().method(method).uri(format!("{url}/api/v1/{path}"));
        let request =
            self.authorization.iter().fold(request, |it, value| it.header("authorization", value));
        let request = request.body(body).map_err(|_| {
            Problem::new("unauthorized", "a token has only ASCII characters, and no space".into())
        })?;
        let request = self.agent.configure_request(request).timeout_global(patience).build();
        let mut answer = match method {
            "POST" | "PUT" => self.agent.run(request),
            _ => self.agent.run(request.map(drop)),
        }
        .map_err(|it| unreachable(&it))?;
        let bytes = answer
            .body_mut()
            .with_config()
            .limit(MAX_ANSWER_BYTES)
            .read_to_vec()
            .map_err(|it| unreachable(&it))?;
        let status = answer.status();
        let foreign = |_| {
            Problem::new(
                "foreign",
                format!(
                    "{url} answers with status {}, and not as a coordinator of this release does",
                    status.as_u16()
                ),
            )
        };
        if status.is_success() {
            return serde_json::from_slice(if bytes.is_empty() { b"null" } else { &bytes })
                .map_err(foreign);
        }
        #[derive(Deserialize)]
        struct ErrorBody {
            error: Problem,
        }
        Err(serde_json::from_slice(&bytes).map_or_else(foreign, |it: ErrorBody| it.error))
    }
}

impl Problem {
    fn new(code: &str, message: String) -> Self {
        Self { code: code.to_owned(), message, refusal: None }
    }

    /// With what would help.
    pub(crate) fn in_words(&self) -> String {
        match &self.refusal {
            Some(Refusal { remedy }) => format!("{}. {remedy}", self.message),
            None if self.code == "unauthorized" => {
                "the token is missing or wrong; give --token-file FILE, or set TRIBUTARY_TOKEN"
                    .to_owned()
            }
            None => self.message.clone(),
        }
    }
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self(problem.in_words())
    }
}

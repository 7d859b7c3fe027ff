//! Who may ask: the token, and the checks that keep a foreign web page out.

use std::net::IpAddr;

use axum::http::uri::Authority;
use axum::http::{HeaderMap, header};
use subtle::ConstantTimeEq;
use tributary_model::wording::quoted;

use crate::error::{Code, Result, bad_input};

/// What a request must show.
#[derive(Clone)]
pub struct Access {
    token: Option<String>,
    worker_token: Option<String>,
    read_token: Option<String>,
    /// Whether the server speaks TLS, so that its own page has no `http` origin.
    pub(crate) is_secure: bool,
    /// Names beside `localhost`, without a port.
    hosts: Vec<String>,
}

impl Access {
    /// Demands the token, if there is one, and also answers under these host names.
    pub fn new(token: Option<String>, hosts: &[String]) -> Result<Self> {
        let token = token.map(checked).transpose()?;
        let name = |host: &String| {
            let problem = || bad_input(format!("{} is not a host name", quoted(host)));
            host_of(host).ok_or_else(problem)
        };
        let hosts = hosts.iter().map(name).collect::<Result<_>>()?;
        Ok(Self { token, worker_token: None, read_token: None, is_secure: false, hosts })
    }

    /// Demands a token of its own from workers, which is good for nothing else.
    pub fn for_workers(self, token: Option<String>) -> Result<Self> {
        Ok(Self { worker_token: token.map(checked).transpose()?, ..self })
    }

    /// Also takes a token that is good only for reading and for dry runs.
    pub fn for_readers(self, token: Option<String>) -> Result<Self> {
        let read_token = token.map(checked).transpose()?;
        if read_token.is_some()
            && (self.token.is_none() || [&self.token, &self.worker_token].contains(&&read_token))
        {
            return Err(bad_input(
                "a read-only token needs an ordinary token beside it, and must differ from the others",
            ));
        }
        Ok(Self { read_token, ..self })
    }

    pub(crate) fn needs_token(&self) -> bool {
        self.token.is_some()
    }

    /// A page that has pointed its own name at this server still sends that name.
    pub(crate) fn check_host(&self, headers: &HeaderMap) -> Result<()> {
        let given = text(headers, header::HOST.as_str()).unwrap_or_default();
        let is_own = |host: String| {
            let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
            host == "localhost"
                || self.hosts.contains(&host)
                || address.is_ok_and(|it| it.is_loopback() || self.needs_token())
        };
        if host_of(given).is_some_and(is_own) {
            return Ok(());
        }
        Err(Code::Forbidden.because(format!(
            "this coordinator does not answer as {}; --allow-host NAME adds a name",
            quoted(given)
        )))
    }

    /// A browser says which page a request comes from. Other clients say nothing.
    pub(crate) fn check_origin(&self, headers: &HeaderMap) -> Result<()> {
        let host = text(headers, header::HOST.as_str()).unwrap_or_default();
        let is_own = |origin: &str| {
            let rest = origin.strip_prefix("http://").filter(|_| !self.is_secure);
            let rest = rest.or(origin.strip_prefix("https://"));
            // A proxy may put its own target in the Host header.
            let is_proxy = |rest: &str| self.hosts.iter().any(|it| it.eq_ignore_ascii_case(rest));
            rest.is_some_and(|rest| rest.eq_ignore_ascii_case(host) || is_proxy(rest))
        };
        let context = text(headers, "sec-fetch-site");
        let is_foreign = matches!(context, Some("cross-site" | "same-site"));
        match text(headers, header::ORIGIN.as_str()).is_none_or(is_own) && !is_foreign {
            true => Ok(()),
            false => Err(Code::Forbidden.because("only the coordinator's own page may call it")),
        }
    }

    pub(crate) fn check_token(&self, headers: &HeaderMap, only_reads: bool) -> Result<()> {
        let problem = "the token is missing or wrong; send Authorization: Bearer TOKEN";
        let is_reader = self.read_token.as_ref().is_some_and(|token| shows(headers, token));
        match self.token.as_ref().is_none_or(|token| shows(headers, token))
            || is_reader && only_reads
        {
            true => Ok(()),
            false if is_reader => Err(Code::Forbidden
                .because("this token may only read; a change needs the ordinary one")),
            false => Err(Code::Unauthorized.because(problem)),
        }
    }

    /// No foreign page has a token, so a worker with one may use any name for this server.
    pub(crate) fn check_worker(&self, headers: &HeaderMap) -> Result<()> {
        match self.worker_token.as_ref().or(self.token.as_ref()) {
            Some(token) if shows(headers, token) => Ok(()),
            Some(_) => Err(Code::Unauthorized.because(
                "the worker's token is missing or wrong; give it the coordinator's worker token, or its only token",
            )),
            None => self.check_host(headers).and_then(|()| self.check_origin(headers)),
        }
    }
}

fn checked(token: String) -> Result<String> {
    let fits = (1..=1024).contains(&token.len()) && token.bytes().all(|it| it.is_ascii_graphic());
    let problem = || bad_input("a token has 1 to 1,024 ASCII characters, and no space");
    fits.then_some(token).ok_or_else(problem)
}

fn shows(headers: &HeaderMap, token: &str) -> bool {
    let given = text(headers, header::AUTHORIZATION.as_str()).and_then(|it| it.split_once(' '));
    given.is_some_and(|(scheme, given)| {
        scheme.eq_ignore_ascii_case("bearer")
            && given.trim().as_bytes().ct_eq(token.as_bytes()).into()
    })
}

/// A header that is no text counts as an empty one, not as absent.
fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

fn host_of(authority: &str) -> Option<String> {
    let parsed = authority.parse::<Authority>().ok().filter(|_| !authority.contains('@'))?;
    Some(parsed.host().to_ascii_lowercase())
}

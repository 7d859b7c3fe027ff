//! Who may ask: the token, and the checks that keep a foreign web page out.

use std::net::IpAddr;

use axum::http::uri::Authority;
use axum::http::{HeaderMap, header};
use subtle::ConstantTimeEq;
use tributary_model::text::quoted;

use crate::problem::{Code, Result, bad_input};

/// What a request must show.
pub struct Access {
    token: Option<String>,
    /// Names beside `localhost`, without a port.
    hosts: Vec<String>,
}

impl Access {
    /// Demands the token, if there is one, and also answers under these host names.
    pub fn new(token: Option<String>, hosts: &[String]) -> Result<Self> {
        let fits_a_header = |token: &String| {
            (1..=1024).contains(&token.len()) && token.bytes().all(|it| it.is_ascii_graphic())
        };
        if !token.as_ref().is_none_or(fits_a_header) {
            return Err(bad_input("a token has 1 to 1,024 ASCII characters, and no space"));
        }
        let name = |host: &String| {
            let problem = || bad_input(format!("{} is not a host name", quoted(host)));
            host_of(host).ok_or_else(problem)
        };
        Ok(Self { token, hosts: hosts.iter().map(name).collect::<Result<_>>()? })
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
            let rest = origin.strip_prefix("http://").or(origin.strip_prefix("https://"));
            // A proxy may put its own target in the Host header.
            let is_proxy = |rest: &str| self.hosts.iter().any(|it| it.eq_ignore_ascii_case(rest));
            rest.is_some_and(|rest| rest.eq_ignore_ascii_case(host) || is_proxy(rest))
        };
        let site = text(headers, "sec-fetch-site");
        let is_foreign = matches!(site, Some("cross-site" | "same-site"));
        match text(headers, header::ORIGIN.as_str()).is_none_or(is_own) && !is_foreign {
            true => Ok(()),
            false => Err(Code::Forbidden.because("only the coordinator's own page may call it")),
        }
    }

    pub(crate) fn check_token(&self, headers: &HeaderMap) -> Result<()> {
        let Some(token) = &self.token else { return Ok(()) };
        let given = text(headers, header::AUTHORIZATION.as_str()).and_then(|it| it.split_once(' '));
        let is_right = given.is_some_and(|(scheme, given)| {
            scheme.eq_ignore_ascii_case("bearer")
                && given.trim().as_bytes().ct_eq(token.as_bytes()).into()
        });
        let problem = "the token is missing or wrong; send Authorization: Bearer TOKEN";
        if is_right { Ok(()) } else { Err(Code::Unauthorized.because(problem)) }
    }
}

/// A header that is no text counts as an empty one, not as absent.
fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

fn host_of(authority: &str) -> Option<String> {
    let parsed = authority.parse::<Authority>().ok().filter(|_| !authority.contains('@'))?;
    Some(parsed.host().to_ascii_lowercase())
}

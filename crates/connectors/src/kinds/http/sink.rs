//! POSTs rows to a server, as a JSON list or in InfluxDB's line protocol.

use std::io::Read;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use ureq::Agent;
use ureq::http::HeaderValue;

use super::HttpOutput;
use super::influx::LineProtocol;
use crate::Error;
use crate::kinds::{Groups, OpenSink, Results, Server, Sink, SinkSetup, check_distinct, shortened};
use crate::rows::{Missing, Spelling};
use crate::settings::RowFormat;
use crate::system::{KeepGoing, Notices, Secret, trust_of};

const CONNECT_TIME: Duration = Duration::from_secs(5);
const ANSWER_TIME: Duration = Duration::from_secs(30);
const MAX_ANSWER_BYTES: u64 = 64 << 10;

struct Poster {
    agent: Agent,
    url: String,
    authorization: Option<HeaderValue>,
    /// The secret, and the header that holds it.
    secrets: Vec<Secret>,
    body: Body,
    server: Server,
}

enum Body {
    Json(Spelling),
    Influx(LineProtocol),
}

enum Answer {
    Taken,
    /// For what is in the body.
    Refused(String),
    Later(String),
    /// For the address or the login, so that it would take no row at all.
    Wrong(String),
}

impl OpenSink for HttpOutput {
    fn open(&self, setup: &SinkSetup, notices: Notices) -> Result<Box<dyn Sink>, Error> {
        let (access, server) =
            (&self.access, Server::new(format!("http {}", self.address), notices));
        let secret = access.password.as_deref().or(access.token.as_deref());
        let secret = Secret::named(secret, setup.files)?;
        let value = secret.as_ref().map_or("", Secret::reveal);
        let scheme = if self.measurement.is_some() { "Token" } else { "Bearer" };
        let credentials = match &access.user {
            Some(user) => Some(("Basic", BASE64_STANDARD.encode(format!("{user}:{value}")))),
            None => secret.as_ref().map(|_| (scheme, value.into())),
        };
        let header = credentials.as_ref().map(|(scheme, it)| format!("{scheme} {it}"));
        let header = header.map(HeaderValue::try_from).transpose();
        let mut config = Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .proxy(ureq::Proxy::try_from_env().filter(|_| setup.files.uses_proxy))
            .timeout_connect(Some(CONNECT_TIME))
            .timeout_global(Some(ANSWER_TIME));
        if self.url.starts_with("https") {
            config = config.tls_config(
                trust_of(access, setup.files, setup.folder())?.for_http().map_err(Error)?,
            );
        }
        check_distinct(setup.columns.iter().map(|column| &column.name), "a request")?;
        Ok(Box::new(Poster {
            agent: config.build().into(),
            url: self.url.clone(),
            authorization: header.map_err(|_| server.error("its token has a control character"))?,
            secrets: secret.into_iter().chain(credentials.map(|it| Secret::new(it.1))).collect(),
            body: match &self.measurement {
                Some(name) => Body::Influx(
                    LineProtocol::new(name, &self.url, setup).map_err(|it| server.error(&it))?,
                ),
                None => Body::Json(setup.spelling(RowFormat::JsonLines, Missing::Nowhere)),
            },
            server,
        }))
    }
}

impl Poster {
    fn post(&self, rows: &[String]) -> Answer {
        let (content_type, body) = match self.body {
            Body::Json(_) => ("application/json", format!("[{}]", rows.join(","))),
            Body::Influx(_) => ("text/plain; charset=utf-8", rows.join("\n") + "\n"),
        };
        let mut request = self.agent.post(&self.url).content_type(content_type);
        if let Some(authorization) = &self.authorization {
            request = request.header("authorization", authorization);
        }
        let (status, body) = match request.send(body) {
            Ok(answer) => (answer.status(), answer.into_body()),
            Err(cause) => return Answer::Later(cause.to_string()),
        };
        // The status says enough if the rest does not come.
        let mut words = Vec::new();
        _ = body.into_reader().take(MAX_ANSWER_BYTES).read_to_end(&mut words);
        let words = String::from_utf8_lossy(&words).into_owned();
        let words = self.secrets.iter().fold(words, |words, secret| secret.hidden_in(&words));
        let said = shortened(&format!("it answers {status} {words}"));
        match status.as_u16() {
            200..300 => Answer::Taken,
            408 | 423 | 425 | 429 | 500.. => Answer::Later(said),
            0..=399 | 401 | 403 | 404 | 405 | 407 | 415 => Answer::Wrong(said),
            // InfluxDB answers so whatever the rows are.
            400 if words.contains("database is required") => Answer::Wrong(said),
            _ => Answer::Refused(said),
        }
    }
}

impl Sink for Poster {
    fn write(&mut self, results: &Results, keep_going: KeepGoing) -> Result<u64, Error> {
        let (rows, again) = match &mut self.body {
            Body::Json(spelling) => {
                let rows = spelling.rows(results.batch, results.missing);
                (rows.each().map(str::to_owned).collect(), ", and some may arrive twice")
            }
            Body::Influx(protocol) => (protocol.lines(results, &mut self.server), ""),
        };
        let (mut groups, mut refused) = (Groups::of(&rows), results.batch.num_rows() - rows.len());
        while let Some(group) = groups.next() {
            self.server.wait(keep_going)?;
            match self.post(&rows[group]) {
                Answer::Taken => groups.was_taken(),
                Answer::Refused(cause) => {
                    if let Some(row) = groups.was_refused() {
                        self.server.refuses(&rows[row], &cause);
                        refused += 1;
                    }
                }
                Answer::Later(cause) => {
                    self.server.is_down(&cause, again);
                    continue;
                }
                Answer::Wrong(cause) => {
                    let cause = format!("{cause}; check its url and its login");
                    return Err(self.server.error(&cause));
                }
            }
            self.server.has_answered();
        }
        Ok(refused as u64)
    }
}

//! The connection to the coordinator.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tributary_protocol::{Orders, REPORT_PATH, Report};
use ureq::Agent;
use ureq::http::Uri;
use ureq::tls::{PemItem, RootCerts, TlsConfig, parse_pem};

use crate::error::{Error, Result};
use crate::settings::Settings;

const CONNECT_TIME: Duration = Duration::from_secs(2);
const ANSWER_TIME: Duration = Duration::from_secs(10);
const MAX_ORDERS_BYTES: u64 = 256 << 20;

pub(crate) struct Control {
    agent: Agent,
    /// Without a path.
    url: String,
    authorization: Option<String>,
}

/// Why there are no orders.
pub(crate) enum OrdersError {
    /// It may be back soon.
    Away(Error),
    /// TLS has failed.
    Untrusted(Error),
    /// Another process has this node, or there is no topology yet.
    Conflict(Error),
    Refused(Error),
}

impl Control {
    pub(crate) fn new(settings: &Settings) -> Result<Self> {
        let given = settings.coordinator.trim_end_matches('/');
        let scheme = if settings.authority.is_some() { "https" } else { "http" };
        let url =
            if given.contains("://") { given.to_owned() } else { format!("{scheme}://{given}") };
        let is_sound =
            |uri: Uri| matches!(uri.scheme_str(), Some("http" | "https")) && uri.host().is_some();
        if !url.parse().is_ok_and(is_sound) {
            return Err(Error(format!(
                "{given:?} is no address; write HOST:PORT, or the URL that the coordinator prints"
            )));
        }
        let roots = settings.authority.as_deref().map_or(Ok(RootCerts::WebPki), authority)?;
        #[allow(deprecated, reason = "Zenoh uses ring too, and a second provider is a long build")]
        let ring = Arc::new(rustls::crypto::ring::default_provider());
        let tls = TlsConfig::builder().unversioned_rustls_crypto_provider(ring).root_certs(roots);
        let agent = Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .proxy(None)
            .timeout_connect(Some(CONNECT_TIME))
            .timeout_global(Some(ANSWER_TIME))
            .tls_config(tls.build())
            .build();
        let authorization = settings.token.as_ref().map(|token| format!("Bearer {token}"));
        Ok(Self { agent: agent.into(), url, authorization })
    }

    pub(crate) fn exchange(&self, report: &Report) -> std::result::Result<Orders, OrdersError> {
        let body = serde_json::to_vec(report).map_err(|it| OrdersError::Refused(Error::new(it)))?;
        let mut request = self.agent.post(format!("{}{REPORT_PATH}", self.url));
        if let Some(authorization) = &self.authorization {
            request = request.header("authorization", authorization);
        }
        let answer = request.content_type("application/json").send(&body);
        let mut answer = answer.map_err(|it| self.unreached(&it))?;
        let body = answer.body_mut().with_config().limit(MAX_ORDERS_BYTES).read_to_vec();
        let (body, status) = (body.map_err(|it| self.unreached(&it))?, answer.status().as_u16());
        let url = &self.url;
        let foreign =
            || Error(format!("{url} answers with status {status}, and not as a coordinator does"));
        if status == 200 {
            return serde_json::from_slice(&body).map_err(|_| OrdersError::Refused(foreign()));
        }
        let problem: serde_json::Value = serde_json::from_slice(&body).unwrap_or_default();
        let said = |message| Error(format!("the coordinator refuses this worker: {message}"));
        let error = problem["error"]["message"].as_str().map_or_else(foreign, said);
        Err(match status {
            409 => OrdersError::Conflict(error),
            408 | 429 | 500.. => OrdersError::Away(error),
            _ => OrdersError::Refused(error),
        })
    }

    fn unreached(&self, error: &ureq::Error) -> OrdersError {
        let is_tls = match error {
            ureq::Error::Io(error) => error.get_ref().is_some_and(|it| it.is::<rustls::Error>()),
            other => matches!(other, ureq::Error::Tls(_) | ureq::Error::Rustls(_)),
        };
        let url = &self.url;
        if is_tls {
            OrdersError::Untrusted(Error(format!(
                "TLS with {url} has failed: {error}; --tls-ca names who may sign its certificate"
            )))
        } else {
            OrdersError::Away(Error(format!("cannot reach the coordinator at {url}: {error}")))
        }
    }
}

fn authority(path: &Path) -> Result<RootCerts> {
    let pem =
        std::fs::read(path).map_err(|it| Error(format!("cannot read {}: {it}", path.display())))?;
    let certificates = parse_pem(&pem).filter_map(|item| match item {
        Ok(PemItem::Certificate(certificate)) => Some(certificate),
        _ => None,
    });
    match &certificates.collect::<Vec<_>>()[..] {
        [] => Err(Error(format!("{} holds no certificate in PEM", path.display()))),
        certificates => Ok(RootCerts::new_with_certs(certificates)),
    }
}

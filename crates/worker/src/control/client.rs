//! One exchange with the coordinator, over HTTP.

use std::time::Duration;

use tributary_protocol::{Orders, REPORT_PATH};
use ureq::Agent;
use ureq::http::Uri;
use ureq::tls::{Certificate, RootCerts, TlsConfig};

use crate::error::{Error, Result};
use crate::net::{certificates, provider, steady};
use crate::settings::Settings;

const CONNECT_TIME: Duration = Duration::from_secs(8);
const MAX_ORDERS_BYTES: u64 = 256 << 20;

#[derive(Clone)]
pub(super) struct Client {
    agent: Agent,
    /// Without a path.
    url: String,
    authorization: Option<String>,
}

/// Why there are no orders.
pub(crate) enum OrdersError {
    /// It may be back soon.
    Away(Error),
    /// Its answer had begun to arrive.
    Slow(Error),
    /// A wrong setting, unless this worker has been served before.
    Refused(Error),
    /// Another process has this node, or there is no topology yet.
    Conflict(Error),
    /// The topology lacks its node.
    Unknown(Error),
}

impl Client {
    pub(super) fn new(settings: &Settings) -> Result<Self> {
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
        let roots = match settings.authority.as_deref().map(certificates).transpose()? {
            Some(all) => all.iter().map(|it| Certificate::from_der(it).to_owned()).into(),
            None => RootCerts::WebPki,
        };
        let tls =
            TlsConfig::builder().unversioned_rustls_crypto_provider(provider()).root_certs(roots);
        let agent = Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .proxy(None)
            .timeout_connect(Some(CONNECT_TIME))
            .user_agent("")
            .accept("")
            .tls_config(tls.build())
            .build();
        let authorization = settings.token.as_ref().map(|token| format!("Bearer {token}"));
        Ok(Self { agent: agent.into(), url, authorization })
    }

    pub(super) fn exchange(
        &self,
        body: &[u8],
        patience: Duration,
    ) -> std::result::Result<Orders, OrdersError> {
        let request = self.agent.post(format!("{}{REPORT_PATH}", self.url));
        let mut request = request.config().timeout_global(Some(patience)).build();
        if let Some(authorization) = &self.authorization {
            request = request.header("authorization", authorization);
        }
        let mut answer = request.send(body).map_err(|it| self.unreached(&it))?;
        let body = answer.body_mut().with_config().limit(MAX_ORDERS_BYTES).read_to_vec();
        let url = &self.url;
        let cut_short =
            |cause| OrdersError::Slow(Error(format!("the answer of {url} breaks off: {cause}")));
        let (body, status) = (body.map_err(cut_short)?, answer.status().as_u16());
        let foreign =
            || Error(format!("{url} answers with status {status}, and not as a coordinator does"));
        if status == 200 {
            return serde_json::from_slice(&body).map_err(|_| OrdersError::Refused(foreign()));
        }
        let problem: serde_json::Value = serde_json::from_slice(&body).unwrap_or_default();
        let said = |message| Error(format!("the coordinator refuses this worker: {message}"));
        let message = problem["error"]["message"].as_str();
        let error = message.map_or_else(foreign, said);
        Err(match status {
            404 if message.is_some() => OrdersError::Unknown(error),
            409 if message.is_some() => OrdersError::Conflict(error),
            408 | 429 | 500.. => OrdersError::Away(error),
            _ => OrdersError::Refused(error),
        })
    }

    fn unreached(&self, error: &ureq::Error) -> OrdersError {
        let is_tls = match error {
            ureq::Error::Io(error) => error.get_ref().is_some_and(|it| it.is::<rustls::Error>()),
            other => matches!(other, ureq::Error::Tls(_) | ureq::Error::Rustls(_)),
        };
        let (url, cause) = (&self.url, error.to_string());
        if is_tls && steady(&cause) != cause {
            // A machine that has just booted may not know the time yet.
            OrdersError::Away(Error(format!("TLS with {url} has failed: {}", steady(&cause))))
        } else if is_tls {
            OrdersError::Refused(Error(format!(
                "TLS with {url} has failed: {cause}; --tls-ca names who may sign its certificate"
            )))
        } else {
            OrdersError::Away(Error(format!("cannot reach the coordinator at {url}: {cause}")))
        }
    }
}

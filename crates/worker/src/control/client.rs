//! One exchange with the coordinator, over HTTP.

use std::time::Duration;

use tributary_connectors::trust::provider;
use tributary_protocol::{Orders, REPORT_PATH};
use ureq::Agent;

use ureq::tls::TlsConfig;

use crate::error::{Error, Result};
use crate::net::steady;
use crate::settings::Settings;

const CONNECT_TIME: Duration = Duration::from_secs(8);
const MAX_ORDERS_BYTES: u64 = 256 << 20;

#[derive(Clone)]
pub(super) struct Client {
    agent: Agent,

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
        let public = TlsConfig::builder().unversioned_rustls_crypto_provider(provider()).build();
        let tls = settings.trust()?.map_or(Ok(public), |it| it.for_http()).map_err(Error)?;
        let agent = Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .proxy(ureq::Proxy::try_from_env().filter(|_| settings.uses_proxy))
            .timeout_connect(Some(CONNECT_TIME))
            .user_agent("")
            .accept("")
            .tls_config(tls)
            .build();
        let authorization = settings.token.as_ref().map(|token| format!("Bearer {token}"));
        Ok(Self { agent: agent.into(), authorization })
    }

    pub(super) fn exchange(
        &self,
        (url, body): (&str, &[u8]),
        patience: Duration,
    ) -> std::result::Result<Orders, OrdersError> {
        let request = self.agent.post(format!("{url}{REPORT_PATH}"));
        let mut request = request.config().timeout_global(Some(patience)).build();
        if let Some(authorization) = &self.authorization {
            request = request.header("authorization", authorization);
        }
        let mut answer = request.send(body).map_err(|it| unreached(url, &it))?;
        let body = answer.body_mut().with_config().limit(MAX_ORDERS_BYTES).read_to_vec();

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
            503 if message.is_some() => OrdersError::Away(Error(format!("{url} stands by"))),
            408 | 429 | 500.. => OrdersError::Away(error),
            _ => OrdersError::Refused(error),
        })
    }
}

fn unreached(url: &str, error: &ureq::Error) -> OrdersError {
    let is_tls = match error {
        ureq::Error::Io(error) => error.get_ref().is_some_and(|it| it.is::<rustls::Error>()),
        other => matches!(other, ureq::Error::Tls(_) | ureq::Error::Rustls(_)),
    };
    let cause = error.to_string();
    if is_tls && steady(&cause) != cause {
        // A machine that has just booted may not know the time yet.
        OrdersError::Away(Error(format!("TLS with {url} has failed: {}", steady(&cause))))
    } else if is_tls {
        OrdersError::Refused(Error(format!(
            "TLS with {url} has failed: {cause}; --tls-ca or --system-certs names who may sign its certificate"
        )))
    } else {
        OrdersError::Away(Error(format!("cannot reach the coordinator at {url}: {cause}")))
    }
}

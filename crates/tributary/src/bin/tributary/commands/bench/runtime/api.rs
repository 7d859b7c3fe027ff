//! A client for a coordinator on this machine.

use std::time::Duration;

use serde_json::Value;
use ureq::Agent;

use crate::failure::Failure;

const ANSWER_TIME: Duration = Duration::from_secs(60);

pub(crate) struct Api {
    agent: Agent,
    url: String,
}

impl Api {
    pub(crate) fn new(url: &str) -> Self {
        let agent = Agent::config_builder()
            .proxy(None)
            .http_status_as_error(false)
            .timeout_global(Some(ANSWER_TIME))
            .build()
            .into();
        Self { agent, url: url.to_owned() }
    }

    /// The answer, which may be an error's.
    pub(crate) fn get(&self, path: &str) -> Result<Value, Failure> {
        json(
            self.agent
                .get(format!("{}/api/v1/{path}", self.url))
                .call()
                .map_err(unanswered)?
                .into_body(),
        )
    }

    /// In Prometheus's format.
    pub(crate) fn metrics(&self) -> Result<String, Failure> {
        let answer = self.agent.get(format!("{}/metrics", self.url)).call().map_err(unanswered)?;
        Ok(answer.into_body().read_to_string()?)
    }

    pub(crate) fn post(&self, path: &str, body: &Value) -> Result<Value, Failure> {
        let answer = json(
            self.agent
                .post(format!("{}/api/v1/{path}", self.url))
                .send(body.to_string())
                .map_err(unanswered)?
                .into_body(),
        )?;
        match answer["error"]["message"].as_str() {
            Some(message) => Err(Failure(message.to_owned())),
            None => Ok(answer),
        }
    }
}

fn unanswered(error: ureq::Error) -> Failure {
    Failure(match error {
        ureq::Error::Timeout(_) => {
            format!("the coordinator has not answered within {} s", ANSWER_TIME.as_secs())
        }
        other => format!("cannot reach the coordinator: {other}"),
    })
}

fn json(body: ureq::Body) -> Result<Value, Failure> {
    Ok(serde_json::from_reader(std::io::BufReader::new(body.into_reader()))?)
}

pub(crate) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

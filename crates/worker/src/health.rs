//! Says over HTTP whether the worker lives, and whether its coordinator answers.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::get;
use axum::{Json, Router};
use serde::Serialize;
use tokio::net::TcpListener;

use crate::error::{Error, Result};
use crate::shared::{NETWORK, lock};

/// The answer. It names no query and no address, so it needs no token.
#[derive(Clone, Serialize)]
struct Answer {
    status: &'static str,
    version: &'static str,
    /// Whether its last report was answered.
    registered: bool,
    run_count: usize,
}

#[derive(Clone)]
pub(crate) struct Health(Arc<Mutex<Answer>>);

impl Health {
    /// Without an address nobody can ask.
    pub(crate) fn serve(address: Option<SocketAddr>) -> Result<Self> {
        let answer = Answer {
            status: "ok",
            version: env!("CARGO_PKG_VERSION"),
            registered: false,
            run_count: 0,
        };
        let health = Self(Arc::new(Mutex::new(answer)));
        let Some(address) = address else { return Ok(health) };
        let refused =
            |why| Error(format!("cannot listen on {address}: {why}; choose another with --health"));
        let listener = NETWORK.block_on(TcpListener::bind(address)).map_err(refused)?;
        tracing::info!(address = %listener.local_addr().map_err(refused)?, "the health endpoint listens");
        let ready = async |State(health): State<Self>| {
            let answer = lock(&health.0).clone();
            (
                if answer.registered { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE },
                Json(answer),
            )
        };
        let alive = async |State(health): State<Self>| Json(lock(&health.0).clone());
        let router = Router::new().route("/health", get(alive)).route("/ready", get(ready));
        NETWORK.spawn(axum::serve(listener, router.with_state(health.clone())).into_future());
        Ok(health)
    }

    pub(crate) fn note(&self, registered: bool, run_count: usize) {
        let mut answer = lock(&self.0);
        (answer.registered, answer.run_count) = (registered, run_count);
    }
}

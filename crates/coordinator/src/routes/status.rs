//! Health, metrics and live updates.

use std::convert::Infallible;
use std::time::Duration;

use axum::Json;
use axum::http::header;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use serde::Serialize;
use serde_json::json;
use utoipa::ToSchema;

use super::App;
use crate::error::{Code, Result};

/// By it, a page tells a frozen coordinator from a quiet one.
const PULSE: Duration = Duration::from_secs(2);
const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

#[derive(Serialize, ToSchema)]
pub(super) struct Health {
    /// Always `ok`.
    status: &'static str,
    role: Role,
    version: &'static str,
    needs_token: bool,
    placements_in_progress: usize,
    /// Whether it starts the workers that queries lack, as under `demo` and `run`.
    starts_workers: bool,
}

/// Of several coordinators on one catalog, one leads. One with a catalog of its own always does.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
#[schema(as = CoordinatorRole)]
enum Role {
    Leader,
    Standby,
}

/// The data of a `change` event. Both count from the coordinator's start.
#[derive(Serialize, ToSchema)]
struct Revisions {
    /// It grows with every event.
    revision: u64,
    topology_revision: u64,
}

/// Says that the coordinator answers. It needs no token.
#[utoipa::path(get, path = "/health", responses((status = OK, description = "It does.", body = Health)))]
pub(super) async fn health(app: App) -> Json<Health> {
    let (needs_token, placements_in_progress) = (app.access.needs_token(), app.planners.running());
    let version = env!("CARGO_PKG_VERSION");
    let role = if app.coordinator.is_leading() { Role::Leader } else { Role::Standby };
    let starts_workers = app.coordinator.starts_workers;
    Json(Health {
        status: "ok",
        role,
        version,
        needs_token,
        placements_in_progress,
        starts_workers,
    })
}

/// The same, but a standby answers with 503, as a load balancer needs it. It needs no token.
#[utoipa::path(get, path = "/ready", responses((status = OK, description = "It leads.", body = Health)))]
pub(super) async fn ready(app: App) -> Json<Health> {
    health(app).await
}

/// Sends the event `change` at once, and after every write and every change in the state of a
/// worker or an execution. A burst may give only one, and figures alone give none. A comment comes every
/// two seconds, and the event `end`, without data, when the coordinator shuts down.
#[utoipa::path(get, path = "/events", responses(
    (status = OK, description = "Server-sent events.", body = Revisions, content_type = "text/event-stream"),
))]
pub(super) async fn events(app: App) -> Result<Response> {
    let place = app.listeners.clone().try_acquire_owned();
    let place = place.map_err(|_| Code::Busy.because("too many clients are listening"))?;
    let place = (place, app.coordinator.listeners.clone());
    let (mut states, mut stopping) = (app.coordinator.subscribe(), app.stopping.clone());
    states.mark_changed();
    let events = stream::unfold((states, place), async |(mut states, place)| {
        states.changed().await.ok()?;
        let state = states.borrow_and_update().clone();
        let data =
            Revisions { revision: state.revision, topology_revision: state.topology_revision };
        let event = Event::default().event("change").data(json!(data).to_string());
        Some((Ok::<_, Infallible>(event), (states, place)))
    });
    let events = events.take_until(async move { stopping.changed().await });
    let end = stream::once(async { Ok(Event::default().event("end")) });
    Ok(Sse::new(events.chain(end)).keep_alive(KeepAlive::new().interval(PULSE)).into_response())
}

/// The coordinator's own figures, for Prometheus.
#[utoipa::path(get, path = "/metrics", responses(
    (status = OK, description = "OpenMetrics text.", body = String, content_type = "application/openmetrics-text"),
))]
pub(super) async fn metrics(app: App) -> Result<Response> {
    let shared = app.clone();
    app.behind(&app.readers, move |coordinator| {
        let text = shared.monitor.text(coordinator, shared.planners.running())?;
        Ok(([(header::CONTENT_TYPE, OPEN_METRICS)], text))
    })
    .await
}

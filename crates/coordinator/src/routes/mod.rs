//! The REST API. A handler reads a request, and hands any slow work to a gate.

mod apply;
mod comparisons;
mod document;
mod extract;
mod gate;
mod guard;
mod monitor;
mod page;
mod placements;
mod policies;
mod queries;
mod results;
mod status;
mod topology;
mod upload;
mod workers;

use std::convert::Infallible;
use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::header;
use axum::http::request::Parts;
use axum::middleware::from_fn_with_state;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Serialize;
use tokio::sync::{Semaphore, watch};
use tributary_protocol::REPORT_PATH;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use self::gate::Gate;
use self::monitor::Monitor;
use crate::access::Access;
use crate::error::{Code, Result};
use crate::service::Coordinator;

const MAX_READERS: usize = 8;
const MAX_UPLOADS: usize = 8;
const MAX_LISTENERS: usize = 256;

/// What every handler can reach.
struct Shared {
    coordinator: Arc<Coordinator>,
    access: Access,
    most_workers: usize,
    monitor: Monitor,
    /// Each kind of work has its own gate, so that none waits behind another.
    planners: Gate,
    writers: Gate,
    readers: Gate,
    /// Large bodies in memory.
    uploads: Semaphore,
    /// Streams of events.
    listeners: Arc<Semaphore>,
    /// It closes when the server stops.
    stopping: watch::Receiver<()>,
}

#[derive(Clone)]
struct App(Arc<Shared>);

impl std::ops::Deref for App {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

/// Lets a handler take `app: App` in place of `State(app): State<App>`.
impl FromRequestParts<App> for App {
    type Rejection = Infallible;

    async fn from_request_parts(_: &mut Parts, app: &App) -> std::result::Result<Self, Infallible> {
        Ok(app.clone())
    }
}

impl App {
    /// Runs some work behind a gate. Writing out its answer can be slow too.
    async fn behind<T: IntoResponse>(
        &self,
        gate: &Gate,
        work: impl FnOnce(&Coordinator) -> Result<T> + Send + 'static,
    ) -> Result<Response> {
        let app = self.clone();
        gate.run(move || Ok(work(&app.coordinator)?.into_response())).await
    }

    async fn read<T: Serialize>(
        &self,
        work: impl FnOnce(&Coordinator) -> Result<T> + Send + 'static,
    ) -> Result<Response> {
        self.behind(&self.readers, |coordinator| work(coordinator).map(Json)).await
    }
}

pub(crate) fn router(
    coordinator: Arc<Coordinator>,
    access: Access,
    most_workers: usize,
    stopping: watch::Receiver<()>,
) -> Router {
    let app = App(Arc::new(Shared {
        planners: Gate::new(coordinator.settings.planners),
        writers: Gate::new(1),
        readers: Gate::new(MAX_READERS),
        uploads: Semaphore::new(MAX_UPLOADS),
        listeners: Arc::new(Semaphore::new(MAX_LISTENERS)),
        monitor: Monitor::new(),
        coordinator,
        access,
        most_workers,
        stopping,
    }));
    let (api, described) = api().split_for_parts();
    let document = document::complete(&described);
    api.route("/openapi.json", get(([(header::CONTENT_TYPE, "application/json")], document)))
        .route(REPORT_PATH, post(workers::report))
        .with_state(app.clone())
        .merge(page::router())
        .fallback(async || Code::NotFound.because("there is no such route; see /openapi.json"))
        .method_not_allowed_fallback(async || {
            Code::MethodNotAllowed.because("the route has no such method; see the Allow header")
        })
        .layer(from_fn_with_state(app, guard::around))
}

fn api() -> OpenApiRouter<App> {
    let version_1 = OpenApiRouter::new()
        .routes(routes!(status::health))
        .routes(routes!(status::ready))
        .routes(routes!(status::events))
        .routes(routes!(apply::apply))
        .routes(routes!(apply::try_applying))
        .routes(routes!(topology::get_topology, topology::put_topology))
        .routes(routes!(topology::try_topology))
        .routes(routes!(topology::download_topology))
        .routes(routes!(topology::list_nodes))
        .routes(routes!(topology::get_node))
        .routes(routes!(topology::change_topology))
        .routes(routes!(topology::set_failure))
        .routes(routes!(workers::get_measurements, workers::adopt_measurements))
        .routes(routes!(workers::try_adopting))
        .routes(routes!(workers::list_workers))
        .routes(routes!(policies::list_policies, policies::add_policy))
        .routes(routes!(policies::replace_policy, policies::delete_policy))
        .routes(routes!(placements::parse_query))
        .routes(routes!(placements::dry_run))
        .routes(routes!(placements::get_placement))
        .routes(routes!(placements::download_plan))
        .routes(routes!(placements::get_map))
        .routes(routes!(comparisons::compare))
        .routes(routes!(queries::list_queries, queries::submit_query))
        .routes(routes!(queries::improve_query))
        .routes(routes!(queries::get_query, queries::edit_query, queries::stop_query))
        .routes(routes!(results::get_execution))
        .routes(routes!(results::get_results));
    let root = OpenApiRouter::with_openapi(document::outline());
    root.nest("/api/v1", version_1).routes(routes!(status::metrics))
}

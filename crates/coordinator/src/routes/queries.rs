//! Submitting, listing, editing and stopping queries.

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::Response;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::App;
use super::extract::{Body, Id};
use crate::control::StoppedQuery;
use crate::error::Result;
use crate::state::PlanRequest;
use crate::views::Query;

#[derive(Serialize, ToSchema)]
struct Queries {
    /// By id.
    queries: Vec<Query>,
    /// The last 20 that were stopped within an hour, the latest last.
    stopped: Vec<StoppedQuery>,
}

/// Every query that runs or waits.
#[utoipa::path(get, path = "/queries", responses((status = OK, description = "All of them.", body = Queries)))]
pub(super) async fn list_queries(app: App) -> Result<Response> {
    app.read(|coordinator| {
        let state = coordinator.state();
        let queries = state.queries.values().map(|it| coordinator.view(it)).collect();
        Ok(Queries {
            queries,
            stopped: coordinator.control().histories.stopped().cloned().collect(),
        })
    })
    .await
}

/// Places a query and reserves what it takes. It moves no other, and is refused if it does not fit.
#[utoipa::path(post, path = "/queries", request_body = PlanRequest,
    responses((status = CREATED, description = "It is stored.", body = Query)),
)]
pub(super) async fn submit_query(app: App, Body(request): Body<PlanRequest>) -> Result<Response> {
    app.behind(&app.planners, |coordinator| {
        let query = coordinator.view(&*coordinator.submit(request)?);
        let location = [(header::LOCATION, format!("/api/v1/queries/{}", query.id))];
        Ok((StatusCode::CREATED, location, Json(query)))
    })
    .await
}

/// One query.
#[utoipa::path(get, path = "/queries/{id}", params(("id" = u64, Path)),
    responses((status = OK, description = "The query.", body = Query)),
)]
pub(super) async fn get_query(app: App, Id(id): Id<u64>) -> Result<Json<Query>> {
    Ok(Json(app.coordinator.view(app.coordinator.state().entry(id)?)))
}

/// Replaces a query. It keeps its id, its open windows and what its sink has written, and stays as it is if the new one is refused.
#[utoipa::path(put, path = "/queries/{id}", params(("id" = u64, Path)), request_body = PlanRequest,
    responses((status = OK, description = "It is stored.", body = Query)),
)]
pub(super) async fn edit_query(
    app: App,
    Id(id): Id<u64>,
    Body(request): Body<PlanRequest>,
) -> Result<Response> {
    app.behind(&app.writers, move |it| Ok(Json(it.view(&*it.edit(id, request)?)))).await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Improvement {
    /// The least by which the mean latency must fall; 0 by default.
    #[schema(minimum = 0, maximum = 1e12)]
    min_gain_ms: Option<f64>,
}

/// Moves a query, with its group, to a fresh placement if that is faster. Otherwise it stays as it is.
#[utoipa::path(post, path = "/queries/{id}/improve", params(("id" = u64, Path)), request_body = Improvement,
    responses((status = OK, description = "The query, moved or not.", body = Query)),
)]
pub(super) async fn improve_query(
    app: App,
    Id(id): Id<u64>,
    Body(asked): Body<Improvement>,
) -> Result<Response> {
    app.behind(&app.writers, move |it| {
        Ok(Json(it.view(&*it.improve(id, asked.min_gain_ms.unwrap_or(0.0))?)))
    })
    .await
}

/// Stops a query and frees what it took. Waiting queries that now fit resume.
#[utoipa::path(delete, path = "/queries/{id}", params(("id" = u64, Path)),
    responses((status = NO_CONTENT, description = "It is gone.")),
)]
pub(super) async fn stop_query(app: App, Id(id): Id<u64>) -> Result<Response> {
    app.behind(&app.writers, move |it| it.stop(id).map(|()| StatusCode::NO_CONTENT)).await
}

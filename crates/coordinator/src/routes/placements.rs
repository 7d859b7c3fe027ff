//! Parsing, dry runs, and the ways to look at a placement.

use axum::Json;
use axum::http::header;
use axum::response::Response;
use serde::Deserialize;
use tributary_formats::PlanFormat;
use utoipa::{IntoParams, ToSchema};

use super::App;
use super::extract::{Body, Id, Parameters};
use crate::error::Result;
use crate::state::PlanRequest;
use crate::views::{Map, Placement, QueryPlan, Viewport};

/// The files that the command line's `--out` writes.
#[derive(Clone, Copy, Default, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub(super) enum FileFormat {
    #[default]
    Json,
    Dot,
    Svg,
    Csv,
    Html,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub(super) struct Download {
    /// `json` by default.
    format: Option<FileFormat>,
}

/// Checks a query, and returns its logical operators. It places nothing.
#[utoipa::path(post, path = "/query-plans", request_body = PlanRequest,
    responses((status = OK, description = "The query is sound.", body = QueryPlan)),
)]
pub(super) async fn parse_query(app: App, Body(request): Body<PlanRequest>) -> Result<Response> {
    app.read(move |coordinator| {
        let state = coordinator.state();
        let problem = request.compile(state.network()?, &state.policies)?.problem;
        Ok(problem.queries().next().map(|(record, _)| QueryPlan::of(record, &problem.workload)))
    })
    .await
}

/// Places a query on what the running ones leave free, and reserves nothing.
///
/// Without a query, it places the plain aggregation tree.
#[utoipa::path(post, path = "/placements", request_body = PlanRequest,
    responses((status = OK, description = "It fits.", body = Placement)),
)]
pub(super) async fn dry_run(app: App, Body(request): Body<PlanRequest>) -> Result<Response> {
    app.behind(&app.planners, move |coordinator| {
        Ok(Json(Placement::of(&coordinator.dry_run(&coordinator.state(), &request)?)))
    })
    .await
}

/// A running query's placement, or a recent dry run.
#[utoipa::path(get, path = "/placements/{id}", params(("id" = String, Path, example = "q1")),
    responses((status = OK, description = "The placement.", body = Placement)),
)]
pub(super) async fn get_placement(app: App, Id(id): Id<String>) -> Result<Response> {
    app.read(move |coordinator| Ok(Placement::of(&coordinator.placement(&id)?))).await
}

/// The whole plan, as the command line writes it.
#[utoipa::path(get, path = "/placements/{id}/plan", params(("id" = String, Path, example = "q1"), Download),
    responses((status = OK, description = "An attachment.", content(
        (serde_json::Value = "application/json"), (String = "text/vnd.graphviz"),
        (String = "image/svg+xml"), (String = "text/csv"), (String = "text/html"),
    ))),
)]
pub(super) async fn download_plan(
    app: App,
    Id(id): Id<String>,
    Parameters(Download { format }): Parameters<Download>,
) -> Result<Response> {
    let (format, extension, media_type) = match format.unwrap_or_default() {
        FileFormat::Json => (PlanFormat::Json, "json", "application/json"),
        FileFormat::Dot => (PlanFormat::Dot, "dot", "text/vnd.graphviz; charset=utf-8"),
        FileFormat::Svg => (PlanFormat::Svg, "svg", "image/svg+xml"),
        FileFormat::Csv => (PlanFormat::Csv, "csv", "text/csv; charset=utf-8"),
        FileFormat::Html => (PlanFormat::Html, "html", "text/html; charset=utf-8"),
    };
    app.behind(&app.readers, move |coordinator| {
        let file = coordinator.placement(&id)?.placed.file(format)?;
        let attachment = format!("attachment; filename=\"plan.{extension}\"");
        let media_type = media_type.to_owned();
        Ok(([(header::CONTENT_TYPE, media_type), (header::CONTENT_DISPOSITION, attachment)], file))
    })
    .await
}

/// What a viewport shows of a placement: the density of nodes, and the busiest nodes and links.
#[utoipa::path(get, path = "/placements/{id}/map", params(("id" = String, Path, example = "q1"), Viewport),
    responses((status = OK, description = "The map.", body = Map)),
)]
pub(super) async fn get_map(
    app: App,
    Id(id): Id<String>,
    Parameters(viewport): Parameters<Viewport>,
) -> Result<Response> {
    app.read(move |coordinator| Map::of(&coordinator.placement(&id)?.placed, &viewport)).await
}

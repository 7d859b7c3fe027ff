//! Making the coordinator match a file.

use axum::extract::Request;
use axum::response::Response;
use serde::Deserialize;
use utoipa::IntoParams;

use super::App;
use super::extract::Parameters;
use super::upload::{MAX_TOPOLOGY_MIB, Upload, source, work_on_large};
use crate::error::Result;
use crate::views::Applied;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub(super) struct Pruning {
    /// Whether to stop the queries that the file lacks; false by default.
    prune: Option<bool>,
}

/// Makes the topology and the queries match a scenario, by query name, whole or not at all.
///
/// The body is as for `PUT /topology`, or a file that has only `queries`.
#[utoipa::path(post, path = "/apply", params(Pruning),
    request_body(content((Upload = "application/json"), (String = "text/plain"))),
    responses((status = OK, description = "It is stored.", body = Applied)),
)]
pub(super) async fn apply(
    app: App,
    Parameters(Pruning { prune }): Parameters<Pruning>,
    request: Request,
) -> Result<Response> {
    let prunes = prune == Some(true);
    work_on_large(&app, &app.writers, (request, MAX_TOPOLOGY_MIB), move |it, bytes| {
        it.apply(source(bytes)?, prunes)
    })
    .await
}

/// Says what applying a scenario would do, and changes nothing.
#[utoipa::path(post, path = "/apply/dry-run", params(Pruning),
    request_body(content((Upload = "application/json"), (String = "text/plain"))),
    responses((status = OK, description = "It would succeed.", body = Applied)),
)]
pub(super) async fn try_applying(
    app: App,
    Parameters(Pruning { prune }): Parameters<Pruning>,
    request: Request,
) -> Result<Response> {
    let prunes = prune == Some(true);
    work_on_large(&app, &app.planners, (request, MAX_TOPOLOGY_MIB), move |it, bytes| {
        it.try_applying(source(bytes)?, prunes)
    })
    .await
}

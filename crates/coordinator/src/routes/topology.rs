//! Reading, replacing and changing the topology.

use axum::Json;
use axum::extract::Request;
use axum::http::header;
use axum::response::Response;
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use super::App;
use super::extract::{Body, Parameters};
use super::upload::{MAX_TOPOLOGY_MIB, Upload, source, work_on_large};
use crate::error::Result;
use crate::views::{Changed, NodeDetail, NodePage, Paging, Replacement, Topology, TopologyFormat};

const MAX_CHANGES_MIB: usize = 16;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Failure {
    #[schema(example = "tower")]
    node: String,
    /// False brings it back, with its links and streams.
    failed: bool,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub(super) struct WhichNode {
    /// It is no part of the path, since it is any text, and clients would drop `..` from that.
    #[param(example = "cloud")]
    id: String,
    /// The node as this placement has it, in place of all running queries.
    placement: Option<String>,
}

/// The topology, and what running queries have reserved of it.
#[utoipa::path(get, path = "/topology", responses((status = OK, description = "The topology.", body = Topology)))]
pub(super) async fn get_topology(app: App) -> Result<Response> {
    app.read(|coordinator| Topology::of(&coordinator.state())).await
}

/// A page of nodes, for a topology of any size.
#[utoipa::path(get, path = "/topology/nodes", params(Paging), responses((status = OK, description = "The nodes.", body = NodePage)))]
pub(super) async fn list_nodes(app: App, Parameters(page): Parameters<Paging>) -> Result<Response> {
    app.read(move |it| NodePage::of(&it.state(), &page)).await
}

/// One node with its load, its operators, and why each is there.
#[utoipa::path(get, path = "/topology/node", params(WhichNode), responses((status = OK, description = "The node.", body = NodeDetail)))]
pub(super) async fn get_node(
    app: App,
    Parameters(WhichNode { id, placement }): Parameters<WhichNode>,
) -> Result<Response> {
    app.read(move |coordinator| {
        let only = placement.map(|id| coordinator.placement(&id)).transpose()?;
        NodeDetail::of(&coordinator.state(), &id, only)
    })
    .await
}

/// Replaces the topology, and carries the queries over to it.
///
/// A body that is not a JSON object with `text` is taken for the topology's file itself.
#[utoipa::path(put, path = "/topology",
    request_body(content((Upload = "application/json"), (String = "text/plain"))),
    responses((status = OK, description = "It is stored.", body = Changed)),
)]
pub(super) async fn put_topology(app: App, request: Request) -> Result<Response> {
    work_on_large(&app, &app.writers, (request, MAX_TOPOLOGY_MIB), |it, bytes| {
        it.upload(source(bytes)?)
    })
    .await
}

/// Applies a batch of changes, whole or not at all, and repairs the queries that it touches.
///
/// The body is a list of the command line's changes, or JSON Lines of them.
#[utoipa::path(post, path = "/topology/changes",
    request_body(content = Vec<std::collections::HashMap<String, serde_json::Value>>, example = json!([{"op": "drain-node", "id": "tower"}])),
    responses((status = OK, description = "They are stored.", body = Changed)),
)]
pub(super) async fn change_topology(app: App, request: Request) -> Result<Response> {
    work_on_large(&app, &app.writers, (request, MAX_CHANGES_MIB), |it, bytes| it.change(&bytes))
        .await
}

/// Takes a node out of service, or brings it back, and repairs the queries that this touches.
#[utoipa::path(post, path = "/topology/failures", request_body = Failure,
    responses((status = OK, description = "It is stored.", body = Changed)),
)]
pub(super) async fn set_failure(app: App, Body(failure): Body<Failure>) -> Result<Response> {
    app.behind(&app.writers, move |it| it.set_failed(&failure.node, failure.failed).map(Json)).await
}

/// Says how a topology would be read and what would become of the queries, and changes nothing.
#[utoipa::path(post, path = "/topology/dry-run",
    request_body(content((Upload = "application/json"), (String = "text/plain"))),
    responses((status = OK, description = "It would succeed.", body = Replacement)),
)]
pub(super) async fn try_topology(app: App, request: Request) -> Result<Response> {
    work_on_large(&app, &app.planners, (request, MAX_TOPOLOGY_MIB), |it, bytes| {
        it.try_uploading(source(bytes)?)
    })
    .await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub(super) struct Download {
    /// `yaml` by default.
    format: Option<TopologyFormat>,
}

/// The topology with all changes so far, and with the nodes that have failed.
#[utoipa::path(get, path = "/topology/file", params(Download),
    responses((status = OK, description = "An attachment.", body = String, content_type = "text/plain")),
)]
pub(super) async fn download_topology(
    app: App,
    Parameters(Download { format }): Parameters<Download>,
) -> Result<Response> {
    let format = format.unwrap_or_default();
    app.behind(&app.readers, move |it| {
        let attachment = format!("attachment; filename=\"{}\"", format.file_name());
        Ok(([(header::CONTENT_DISPOSITION, attachment)], format.write(it.state().network()?)?))
    })
    .await
}

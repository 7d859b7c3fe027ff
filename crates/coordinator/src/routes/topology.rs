//! Reading, replacing and changing the topology.

use std::collections::{BTreeMap, HashMap};

use axum::Json;
use axum::extract::Request;
use axum::response::Response;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use tributary_formats::{Field, ReadAs, TableOptions, Unit};
use tributary_text::table::DecimalMark;
use utoipa::{IntoParams, ToSchema};

use super::extract::{self, Body, Parameters};
use super::{App, Gate};
use crate::error::{Code, Result, bad_input};
use crate::service::Coordinator;
use crate::state::{Source, SourceFile};
use crate::views::{Changed, NodeDetail, NodePage, Topology};

pub(super) const MAX_TOPOLOGY_MIB: usize = 256;
const MAX_CHANGES_MIB: usize = 16;
const MAX_PAGE: usize = 1000;
const MAX_NAME_BYTES: usize = 255;
const UNNAMED: &str = "topology";

/// The texts of the files that the command line would read, and its flags of the same names.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Upload {
    /// A topology of any kind.
    #[schema(example = "id,x,y\nsink,0,0\ncamera,3,4")]
    text: String,
    /// What messages call it.
    name: Option<String>,
    links: Option<String>,
    streams: Option<String>,
    rtt: Option<String>,
    /// The texts of the tables that a scenario names, by its own paths.
    tables: Option<BTreeMap<String, String>>,
    sink: Option<String>,
    capacity: Option<f64>,
    weight: Option<f64>,
    /// From a field, such as `capacity`, to the column that holds it.
    #[schema(value_type = Option<BTreeMap<String, String>>)]
    columns: Option<BTreeMap<Field, String>>,
    /// `ms`, `s` or `us`.
    #[schema(value_type = Option<String>)]
    unit: Option<Unit>,
    /// `point` or `comma`.
    #[schema(value_type = Option<String>)]
    decimal: Option<DecimalMark>,
    /// `nodes`, `matrix`, `pairs` or `links`.
    #[schema(value_type = Option<String>)]
    read_as: Option<ReadAs>,
    segment: Option<String>,
    km_per_ms: Option<f64>,
    site_latency_ms: Option<f64>,
    real_zeros: Option<bool>,
    measured_only: Option<bool>,
}

impl Upload {
    fn options(&self) -> TableOptions {
        let columns = self.columns.iter().flatten();
        let mut it = columns.fold(TableOptions::new(), |it, (field, name)| it.column(*field, name));
        it = self.capacity.into_iter().fold(it, TableOptions::capacity);
        it = self.weight.into_iter().fold(it, TableOptions::weight);
        it = self.unit.into_iter().fold(it, TableOptions::unit);
        it = self.decimal.into_iter().fold(it, TableOptions::decimal);
        it = self.read_as.into_iter().fold(it, TableOptions::read_as);
        it = self.segment.iter().fold(it, TableOptions::segment);
        it = self.km_per_ms.into_iter().fold(it, TableOptions::km_per_ms);
        it = self.site_latency_ms.into_iter().fold(it, TableOptions::site_latency_ms);
        it = self.real_zeros.into_iter().fold(it, TableOptions::real_zeros);
        self.measured_only.into_iter().fold(it, TableOptions::measured_only)
    }
}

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
pub(super) struct Paging {
    offset: Option<usize>,
    /// 100 by default.
    #[param(maximum = 1000)]
    limit: Option<usize>,
    /// Only the nodes whose id contains this.
    search: Option<String>,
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
    let Paging { offset, limit, search } = page;
    let (offset, limit) = (offset.unwrap_or(0), limit.unwrap_or(100));
    if limit > MAX_PAGE {
        return Err(Code::BadRequest.because(format!("a page has at most {MAX_PAGE} nodes")));
    }
    app.read(move |it| NodePage::of(&it.state(), &search.unwrap_or_default(), offset, limit)).await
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
    request_body(content = Vec<HashMap<String, serde_json::Value>>, example = json!([{"op": "drain-node", "id": "tower"}])),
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

pub(super) async fn work_on_large<T: Serialize>(
    app: &App,
    gate: &Gate,
    (request, most_mib): (Request, usize),
    work: impl FnOnce(&Coordinator, Vec<u8>) -> Result<T> + Send + 'static,
) -> Result<Response> {
    // Until it has a place, a body stays with its sender.
    let _place = app.uploads.acquire().await.map_err(crate::error::internal)?;
    let bytes = extract::bytes(request, most_mib).await?;
    app.behind(gate, move |coordinator| work(coordinator, bytes).map(Json)).await
}

pub(super) fn source(bytes: Vec<u8>) -> Result<Source> {
    let keys = serde_json::from_slice::<HashMap<String, IgnoredAny>>(&bytes);
    if !keys.is_ok_and(|keys| keys.contains_key("text")) {
        return Ok(Source::new(SourceFile { name: UNNAMED.to_owned(), bytes }));
    }
    let upload: Upload = extract::object(&bytes)?;
    let (options, Upload { text, name, links, streams, rtt, tables, sink, .. }) =
        (upload.options(), upload);
    let name = name.as_deref().unwrap_or(UNNAMED);
    if name.len() > MAX_NAME_BYTES {
        return Err(bad_input(format!("a topology's name has at most {MAX_NAME_BYTES} bytes")));
    }
    let file = |name: &str, text: String| SourceFile { name: name.to_owned(), bytes: text.into() };
    Ok(Source {
        links: links.map(|text| file("links", text)),
        streams: streams.map(|text| file("streams", text)),
        rtt: rtt.map(|text| file("rtt", text)),
        tables: tables.into_iter().flatten().map(|(path, text)| (path, text.into())).collect(),
        options,
        sink,
        ..Source::new(file(name, text))
    })
}

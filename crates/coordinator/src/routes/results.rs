//! What the workers make of a query: its figures and its rows.

use axum::response::Response;
use serde::Deserialize;
use utoipa::IntoParams;

use super::App;
use super::extract::{Id, Parameters};
use crate::control::{ExecutionDetail, ResultPage};
use crate::error::{Code, Result};

const MAX_PAGE: usize = 10_000;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct WhichQueries {
    /// Whether a query that was stopped lately gives its last figures, and not 404.
    stopped: Option<bool>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub(super) struct WhichRows {
    /// The number of the first. Without it, the newest.
    from: Option<u64>,
    /// 100 by default.
    #[param(maximum = 10_000)]
    limit: Option<usize>,
}

/// What the workers make of a query: its latest results, and its figures beside the plan's.
#[utoipa::path(get, path = "/queries/{id}/execution", params(("id" = u64, Path), WhichQueries),
    responses((status = OK, description = "How it stands.", body = ExecutionDetail)),
)]
pub(super) async fn get_execution(
    app: App,
    Id(id): Id<u64>,
    Parameters(which): Parameters<WhichQueries>,
) -> Result<Response> {
    app.read(move |it| {
        let (state, control) = (it.state(), it.control());
        match control.histories.last_figures(id).filter(|_| which.stopped == Some(true)) {
            Some(last) => Ok(last.clone()),
            None => Ok(ExecutionDetail::of(state.entry(id)?, &control)),
        }
    })
    .await
}

/// A page of the last 50,000 rows of a query, also of one that was stopped lately.
#[utoipa::path(get, path = "/queries/{id}/results", params(("id" = u64, Path), WhichRows),
    responses((status = OK, description = "The rows.", body = ResultPage)),
)]
pub(super) async fn get_results(
    app: App,
    Id(id): Id<u64>,
    Parameters(which): Parameters<WhichRows>,
) -> Result<Response> {
    let limit = which.limit.unwrap_or(100);
    if limit > MAX_PAGE {
        return Err(Code::BadRequest.because(format!("a page has at most {MAX_PAGE} rows")));
    }
    app.read(move |it| {
        let page = it.control().results((id, &it.state()), which.from, limit);
        page.ok_or_else(|| Code::NotFound.because(format!("there is no query {id}")))
    })
    .await
}

//! Reads the parts of a request within their limits, and refuses in the API's one shape.

use std::time::Duration;

use axum::body::HttpBody;
use axum::extract::{FromRequest, FromRequestParts, Path, Query, Request};
use axum::http::request::Parts;
use futures_util::StreamExt;
use serde::de::DeserializeOwned;

use crate::error::{ApiError, Code, Result};

const MAX_JSON_MIB: usize = 1;
/// The longest pause within a body.
const PATIENCE: Duration = Duration::from_secs(30);

/// A JSON object, whatever the content type says.
pub(super) struct Body<T>(pub(super) T);
/// The query string.
pub(super) struct Parameters<T>(pub(super) T);
/// The `{id}` of a path.
pub(super) struct Id<T>(pub(super) T);

pub(super) async fn bytes(request: Request, most_mib: usize) -> Result<Vec<u8>> {
    let too_large = || Code::TooLarge.because(format!("this body may have {most_mib} MiB"));
    if request.body().size_hint().lower() > (most_mib as u64) << 20 {
        return Err(too_large());
    }
    let (mut chunks, mut bytes) = (request.into_body().into_data_stream(), Vec::new());
    let stalled = |_| Code::Timeout.because("the body stopped coming");
    while let Some(chunk) = tokio::time::timeout(PATIENCE, chunks.next()).await.map_err(stalled)? {
        bytes.extend_from_slice(&chunk.map_err(|error| Code::BadRequest.because(error))?);
        if bytes.len() > most_mib << 20 {
            return Err(too_large());
        }
    }
    Ok(bytes)
}

pub(super) fn object<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    // Serde would also fill a struct from a list.
    if !bytes.trim_ascii_start().starts_with(b"{") {
        return Err(Code::BadRequest.because("the body must be a JSON object"));
    }
    serde_json::from_slice(bytes).map_err(|error| {
        let cause: String = error.to_string().chars().take(300).collect();
        Code::BadRequest.because(format!("the body is not as expected: {cause}"))
    })
}

impl<S: Sync, T: DeserializeOwned> FromRequest<S> for Body<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, _: &S) -> Result<Self> {
        object(&bytes(request, MAX_JSON_MIB).await?).map(Self)
    }
}

impl<S: Sync, T: DeserializeOwned> FromRequestParts<S> for Parameters<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        let parsed = Query::try_from_uri(&parts.uri);
        parsed.map(|Query(it)| Self(it)).map_err(|it| Code::BadRequest.because(it.body_text()))
    }
}

impl<S: Send + Sync, T: DeserializeOwned + Send> FromRequestParts<S> for Id<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        let parsed = Path::from_request_parts(parts, state).await;
        parsed.map(|Path(it)| Self(it)).map_err(|_| Code::NotFound.because("nothing has this id"))
    }
}

//! What surrounds every request: the access checks, the protective headers, the log and the counts.

use std::time::Instant;

use axum::extract::{MatchedPath, Request};
use axum::http::{HeaderName, HeaderValue, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use tributary_protocol::REPORT_PATH;

use super::App;

use crate::error::Result;

const HEALTH: &str = "/api/v1/health";
/// They need no token.
pub(super) const OPEN: [&str; 2] = [HEALTH, "/api/v1/ready"];
/// What is posted there changes nothing.
const DRY_RUNS: [&str; 6] = [
    "/api/v1/query-plans",
    "/api/v1/placements",
    "/api/v1/comparisons",
    "/api/v1/apply/dry-run",
    "/api/v1/topology/dry-run",
    "/api/v1/topology/measurements/dry-run",
];
const METHODS: [&str; 5] = ["GET", "HEAD", "POST", "PUT", "DELETE"];

const CONTENT_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    img-src 'self' data: blob:; connect-src 'self'; base-uri 'none'; form-action 'none'; \
    frame-ancestors 'none'";
const HEADERS: [(HeaderName, &str); 5] = [
    (header::CONTENT_SECURITY_POLICY, CONTENT_POLICY),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "same-origin"),
    (header::CACHE_CONTROL, "no-store"),
    (HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
];

pub(super) async fn around(app: App, request: Request, next: Next) -> Response {
    let (started, matched) = (Instant::now(), request.extensions().get::<MatchedPath>().cloned());
    // A client must not be able to make up labels.
    let route = matched.as_ref().map_or("other", MatchedPath::as_str);
    let method = METHODS.into_iter().find(|it| *it == request.method()).unwrap_or("other");
    let mut response = match admit(&app, &request) {
        Ok(()) => next.run(request).await,
        // Its body is not read, so the connection cannot be used again.
        Err(problem) => ([(header::CONNECTION, "close")], problem).into_response(),
    };
    // No browser reads a worker's orders, and a thin link pays for each byte.
    for (name, value) in HEADERS.into_iter().filter(|_| route != REPORT_PATH) {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    let (status, seconds) = (response.status().as_u16(), started.elapsed().as_secs_f64());
    app.monitor.count(method, route, status, seconds);
    if method != "GET" && route != REPORT_PATH || status >= 400 && status != 503 {
        tracing::info!(method, route, status, seconds, "a request is answered");
    }
    response
}

/// The page and the API's description hold no data, and any site may link to them.
fn admit(app: &App, request: &Request) -> Result<()> {
    let (access, path, headers) = (&app.access, request.uri().path(), request.headers());
    if path == REPORT_PATH {
        return access.check_worker(headers).and_then(|()| app.coordinator.check_leading());
    }
    access.check_host(headers)?;
    if path.starts_with("/api/") || path == "/metrics" {
        access.check_origin(headers)?;
        if !OPEN.contains(&path) {
            access.check_token(headers, request.method().is_safe() || DRY_RUNS.contains(&path))?;
        }
        if path != HEALTH && path != "/metrics" {
            app.coordinator.check_leading()?;
        }
    }
    Ok(())
}

//! Serves the web interface, which `build.rs` has built into the binary.

use axum::Router;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::routing::get;

const FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/page.rs"));

/// A route for each of the page's files. They hold no data, so they need no token.
pub(crate) fn router() -> Router {
    FILES.iter().fold(Router::new(), |router, &(name, bytes)| {
        // The name of every file but the page itself holds a hash of its content.
        let (path, caching) = match name {
            "index.html" => ("", "no-cache"),
            _ => (name, "max-age=31536000, immutable"),
        };
        let headers = [(CONTENT_TYPE, media_type(name)), (CACHE_CONTROL, caching)];
        router.route(&format!("/{path}"), get((headers, bytes)))
    })
}

fn media_type(name: &str) -> &'static str {
    match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "application/octet-stream",
    }
}

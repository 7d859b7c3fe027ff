//! Workers, as processes of the real binary on loopback.

mod cluster;
mod failures;
#[path = "../folder/mod.rs"]
mod folder;
mod meters;
mod proxy;
#[path = "../api/server.rs"]
#[allow(dead_code, reason = "the API's tests use the rest")]
mod server;

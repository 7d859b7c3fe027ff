//! Tributary as a service: the catalog, the REST API and the web page.
//!
//! This crate is internal: programs use the API, which `docs/coordinator.md` describes.

mod access;
mod allowed;
mod books;
mod catalog;
mod gate;
mod monitor;
mod network;
mod page;
mod placed;
mod placing;
mod problem;
mod recent;
mod request;
mod routes;
mod server;
mod service;
mod source;
mod state;
mod views;

pub use access::Access;
pub use allowed::Allowed;
pub use problem::Problem;
pub use server::Server;
pub use service::{Coordinator, Settings};
pub use source::{Source, SourceFile};

//! Tributary as a service: the catalog, the dispatcher, the REST API and the web page.
//!
//! This crate is internal: programs use the API, which `docs/api.md` describes.

mod access;
mod allowed;
mod amendment;
mod books;
mod catalog;
mod control;
mod gate;
mod keeper;
mod measurements;
mod monitor;
mod network;
mod overlay;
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
mod tls;
mod views;
mod wording;

pub use access::Access;
pub use allowed::Allowed;
pub use control::USUAL_WORKER_TIMEOUT;
pub use problem::Problem;
pub use request::PlanRequest;
pub use server::{Running, Server};
pub use service::{Coordinator, QueryFiles, Settings};
pub use source::{Source, SourceFile};
pub use tls::Tls;

//! Tributary as a service: the catalog, the dispatcher, the REST API and the web page.
//!
//! Each folder uses only those above it.
//!
//! | Folder | Its job |
//! |---|---|
//! | `state` | The network, the queries and their reservations at one moment |
//! | `catalog` | Keeps the state in SQLite or PostgreSQL, and elects a leader |
//! | `control` | The dispatcher and monitoring: workers' reports go in, and orders come out |
//! | `views` | The JSON that the API answers with |
//! | `service` | The [`Coordinator`], in which writes take turns |
//! | `routes` | HTTP |
//!
//! This crate is internal: programs use the API, which `docs/api.md` describes.

mod access;
mod allowed;
mod catalog;
mod control;
mod election;
mod error;
mod requirements;
mod routes;
mod server;
mod service;
mod state;
mod tls;
mod views;

pub use self::access::Access;
pub use self::allowed::Allowed;
pub use self::catalog::{CatalogPlace, Copied, SharedCatalog, copy_catalog};
pub use self::control::{
    DeploymentState, Execution, ExecutionDetail, ExecutionState, NumberedRow, ResultColumn,
    ResultPage, ResultRow, SourceFigures, SourceState, USUAL_WORKER_TIMEOUT,
};
pub use self::election::Candidate;
pub use self::error::ApiError;
pub use self::server::{Running, Server};
pub use self::service::{Coordinator, QueryFiles, Settings};
pub use self::state::{PlanRequest, Source, SourceFile};
pub use self::tls::Tls;
pub use self::views::{Action, Applied, AppliedQuery};

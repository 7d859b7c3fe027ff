//! Runs the operators that a plan puts on one node. Internal to Tributary.
//!
//! `control` fetches orders, and `host` carries them out. Each `run` of a query has its `source`s and
//! its `sink`, which outlast plans, and a `task` for each epoch. A task moves `chunk`s through its
//! `flow` of operators, and over `channel`s on the `net`. `docs/runtime.md` says why that is exact.

mod channel;
mod chunk;
mod control;
mod error;
mod flow;
mod host;
mod net;
mod run;
mod settings;
mod shared;
mod sink;
mod source;
mod task;
mod timing;

pub use error::Error;
pub use host::Worker;
pub use settings::{Identity, Settings};
pub use tributary_connectors::Printing;

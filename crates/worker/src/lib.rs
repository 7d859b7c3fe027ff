//! Runs the operators that a plan puts on one node. Internal to Tributary.
//!
//! `control` fetches orders, and `host` carries them out. Each `run` of a query has its `source`s and
//! its `sink`, which outlast plans, and a `task` for each epoch. A task moves `chunk`s through its
//! `flow` of operators, and over `channel`s on the `net`. The rows of a live source go through a
//! `journal`, which all its queries share. `docs/runtime.md` and `docs/fleet.md` say why that is exact.

mod channel;
mod chunk;
mod compile;
mod control;
mod disk;
mod error;
mod flow;
mod health;
mod host;
mod journal;
mod net;
mod run;
mod settings;
mod shared;
mod sink;
mod source;
mod tap;
mod task;
mod timing;

pub use error::Error;
pub use host::Worker;
pub use settings::{Identity, Settings, USUAL_JOURNAL_BYTES};
pub use tributary_connectors::Printing;

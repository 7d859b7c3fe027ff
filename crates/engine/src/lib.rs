//! Runs strategies and policies, and has every result judged. The command line and the coordinator
//! both stand on it.
//!
//! This crate knows no file system and no HTTP. It is internal: programs use the `tributary` crate.

mod device;
mod embedding;
mod live;
mod measured;
mod options;
mod placement;
mod queries;
mod scenario;
mod strategy;

pub use device::Device;
pub use embedding::{EmbedError, Embedding, embed, embed_into};
pub use live::{LiveTree, place_from};
pub use measured::{measured_topology, read_topology};
pub use options::PlaceOptions;
pub use placement::{PlaceError, Placement, place};
pub use queries::internal;
pub use queries::{
    Catalog, Decision, ExecutionPlan, Explained, Moves, OperatorMove, PlacedOperator, PlanFile,
    Query, QueryError, Workload, read_policy,
};
pub use scenario::{read_changes, read_scenario};
pub use strategy::Strategy;

use tributary_formats::{
    Matrix, NodeTable, PlanFormat, ReadError, ScenarioFile, SideFiles, TableOptions,
};
use tributary_model::{
    Change, Limits, Measurements, Metrics, Node, NodeId, OperatorKind, PlanMetrics, PlanReport,
    Report, Topology, Tree, Violation, ViolationKind, check,
};
use tributary_place::baselines::NemoSettings;
use tributary_place::coordinates::{Accuracy, EmbedOptions};
use tributary_place::governor::{Explanation, Phase, Policy, RouteExplanation};
use tributary_place::nemo_sgd::NemoSgdSettings;
use tributary_place::repair::{Repair, RepairError};
use tributary_place::{Effort, Refusal};

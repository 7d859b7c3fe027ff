//! Whole queries, placed under policies.

pub(crate) mod compile;
mod explanation;
mod moves;
mod nebulastream;
mod plan;
mod plan_file;
mod query;
mod repair;
pub mod sharing;
mod workload;

pub use self::explanation::{Decision, Explained, explainer};
pub use self::moves::{Moves, OperatorMove};
pub use self::plan::{ExecutionPlan, PlacedOperator};
pub use self::plan_file::PlanFile;
pub use self::query::Query;
pub use self::workload::Workload;

//! Whole queries, placed under policies.

mod catalog;
mod compile;
mod error;
mod explanation;
pub mod internal;
mod moves;
mod nebulastream;
mod plan;
mod plan_file;
mod query;
mod repair;
mod workload;

pub use self::catalog::{Catalog, read_policy};
pub use self::error::QueryError;
pub use self::explanation::{Decision, Explained};
pub use self::moves::{Moves, OperatorMove};
pub use self::plan::{ExecutionPlan, PlacedOperator};
pub use self::plan_file::PlanFile;
pub use self::query::Query;
pub use self::workload::Workload;

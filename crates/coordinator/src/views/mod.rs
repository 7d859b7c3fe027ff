//! The JSON that the API answers with. Every key is always there.

mod atlas;
mod execution;
mod figures;
mod map;
mod metrics;
mod node;
mod placement;
mod query;
mod results;
mod topology;
mod workers;

pub(crate) use self::atlas::Atlas;
pub(crate) use self::execution::{Deployment, DeploymentState, Execution, ExecutionDetail, Notice};
pub(crate) use self::map::{Map, Viewport};
pub(crate) use self::metrics::{Metrics, Violation};
pub(crate) use self::node::NodeDetail;
pub(crate) use self::placement::{Placement, QueryPlan};
pub(crate) use self::query::{Changed, Moves, Query};
pub(crate) use self::topology::{NodePage, Topology, remarks};
pub(crate) use self::workers::{WorkerState, Workers};

/// JSON has no infinity.
fn finite(value: f64) -> Option<f64> {
    value.is_finite().then_some(value)
}

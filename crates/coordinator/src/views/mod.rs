//! The JSON that the API answers with. Every key is always there.

mod applied;
mod map;
mod metrics;
mod node;
mod placement;
mod query;
mod topology;
mod workers;

pub use self::applied::{Action, Applied, AppliedQuery};
pub(crate) use self::map::{Map, Viewport};
pub(crate) use self::metrics::Metrics;
pub(crate) use self::node::NodeDetail;
pub(crate) use self::placement::{Placement, QueryPlan};
pub(crate) use self::query::{Changed, Query};
pub(crate) use self::topology::{NodePage, Topology, remarks};
pub(crate) use self::workers::Workers;

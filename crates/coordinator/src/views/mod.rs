//! The JSON that the API answers with. Every key is always there.

mod applied;
mod map;
mod metrics;
mod node;
mod node_page;
mod placement;
mod preview;
mod query;
mod topology;
mod topology_file;
mod workers;

pub use self::applied::{Action, Applied, AppliedQuery};
pub(crate) use self::map::{Map, Viewport};
pub(crate) use self::metrics::Metrics;
pub(crate) use self::node::NodeDetail;
pub(crate) use self::node_page::{NodeOrder, NodePage, Paging};
pub(crate) use self::placement::{Placement, QueryPlan};
pub(crate) use self::preview::{Adoption, Replacement};
pub(crate) use self::query::{Changed, Query};
pub(crate) use self::topology::{Topology, remarks};
pub(crate) use self::topology_file::TopologyFormat;
pub(crate) use self::workers::Workers;

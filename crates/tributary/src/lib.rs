//! Tributary decides where the operators of a stream query run across sensors, fog nodes and
//! cloud servers.
//!
//! [`place`] builds an aggregation tree that overloads no node:
//!
//! ```
//! use tributary::{Node, PlaceOptions, Topology, place};
//!
//! let topology = Topology::new([
//!     Node::new("cloud").at([0.0, 0.0]).capacity(1.0),
//!     Node::new("gateway").at([10.0, 0.0]).capacity(8.0).weight(0.0),
//!     Node::new("north").at([14.0, 3.0]).capacity(0.0),
//!     Node::new("south").at([14.0, -3.0]).capacity(0.0),
//! ])?;
//! let cloud = topology.find("cloud").expect("it was just added");
//! let placement = place(&topology, cloud, &PlaceOptions::new())?;
//!
//! for link in placement.tree().links() {
//!     println!("{} sends to {}", topology.id(link.node), topology.id(link.parent));
//! }
//! assert_eq!(placement.metrics().aggregators, 1);
//! assert_eq!(placement.metrics().latency_ms.max, 15.0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`NodeTable`] reads a topology from a file's bytes, [`Generator`] makes a synthetic one, and
//! [`check`] judges any tree, whoever made it. Where latencies are measured, [`read_topology`] and
//! [`measured_topology`] plan on the measurements, and [`embed`] turns them into coordinates.
//! [`LiveTree`] and [`place_from`] keep a tree good while its network changes.
//!
//! For whole SQL queries, [`read_scenario`] reads a network with its streams, and a [`Workload`]
//! places each [`Query`] under a [`Policy`] from the [`Catalog`]. The [`ExecutionPlan`] can be
//! explained, written and repaired.

pub use tributary_engine::{
    Catalog, Decision, Device, EmbedError, Embedding, ExecutionPlan, Explained, LiveTree, Moves,
    OperatorMove, PlaceError, PlaceOptions, PlacedOperator, Placement, PlanFile, Query, QueryError,
    Strategy, Workload, embed, embed_into, measured_topology, place, place_from, read_policy,
    read_scenario, read_topology,
};
pub use tributary_formats::{
    DecimalMark, Field, Matrix, NodeTable, PlanFormat, ReadAs, ReadError, ScenarioFile, SideFiles,
    TableOptions, Unit,
};
pub use tributary_model::{
    Change, Latencies, Limits, MeasurementError, Measurements, Metrics, Node, NodeId, Report,
    Topology, TopologyError, Tree, TreeLink, Violation, ViolationKind, check,
};
pub use tributary_model::{Failures, OperatorKind, PlanMetrics, PlanReport};
pub use tributary_place::baselines::NemoSettings;
pub use tributary_place::coordinates::{Accuracy, EmbedOptions};
pub use tributary_place::governor::{
    Explanation, Phase, Policy, PolicyError, RULES, Refused, RouteExplanation, Rule,
};
pub use tributary_place::nemo_sgd::NemoSgdSettings;
pub use tributary_place::repair::{Move, Repair, RepairError};
pub use tributary_place::{Effort, GenerateError, Generator, Refusal, Regime, Shape, UnknownName};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/tutorials/own-algorithm.md")]
struct Tutorial;

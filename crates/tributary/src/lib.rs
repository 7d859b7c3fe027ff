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
//! [`read_scenario`] reads any kind of topology from a file's bytes, and [`Generator`] makes a
//! synthetic one. [`check`] judges any [`Tree`], be it your own or one from [`read_tree`]. Where
//! latencies are measured, [`measured_topology`] plans on the measurements, and [`embed`] turns them
//! into coordinates. [`LiveTree`] and [`place_from`] keep a tree good while its network changes.
//!
//! For whole SQL queries, a [`Workload`] places each [`Query`] on a scenario under a [`Policy`] from
//! the [`Catalog`]. The [`ExecutionPlan`] can be explained, written and repaired.
//!
//! # What is promised
//!
//! What this crate exports stays. The crates `tributary-*` behind it may change at any time, as may
//! the wording of messages and the output of `Debug`. A later release may find another plan for the
//! same input. Figures, violations, moves and explanations implement serde's `Serialize`, with the
//! keys that the command line prints.

pub use tributary_engine::{
    Catalog, Decision, Device, EmbedError, Embedding, ExecutionPlan, Explained, LiveTree, Moves,
    OperatorMove, PlaceError, PlaceOptions, PlacedOperator, Placement, PlanFile, Query, QueryError,
    Strategy, Workload, embed, embed_into, embed_on, measured_topology, place, place_from,
    read_changes, read_policy, read_scenario,
};
pub use tributary_formats::{
    Field, Matrix, NodeTable, PlanFormat, ReadAs, ScenarioFile, SideFiles, TableOptions, Unit,
    read_tree,
};
pub use tributary_governor::{
    Explanation, Phase, Policy, PolicyError, RULES, RefusedNode, RouteExplanation, Rule,
};
pub use tributary_model::{
    Change, ColumnName, Failures, Footprint, Latencies, Limits, MeasurementError, Measurements,
    Metrics, NetworkLink, Node, NodeId, Objective, OperatorKind, PlanMetrics, PlanReport, Refusal,
    Report, Requirements, Topology, TopologyError, Tree, TreeLink, UnknownName, Violation,
    ViolationKind, WorstFailure, check,
};
pub use tributary_network::coordinates::{Accuracy, EmbedOptions};
pub use tributary_network::{GenerateError, Generator, Regime, RepairError, Shape};
pub use tributary_text::ReadError;
pub use tributary_text::table::DecimalMark;
pub use tributary_trees::Effort;
pub use tributary_trees::repair::{Move, Repair};
pub use tributary_trees::strategies::NemoSettings;
pub use tributary_trees::strategies::nemo_sgd::NemoSgdSettings;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/tutorials/own-algorithm.md")]
struct Tutorial;

//! Topologies, queries, trees, plans, and the judge that checks them.
//!
//! The input is a [`Topology`], or a [`Scenario`] and a [`query`]. A result is a [`Tree`], which
//! `judge` checks, or a [`Plan`], which `plan_judge` checks.
//!
//! This crate knows no files and no strategies. It is internal: programs use the `tributary` crate.

pub mod advice;
mod bounds;
mod change;
mod figures;
mod footprint;
mod graph;
mod history;
mod ids;
pub mod interrupt;
mod judge;
mod labels;
mod limits;
mod measured;
mod measurements;
mod message;
mod metrics;
mod named;
mod numbering;
mod part;
mod plan;
mod plan_judge;
pub mod query;
mod refusal;
mod request;
mod requirements;
mod scenario;
mod setters;
mod space;
pub mod spelling;
mod tariff;
pub mod time;
mod topology;
mod tree;
pub mod wording;

pub use self::figures::Figures;
pub use bounds::{MAX_DIMENSIONS, MAX_ID_BYTES, MAX_LATENCY_MS, MAX_NODES, MAX_WEIGHT};
pub use change::{Change, Event, EventKind, LinkFields, NodeFields, Whereabouts};
pub use footprint::{Footprint, WorstFailure};
pub use graph::{BYTES_PER_MEGABIT, Edge, Graph, MAX_EDGES, NetworkLink};
pub use history::{History, Statistic};
pub use ids::{IdIndex, IdLookup, Ids, NodeId};
pub use judge::{
    Findings, Report, Routes, TOLERANCE, Violation, ViolationKind, check, raw_crossing,
    too_many_behind,
};
pub use labels::{Cells, Label, Labels};
pub use limits::Limits;
pub use measured::{Correction, Link, Measured};
pub use measurements::{MeasurementError, Measurements, Rows, TIMED_OUT};
pub use message::{Message, MessageBuilder, Setting};
pub use metrics::{Latencies, Metrics};
pub use named::{UnknownName, unknown_name};
pub use numbering::Numbering;
pub use part::{Cuts, HashRange, Part};
pub use plan::{Duty, Job, Operator, OperatorKind, Pin, Plan, Role};
pub use plan_judge::{Failures, Flows, LinkFlow, PlanMetrics, PlanReport, check_plan};
pub use refusal::{Failure, Refusal, advice_of, cut_off, refusal, with_proof};
pub use request::{Placed, Progress, Request};
pub use requirements::{ColumnName, Objective, Required, Requirements};
pub use scenario::{Prices, Scenario, Sink, Source, Stream, Table, Tier, Tiers};
pub use space::{Space, gather};
pub use tariff::Tariff;
pub use topology::{Columns, Node, Topology, TopologyError};
pub use tree::{Tree, TreeLink};

//! Reads topologies, scenarios and changes, and reads and writes the files of trees and plans.
//!
//! Bytes go in, and [`std::io::Write`] comes out: this crate knows no file system and no strategies.
//! [`read_scenario`] is the way in for every kind of topology.

mod changes;
mod frame;
mod graph;
mod links;
mod lookalikes;
mod matrix;
mod nebulastream;
mod nodes;
mod options;
mod plan_file;
mod policy;
mod read;
mod requirements;
mod scenario;
mod tree_file;
mod unpack;

pub use self::changes::ChangeFile;
pub use self::frame::{Frame, Series, network_frames, write_graphml};
pub use self::links::write_link_table;
pub use self::matrix::{Matrix, write_measurements};
pub use self::nebulastream::{
    Handovers, MobilityTrace, NebulaSink, NebulaWorkload, write_nebulastream,
};
pub use self::nodes::{
    NodeTable, Placing, measured_topology, read_topology, write_changed_table, write_node_table,
    write_positions,
};
use self::options::Context;
pub use self::options::{Field, ReadAs, TableOptions, Unit};
pub use self::plan_file::{
    Binding, PlanOutput, QueryRecord, StoredPlan, StoredSolution, flow_order, times,
};
pub use self::policy::PolicyFile;
pub use self::read::{idle_for_matrix, read_frame, read_scenario};
pub use self::scenario::{
    Connections, Contents, QuerySpec, ScenarioFile, ScenarioText, SideFiles, column_as_yaml,
    read_queries,
};
pub use self::tree_file::{
    MeasuredTree, NodeRole, PlanFormat, PlanOptions, StoredTree, TreeOutput, read_tree,
};
pub use self::unpack::{as_text, table_as_text, without_sheet};

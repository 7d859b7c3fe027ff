//! Readers, writers and pictures: bytes in, [`std::io::Write`] out.
//!
//! This crate knows no file system and no strategies. It is internal: programs use the `tributary`
//! crate. `docs/README.md` lists the pages on each format.

mod batches;
mod changes;
mod document;
mod encoding;
mod error;
mod graphml;
mod json_path;
mod links;
mod matrix;
mod nebulastream;
mod nodes;
mod picture;
mod plan;
mod policy;
mod query_plan;
mod scenario;
mod table;
mod twins;

use tributary_model::spelling;

pub use changes::ChangeFile;
pub use document::Syntax;
pub use encoding::{MAX_INPUT_BYTES, decode_text, encoding_of};
pub use error::ReadError;
pub use json_path::{JsonPath, PathStep};
pub use links::write_link_table;
pub use matrix::{Matrix, Unit, write_measurements};
pub use nebulastream::{Handovers, MobilityTrace, write_nebulastream};
pub use nodes::{
    Field, NodeTable, Placing, ReadAs, TableOptions, measured_topology, read_topology,
    write_changed_table, write_node_table, write_positions,
};
pub use picture::plan::{MEASURES, Measure, PlanComparison, PlanEntry, plan_facts, shortened};
pub use picture::{chart, comparison};
pub use plan::{Plan, PlanFormat, PlanOptions, StoredPlan, read_tree};
pub use policy::PolicyFile;
pub use query_plan::{AnyPlan, Binding, QueryPlan, QueryRecord, StoredQueryPlan};
pub use scenario::{
    Connections, Contents, Endpoint, QuerySpec, ScenarioFile, ScenarioText, SideFiles, broker,
    column_as_yaml, read_scenario,
};
pub use table::DecimalMark;
pub use table::cell::{parse_flag, push_text as push_csv_text, unguarded};
pub use table::decimal::parse_number;

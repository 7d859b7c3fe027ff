//! A placed tree, and the files that it is written to and read from.

mod fingerprint;
mod forwarding;
pub(crate) mod json_reader;
pub(crate) mod json_writer;
mod node_rows;
mod operators;
pub(crate) mod stored;
mod tree_reader;
mod tree_writer;

use std::io::{self, Write};

use serde::{Deserialize, Serialize};
use tributary_model::{
    Columns, Limits, Metrics, NodeId, Report, Routes, TOLERANCE, Topology, Tree,
};
use tributary_text::unwritable;

pub use self::stored::{StoredTree, read_tree};
use crate::{Frame, NodeTable, TableOptions};

/// The version of the plan JSON. It changes only when an older reader would misread a newer file.
const FORMAT: u64 = 1;
/// An older reader would drop the rules of such a plan in a repair.
pub(crate) const FORMAT_WITH_REQUIREMENTS: u64 = 3;

/// The forms in which a plan can be written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PlanFormat {
    /// One row per link. A tree has `node,parent,load`.
    Csv,
    /// Operators, options and metrics.
    Json,
    /// A Graphviz graph.
    Dot,
    /// A picture.
    Svg,
    /// One page with the picture and the metrics.
    Html,
    /// The rows of the CSV, in Parquet.
    Parquet,
    /// The nodes and the links that are used, as a directed graph.
    GraphMl,
}

impl PlanFormat {
    /// The format for a file name's extension, in any letter case and without its dot.
    pub fn from_extension(extension: &str) -> Option<Self> {
        match extension.to_ascii_lowercase().as_str() {
            "csv" => Some(Self::Csv),
            "json" => Some(Self::Json),
            "dot" | "gv" => Some(Self::Dot),
            "svg" => Some(Self::Svg),
            "parquet" => Some(Self::Parquet),
            "graphml" => Some(Self::GraphMl),
            "html" | "htm" => Some(Self::Html),
            _ => None,
        }
    }
}

/// What a plan was made with. A plan JSON keeps it, so that nobody has to say it again.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PlanOptions {
    /// The sink's id.
    pub sink: String,
    /// The rules for the whole tree.
    pub limits: Limits,
    /// How the node table was read.
    pub table: TableOptions,
    /// The seed of the search.
    pub seed: u64,
    /// The device that ran the search.
    pub device: String,
    /// The strategy's own settings.
    pub settings: serde_json::Value,
}

impl PlanOptions {
    /// How to read the topology again: as is `given`, and otherwise as it was read for the plan.
    pub fn reading(&self, given: TableOptions) -> TableOptions {
        given.or(&self.table)
    }
}

/// A judged tree, ready to be written.
#[derive(Clone, Copy, Debug)]
pub struct TreeOutput<'a> {
    /// The network.
    pub topology: &'a Topology,
    /// The placement.
    pub tree: &'a Tree,
    /// The judge's verdict on this tree in this network.
    pub report: &'a Report,
    /// The name of the strategy that made the tree.
    pub strategy: &'a str,
    /// What the tree was made with.
    pub options: &'a PlanOptions,
}

impl<'a> TreeOutput<'a> {
    /// Writes one row per link. An overloaded tree is written; one that loses a stream is an error.
    pub fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        tree_writer::write(&self.measured()?, out)
    }

    /// The rows of [`write_csv`](Self::write_csv).
    pub fn links(&self) -> io::Result<Frame> {
        Ok(tree_writer::frame(&self.measured()?))
    }

    /// Each node's part in the tree, with its position and its limits.
    pub fn nodes(&self) -> io::Result<Frame> {
        let table = NodeTable::of_fields(self.topology.clone());
        let mut frame = Frame::written_by(|out| self.write_nodes(&table, out))?;
        frame.columns.retain(|(title, _)| !title.starts_with("parent"));
        Ok(frame)
    }

    /// Writes the plan JSON.
    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        json_writer::write(&self.measured()?, out)
    }

    /// Writes one row per node: its place in the tree, then its own and its parent's columns of
    /// `table`, which must be the table that the topology came from.
    pub fn write_nodes(&self, table: &NodeTable, out: &mut dyn Write) -> io::Result<()> {
        if table.topology().node_count() != self.topology.node_count() {
            return Err(unwritable("the table is not the one that the plan was made for"));
        }
        node_rows::write(&self.measured()?, table, out)
    }

    /// The same tree with its routes. It is an error if a stream does not reach the sink.
    pub fn measured(&self) -> io::Result<MeasuredTree<'a>> {
        let Self { topology, tree, report, strategy, options } = *self;
        let (Some(metrics), Some(routes)) = (report.metrics(), Routes::of(report)) else {
            let reason = "a tree in which not every stream reaches the sink cannot be written";
            return Err(unwritable(reason));
        };
        if metrics.nodes != topology.node_count() {
            return Err(unwritable("the report is about another topology"));
        }
        let nodes = Columns::of(topology);
        Ok(MeasuredTree { nodes, tree, report, metrics, routes, strategy, options })
    }
}

/// A tree in which every stream reaches the sink, so that it has routes and metrics.
pub struct MeasuredTree<'a> {
    /// The topology's nodes.
    pub nodes: &'a Columns,
    /// Who sends to whom.
    pub tree: &'a Tree,
    /// The judge's verdict.
    pub report: &'a Report,
    /// The judge's figures.
    pub metrics: &'a Metrics,
    /// Each node's load, depth and latency.
    pub routes: &'a Routes,
    /// What made it.
    pub strategy: &'a str,
    /// What it was made with.
    pub options: &'a PlanOptions,
}

/// What a node does in a tree.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NodeRole {
    /// It gets the result.
    Sink,
    /// It merges what it receives.
    Aggregator,
    /// It passes on what it receives.
    Forwarder,
    /// It only sends its own stream.
    Source,
    /// It has no part.
    Idle,
}

impl MeasuredTree<'_> {
    /// A node's id.
    #[inline]
    pub fn id(&self, node: NodeId) -> &str {
        self.nodes.ids.get(node.index())
    }

    /// What a node does.
    pub fn role(&self, node: usize) -> NodeRole {
        if node == self.tree.sink().index() {
            NodeRole::Sink
        } else if self.routes.forwards(node) {
            NodeRole::Forwarder
        } else if self.routes.received[node] > 0.0 {
            NodeRole::Aggregator
        } else if self.nodes.weight[node] > 0.0 {
            NodeRole::Source
        } else {
            NodeRole::Idle
        }
    }

    /// All that a node of the tree sends.
    pub fn sends(&self, node: usize) -> f64 {
        match self.routes.forwards(node) {
            true => self.nodes.weight[node] + self.routes.received[node],
            false => self.nodes.sends(node),
        }
    }

    /// Whether a node receives more than its capacity, with the judge's tolerance for rounding.
    pub fn is_overloaded(&self, node: usize) -> bool {
        self.routes.received[node] > self.nodes.capacity[node] * (1.0 + TOLERANCE)
    }
}

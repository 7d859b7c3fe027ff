//! Runs a strategy, and distrusts what it returns.

use std::fmt::Display;
use std::io::{self, Write};

use tributary_formats::{Plan, PlanOptions};
use tributary_place::{Failure, Request};

use crate::strategy::Outcome;
use crate::{
    Metrics, NodeId, NodeTable, PlaceOptions, PlanFormat, Refusal, Report, Strategy, Topology,
    Tree, check,
};

/// Why [`place`] has no tree.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PlaceError {
    /// No valid tree exists, or none was found.
    #[error(transparent)]
    Refused(Refusal),
    /// An option is out of range, or the strategy does not apply to this input.
    #[error("{0}")]
    Unsuitable(String),
    /// The GPU is missing or failed.
    #[error("{0}")]
    Device(String),
    /// The judge rejected the strategy's tree, which is a fault in Tributary.
    #[error("the judge rejected the tree, which is a fault in Tributary: {0}")]
    Rejected(String),
}

/// A tree that the judge has checked.
#[derive(Clone, Debug)]
pub struct Placement<'a> {
    topology: &'a Topology,
    tree: Tree,
    report: Report,
    metrics: Metrics,
    strategy: Strategy,
    options: PlanOptions,
    warnings: Vec<String>,
    proven_optimal: bool,
}

/// Builds an aggregation tree that brings every source's stream to `sink`.
///
/// The tree is valid, unless the strategy is a baseline that [ignores limits](Strategy::keeps_limits).
pub fn place<'a>(
    topology: &'a Topology,
    sink: NodeId,
    options: &PlaceOptions,
) -> Result<Placement<'a>, PlaceError> {
    if sink.index() >= topology.node_count() {
        return Err(PlaceError::Unsuitable("the sink is not a node of this topology".to_owned()));
    }
    if let Some(problem) = options.limits.problem() {
        return Err(PlaceError::Unsuitable(problem));
    }
    let progress = |step: &dyn Display| {
        options.listener.iter().for_each(|listener| listener.0(&step.to_string()))
    };
    let request =
        Request { topology, sink, limits: options.limits, seed: options.seed, progress: &progress };
    let outcome = options.strategy.run(&request, options);
    let Outcome { placed, device, proven_optimal, settings } =
        outcome.map_err(|failure| match failure {
            Failure::Refused(refusal) => PlaceError::Refused(refusal),
            Failure::Unsuitable(reason) => PlaceError::Unsuitable(reason),
            Failure::Device(fault) => PlaceError::Device(fault),
        })?;
    progress(&"judging the tree");
    let report = check(topology, &placed.tree, &options.limits);
    let is_acceptable = report.is_valid() || !options.strategy.keeps_limits();
    let Some(metrics) = report.metrics().filter(|_| is_acceptable).cloned() else {
        let faults: Vec<String> = report.violations().iter().map(ToString::to_string).collect();
        return Err(PlaceError::Rejected(faults.join("; ")));
    };
    let stored = PlanOptions {
        sink: topology.id(sink).to_owned(),
        limits: options.limits,
        table: crate::TableOptions::new(),
        seed: options.seed,
        device,
        settings,
    };
    Ok(Placement {
        topology,
        tree: placed.tree,
        report,
        metrics,
        strategy: options.strategy,
        options: stored,
        warnings: placed.warnings,
        proven_optimal,
    })
}

impl Placement<'_> {
    /// Who sends to whom.
    pub fn tree(&self) -> &Tree {
        &self.tree
    }

    /// The judge's verdict.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// The judge's figures.
    pub fn metrics(&self) -> &Metrics {
        &self.metrics
    }

    /// The device that made the tree: `cpu`, or `gpu: ` and the adapter's name.
    pub fn device(&self) -> &str {
        &self.options.device
    }

    /// Whether `optimal` proved that no valid tree of whole streams has a lower mean latency.
    pub fn is_proven_optimal(&self) -> bool {
        self.proven_optimal
    }

    /// What to know about how the tree came about, such as that streams were split.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Records how the node table was read, so that a JSON plan can be checked without being told again.
    #[must_use]
    pub fn read_with(mut self, table: crate::TableOptions) -> Self {
        self.options.table = table;
        self
    }

    /// Writes the plan, or a picture of it.
    pub fn write(&self, format: PlanFormat, out: &mut dyn Write) -> io::Result<()> {
        self.plan().write(format, out)
    }

    /// Writes one CSV row per node, with the other columns of the table that the topology came from.
    pub fn write_nodes(&self, table: &NodeTable, out: &mut dyn Write) -> io::Result<()> {
        if !std::ptr::eq(table.topology(), self.topology) {
            return Err(io::Error::new(
                io::ErrorKind::InvalidInput,
                "the tree was not placed on this table's topology",
            ));
        }
        self.plan().write_nodes(table, out)
    }

    fn plan(&self) -> Plan<'_> {
        Plan {
            topology: self.topology,
            tree: &self.tree,
            report: &self.report,
            strategy: self.strategy.name(),
            options: &self.options,
        }
    }
}

//! Runs a strategy, and distrusts what it returns.

use std::fmt::Display;
use std::io::{self, Write};

use tributary_formats::{NodeTable, PlanFormat, PlanOptions, TableOptions, TreeOutput};
use tributary_model::{
    Columns, Failure, Limits, Metrics, NodeId, Placed, Refusal, Report, Request, Required,
    Topology, Tree, Violation, check,
};
use tributary_network::RepairError;

use crate::device::CPU;
use crate::strategy::Outcome;
use crate::{PlaceOptions, Strategy};

/// Why there is no tree, or no plan.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PlaceError {
    /// No valid placement exists, or none was found.
    #[error(transparent)]
    Refused(Refusal),
    /// An option is out of range, or the strategy does not apply to this input.
    #[error("{0}")]
    Unsuitable(String),
    /// The GPU is missing or failed.
    #[error("{0}")]
    Device(String),
    /// The judge rejected the placement. If Tributary made it, that is a fault in Tributary.
    #[error("the judge rejected the placement: {0}")]
    Rejected(String),
}

impl PlaceError {
    pub(crate) fn of(failure: Failure) -> Self {
        match failure {
            Failure::Refused(refusal) => Self::Refused(refusal),
            Failure::Unsuitable(reason) => Self::Unsuitable(reason),
            Failure::Device(fault) => Self::Device(fault),
        }
    }

    pub(crate) fn rejected(violations: &[Violation]) -> Self {
        Self::Rejected(violations.iter().map(ToString::to_string).collect::<Vec<_>>().join("; "))
    }
}

impl From<PlaceError> for RepairError {
    fn from(error: PlaceError) -> Self {
        match error {
            PlaceError::Refused(refusal) => Self::Refused(refusal),
            other => Self::Unsuitable(other.to_string()),
        }
    }
}

/// A tree that the judge has checked.
#[derive(Clone, Debug)]
pub struct Placement<'a> {
    topology: &'a Topology,
    pub(crate) judged: JudgedTree,
}

/// A placement without its topology.
#[derive(Clone, Debug)]
pub(crate) struct JudgedTree {
    pub(crate) tree: Tree,
    pub(crate) report: Report,
    pub(crate) metrics: Metrics,
    pub(crate) strategy: &'static str,
    pub(crate) options: PlanOptions,
    pub(crate) warnings: Vec<String>,
    pub(crate) proven_optimal: bool,
}

impl JudgedTree {
    pub(crate) fn on<'a>(&'a self, topology: &'a Topology) -> TreeOutput<'a> {
        let Self { tree, report, strategy, options, .. } = self;
        TreeOutput { topology, tree, report, strategy, options }
    }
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
    if let Some(problem) = objection(topology, &options.limits) {
        return Err(PlaceError::Unsuitable(problem));
    }
    let progress = |step: &dyn Display| options.tell(step);
    let request =
        Request { topology, sink, limits: options.limits, seed: options.seed, progress: &progress };
    let advised = |failure| {
        let Failure::Refused(refusal) = failure else { return failure };
        let quick = PlaceOptions {
            time_limit: Some(options.time_for_proof() / 100),
            listener: None,
            ..options.clone()
        };
        Failure::Refused(crate::advice::with_amount(&request, refusal, |it| {
            options.strategy.run(it, &quick).is_ok()
        }))
    };
    let outcome =
        options.strategy.run(&request, options).map_err(advised).map_err(PlaceError::of)?;
    Placement::judged(topology, outcome, Some(options.strategy), options)
}

/// Why no tree can be asked for under these limits.
pub(crate) fn objection(topology: &Topology, limits: &Limits) -> Option<String> {
    limits
        .problem()
        .or_else(|| Some(limits.requirements.misfit(Columns::of(topology))?.to_string()))
}

impl<'a> Placement<'a> {
    /// Judges any tree by the options' limits, so that it can be written. It must be valid.
    ///
    /// Its plan names the strategy `repair`.
    pub fn new(
        topology: &'a Topology,
        tree: Tree,
        options: &PlaceOptions,
    ) -> Result<Self, PlaceError> {
        let placed = Placed { tree, warnings: Vec::new() };
        let outcome = Outcome {
            placed,
            device: CPU.to_owned(),
            proven_optimal: false,
            settings: serde_json::json!({}),
        };
        Self::judged(topology, outcome, None, options)
    }

    fn judged(
        topology: &'a Topology,
        outcome: Outcome,
        strategy: Option<Strategy>,
        options: &PlaceOptions,
    ) -> Result<Self, PlaceError> {
        let Outcome { placed: Placed { tree, warnings }, device, proven_optimal, settings } =
            outcome;
        options.tell(&"judging the tree");
        let report = check(topology, &tree, &options.limits);
        let is_acceptable = report.is_valid() || strategy.is_some_and(|it| !it.keeps_limits());
        let Some(metrics) = report.metrics().filter(|_| is_acceptable).cloned() else {
            return Err(PlaceError::rejected(report.violations()));
        };
        let options = PlanOptions {
            sink: topology.id(tree.sink()).to_owned(),
            limits: options.limits,
            table: TableOptions::new(),
            seed: options.seed,
            device,
            settings,
        };
        let strategy = strategy.map_or("repair", Strategy::name);
        let doubts = options.limits.requirements.doubts(
            Columns::of(topology),
            &metrics.footprint,
            metrics.sources,
        );
        let warnings = warnings.iter().chain(&doubts).map(ToString::to_string).collect();
        Ok(Self {
            topology,
            judged: JudgedTree {
                tree,
                report,
                metrics,
                strategy,
                options,
                warnings,
                proven_optimal,
            },
        })
    }

    /// Who sends to whom.
    pub fn tree(&self) -> &Tree {
        &self.judged.tree
    }

    /// The judge's verdict.
    pub fn report(&self) -> &Report {
        &self.judged.report
    }

    /// The judge's figures.
    pub fn metrics(&self) -> &Metrics {
        &self.judged.metrics
    }

    /// The device that made the tree: `cpu`, or `gpu: ` and the adapter's name.
    pub fn device(&self) -> &str {
        &self.judged.options.device
    }

    /// Whether `optimal` proved that no valid tree of whole streams has a lower mean latency.
    pub fn is_proven_optimal(&self) -> bool {
        self.judged.proven_optimal
    }

    /// What to know about how the tree came about, such as that streams were split.
    pub fn warnings(&self) -> &[String] {
        &self.judged.warnings
    }

    /// Records how the node table was read, so that a JSON plan can be checked without being told again.
    #[must_use]
    pub fn read_with(mut self, table: TableOptions) -> Self {
        self.judged.options.table = table;
        self
    }

    /// Writes the plan, or a picture of it.
    pub fn write(&self, format: PlanFormat, out: &mut dyn Write) -> io::Result<()> {
        tributary_render::write_tree(&self.judged.on(self.topology), format, out)
    }

    /// Writes one CSV row per node, with the other columns of the table that the topology came from.
    pub fn write_nodes(&self, table: &NodeTable, out: &mut dyn Write) -> io::Result<()> {
        if !std::ptr::eq(table.topology(), self.topology) {
            return Err(io::Error::new(
                io::ErrorKind::InvalidInput,
                "the tree was not placed on this table's topology",
            ));
        }
        self.judged.on(self.topology).write_nodes(table, out)
    }
}

//! A judged tree or plan that owns its scenario.

use std::collections::BTreeMap;
use std::io::{self, Write};

use tributary_formats::{
    Matrix, PlanFormat, PlanOptions, PlanOutput, ReadAs, SideFiles, TreeOutput,
    write_changed_table, write_link_table, write_measurements,
};
use tributary_governor::Policy;
use tributary_model::{Columns, Figures, Violation};

use crate::placement::JudgedTree;
use crate::queries::{ExecutionPlan, Workload};
use crate::{PlaceError, PlaceOptions, read_scenario};

/// A table's cells by id and title.
pub(super) type ChangedCells = BTreeMap<String, BTreeMap<String, String>>;

/// An aggregation tree or placed queries, with the judge's verdict and figures.
#[derive(Debug)]
#[expect(clippy::large_enum_variant, reason = "both are large, and few exist at a time")]
pub enum Solution {
    /// An aggregation tree, without a query.
    Tree(PlacedTree),
    /// Placed queries.
    Plan(ExecutionPlan),
}

/// A [`Placement`](crate::Placement) that owns its topology.
#[derive(Debug)]
pub struct PlacedTree {
    pub(super) workload: Workload,
    pub(super) judged: JudgedTree,
    /// After a repair: the table's cells that the changes have set.
    pub(super) cells: Option<ChangedCells>,
}

impl PlacedTree {
    /// All its parts.
    pub fn output(&self) -> TreeOutput<'_> {
        self.judged.on(self.workload.topology())
    }

    fn write_nodes(&self, out: &mut dyn Write) -> io::Result<()> {
        let (table, topology) = (self.workload.file.table(), self.workload.topology());
        let Some(cells) = &self.cells else { return self.output().write_nodes(table, out) };
        // The rows need a table of the changed nodes, so that is written and read back.
        let (mut nodes, mut network, mut side) = (Vec::new(), Vec::new(), SideFiles::new());
        let (space, reading) =
            (&Columns::of(topology).space, table.options().clone().read_as(ReadAs::Nodes));
        write_changed_table(table, topology, cells, &mut nodes)?;
        if space.graph.is_some() {
            write_link_table(&mut network, topology)?;
            side = side.links("the changed links", network);
        } else if space.measured.is_some() {
            write_measurements(topology, &mut network)?;
            side = side.rtt(
                Matrix::parse("the changed measurements", network, &reading)
                    .map_err(io::Error::other)?,
            );
        }
        let file =
            read_scenario("the changed nodes", nodes, side, &reading).map_err(io::Error::other)?;
        self.judged.on(file.table().topology()).write_nodes(file.table(), out)
    }
}

impl Solution {
    pub(super) fn of_tree(workload: &Workload, mut judged: JudgedTree) -> Self {
        judged.options.table = workload.file.table().options().clone();
        Self::Tree(PlacedTree { workload: workload.clone(), judged, cells: None })
    }

    /// The scenario, and the queries if there are any.
    pub fn workload(&self) -> &Workload {
        match self {
            Self::Tree(tree) => &tree.workload,
            Self::Plan(plan) => &plan.workload,
        }
    }

    /// All parts of the plan, unless it is a tree.
    pub fn plan(&self) -> Option<PlanOutput<'_>> {
        match self {
            Self::Tree(_) => None,
            Self::Plan(plan) => Some(plan.view()),
        }
    }

    /// Each query's policy.
    pub fn policies(&self) -> &[Policy] {
        &self.workload().policies
    }

    /// The strategy or policy that made it, or `repair`.
    pub fn strategy(&self) -> &str {
        match self {
            Self::Tree(tree) => tree.judged.strategy,
            Self::Plan(plan) => &plan.strategy,
        }
    }

    /// The sink, limits, seed and device that it was made with.
    pub fn options(&self) -> &PlanOptions {
        match self {
            Self::Tree(tree) => &tree.judged.options,
            Self::Plan(plan) => &plan.options,
        }
    }

    /// The judge's figures.
    pub fn figures(&self) -> Figures {
        match self {
            Self::Tree(tree) => Figures::Tree(tree.judged.metrics.clone()),
            Self::Plan(plan) => Figures::Plan(plan.metrics().clone()),
        }
    }

    /// Whether a repair leaves it where it is, however much better a fresh placement has become.
    pub fn may_fall_behind(&self, options: &PlaceOptions) -> bool {
        self.plan().is_some() || !crate::live::has_indexes(self.workload().topology(), options)
    }

    /// The limits that it breaks. Only a baseline's tree, or what was read from a file, can.
    pub fn violations(&self) -> &[Violation] {
        match self {
            Self::Tree(tree) => tree.judged.report.violations(),
            Self::Plan(plan) => plan.report().violations(),
        }
    }

    /// What to know about how it came about.
    pub fn warnings(&self) -> &[String] {
        match self {
            Self::Tree(tree) => &tree.judged.warnings,
            Self::Plan(plan) => plan.warnings(),
        }
    }

    /// Whether `optimal` proved that none has a lower mean latency.
    pub fn is_proven_optimal(&self) -> bool {
        match self {
            Self::Tree(tree) => tree.judged.proven_optimal,
            Self::Plan(plan) => plan.is_proven_optimal(),
        }
    }

    /// Writes its file, or a picture of it.
    pub fn write(&self, format: PlanFormat, out: &mut dyn Write) -> io::Result<()> {
        match self {
            Self::Tree(tree) => tributary_render::write_tree(&tree.output(), format, out),
            Self::Plan(plan) => plan.write(format, out),
        }
    }

    /// Writes one CSV row per node: its part, where it sends, and its load.
    pub fn write_nodes(&self, out: &mut dyn Write) -> io::Result<()> {
        match self {
            Self::Tree(tree) => tree.write_nodes(out),
            Self::Plan(plan) => plan.write_nodes(out),
        }
    }

    /// Judges a plan that was made on a share of a scenario's room on the whole scenario.
    pub fn judged_on(self, whole: &Workload) -> Result<Self, PlaceError> {
        let Self::Plan(ExecutionPlan { workload, plan, strategy, options, .. }) = self else {
            return Ok(self);
        };
        let workload = Workload { changed: whole.changed.clone(), ..workload };
        ExecutionPlan::valid(workload, plan, &strategy, options).map(Self::Plan)
    }
}

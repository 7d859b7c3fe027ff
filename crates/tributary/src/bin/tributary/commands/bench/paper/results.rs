//! One record per run, and the records arranged as a table.

use clap::ValueEnum;
use serde::Serialize;
use tributary_model::wording::count;
use tributary_render::chart::Spread;
use tributary_render::comparison::{Entry, Status};

#[derive(Clone, Copy, PartialEq, Serialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Experiment {
    /// The p90 latency over direct transmission, on every topology (the paper's figure 3)
    Quality,
    /// The time to place, by the number of nodes (the paper's figure 4)
    Scaling,
    /// From even to skewed capacities, at a constant total
    Capacities,
    /// nemo-sgd with and without its capacity penalty, on the topologies of quality
    Ablation,
}

impl Experiment {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Quality => "quality",
            Self::Scaling => "scaling",
            Self::Capacities => "capacities",
            Self::Ablation => "ablation",
        }
    }
}

/// What the runs of one row have in common.
#[derive(Clone, PartialEq, Serialize)]
pub(crate) struct Setting {
    pub(super) experiment: Experiment,
    pub(super) topology: String,
    pub(super) nodes: usize,
    /// The skew of the capacities, where the experiment sets it.
    pub(super) sigma: Option<f64>,
}

impl Setting {
    /// What tells it from the experiment's other rows.
    pub(super) fn label(&self) -> String {
        match self.sigma {
            Some(sigma) => format!("{}, σ = {sigma}", self.topology),
            None if self.experiment == Experiment::Scaling => count(self.nodes),
            None => self.topology.clone(),
        }
    }
}

/// One strategy on one topology with one seed.
#[derive(Serialize)]
pub(super) struct Run {
    #[serde(flatten)]
    pub(super) setting: Setting,
    pub(super) seed: u64,
    #[serde(flatten)]
    pub(super) entry: Entry,
}

#[derive(Serialize)]
pub(crate) struct Results {
    /// The command line, without the program's name.
    pub(super) arguments: Vec<String>,
    pub(super) threads: usize,
    pub(super) seeds: Vec<u64>,
    pub(super) seconds: f64,
    pub(super) runs: Vec<Run>,
}

/// Reads a figure off a run, if it has one.
pub(super) type Measure = fn(&Entry) -> Option<f64>;

pub(super) const P90_DELTA: Measure = |it| Some(it.tree_metrics()?.delta_ms.p90);
pub(super) const MEAN_DELTA: Measure = |it| Some(it.tree_metrics()?.delta_ms.mean);
pub(super) const OVERLOADED: Measure = |it| Some(it.tree_metrics()?.overloaded as f64);
pub(super) const DEPTH: Measure = |it| Some(it.tree_metrics()?.depth.into());
pub(super) const AGGREGATORS: Measure = |it| Some(it.tree_metrics()?.aggregators as f64);
pub(super) const SECONDS: Measure = |it| it.seconds;

/// One experiment's runs: a row per setting and a column per strategy, in the order they ran.
pub(super) struct Grid<'a> {
    pub(super) rows: Vec<&'a Setting>,
    /// The first run of each strategy, for its name and colour.
    pub(super) columns: Vec<&'a Entry>,
    pub(super) runs: Vec<&'a Run>,
}

/// The runs of one strategy in one setting: one per seed.
pub(super) struct Sample<'a>(Vec<&'a Entry>);

impl Results {
    pub(super) fn grid(&self, experiment: Experiment) -> Grid<'_> {
        let runs: Vec<_> =
            self.runs.iter().filter(|it| it.setting.experiment == experiment).collect();
        let (mut rows, mut columns) = (Vec::new(), Vec::<&Entry>::new());
        for Run { setting, entry, .. } in &runs {
            if !rows.contains(&setting) {
                rows.push(setting);
            }
            if columns.iter().all(|column| column.name != entry.name) {
                columns.push(entry);
            }
        }
        Grid { rows, columns, runs }
    }
}

impl Grid<'_> {
    pub(super) fn sample(&self, row: &Setting, column: &Entry) -> Sample<'_> {
        let runs = self.runs.iter().filter(|it| it.setting == *row && it.entry.name == column.name);
        Sample(runs.map(|run| &run.entry).collect())
    }

    /// A row's samples, from left to right.
    pub(super) fn samples(&self, row: &Setting) -> impl Iterator<Item = Sample<'_>> {
        self.columns.iter().map(move |column| self.sample(row, column))
    }
}

impl Sample<'_> {
    pub(super) fn spread(&self, measure: Measure) -> Option<Spread> {
        Spread::of(self.0.iter().copied().filter_map(measure))
    }

    /// Whether the tree of any seed breaks a limit.
    pub(super) fn breaks_limits(&self) -> bool {
        self.0.iter().any(|entry| entry.status == Status::BreaksLimits)
    }
}

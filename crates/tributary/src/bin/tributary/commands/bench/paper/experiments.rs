//! The topologies of each experiment, and the loop that runs every strategy on them.

use std::borrow::Cow;
use std::rc::Rc;

use tributary::{Generator, NemoSgdSettings, NodeId, Regime, Strategy, Topology, Tree};
use tributary_engine::attempt_tree;
use tributary_model::wording::{count, counted};
use tributary_render::comparison::{Entry, Status};

use super::Flags;
use super::ablation::variants;
use super::instances::Instance;
use super::results::{Experiment, Run, Setting};
use crate::commands::bench::repair::time_changes;
use crate::commands::compare::lineup::LineupFlags;
use crate::console::Console;
use crate::failure::Failure;

/// The capacities experiment's workloads: the paper's w = 1 and w ∈ [1, 50].
const WORKLOADS: [(&str, Regime); 2] =
    [("weights of 1", Regime::Light), ("weights of 1 to 50", Regime::Heavy)];

/// A topology to measure on.
pub(super) struct Case {
    setting: Setting,
    source: Source,
}

#[derive(Clone)]
enum Source {
    /// Each seed draws a new topology.
    Synthetic(Generator),
    File(Rc<Instance>),
}

/// The cases of the experiments that the flags ask for.
pub(super) fn cases(flags: &Flags, instances: Vec<Instance>) -> Result<Vec<Case>, Failure> {
    let synthetic = |experiment, topology: &str, nodes: u32, regime, sigma: Option<f64>| {
        let (topology, nodes) = (topology.to_owned(), nodes as usize);
        let generator = Generator::new(nodes).regime(regime);
        Case {
            setting: Setting { experiment, topology, nodes, sigma },
            source: Source::Synthetic(sigma.map_or(generator, |it| generator.capacity_sigma(it))),
        }
    };
    let mut cases: Vec<Case> = instances.into_iter().map(Case::of_file).collect();
    for &regime in Regime::ALL {
        // No file is named with a slash, so no instance shares a row with these.
        let name = format!("synthetic/{regime}");
        cases.push(synthetic(Experiment::Quality, &name, flags.nodes, regime, None));
    }
    let again = |case: &Case| Case {
        setting: Setting { experiment: Experiment::Ablation, ..case.setting.clone() },
        source: case.source.clone(),
    };
    let ablation: Vec<Case> = cases.iter().map(again).collect();
    for nodes in ascending(&flags.sizes) {
        cases.push(synthetic(Experiment::Scaling, "synthetic/even", nodes, Regime::Even, None));
    }
    for &sigma in &flags.sigmas {
        // A skew that is out of range must fail now, and not after minutes.
        Generator::new(2).capacity_sigma(sigma).build()?;
    }
    for (name, regime) in WORKLOADS {
        for sigma in ascending(&flags.sigmas) {
            cases.push(synthetic(Experiment::Capacities, name, flags.nodes, regime, Some(sigma)));
        }
    }
    cases.extend(ablation);
    cases.retain(|case| flags.runs(case.setting.experiment));
    Ok(cases)
}

fn ascending<T: Copy + Into<f64> + PartialEq>(values: &[T]) -> Vec<T> {
    let mut values = values.to_vec();
    values.sort_by(|&a, &b| a.into().total_cmp(&b.into()));
    values.dedup();
    values
}

impl Case {
    fn of_file(instance: Instance) -> Self {
        let (topology, nodes) = (instance.name.clone(), instance.topology.node_count());
        let setting = Setting { experiment: Experiment::Quality, topology, nodes, sigma: None };
        Self { setting, source: Source::File(Rc::new(instance)) }
    }

    fn topology(&self, seed: u64) -> Result<(Cow<'_, Topology>, NodeId), Failure> {
        match &self.source {
            Source::File(instance) => Ok((Cow::Borrowed(&instance.topology), instance.sink)),
            Source::Synthetic(generator) => {
                let topology = generator.seed(seed).build()?;
                let sink = topology.find("sink").unwrap_or(NodeId::new(0));
                Ok((Cow::Owned(topology), sink))
            }
        }
    }
}

/// Runs one strategy at a time, so that each has all threads and its time means something.
pub(super) fn measure(
    cases: &[Case],
    seeds: &[u64],
    strategies: &[Strategy],
    lineup: &LineupFlags,
    console: &Console,
) -> Result<Vec<Run>, Failure> {
    let contenders = |case: &Case| -> Vec<(Strategy, Option<(String, NemoSgdSettings)>)> {
        match case.setting.experiment {
            Experiment::Ablation => {
                variants(lineup.search.nemo_sgd()).map(|it| (Strategy::NemoSgd, Some(it))).collect()
            }
            _ => strategies.iter().map(|&strategy| (strategy, None)).collect(),
        }
    };
    let total = count(seeds.len() * cases.iter().map(|case| contenders(case).len()).sum::<usize>());
    let mut runs = Vec::new();
    let mut repairs = Vec::new();
    for (case, &seed) in cases.iter().flat_map(|case| seeds.iter().map(move |seed| (case, seed))) {
        let (topology, sink) = case.topology(seed)?;
        let Setting { experiment, topology: name, nodes, .. } = &case.setting;
        let place = format!("{}: {name}, {}", experiment.name(), counted(*nodes, "node"));
        for (strategy, variant) in contenders(case) {
            let nth = count(runs.len() + 1);
            console.step(&format!("run {nth} of {total}, {place}, seed {seed}, {strategy}"));
            let options = lineup.options(strategy, console).seed(seed).on_progress(|_| {});
            let options = variant.iter().fold(options, |options, it| options.nemo_sgd(it.1));
            let (mut entry, placement) = lineup
                .too_slow(strategy, &topology)
                .map_or_else(|| attempt_tree(&topology, sink, &options), |skipped| (skipped, None));
            entry.name = variant.map_or(entry.name, |it| it.0);
            runs.push(Run { setting: case.setting.clone(), seed, entry });
            if (*experiment, strategy) == (Experiment::Scaling, Strategy::Wedge)
                && let Some(placement) = placement
            {
                let run = |entry| Run { setting: case.setting.clone(), seed, entry };
                repairs.extend(repair_times(&topology, placement.tree())?.map(run));
            }
        }
    }
    runs.extend(repairs);
    Ok(runs)
}

/// The paper's re-optimisation curve: the median time of one change to a live tree.
fn repair_times(topology: &Topology, tree: &Tree) -> Result<impl Iterator<Item = Entry>, Failure> {
    let timings = time_changes(topology, tree, 200)?.into_iter();
    Ok(timings.zip(Strategy::ALL.len()..).map(|(timing, colour)| Entry {
        seconds: Some(timing.median_seconds),
        ..Entry::new(timing.change, colour, Status::Valid)
    }))
}

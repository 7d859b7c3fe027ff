//! What a placement on a history of measurements is worth on those that it has not seen.

use std::sync::Arc;

use serde::Serialize;
use tributary_formats::{Contents, Placing};
use tributary_model::{Columns, History, Measurements, Scenario, Statistic, check, check_plan};

use super::{Problem, Solution};
use crate::PlaceOptions;

/// Beyond so many nodes, only the last measurement is held out.
const MANY_NODES: usize = 1000;

/// The judge's figures for placements that were each made before a measurement, and judged on it.
#[derive(Clone, Debug, Serialize)]
pub struct Backtest {
    /// How many measurements there are.
    pub measurement_count: usize,
    /// What the real placement is planned on.
    pub statistic: Statistic,
    /// How many of the last measurements were held out in turn.
    pub held_out_count: usize,
    /// The mean latency on those.
    pub mean_ms: f64,
    /// By how much that is below direct transmission; negative if it is above.
    pub gain_ms: f64,
}

impl Problem {
    /// Nothing without a history, or if no earlier part of it gives a placement.
    pub fn backtest(&self, options: &PlaceOptions) -> Option<Backtest> {
        let history = Contents::of(self.workload.file()).history()?;
        let most =
            if self.workload.topology().node_count() > MANY_NODES { 1 } else { History::HELD_OUT };
        let trial = |next: usize| {
            options.tell(&format_args!("placing without measurement {}, to judge on it", next + 1));
            let solution =
                self.on(self.measured(history.forecast(next).ok()?)?).place(options).ok()?;
            let later = self.measured(history.slice(next).clone())?;
            let limits = &solution.options().limits;
            let (latency, delta) = match &solution {
                Solution::Tree(it) => check(&later.topology, it.output().tree, limits)
                    .metrics()
                    .map(|it| (it.latency_ms, it.delta_ms)),
                Solution::Plan(it) => check_plan(&later, &it.workload.jobs, &it.plan, limits)
                    .metrics()
                    .map(|it| (it.latency_ms, it.delta_ms)),
            }?;
            Some([latency.mean, -delta.mean])
        };
        let trials: Vec<[f64; 2]> = (history.count().saturating_sub(most).max(1)..history.count())
            .filter_map(trial)
            .collect();
        let [mean_ms, gain_ms] =
            [0, 1].map(|at| trials.iter().map(|it| it[at]).sum::<f64>() / trials.len() as f64);
        let (measurement_count, held_out_count) = (history.count(), trials.len());
        let statistic = history.statistic(measurement_count);
        (held_out_count > 0).then_some(Backtest {
            measurement_count,
            statistic,
            held_out_count,
            mean_ms,
            gain_ms,
        })
    }

    /// The scenario under other measurements between the same places.
    fn measured(&self, measurements: Measurements) -> Option<Arc<Scenario>> {
        let mut scenario = self.workload.scenario().clone();
        let nodes = Columns::from_topology(scenario.topology);
        let known = nodes.space.measured.clone()?;
        let (place, measurements) = (known.place.clone(), Arc::new(measurements));
        let placing = Placing {
            nodes,
            place,
            measurements,
            site_latency_ms: known.site_latency_ms,
            measured_only: known.measured_only,
        };
        scenario.topology = crate::measured::fit(placing).ok()?.0;
        Some(Arc::new(scenario))
    }
}

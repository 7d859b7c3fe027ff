//! Gathers what workers have measured into what the catalog keeps of it.

use std::collections::BTreeMap;

use tributary_model::OperatorKind as Kind;
use tributary_protocol::SourceState;

use super::execution::OperatorFigures;
use super::{Control, Run};
use crate::state::{Measurements, State};

impl Control {
    /// The latest of each figure. One that is not measured any more keeps its last value.
    pub(crate) fn measure(&mut self, state: &State) -> &Measurements {
        let of_runs = self
            .runs
            .iter()
            .map(|(&query, run)| (query, selectivities(&self.operator_figures(run))));
        let of_runs: Vec<_> = of_runs.collect();
        let Self { measurements, roster, runs, .. } = self;
        for (node, worker) in roster.0.iter().filter(|(_, worker)| worker.is_live()) {
            let coordinate = worker.report.coordinate.map(|it| (node.clone(), it.into()));
            measurements.coordinates.extend(coordinate);
            let peers = worker.report.peers.iter();
            let one_way = peers.filter_map(|it| Some((it.node.clone(), it.rtt_ms?.max(0.0) / 2.0)));
            measurements.latencies_ms.entry(node.clone()).or_default().extend(one_way);
        }
        runs.values().for_each(|run| take_rates(run, measurements));
        for (query, own) in of_runs {
            measurements.selectivities.entry(query).or_default().extend(own);
        }
        let has_worker = |node: &String| roster.0.contains_key(node);
        measurements.coordinates.retain(|node, _| has_worker(node));
        measurements.latencies_ms.retain(|from, peers| {
            peers.retain(|to, _| has_worker(to));
            has_worker(from) && !peers.is_empty()
        });
        let queries = &state.queries;
        measurements.selectivities.retain(|id, it| queries.contains_key(id) && !it.is_empty());
        let streams = state.log.iter().flat_map(|log| &log.base.whole.streams);
        measurements.rates.retain(|name, _| streams.clone().any(|stream| stream.name == *name));
        measurements
    }
}

/// How fast an unpaced source goes says nothing about its stream.
fn take_rates(run: &Run, measurements: &mut Measurements) {
    let plan = run.epochs.last().and_then(|epoch| epoch.plan.as_ref());
    let feeds = plan.into_iter().flat_map(|plan| &plan.lowered.sources);
    for feed in feeds.filter(|feed| !feed.is_absent && !feed.duty.spec.input.is_unpaced()) {
        let Some(part) = run.tally.parts.get(&feed.node) else { continue };
        let origin = feed.duty.origin;
        let mut sources = part.latest.sources.iter();
        let is_open = sources.any(|it| it.origin == origin && it.state != SourceState::Ended);
        if let Some(rate) = part.source_rate(origin).filter(|_| is_open) {
            let of_stream = measurements.rates.entry(feed.stream.clone()).or_default();
            of_stream.insert(feed.duty.name.clone(), rate);
        }
    }
}

/// By step, over all instances in the newest epoch.
fn selectivities(operators: &[OperatorFigures]) -> Vec<(u32, f64)> {
    let mut rows = BTreeMap::<u32, [f64; 2]>::new();
    for operator in operators {
        if let Some(Kind::Filter | Kind::Join) = Kind::from_name(&operator.kind) {
            let [read, emitted] = rows.entry(operator.step).or_default();
            *read += operator.rows_in as f64;
            *emitted += operator.rows_out as f64;
        }
    }
    let busy = rows.into_iter().filter(|(_, [read, _])| *read > 0.0);
    busy.map(|(step, [read, emitted])| (step, emitted / read)).collect()
}

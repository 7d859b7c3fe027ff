//! A query's sources, links and operators, with what is measured beside what the plan predicts.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tributary_protocol::{self as protocol, Counts, Operator, OperatorReport, Origin, Traffic};
use utoipa::ToSchema;

use crate::control::{Control, Counter, Feed, Lowered, Run, WorkerState};
use crate::state::finite;

const NOTABLE_SKEW_MS: u64 = 5000;

/// One source. Its counts are those of its node's latest worker, and with a journal those of the earlier ones too.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct SourceFigures {
    /// Its node's id, with `#2` and so on for a stream's further sources there.
    pub name: String,
    pub stream: String,
    pub node: String,
    pub step: u32,
    pub state: SourceState,
    /// Well-formed ones, late and untimed ones too.
    pub rows: u64,
    pub malformed: u64,
    pub late: u64,
    /// Their timestamp is NULL or negative, so they are in no window.
    pub untimed: u64,
    /// Their timestamp was further ahead of the clock than `max_future_ms`.
    #[serde(default)]
    pub future: u64,
    /// They were needed, and its journal no longer held them.
    pub lost: u64,
    /// It has sent all its rows before this time. Null if no window reads it.
    #[serde(default)]
    pub watermark_ms: Option<u64>,
    /// How far its worker's clock is ahead of the median of all clocks.
    #[serde(default)]
    pub clock_skew_ms: Option<i64>,
    /// Why its rows do not arrive, or move no watermark.
    #[serde(default)]
    pub reason: Option<String>,
    /// Rows per second.
    pub rate: Option<f64>,
    pub predicted_rate: f64,
}

/// A pending source has not been reported yet, the node of an absent one has failed, and windows do not wait for one that is idle or lags.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum SourceState {
    Pending,
    Reading,
    Idle,
    Lagging,
    Ended,
    Absent,
}

/// What has gone from one node to another, over all epochs and workers.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct LinkFigures {
    pub from: String,
    pub to: String,
    /// Rows or partial aggregates.
    pub rows: u64,
    pub bytes: u64,
    pub messages: u64,
    /// Rows per second.
    pub rate: Option<f64>,
    pub bytes_per_s: Option<f64>,
    /// Null if the plan does not use the link any more.
    pub predicted_rate: Option<f64>,
    pub predicted_bytes_per_s: Option<f64>,
}

/// One operator in one epoch. Rates are rows per second.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct OperatorFigures {
    /// Its number in the plan.
    pub id: u32,
    pub kind: String,
    pub step: u32,
    pub node: String,
    pub rows_in: u64,
    pub rows_out: u64,
    pub rate_in: Option<f64>,
    pub rate_out: Option<f64>,
    /// The rows that it emits for each that it reads.
    pub selectivity: Option<f64>,
    pub predicted_rate_in: Option<f64>,
    pub predicted_rate_out: Option<f64>,
    pub predicted_selectivity: Option<f64>,
}

impl SourceFigures {
    /// For a member, they are the group's, as far as they concern it.
    pub(super) fn of(feed: &Feed, plan: &Lowered, run: &Run, control: &Control) -> Self {
        let (own, group) = (feed.duty.origin, control.group_of(run));
        let step = run.tapped().and_then(|it| it.share.steps.get(own.step as usize).copied());
        let origin = Origin { step: step.unwrap_or(own.step), ..own };
        let part = group.filter(|_| step.is_some()).unwrap_or(run).tally.parts.get(&feed.node);
        let report = part.and_then(|it| it.latest.sources.iter().find(|it| it.origin == origin));
        let Counts { rows, malformed, lost, .. } = report.map(|it| it.counts).unwrap_or_default();
        let timed = report.filter(|_| feed.is_windowed);
        let Counts { mut late, untimed, future, .. } =
            timed.map(|it| it.counts).unwrap_or_default();
        if let Some(window) = plan.window.filter(|_| group.is_some()) {
            let mut by_slicing = timed.into_iter().flat_map(|it| &it.late);
            late = by_slicing.find(|it| it.0 == window.slicing()).map_or(0, |it| it.1);
        }
        let state = match report.map(|it| it.state) {
            _ if feed.is_absent => SourceState::Absent,
            None => SourceState::Pending,
            Some(protocol::SourceState::Reading) => SourceState::Reading,
            Some(protocol::SourceState::Idle) => SourceState::Idle,
            Some(protocol::SourceState::Lagging) => SourceState::Lagging,
            Some(protocol::SourceState::Ended) => SourceState::Ended,
        };
        let clock_skew_ms = control.skew_of(&feed.node);
        let skew = clock_skew_ms.filter(|it| it.unsigned_abs() >= NOTABLE_SKEW_MS).map(|ms| {
            format!(
                "its worker's clock is {} s {}",
                (ms.unsigned_abs() + 500) / 1000,
                if ms < 0 { "slow" } else { "fast" }
            )
        });
        let reason = match control
            .roster
            .0
            .get(&feed.node)
            .filter(|worker| worker.state == WorkerState::Gone)
        {
            Some(worker) => Some(worker.departure().to_owned()),
            None => report
                .and_then(|it| it.problem.clone())
                .into_iter()
                .chain(skew)
                .reduce(|one, other| format!("{one}, and {other}")),
        };
        Self {
            name: feed.duty.name.clone(),
            stream: feed.stream.clone(),
            node: feed.node.clone(),
            step: own.step,
            state,
            rows,
            malformed,
            late,
            untimed,
            future,
            lost,
            watermark_ms: timed.and_then(|it| it.watermark),
            clock_skew_ms,
            reason,
            rate: part.filter(|_| !feed.is_absent).and_then(|part| part.source_rate(origin)),
            predicted_rate: feed.duty.rate,
        }
    }
}

impl LinkFigures {
    pub(super) fn all(run: &Run, plan: Option<&Lowered>) -> Vec<Self> {
        let planned = plan.into_iter().flat_map(|plan| plan.links.keys());
        let mut links: BTreeMap<_, _> =
            planned.map(|it| (it.clone(), Traffic::default())).collect();
        for (from, part) in &run.tally.parts {
            links.extend(part.totals().sent.into_iter().map(|(to, it)| ((from.clone(), to), it)));
        }
        let link = |(ends, Traffic { rows, bytes, messages }): ((String, String), _)| {
            let predicted = plan.and_then(|plan| plan.links.get(&ends));
            let (from, to) = ends;
            // The last rate of a link that the plan has left would stay for ever.
            let part = run.tally.parts.get(&from).filter(|_| predicted.is_some());
            Self {
                rate: part.and_then(|part| part.per_second(&Counter::RowsTo(to.clone()))),
                bytes_per_s: part.and_then(|part| part.per_second(&Counter::BytesTo(to.clone()))),
                predicted_rate: predicted.and_then(|it| finite(it[0])),
                predicted_bytes_per_s: predicted.and_then(|it| finite(it[1])),
                from,
                to,
                rows,
                bytes,
                messages,
            }
        };
        links.into_iter().map(link).collect()
    }
}

impl Control {
    /// Those of a run's newest epoch. A member has its own numbers and predictions, and its group's counts.
    pub(in crate::control) fn operator_figures(&self, run: &Run) -> Vec<OperatorFigures> {
        let newest = run.epochs.last().and_then(|it| Some((it.number, it.plan.as_ref()?)));
        let Some((epoch, plan)) = newest else { return Vec::new() };
        let (tapped, working) = (plan.lowered.tapped.as_ref(), self.group_of(run).unwrap_or(run));
        let (epoch, plan) = tapped.map_or((epoch, plan), |it| (it.duty.epoch, &it.own));
        let predicted = |operator: u32| plan.lowered.rates[operator as usize];
        let mut all = Vec::new();
        for (node, task) in &plan.lowered.tasks {
            let part = working.tally.parts.get(node);
            let tasks = part.into_iter().flat_map(|part| &part.latest.tasks);
            let reports = tasks.filter(|it| it.epoch == epoch).flat_map(|it| &it.operators);
            let counts: BTreeMap<_, _> = reports.map(|it| (it.id, *it)).collect();
            all.extend(task.operators.iter().map(|operator @ &Operator { id, .. }| {
                let counted = tapped.map_or(id, |it| it.share.operators[id as usize]);
                let OperatorReport { rows_in, rows_out, .. } =
                    counts.get(&counted).copied().unwrap_or_default();
                let inflow =
                    operator.inputs.iter().fold(0.0, |sum, it| sum + predicted(it.operator));
                let emits = operator.sink.is_none();
                OperatorFigures {
                    id,
                    kind: operator.kind.clone(),
                    step: operator.step,
                    node: node.clone(),
                    rows_in,
                    rows_out,
                    rate_in: part
                        .and_then(|part| part.per_second(&Counter::RowsIn(epoch, counted))),
                    rate_out: part
                        .and_then(|part| part.per_second(&Counter::RowsOut(epoch, counted))),
                    selectivity: finite(rows_out as f64 / rows_in as f64).filter(|_| emits),
                    predicted_rate_in: finite(inflow),
                    predicted_rate_out: finite(predicted(id)),
                    predicted_selectivity: finite(predicted(id) / inflow).filter(|_| emits),
                }
            }));
        }
        all.sort_by_key(|operator| operator.id);
        all
    }
}

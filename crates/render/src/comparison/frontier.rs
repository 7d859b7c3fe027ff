//! What latency buys in network use and in aggregators.

use serde::Serialize;
use tributary_model::{Figures, Objective};

use crate::chart::{Axis, LineChart, Panel, Series, Spread};

/// The judge's figures for one objective at one allowance.
#[derive(Clone, Debug, Serialize)]
pub struct FrontierPoint {
    /// What was to be least.
    pub objective: Objective,
    /// The mean latency that it might add to the fastest.
    pub within_ms: f64,
    /// What came of it.
    pub metrics: Figures,
}

/// The first point is the fastest placement, from which each line starts.
pub(super) fn chart(points: &[FrontierPoint]) -> Option<LineChart> {
    let fastest_ms = points.first()?.metrics.latency_ms().mean;
    let line = |(colour, objective): (usize, Objective), figure: fn(&Figures) -> f64| {
        let own =
            points.iter().filter(|it| [Objective::Latency, objective].contains(&it.objective));
        let point = |it: &FrontierPoint| {
            (
                (it.metrics.latency_ms().mean - fastest_ms).max(0.0),
                Spread::exactly(figure(&it.metrics)),
            )
        };
        let mut points: Vec<_> = own.map(point).collect();
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        Series { name: format!("--objective {objective}"), colour, dashed: false, points }
    };
    let panel = |title: &str, unit: &str, figure| Panel {
        title: title.to_owned(),
        x: Axis::logarithmic("mean latency added (ms)", 0.1),
        y: Axis::linear(unit),
        series: [Objective::Network, Objective::Aggregators]
            .into_iter()
            .enumerate()
            .map(|it| line(it, figure))
            .collect(),
    };
    Some(LineChart {
        title: "What latency buys".to_owned(),
        caption: vec![format!(
            "Each dot is a valid placement. The fastest has a mean latency of {fastest_ms:.3} ms."
        )],
        panels: vec![
            panel("Network use", "load × ms", |it| it.footprint().network_use),
            panel("Aggregators", "nodes", |it| it.aggregators() as f64),
        ],
    })
}

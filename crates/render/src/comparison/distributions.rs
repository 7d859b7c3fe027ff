//! The chart of every tree's latencies over its sources.

use super::{Entry, Portrait, Status};
use crate::chart::{Axis, LineChart, Panel, Series, Spread};

/// Latencies that differ by more than this factor get a logarithmic axis.
const MOST_LINEAR_RATIO: f64 = 4.0;

/// The chart, unless no tree has a source.
pub(super) fn chart(entries: &[Entry]) -> Option<LineChart> {
    let latencies = curves(entries, |portrait| &portrait.latency_ms);
    let slowest = Spread::of(latencies.iter().filter_map(|it| Some(it.points.last()?.1.median)))?;
    let latency_axis = match slowest.high > MOST_LINEAR_RATIO * slowest.low {
        true => Axis::logarithmic("latency (ms)", 1.0),
        false => Axis::linear("latency (ms)"),
    };
    let panel = |title: &str, y, series| Panel {
        title: title.to_owned(),
        x: Axis::linear("percentile of the sources"),
        y,
        series,
    };
    let detours = curves(entries, |portrait| &portrait.detour_ms);
    Some(LineChart {
        title: "Latency distributions".to_owned(),
        caption: vec![
            "Lower is better. A dashed tree breaks limits. Of equal lines, the first shows."
                .to_owned(),
        ],
        panels: vec![
            panel("Latency to the sink", latency_axis, latencies),
            panel(
                "Each source’s detour over its own direct route",
                Axis::logarithmic("detour (ms)", 0.001),
                detours,
            ),
        ],
    })
}

fn curves(entries: &[Entry], percentiles: fn(&Portrait) -> &[f64]) -> Vec<Series> {
    let curve = |entry: &Entry| {
        let values = percentiles(entry.portrait.as_ref()?).iter().copied().map(Spread::exactly);
        Some(Series {
            name: entry.name.clone(),
            colour: entry.colour,
            dashed: entry.status != Status::Valid,
            points: (0..).map(f64::from).zip(values).collect(),
        })
    };
    entries.iter().filter_map(curve).collect()
}

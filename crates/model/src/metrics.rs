//! The figures that the judge reports.

use serde::Serialize;

use crate::Footprint;

/// A distribution of latencies over the sources, in milliseconds.
///
/// Percentiles interpolate linearly between ranks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Latencies {
    /// The mean.
    pub mean: f64,
    /// The median.
    pub p50: f64,
    /// The 90th percentile.
    pub p90: f64,
    /// The 99th percentile.
    pub p99: f64,
    /// The maximum.
    pub max: f64,
}

impl Latencies {
    /// No value may be negative.
    pub(crate) fn of(values: Vec<f64>) -> Self {
        if values.is_empty() {
            return Self::default();
        }
        let mean = values.iter().sum::<f64>() / values.len() as f64;
        let last = (values.len() - 1) as f64;
        // Such floats order as their bits do, which are quicker to compare.
        let mut bits: Vec<u64> = values.into_iter().map(|value| value.abs().to_bits()).collect();
        // Each selection leaves the larger values behind it, so the next searches only those.
        let mut settled = 0;
        let [p50, p90, p99, max] = [0.5, 0.9, 0.99, 1.0].map(|share| {
            let rank = share * last;
            let (_, &mut low, above) = bits[settled..].select_nth_unstable(rank as usize - settled);
            settled = rank as usize;
            let [low, high] = [low, above.iter().copied().min().unwrap_or(low)].map(f64::from_bits);
            low + (high - low) * rank.fract()
        });
        Self { mean, p50, p90, p99, max }
    }

    pub(crate) fn minus(self, other: Self) -> Self {
        Self {
            mean: self.mean - other.mean,
            p50: self.p50 - other.p50,
            p90: self.p90 - other.p90,
            p99: self.p99 - other.p99,
            max: self.max - other.max,
        }
    }
}

/// What a tree is worth, recomputed from the topology and the tree alone.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Metrics {
    /// Nodes in the topology.
    pub nodes: usize,
    /// Nodes with a stream of their own, the sink apart.
    pub sources: usize,
    /// From each source to the sink along the tree. A split stream counts by its slowest part.
    pub latency_ms: Latencies,
    /// From each source straight to the sink, as if the sink had no limit. With measured latencies
    /// it covers the sources whose direct link was measured, unless there is none. On links it is
    /// the shortest route.
    pub direct_ms: Latencies,
    /// Each figure of the tree's latency minus the same figure of `direct_ms`, over the same
    /// sources. With measured latencies a detour can be faster, and a delta negative.
    pub delta_ms: Latencies,
    /// The most links between a source and the sink.
    pub depth: u32,
    /// Nodes that merge what they receive, the sink apart.
    pub aggregators: usize,
    /// On links: the nodes that pass on what they receive as it is.
    pub forwarders: Option<usize>,
    /// Streams that go to more than one parent.
    pub split_streams: usize,
    /// Links whose latency is only an estimate, for lack of a trusted measurement.
    pub estimated_links: usize,
    /// Nodes that receive more than they may.
    pub overloaded: usize,
    /// The highest load as a share of capacity. Infinite if a node of capacity 0 receives anything.
    pub peak_utilisation: f64,
    /// The load that arrives at the sink.
    pub sink_load: f64,
    /// The load summed over all links.
    pub traffic: f64,
    /// Network use, raw traffic, the worst failure and the cost.
    #[serde(flatten)]
    pub footprint: Footprint,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_interpolate_between_ranks() {
        let figures = Latencies::of(vec![40.0, 0.0, 10.0, 30.0]);
        assert_eq!((figures.mean, figures.p50, figures.max), (20.0, 20.0, 40.0));
        assert!((figures.p90 - 37.0).abs() < 1e-9 && (figures.p99 - 39.7).abs() < 1e-9);
        assert_eq!(Latencies::of(vec![7.0]).p90, 7.0);
    }
}

//! A plan's figures in words, the same in summaries, pictures and pages.

use tributary_model::wording::{count, counted, quoted};
use tributary_model::{Failures, PlanMetrics};

use crate::chart::rounded;
use crate::markup::percent;

/// How many fatal nodes, and how many fatal links, are named.
const NAMED: usize = 6;

/// Something that plans are compared on.
#[derive(Clone, Copy, Debug)]
pub struct Measure {
    /// Its path in the metrics' JSON.
    pub key: &'static str,
    /// Its name with its unit, short enough to head a column.
    pub title: &'static str,
    value: fn(&PlanMetrics) -> f64,
    words: fn(f64) -> String,
    more_is_better: bool,
}

/// What `compare` sets side by side.
pub const MEASURES: [Measure; 9] = [
    Measure::cost("latency_ms.mean", "mean ms", |it| it.latency_ms.mean, brief),
    Measure::cost("latency_ms.max", "max ms", |it| it.latency_ms.max, brief),
    Measure::gain("throughput_headroom", "link headroom", |it| it.throughput_headroom, factor),
    Measure::cost("traffic_bytes_per_s", "traffic kB/s", |it| it.traffic_bytes_per_s / 1e3, brief),
    Measure::cost("sink_load", "sink rows/s", |it| it.sink_load, brief),
    Measure::cost("slots_used", "slots", |it| it.slots_used as f64, whole),
    Measure::cost("nodes_used", "nodes", |it| it.nodes_used as f64, whole),
    Measure::cost("energy_mw", "energy mW", |it| it.energy_mw, brief),
    Measure::gain("failures.survived_share", "survives", |it| it.failures.survived_share, share),
];

impl Measure {
    const fn cost(
        key: &'static str,
        title: &'static str,
        value: fn(&PlanMetrics) -> f64,
        words: fn(f64) -> String,
    ) -> Self {
        Self { key, title, value, words, more_is_better: false }
    }

    const fn gain(
        key: &'static str,
        title: &'static str,
        value: fn(&PlanMetrics) -> f64,
        words: fn(f64) -> String,
    ) -> Self {
        Self { more_is_better: true, ..Self::cost(key, title, value, words) }
    }

    /// A plan's figure, as text.
    pub fn show(&self, metrics: &PlanMetrics) -> String {
        (self.words)((self.value)(metrics))
    }

    /// The keys of the measures on which a plan is among the best of `all`, unless all are equal.
    pub fn won_by(own: &PlanMetrics, all: &[&PlanMetrics]) -> Vec<&'static str> {
        let won = MEASURES.iter().filter(|measure| {
            all.iter().any(|other| measure.prefers(own, other))
                && !all.iter().any(|other| measure.prefers(other, own))
        });
        won.map(|measure| measure.key).collect()
    }

    /// Whether one plan is better than another, by more than the noise of summing.
    pub fn prefers(&self, one: &PlanMetrics, other: &PlanMetrics) -> bool {
        let [one, other] = [one, other].map(self.value);
        let [low, high] = if self.more_is_better { [other, one] } else { [one, other] };
        low * (1.0 + 1e-9) < high
    }
}

pub(crate) fn brief(value: f64) -> String {
    if value < 1e7 { rounded(value) } else { format!("{value:.2e}") }
}

fn whole(value: f64) -> String {
    count(value as usize)
}

fn factor(value: f64) -> String {
    if value.is_finite() { brief(value) + "×" } else { "no limit".to_owned() }
}

/// Rounded down, so that only a plan that survives everything has 100%.
fn share(value: f64) -> String {
    format!("{}%", (1000.0 * value + 1e-9).floor() / 10.0)
}

/// Every figure but the latencies, each with its name.
pub fn plan_facts(metrics: &PlanMetrics) -> Vec<(&'static str, String)> {
    let headroom = match metrics.throughput_headroom {
        f64::INFINITY => "no limit: no used link has a bandwidth".to_owned(),
        room => format!("{} the rates before a link fills", factor(room)),
    };
    let traffic = [metrics.traffic, metrics.traffic_bytes_per_s / 1e3].map(brief);
    let mut facts = vec![
        ("sources", count(metrics.sources)),
        ("operators", count(metrics.operators)),
        ("slots used", count(metrics.slots_used)),
        ("nodes used", format!("{} of {}", count(metrics.nodes_used), count(metrics.nodes))),
        ("aggregators", count(metrics.aggregators)),
        ("depth", counted(metrics.depth as usize, "link")),
        ("peak utilisation", percent(metrics.peak_utilisation)),
        ("headroom", headroom),
        ("sink load", brief(metrics.sink_load) + " rows/s"),
        ("traffic", format!("{} rows/s, {} kB/s over all links", traffic[0], traffic[1])),
        ("energy", brief(metrics.energy_mw) + " mW"),
    ];
    if metrics.estimated_links > 0 {
        facts.push(("only estimated", counted(metrics.estimated_links, "link")));
    }
    facts.extend(crate::footprint_facts(&metrics.footprint, metrics.sources, " rows/s"));
    facts.extend(failure_facts(&metrics.failures));
    facts
}

fn failure_facts(failures: &Failures) -> impl Iterator<Item = (&'static str, String)> {
    let possible = counted(failures.possible, "single failure");
    let survived = format!("{} of {possible}", share(failures.survived_share));
    let nodes = failures.fatal_nodes.iter().map(|id| quoted(id));
    let links =
        failures.fatal_links.iter().map(|ends| ends.each_ref().map(|id| quoted(id)).join(" → "));
    [
        Some(("survives", survived)),
        first_of(nodes, failures.fatal_node_count).map(|text| ("fatal nodes", text)),
        first_of(links, failures.fatal_link_count).map(|text| ("fatal links", text)),
    ]
    .into_iter()
    .flatten()
}

fn first_of(names: impl Iterator<Item = String>, all: usize) -> Option<String> {
    let named = names.take(NAMED).collect::<Vec<_>>().join(", ");
    match all {
        0 => None,
        1..=NAMED => Some(named),
        _ => Some(format!("{named} and {} more", count(all - NAMED))),
    }
}

//! What NEMO-SGD owes to its gradient: the same runs with and without the capacity penalty.
//!
//! Without the penalty the descent starts at its optimum, so it has nothing to do.

use tributary::NemoSgdSettings;
use tributary_render::chart::rounded;

use super::results::{Grid, MEAN_DELTA, Measure, P90_DELTA};

/// A delta counts as at least this much in a ratio.
const LEAST_MS: f64 = 1e-4;

type Change = fn(NemoSgdSettings) -> NemoSgdSettings;

/// The settings that are compared. The paper's groups are far fewer and larger than our first trial's.
const SETTINGS: [(&str, Change); 3] = [
    ("portfolio", |it| it),
    ("one trial", |it| it.trials(1)),
    ("20 groups", |it| it.trials(1).groups(20)),
];

/// Each setting with the penalty, and then without it.
pub(super) fn variants(given: NemoSgdSettings) -> impl Iterator<Item = (String, NemoSgdSettings)> {
    SETTINGS.into_iter().flat_map(move |(name, change)| {
        [(name.to_owned(), change(given)), (format!("{name}, γ = 0"), change(given).penalty(0.0))]
    })
}

/// A table of each setting's deltas without the penalty, over those with it.
pub(super) fn table(grid: &Grid) -> String {
    let row = |&(name, _): &(&str, Change)| {
        let [mean, p90] = [MEAN_DELTA, P90_DELTA].map(|measure| ratio(grid, name, measure));
        format!("\n| {name} | {mean} | {p90} |")
    };
    "### Without the penalty, over with it\n\n\
     Geometric means, with 95% intervals over the topologies. Above 1, the penalty helps.\n\n\
     | Setting | Mean delta | p90 delta |\n|---|--:|--:|"
        .to_owned()
        + &SETTINGS.iter().map(row).collect::<String>()
}

/// The seeds of one topology are not independent, so each topology counts once.
fn ratio(grid: &Grid, name: &str, measure: Measure) -> String {
    let of_topology = |setting| {
        let runs = || grid.runs.iter().filter(|run| run.setting == setting);
        let logarithm = |name: &str, seed| {
            let run = runs().find(|run| run.entry.name == name && run.seed == seed)?;
            Some(measure(&run.entry)?.max(LEAST_MS).ln())
        };
        let seeds = runs().filter(|run| run.entry.name == name).map(|run| run.seed);
        let without = format!("{name}, γ = 0");
        let changes: Vec<f64> =
            seeds.filter_map(|it| Some(logarithm(&without, it)? - logarithm(name, it)?)).collect();
        (!changes.is_empty()).then(|| changes.iter().sum::<f64>() / changes.len() as f64)
    };
    let changes: Vec<f64> = grid.rows.iter().filter_map(|&row| of_topology(row.clone())).collect();
    let count = changes.len() as f64;
    if count < 2.0 {
        return "–".to_owned();
    }
    let mean = changes.iter().sum::<f64>() / count;
    let variance = changes.iter().map(|it| (it - mean).powi(2)).sum::<f64>() / (count - 1.0);
    // Student's t, to within 3% from three topologies on.
    let t = 1.96 + 2.37 / (count - 1.0) + 4.4 / (count - 1.0).powi(2);
    let margin = t * (variance / count).sqrt();
    let [middle, low, high] = [mean, mean - margin, mean + margin].map(|it| rounded(it.exp()));
    format!("{middle} ({low}–{high})")
}

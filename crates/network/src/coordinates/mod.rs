//! Network coordinates from measured latencies, and the screening of impossible measurements.
//!
//! A latency is predicted as the distance between two points plus both of their heights.

mod accuracy;
mod anchors;
mod batches;
mod blame;
mod descent;
mod layout;
mod locate;
mod loss;
mod options;
mod pairs;
mod screening;
mod springs;
mod sweeps;
pub mod vivaldi;
mod warnings;

use std::sync::Arc;

use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus as Random;
use tributary_model::{
    Columns, Correction, Measured, Measurements, Progress, Rows, Space, Topology,
};

pub use accuracy::Accuracy;
pub use batches::{BATCHES, MOST_SPRINGS};
pub use layout::Layout;
pub use locate::locate;
pub use loss::{DAMPING, Model};
pub use options::EmbedOptions;
use pairs::Pairs;
pub use screening::Suspect;
use screening::{Screen, Verdict};
use springs::Selection;
pub use springs::{Spring, Springs};
pub use sweeps::{Backend, Cpu, OVER_RELAXATION, Sweep};

/// How often the layout is fitted again without what screening found.
const MOST_REFITS: usize = 3;
/// About how many pairs [`measure`] fits, until the labels are so many that each has its fewest.
const AFFORDABLE_PAIRS: usize = 60_000;
const FEWEST_NEIGHBOURS: usize = 32;

/// Coordinates for the labels of some measurements. A label is given by its position among them.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Embedding {
    /// One position per label, and one height unless heights are off.
    pub space: Space,
    /// How well the coordinates predict.
    pub accuracy: Accuracy,
    /// The cells `(from, to)` that are impossibly low, in order.
    pub distrusted: Vec<(u32, u32)>,
    /// The labels that report impossible latencies too often for chance, the worst first.
    pub suspects: Vec<Suspect>,
    /// For each label, a number that it shares with those that a chain of measurements joins it
    /// to. Islands count from 0, in the order of their first labels.
    pub island: Vec<u32>,
    /// What the user should know.
    pub warnings: Vec<String>,
}

/// Screens the measurements, and fits coordinates to the rest. Fails only on bad options.
pub fn embed(
    measurements: &Measurements,
    options: &EmbedOptions,
    progress: Progress,
) -> Result<Embedding, String> {
    embed_on(&Cpu, measurements, options, progress)
}

/// As [`embed`], with the sweeps on a device, which may fail too.
pub fn embed_on(
    backend: &dyn Backend,
    measurements: &Measurements,
    options: &EmbedOptions,
    progress: Progress,
) -> Result<Embedding, String> {
    options.check()?;
    let rows = Rows::of(measurements);
    let mut random = Random::seed_from_u64(options.seed);
    let pairs = Pairs::of(rows);
    let mut selection = Selection::draw(&pairs, options.neighbours, &mut random);
    selection.hold_out(&pairs, options.dimensions, &mut random);
    let mut fit = Fit::screened(backend, pairs, selection, options, &mut random, progress)?;

    progress(&"judging the coordinates");
    let accuracy = Accuracy::of(&fit, &mut random);
    let (island, degrees) = (fit.pairs.islands(), fit.pairs.trusted_degrees());
    let mut warnings = warnings::of_screening(&rows.labels, &fit.verdict);
    warnings.extend(warnings::of_islands(&rows.labels, &island));
    warnings.extend(warnings::of_loose_labels(&rows.labels, &fit.pairs, options));
    if fit.selection.release() {
        let springs = Springs::of(&mut fit.pairs, &fit.selection, fit.verdict.stock_ms);
        descent::polish(backend, &mut fit.layout, &springs)?;
    }
    let space = fit.layout.into_space(&degrees, fit.pairs.typical_ms);
    let Verdict { distrusted, suspects, .. } = fit.verdict;
    Ok(Embedding { space, accuracy, distrusted, suspects, island, warnings })
}

/// Makes measurements the network of some nodes, of which node `i` is at the label `place[i]`.
///
/// The same measurements always give the same estimates. Also returns warnings.
pub fn measure(
    mut nodes: Columns,
    place: Vec<u32>,
    measurements: Arc<Measurements>,
    site_latency_ms: f64,
    measured_only: bool,
    progress: Progress,
) -> Result<(Topology, Vec<String>), String> {
    let rows = Rows::of(&measurements);
    let labels = rows.labels.len();
    if place.len() != nodes.ids.len() || place.iter().any(|&label| label as usize >= labels) {
        return Err("each node must be at one of the labels of the measurements".into());
    }
    if !(0.0..=tributary_model::MAX_LATENCY_MS).contains(&site_latency_ms) {
        let most = tributary_model::MAX_LATENCY_MS;
        return Err(format!("a site's latency is 0 to {most:e} ms, not {site_latency_ms:?}"));
    }
    let options = EmbedOptions::new().neighbours(FEWEST_NEIGHBOURS.max(AFFORDABLE_PAIRS / labels));
    let mut random = Random::seed_from_u64(options.seed);
    let pairs = Pairs::of(rows);
    let selection = Selection::draw(&pairs, options.neighbours, &mut random);
    let fit = Fit::screened(&Cpu, pairs, selection, &options, &mut random, progress)?;

    let island = fit.pairs.islands();
    let mut warnings = warnings::of_screening(&rows.labels, &fit.verdict);
    warnings.extend(warnings::of_islands(&rows.labels, &island));
    let of_labels = fit.layout.into_space(&fit.pairs.trusted_degrees(), fit.pairs.typical_ms);
    let of_nodes = |column: &Vec<f64>| place.iter().map(|&label| column[label as usize]).collect();
    let (axes, height) =
        (of_labels.axes.iter().map(of_nodes).collect(), of_nodes(&of_labels.height));
    let distrusted = fit.verdict.distrusted.into_iter();
    let corrections = distrusted.map(|cell| (cell, Correction::Distrusted)).collect();
    let measured =
        Measured { measurements, corrections, place, island, site_latency_ms, measured_only };
    nodes.space = Space { axes, height, measured: Some(Arc::new(measured)), ..Space::default() };
    Ok((nodes.into_topology().map_err(|error| error.to_string())?, warnings))
}

/// A layout, and the measurements that it rests on.
struct Fit<'a> {
    pairs: Pairs<'a>,
    selection: Selection,
    layout: Layout,
    verdict: Verdict,
}

impl<'a> Fit<'a> {
    /// Fits and screens in turn: false cells bend the layout, and a bent layout hides some of them.
    fn screened(
        backend: &dyn Backend,
        mut pairs: Pairs<'a>,
        mut selection: Selection,
        options: &EmbedOptions,
        random: &mut Random,
        progress: Progress,
    ) -> Result<Self, String> {
        progress(&"fitting coordinates");
        let springs = Springs::of(&mut pairs, &selection, None);
        let mut layout = descent::fit(backend, &springs, pairs.typical_ms, options, random)?;
        pairs.restore(springs);
        let mut verdict = Verdict::default();
        for refits in 0..=MOST_REFITS {
            progress(&"screening the measurements");
            let next = Screen::new(&pairs, &layout).verdict();
            let settled = next.is_close_to(&verdict, &pairs);
            verdict = next;
            pairs.distrust(&verdict.distrusted);
            if settled || refits == MOST_REFITS {
                break;
            }
            progress(&"fitting coordinates without the impossible measurements");
            selection.top_up(&pairs, &verdict.suspects, options.neighbours, random);
            let springs = Springs::of(&mut pairs, &selection, verdict.stock_ms);
            descent::reseat(&mut layout, &springs);
            descent::polish(backend, &mut layout, &springs)?;
            pairs.restore(springs);
        }
        Ok(Self { pairs, selection, layout, verdict })
    }
}

/// The value that this share of `values` does not exceed, by nearest rank. Reorders them.
fn quantile(values: &mut [f64], share: f64) -> Option<f64> {
    let rank = ((values.len() as f64 * share).ceil() as usize).max(1) - 1;
    (rank < values.len()).then(|| *values.select_nth_unstable_by(rank, f64::total_cmp).1)
}

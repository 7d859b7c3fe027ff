//! Finds measurements that are too low to be true, and the probes that make them.
//!
//! An optimiser routes everything through such a cell. A cell that is too high only goes unused.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rayon::prelude::*;
use tributary_model::Rows;

use super::layout::Layout;
use super::pairs::{Pair, Pairs};
use super::quantile;

/// An impossible cell is below this share of its prediction; less where predictions are poor.
const RATIO: f64 = 0.25;
/// It is also this much short of it; less in a small network, but more than pings are rounded by.
const SLACK_MS: (f64, f64) = (3.0, 30.0);
/// The share of its prediction that a cell must reach once there is other evidence against it.
const STRICT_RATIO: f64 = 0.5;
/// A suspect has impossible cells with at least this many of its peers, and this share of them.
const SUSPECT_PEERS: usize = 4;
const SUSPECT_SHARE: f64 = 0.05;
/// How many third labels are asked whether two are neighbours, and how many must be there to ask.
const WITNESSES: (usize, usize) = (4, 40);

/// A label that reports impossible latencies too often for chance.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Suspect {
    /// Its position among the labels.
    pub label: u32,
    /// With how many peers a measurement is distrusted, in either direction.
    pub distrusted: usize,
    /// With how many peers it has a measurement.
    pub measured: usize,
}

/// What is not to be trusted.
#[derive(Default)]
pub(super) struct Verdict {
    /// Cells as `(from, to)`, in order.
    pub(super) distrusted: Vec<(u32, u32)>,
    /// The worst first.
    pub(super) suspects: Vec<Suspect>,
}

impl Verdict {
    /// Whether fitting again would change next to nothing.
    pub(super) fn is_close_to(&self, earlier: &Self) -> bool {
        let changed = self.distrusted.len().abs_diff(earlier.distrusted.len());
        self.suspects.len() == earlier.suspects.len() && changed * 10 <= earlier.distrusted.len()
    }
}

#[derive(Clone, Copy)]
struct Cell {
    from: u32,
    to: u32,
    ms: f64,
    predicted_ms: f64,
}

impl Cell {
    fn is_below(&self, ratio: f64, slack_ms: f64) -> bool {
        self.ms < ratio * self.predicted_ms && self.predicted_ms - self.ms > slack_ms
    }
}

/// Judges every cell afresh by the layout.
pub(super) fn screen(rows: &Rows, pairs: &Pairs, layout: &Layout, _earlier: &Verdict) -> Verdict {
    let slack_ms = (0.3 * pairs.typical_ms).clamp(SLACK_MS.0, SLACK_MS.1);
    let ratio = RATIO.min((-4.0 * spread(pairs, layout)).exp());
    let impossible = cells_where(pairs, layout, |cell| {
        cell.is_below(ratio, slack_ms)
            && !are_neighbours(rows, pairs, cell, 0.1 * cell.predicted_ms)
    });
    if impossible.is_empty() {
        return Verdict::default();
    }
    let measured = pairs.degrees(|_, _| true);
    let ceilings = ceilings(&impossible, &blame(&impossible, &measured));
    let stock_ms = stock_value(&impossible);
    let doubtful = cells_where(pairs, layout, |cell| {
        let of_suspect = |&ms: &f64| cell.ms <= ms || cell.is_below(2.0 * ratio, slack_ms / 3.0);
        [cell.from, cell.to].iter().filter_map(|end| ceilings.get(end)).any(of_suspect)
            || stock_ms.is_some_and(|ms| cell.ms <= ms)
                && cell.is_below(STRICT_RATIO, slack_ms / 3.0)
                && !are_neighbours(rows, pairs, cell, slack_ms / 6.0)
    });
    let cells = impossible.iter().chain(&doubtful);
    let mut distrusted: Vec<_> = cells.map(|cell| (cell.from, cell.to)).collect();
    distrusted.par_sort_unstable();
    distrusted.dedup();
    let peers = peers(distrusted.iter().copied());
    let suspect = |&label: &u32| Suspect {
        label,
        distrusted: peers[&label].len(),
        measured: measured[label as usize] as usize,
    };
    let mut suspects: Vec<_> = ceilings.keys().map(suspect).collect();
    suspects.sort_by_key(|suspect| Reverse(suspect.distrusted));
    Verdict { distrusted, suspects }
}

fn cells_where(pairs: &Pairs, layout: &Layout, test: impl Fn(&Cell) -> bool + Sync) -> Vec<Cell> {
    let of_chunk = |chunk: &[Pair]| {
        let predictions: Vec<f64> =
            chunk.iter().map(|pair| layout.predicted_ms(pair.ends)).collect();
        let cells = chunk.iter().zip(predictions).flat_map(|(pair, predicted_ms)| {
            pair.cells().map(move |(from, to, ms)| Cell { from, to, ms, predicted_ms })
        });
        cells.filter(&test).collect::<Vec<_>>()
    };
    pairs.all.par_chunks(4096).flat_map_iter(of_chunk).collect()
}

/// The standard deviation of ln(measured / predicted), from the median so that faults do not count.
fn spread(pairs: &Pairs, layout: &Layout) -> f64 {
    let floor_ms = layout.model.floor_ms;
    let mut deviations = Vec::new();
    for pair in pairs.sample() {
        let predicted = layout.predicted_ms(pair.ends) + floor_ms;
        deviations.extend(pair.trusted_cells().map(|ms| ((ms + floor_ms) / predicted).ln().abs()));
    }
    1.4826 * quantile(&mut deviations, 0.5).unwrap_or(0.0)
}

/// Whether third labels bear a low cell out: by the triangle inequality, its ends differ by no more
/// than the cell in their latency to anyone. Coordinates cannot show this for two nodes behind one
/// slow link, since they add both heights.
fn are_neighbours(rows: &Rows, pairs: &Pairs, cell: &Cell, noise_ms: f64) -> bool {
    let (fewest, most) = WITNESSES;
    let peers = [cell.from, cell.to].map(|end| rows.row(end).0);
    let peers = if peers[0].len() >= peers[1].len() { peers[0] } else { peers[1] };
    let (mut asked, mut against) = (0, 0);
    for &third in peers.iter().step_by(peers.len() / most + 1) {
        let Some(a) = pairs.trusted_ms(cell.from, third) else { continue };
        let Some(b) = pairs.trusted_ms(cell.to, third) else { continue };
        asked += 1;
        against += usize::from((a - b).abs() > cell.ms + noise_ms);
        if against * 4 > most {
            return false;
        }
    }
    asked >= fewest && against * 4 <= asked
}

/// For each end of some cells, the labels at their other ends.
fn peers(cells: impl Iterator<Item = (u32, u32)>) -> BTreeMap<u32, Vec<u32>> {
    let mut ends: Vec<_> = cells.flat_map(|(from, to)| [(from, to), (to, from)]).collect();
    ends.par_sort_unstable();
    ends.dedup();
    let of_label = |run: &[(u32, u32)]| (run[0].0, run.iter().map(|end| end.1).collect());
    ends.chunk_by(|a, b| a.0 == b.0).map(of_label).collect()
}

/// The labels with more impossible cells than scattered faults explain. A cell has two ends: it
/// counts against the worse one, and no longer against the other once that is named.
fn blame(impossible: &[Cell], measured: &[u32]) -> BTreeMap<u32, Vec<f64>> {
    let mut worst: Vec<_> =
        peers(impossible.iter().map(|cell| (cell.from, cell.to))).into_iter().collect();
    let share = |label: u32, count: usize| count as f64 / f64::from(measured[label as usize]);
    worst.sort_by(|a, b| share(b.0, b.1.len()).total_cmp(&share(a.0, a.1.len())));
    let pair_count = measured.iter().map(|&count| f64::from(count)).sum::<f64>() / 2.0;
    let mut unexplained = worst.iter().map(|(_, peers)| peers.len()).sum::<usize>() / 2;
    let mut named = BTreeMap::new();
    for (label, peers) in worst {
        let count = peers.iter().filter(|peer| !named.contains_key(*peer)).count();
        if count < SUSPECT_PEERS || share(label, count) < SUSPECT_SHARE {
            continue;
        }
        let expected =
            (unexplained - count) as f64 / pair_count * f64::from(measured[label as usize]);
        // Chernoff's bound on a Poisson tail: ln P(X ≥ k) ≤ k − λ − k ln(k / λ).
        let k = count as f64;
        let ln_chance = k - expected - k * (k / expected).ln();
        if k > expected && ln_chance < (0.1 / measured.len() as f64).ln() {
            named.insert(label, Vec::new());
            unexplained -= count;
        }
    }
    named
}

/// For each named label, the latency up to which nothing that it reports can be believed.
fn ceilings(impossible: &[Cell], named: &BTreeMap<u32, Vec<f64>>) -> BTreeMap<u32, f64> {
    let mut false_ms = named.clone();
    for cell in impossible {
        for end in [cell.from, cell.to] {
            false_ms.entry(end).and_modify(|values| values.push(cell.ms));
        }
    }
    let ceiling = |values: &mut [f64]| 1.25 * quantile(values, 0.9).unwrap_or(0.0);
    false_ms.into_iter().map(|(label, mut values)| (label, ceiling(&mut values))).collect()
}

/// The one value that most impossible cells have: what some tool writes for a lost ping.
fn stock_value(impossible: &[Cell]) -> Option<f64> {
    let mut values: Vec<f64> = impossible.iter().map(|cell| cell.ms).collect();
    let median = quantile(&mut values, 0.5)?;
    let count = values.iter().filter(|&&ms| ms == median).count();
    (count >= 2 * SUSPECT_PEERS && 2 * count > values.len()).then_some(median)
}

//! Finds measurements that are too low to be true, and the probes that make them.
//!
//! An optimiser routes everything through such a cell. A cell that is too high only goes unused.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rayon::prelude::*;

use super::blame::Blame;
use super::layout::Layout;
use super::pairs::Pairs;
use super::quantile;

/// An impossible cell is below this share of its prediction.
const RATIO: f64 = 0.25;
/// It is at least this many standard deviations below; real errors have far heavier tails than normal.
const DEVIATIONS: f64 = 7.0;
/// It is also this much short of it; less in a small network.
const SLACK_MS: (f64, f64) = (10.0, 30.0);
/// How many impossible cells must share a value for it to be what a tool writes for a lost ping.
const FEWEST_STOCK_CELLS: usize = 8;
/// The fewest and the most third labels that are asked whether two are neighbours.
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
    /// What lost pings were recorded as, if they all have one value.
    pub(super) stock_ms: Option<f64>,
}

impl Verdict {
    /// Whether fitting again would change next to nothing: the loss all but ignores a stray cell.
    pub(super) fn is_close_to(&self, earlier: &Self, pairs: &Pairs) -> bool {
        let changed = self.distrusted.len().abs_diff(earlier.distrusted.len());
        self.suspects.len() == earlier.suspects.len()
            && self.stock_ms == earlier.stock_ms
            && changed * 100 <= pairs.count()
    }
}

/// A measurement and what it should have been.
#[derive(Clone, Copy)]
pub(super) struct Cell {
    pub(super) from: u32,
    pub(super) to: u32,
    pub(super) ms: f64,
    pub(super) predicted_ms: f64,
}

impl Cell {
    pub(super) fn is_below(&self, ratio: f64, slack_ms: f64) -> bool {
        self.ms < ratio * self.predicted_ms && self.predicted_ms - self.ms > slack_ms
    }

    /// The values that its ends have in a map.
    fn at_ends(&self, values: &BTreeMap<u32, f64>) -> impl Iterator<Item = f64> {
        [self.from, self.to].into_iter().filter_map(|end| values.get(&end).copied())
    }
}

/// Measurements, a layout to judge them by, and the thresholds that suit the two.
pub(super) struct Screen<'a> {
    pairs: &'a Pairs<'a>,
    layout: &'a Layout,
    pub(super) spread: f64,
    pub(super) ratio: f64,
    pub(super) slack_ms: f64,
}

impl<'a> Screen<'a> {
    pub(super) fn new(pairs: &'a Pairs, layout: &'a Layout) -> Self {
        let slack_ms = (0.3 * pairs.typical_ms).clamp(SLACK_MS.0, SLACK_MS.1);
        let spread = spread(pairs, layout);
        let ratio = RATIO.min((-DEVIATIONS * spread).exp());
        Self { pairs, layout, spread, ratio, slack_ms }
    }

    /// Judges every cell afresh.
    pub(super) fn verdict(&self) -> Verdict {
        let mut impossible = self.cells_where(self.ratio * self.layout.widest_ms(), |cell| {
            cell.is_below(self.ratio, self.slack_ms)
                && !self.are_neighbours(cell, 0.1 * cell.predicted_ms)
        });
        if impossible.is_empty() {
            return Verdict::default();
        }
        let measured = &self.pairs.degrees;
        let blame = Blame::of(self, &impossible, measured);
        impossible.retain(|cell| cell.at_ends(&blame.excused_from_ms).all(|ms| cell.ms < ms));
        let stock_ms = stock_value(&impossible);
        if stock_ms.is_some() || !blame.ceiling_ms.is_empty() {
            impossible.extend(
                self.cells_where(f64::INFINITY, |cell| self.is_tainted(cell, &blame, stock_ms)),
            );
        }
        let mut distrusted: Vec<_> = impossible.iter().map(|cell| (cell.from, cell.to)).collect();
        distrusted.par_sort_unstable();
        distrusted.dedup();
        let suspects = suspects(&blame, &distrusted, measured);
        Verdict { distrusted, suspects, stock_ms }
    }

    /// A cell of a bad probe, or one with the value of a lost ping, needs less evidence against it.
    fn is_tainted(&self, cell: &Cell, blame: &Blame, stock_ms: Option<f64>) -> bool {
        let is_low = cell.is_below(2.0 * self.ratio, self.slack_ms / 3.0);
        if cell.at_ends(&blame.ceiling_ms).any(|ms| is_low || cell.ms <= ms) {
            return true;
        }
        match stock_ms {
            Some(ms) if is_low && cell.ms <= ms => !self.are_neighbours(cell, self.slack_ms / 6.0),
            // Far nodes may share a point by chance, so a short prediction does not clear a cell.
            // Without a bad probe, though, the value may just be the resolution of the clock.
            Some(ms) if cell.ms == ms && !blame.ceiling_ms.is_empty() => {
                !self.are_neighbours(cell, self.slack_ms / 2.0)
            }
            _ => false,
        }
    }

    /// Of the cells below so many milliseconds, those that pass a test.
    fn cells_where(&self, below_ms: f64, test: impl Fn(&Cell) -> bool + Sync) -> Vec<Cell> {
        let of_row = |(mut found, mut predictions): (Vec<Cell>, Vec<f64>), from: u32| {
            let (peers, cells_ms) = self.pairs.rows.row(from);
            let low = peers.iter().zip(cells_ms).filter(|cell| *cell.1 < below_ms);
            // In a loop of their own, the cache misses overlap.
            predictions.clear();
            predictions.extend(low.clone().map(|(&to, _)| self.layout.predicted_ms([from, to])));
            for ((&to, &ms), &predicted_ms) in low.zip(&predictions) {
                let cell = Cell { from, to, ms: f64::from(ms as f32), predicted_ms };
                if test(&cell) {
                    found.push(cell);
                }
            }
            (found, predictions)
        };
        let labels = (0..self.pairs.label_count() as u32).into_par_iter();
        labels.fold(Default::default, of_row).flat_map_iter(|it| it.0).collect()
    }

    /// Whether third labels bear a low cell out: by the triangle inequality, its ends differ by no
    /// more than the cell in their latency to anyone. Coordinates cannot show this for two nodes
    /// behind one slow link, since they add both heights.
    fn are_neighbours(&self, cell: &Cell, noise_ms: f64) -> bool {
        let (fewest, most) = WITNESSES;
        // Both directions of a pair must ask the same witnesses.
        let peers =
            [cell.from.min(cell.to), cell.from.max(cell.to)].map(|end| self.pairs.rows.row(end).0);
        let peers = if peers[0].len() >= peers[1].len() { peers[0] } else { peers[1] };
        let (mut asked, mut against) = (0, 0);
        for &third in peers.iter().step_by(peers.len() / most + 1) {
            let Some(a) = self.pairs.trusted_ms(cell.from, third) else { continue };
            let Some(b) = self.pairs.trusted_ms(cell.to, third) else { continue };
            asked += 1;
            against += usize::from((a - b).abs() > cell.ms + noise_ms);
            if against * 4 > most {
                return false;
            }
        }
        asked >= fewest && against * 4 <= asked
    }

    pub(super) fn best_figure_ms(&self, a: u32, b: u32) -> f64 {
        self.pairs.trusted_ms(a, b).unwrap_or_else(|| self.layout.predicted_ms([a, b]))
    }
}

/// The standard deviation of ln(measured / predicted), from the median so that faults do not count.
fn spread(pairs: &Pairs, layout: &Layout) -> f64 {
    let floor_ms = layout.model.floor_ms;
    let mut deviations = Vec::new();
    for pair in pairs.sample() {
        let predicted = layout.predicted_ms(pair.ends) + floor_ms;
        deviations.extend(
            pairs.trusted_cells(pair.ends).map(|ms| ((ms + floor_ms) / predicted).ln().abs()),
        );
    }
    1.4826 * quantile(&mut deviations, 0.5).unwrap_or(0.0)
}

/// The one value that most impossible cells have: what some tool writes for a lost ping.
fn stock_value(impossible: &[Cell]) -> Option<f64> {
    let mut values: Vec<f64> = impossible.iter().map(|cell| cell.ms).collect();
    let median = quantile(&mut values, 0.5)?;
    let count = values.iter().filter(|&&ms| ms == median).count();
    (count >= FEWEST_STOCK_CELLS && 2 * count > values.len()).then_some(median)
}

fn suspects(blame: &Blame, distrusted: &[(u32, u32)], measured: &[u32]) -> Vec<Suspect> {
    let mut peers = vec![0; measured.len()];
    for &(from, to) in distrusted {
        if from < to || distrusted.binary_search(&(to, from)).is_err() {
            peers[from as usize] += 1;
            peers[to as usize] += 1;
        }
    }
    let suspect = |&label: &u32| Suspect {
        label,
        distrusted: peers[label as usize],
        measured: measured[label as usize] as usize,
    };
    let mut suspects: Vec<_> = blame.ceiling_ms.keys().map(suspect).collect();
    suspects.sort_by_key(|suspect| Reverse(suspect.distrusted));
    suspects
}

//! Tells a bad probe from scattered faults, and from a node whose height misleads.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::quantile;
use super::screening::{Cell, Screen};

/// A label stands out with low cells to at least this many of its peers, and this share of them.
const FEWEST_PEERS: usize = 4;
const LEAST_SHARE: f64 = 0.05;
/// In a noisy network healthy labels have more: this share per unit of the errors' spread.
const SHARE_PER_SPREAD: f64 = 0.4;
/// The accepted chance that scattered faults make any label stand out.
const FALSE_ALARM: f64 = 0.1;
/// How many of those peers are compared with each other.
const PEERS_COMPARED: usize = 32;
/// The share of those comparisons that marks it as a bad probe.
const CONTRADICTIONS: f64 = 0.2;

/// What explains the labels that have many low cells.
#[derive(Default)]
pub(super) struct Blame {
    /// For each bad probe, the latency up to which nothing that it reports can be believed.
    pub(super) ceiling_ms: BTreeMap<u32, f64>,
    /// For each label that really is close to some peers, the latency from which that explains a
    /// low cell. A congested radio, say, is slow to the world and quick to the next room.
    pub(super) excused_from_ms: BTreeMap<u32, f64>,
}

impl Blame {
    /// A cell has two ends: it counts against the worse one, and no longer against the other once
    /// that is explained. `measured` is each label's number of peers.
    pub(super) fn of(screen: &Screen, low: &[Cell], measured: &[u32]) -> Self {
        let ends = by_end(low);
        let share = |label: u32, count: usize| count as f64 / f64::from(measured[label as usize]);
        let mut worst: Vec<&[End]> = ends.chunk_by(|a, b| a.label == b.label).collect();
        worst.sort_by(|a, b| share(b[0].label, b.len()).total_cmp(&share(a[0].label, a.len())));
        let pair_count = measured.iter().map(|&count| f64::from(count)).sum::<f64>() / 2.0;
        let (mut blame, mut explained) = (Self::default(), BTreeSet::new());
        let mut scattered = ends.len() / 2;
        for all in worst {
            let label = all[0].label;
            let own: Vec<_> = all.iter().filter(|end| !explained.contains(&end.peer)).collect();
            let rate = (scattered - own.len()) as f64 / pair_count;
            let chance = poisson_tail(own.len(), rate * f64::from(measured[label as usize]));
            if own.len() < FEWEST_PEERS
                || share(label, own.len()) < LEAST_SHARE.max(SHARE_PER_SPREAD * screen.spread)
                || chance * measured.len() as f64 > FALSE_ALARM
            {
                continue;
            }
            explained.insert(label);
            scattered -= own.len();
            let mut latencies: Vec<f64> = own.iter().map(|end| end.ms).collect();
            let mut at = |share: f64| quantile(&mut latencies, share).unwrap_or(0.0);
            if contradict_each_other(screen, &own) {
                blame.ceiling_ms.insert(label, 1.25 * at(0.9));
            } else {
                blame.excused_from_ms.insert(label, 0.25 * at(0.5));
            }
        }
        blame
    }
}

/// A low cell, as one of its ends sees it.
struct End {
    label: u32,
    peer: u32,
    ms: f64,
}

/// Both ends of each pair that has one of these cells, in order.
fn by_end(cells: &[Cell]) -> Vec<End> {
    let both = |&Cell { from, to, ms, .. }: &Cell| {
        [End { label: from, peer: to, ms }, End { label: to, peer: from, ms }]
    };
    let mut ends: Vec<End> = cells.iter().flat_map(both).collect();
    ends.par_sort_unstable_by_key(|end| (end.label, end.peer, end.ms.to_bits()));
    ends.dedup_by_key(|end| (end.label, end.peer));
    ends
}

/// Chernoff's bound on the chance of at least `count` events where `expected` are due.
fn poisson_tail(count: usize, expected: f64) -> f64 {
    let count = count as f64;
    if count > expected { (count - expected - count * (count / expected).ln()).exp() } else { 1.0 }
}

/// Whether a label claims to be next to peers that are far from each other, so that the way
/// through it would be an impossible shortcut between them.
fn contradict_each_other(screen: &Screen, ends: &[&End]) -> bool {
    let sample: Vec<_> = ends.iter().step_by(ends.len().div_ceil(PEERS_COMPARED)).collect();
    let (mut ways, mut impossible) = (0, 0);
    for (at, a) in sample.iter().enumerate() {
        for b in &sample[..at] {
            let direct_ms = screen.best_figure_ms(a.peer, b.peer);
            let through =
                Cell { from: a.peer, to: b.peer, ms: a.ms + b.ms, predicted_ms: direct_ms };
            ways += 1;
            impossible += usize::from(through.is_below(2.0 * screen.ratio, screen.slack_ms));
        }
    }
    impossible as f64 >= CONTRADICTIONS * ways as f64
}

//! The batch fit: Vivaldi finds the rough shape, and descent on the robust loss finishes it.

use rand::{RngExt, SeedableRng};
use rayon::prelude::*;

use super::anchors::Anchors;
use super::layout::{Layout, Turn};
use super::loss::Model;
use super::springs::Springs;
use super::{EmbedOptions, Random, locate, vivaldi};

/// The relative error beyond which a pair begins to lose weight. A wide tolerance has few local
/// minima, and a narrow one fits the majority best, so a fit goes from the first to the last.
const WIDE: f64 = 1.0;
const NARROW: f64 = 0.1;
/// Stepping past a label's own optimum speeds up the slow, joint moves of many labels.
const OVER_RELAXATION: f64 = 1.6;

/// Small inputs get several starts and more sweeps, for about this many visits to a spring.
const BUDGET: usize = 16_000_000;
const MOST_STARTS: usize = 6;
const SWEEPS: (usize, usize) = (12, 200);

/// The best layout of a few random starts.
pub(super) fn fit(
    springs: &Springs,
    typical_ms: f64,
    options: &EmbedOptions,
    random: &mut Random,
) -> Layout {
    let model = Model::new(options.dimensions, options.height, None, typical_ms);
    let affordable = BUDGET / springs.count().max(1);
    let starts = (affordable / (4 * SWEEPS.0)).clamp(1, MOST_STARTS);
    let sweeps = (affordable / starts).clamp(SWEEPS.0, SWEEPS.1);
    let seeds: Vec<u64> = (0..starts).map(|_| random.random()).collect();
    let start = |seed: u64| {
        let mut random = Random::seed_from_u64(seed);
        let mut layout = Layout::scattered(springs, model, &mut random);
        vivaldi::relax(&mut layout, springs);
        for sweep in 0..sweeps {
            let done = sweep as f64 / sweeps as f64;
            descend(&mut layout, springs, WIDE * (NARROW / WIDE).powf(done));
        }
        (mean_loss(&layout, springs), layout)
    };
    let layouts: Vec<_> = seeds.into_par_iter().map(start).collect();
    let best = layouts.into_iter().min_by(|a, b| a.0.total_cmp(&b.0));
    let mut layout = best.expect("there is a start").1;
    reseat(&mut layout, springs);
    polish(&mut layout, springs);
    layout
}

/// Settles a layout that is nearly right.
pub(super) fn polish(layout: &mut Layout, springs: &Springs) {
    let sweeps = (BUDGET / 8 / springs.count().max(1)).clamp(SWEEPS.0 / 3, SWEEPS.1);
    (0..sweeps).for_each(|_| descend(layout, springs, NARROW));
}

/// Locates afresh each label that fits badly: it may be caught on the wrong side of its peers.
pub(super) fn reseat(layout: &mut Layout, springs: &Springs) {
    let mean_loss = mean_loss(layout, springs);
    layout.sweep(
        |label| springs.at(label),
        |layout, Turn { springs: own, row, anchors, .. }| {
            let model = &layout.model;
            layout.gather(own, anchors);
            let loss = model.loss(row, anchors, NARROW);
            if loss > (1.5 * mean_loss + 0.05) * own.len() as f64 {
                let point = locate::search(model, anchors, NARROW);
                if model.loss(&point, anchors, NARROW) < loss {
                    row[..point.len()].copy_from_slice(&point);
                }
            }
        },
    );
}

fn descend(layout: &mut Layout, springs: &Springs, tolerance: f64) {
    layout.sweep(
        |label| springs.at(label),
        |layout, Turn { springs: own, row, batch, anchors }| {
            layout.gather(own, anchors);
            // A peer that moves at the same time corrects the same error, so both must step shorter.
            let moving =
                own.iter().filter(|spring| batch.contains(&(spring.peer as usize))).count();
            let stride = OVER_RELAXATION / (1.0 + 2.0 * moving as f64 / own.len().max(1) as f64);
            layout.model.step(row, anchors, tolerance, stride);
        },
    );
}

/// Per spring, over a sample of the labels if they are many.
fn mean_loss(layout: &Layout, springs: &Springs) -> f64 {
    let of_label = |(anchors, point): &mut (Anchors, Vec<f64>), label: usize| {
        layout.gather(springs.at(label), anchors);
        point.clear();
        point.extend(layout.row(label).iter().map(|&value| f64::from(value)));
        layout.model.loss(point, anchors, NARROW)
    };
    let every = springs.label_count() / 20_000 + 1;
    let sample: Vec<usize> = (0..springs.label_count()).step_by(every).collect();
    let labels = sample.par_iter().copied().with_min_len(1024);
    // Summed in order, since a parallel sum would round by the number of threads.
    let loss: f64 = labels.map_init(Default::default, of_label).collect::<Vec<_>>().iter().sum();
    loss / sample.iter().map(|&label| springs.at(label).len()).sum::<usize>().max(1) as f64
}

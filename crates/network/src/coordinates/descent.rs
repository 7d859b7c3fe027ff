//! The batch fit: Vivaldi finds the rough shape, and descent on the robust loss finishes it.

use rand::{RngExt, SeedableRng};
use rayon::prelude::*;

use super::anchors::Anchors;
use super::layout::Layout;
use super::loss::Model;
use super::springs::Springs;
use super::sweeps::{Backend, FEW_LABELS, Sweep};
use super::{EmbedOptions, Random, locate, vivaldi};

/// The relative error beyond which a pair begins to lose weight. A wide tolerance has few local
/// minima, and a narrow one fits the majority best, so a fit goes from the first to the last.
const WIDE: f64 = 1.0;
const NARROW: f64 = 0.1;

/// Small inputs get several starts and more sweeps, for about this many visits to a spring.
const BUDGET: usize = 16_000_000;
const MOST_STARTS: usize = 6;
const SWEEPS: (usize, usize) = (12, 200);

/// Many labels get a short schedule first. It has failed if a further sweep still lowers the loss by
/// the first share, and sweeps end once one lowers it by less than the second.
const STILL_MOVING: f64 = 0.015;
const SETTLED: f64 = 0.001;
/// The start of many labels follows so many of each one's shortest springs. Fewer would not connect them.
const SHORT_SPRINGS: f64 = 2.0;

/// Vivaldi's rounds from a first gain, and then sweeps of descent from a first tolerance.
fn schedule((rounds, gain): (usize, f64), (sweeps, tolerance): (usize, f64)) -> Vec<Sweep> {
    let narrowing = (0..sweeps)
        .map(|sweep| tolerance * (NARROW / tolerance).powf(sweep as f64 / sweeps as f64));
    vivaldi::rounds(rounds, gain)
        .chain(narrowing.map(|tolerance| Sweep::Descent { tolerance }))
        .collect()
}

/// The best layout of a few random starts.
pub(super) fn fit(
    backend: &dyn Backend,
    springs: &Springs,
    typical_ms: f64,
    options: &EmbedOptions,
    random: &mut Random,
) -> Result<Layout, String> {
    let model = Model::new(options.dimensions, options.height, None, typical_ms);
    let affordable = BUDGET / springs.count().max(1);
    let starts = (affordable / (4 * SWEEPS.0)).clamp(1, MOST_STARTS);
    let sweeps = (affordable / starts).clamp(SWEEPS.0, SWEEPS.1);
    let seeds: Vec<u64> = (0..starts).map(|_| random.random()).collect();
    let is_large = is_large(springs);
    let short_ms = if is_large { springs.shortest_ms(SHORT_SPRINGS) } else { f32::INFINITY };
    let start = |seed: u64| {
        let mut layout =
            Layout::scattered(springs, model, short_ms, &mut Random::seed_from_u64(seed));
        if is_large {
            backend.sweep(&mut layout, springs, &schedule((24, 1.5), (5, 0.3)))?;
        }
        if !is_large || gain_of_a_sweep(backend, &mut layout, springs)? > STILL_MOVING {
            backend.sweep(&mut layout, springs, &schedule((52, 2.0), (sweeps, WIDE)))?;
        }
        Ok((mean_loss(&layout, springs), layout))
    };
    let layouts: Vec<_> = seeds.into_par_iter().map(start).collect::<Result<_, String>>()?;
    let best = layouts.into_iter().min_by(|a, b| a.0.total_cmp(&b.0));
    let mut layout = best.expect("there is a start").1;
    reseat(&mut layout, springs);
    polish(backend, &mut layout, springs)?;
    Ok(layout)
}

/// Whether even the fewest sweeps exceed the budget.
fn is_large(springs: &Springs) -> bool {
    springs.label_count() > FEW_LABELS && springs.count() * SWEEPS.0 > BUDGET
}

/// Runs one sweep of descent, and returns the share by which it has lowered the loss.
fn gain_of_a_sweep(
    backend: &dyn Backend,
    layout: &mut Layout,
    springs: &Springs,
) -> Result<f64, String> {
    let before = mean_loss(layout, springs);
    backend.sweep(layout, springs, &[Sweep::Descent { tolerance: NARROW }])?;
    Ok(1.0 - mean_loss(layout, springs) / before.max(f64::MIN_POSITIVE))
}

/// Settles a layout that is nearly right.
pub(super) fn polish(
    backend: &dyn Backend,
    layout: &mut Layout,
    springs: &Springs,
) -> Result<(), String> {
    if is_large(springs) {
        for _ in 0..SWEEPS.0 {
            if gain_of_a_sweep(backend, layout, springs)? < SETTLED {
                break;
            }
        }
        return Ok(());
    }
    let sweeps = (BUDGET / 8 / springs.count().max(1)).clamp(SWEEPS.0 / 3, SWEEPS.1);
    backend.sweep(layout, springs, &vec![Sweep::Descent { tolerance: NARROW }; sweeps])
}

/// Locates afresh each label that fits badly: it may be caught on the wrong side of its peers.
pub(super) fn reseat(layout: &mut Layout, springs: &Springs) {
    let mean_loss = mean_loss(layout, springs);
    let better = |layout: &Layout, (anchors, row): &mut (Anchors, Vec<f64>), label: usize| {
        layout.gather(springs.at(label), anchors);
        layout.read(label, row);
        let (model, limit) = (&layout.model, (1.5 * mean_loss + 0.05) * anchors.count() as f64);
        let loss = Some(model.loss(row, anchors, NARROW)).filter(|&loss| loss > limit)?;
        let point = locate::search(model, anchors, NARROW);
        (model.loss(&point, anchors, NARROW) < loss).then_some((label, point))
    };
    let labels = 0..springs.label_count();
    if labels.len() <= FEW_LABELS {
        let mut room = Default::default();
        for label in labels {
            if let Some((_, point)) = better(layout, &mut room, label) {
                layout.write(label, &point);
            }
        }
    } else {
        // The last sweep has left each label's misfit in its row: a little less than its loss.
        let limit = (1.5 * mean_loss + 0.05) as f32;
        let may_be_caught =
            |&label: &usize| layout.row(label)[layout.model.dimensions + 1] > 0.7 * limit.min(1.0);
        let found = labels
            .into_par_iter()
            .filter(may_be_caught)
            .map_init(Default::default, |room, it| better(layout, room, it));
        let moves: Vec<_> = found.flatten_iter().collect();
        moves.iter().for_each(|(label, point)| layout.write(*label, point));
    }
}

/// Per spring, over a sample of the labels if they are many.
fn mean_loss(layout: &Layout, springs: &Springs) -> f64 {
    let of_label = |(anchors, point): &mut (Anchors, Vec<f64>), label: usize| {
        layout.gather(springs.at(label), anchors);
        layout.read(label, point);
        layout.model.loss(point, anchors, NARROW)
    };
    let every = springs.label_count() / 20_000 + 1;
    let sample: Vec<usize> = (0..springs.label_count()).step_by(every).collect();
    let labels = sample.par_iter().copied().with_min_len(1024);
    // Summed in order, since a parallel sum would round by the number of threads.
    let loss: f64 = labels.map_init(Default::default, of_label).collect::<Vec<_>>().iter().sum();
    loss / sample.iter().map(|&label| springs.at(label).len()).sum::<usize>().max(1) as f64
}

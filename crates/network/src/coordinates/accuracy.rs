//! How well coordinates predict, and how far the measurements allow it.

use rand::RngExt;

use super::pairs::Pairs;
use super::springs::{Role, Spring};
use super::{Fit, Random, quantile};

/// The most pairs whose error is computed, and the most corners that are tried for a triangle.
const SAMPLE: usize = 500_000;
/// An error is taken relative to at least this, since a latency may be 0.
const LEAST_MS: f64 = 1e-3;

/// How well coordinates predict. A pair is two labels, whatever the direction; distrusted
/// measurements count nowhere.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Accuracy {
    /// How many pairs the coordinates were fitted to when the errors were taken.
    pub pairs_used: usize,
    /// How many measured pairs the fit had then not seen, in either direction.
    pub pairs_unseen: usize,
    /// Whether pairs were held out, because nearly all would have been used. The final
    /// coordinates are fitted to those too.
    pub held_out: bool,
    /// The median of |predicted − measured| / measured over the unseen pairs, if there is one.
    pub median_relative_error: Option<f64>,
    /// The 90th percentile of the same.
    pub p90_relative_error: Option<f64>,
    /// The share of measured triangles in which one side is longer than the other two together.
    /// Sampled on a large input; `None` if no triangle was found.
    pub triangle_violation_share: Option<f64>,
}

impl Accuracy {
    pub(super) fn of(Fit { pairs, selection, layout, .. }: &Fit, random: &mut Random) -> Self {
        let (mut pairs_used, mut pairs_unseen, mut errors) = (0, 0usize, Vec::new());
        let every = selection.0.iter().filter(|&&role| role != Role::Used).count() / SAMPLE + 1;
        pairs.each(|at, pair| match (pair.trusted_ms, selection.0[at]) {
            (None, _) => {}
            (_, Role::Used) => pairs_used += 1,
            _ => {
                if pairs_unseen.is_multiple_of(every) {
                    let predicted = layout.predicted_ms(pair.ends);
                    let error = |ms: f64| (predicted - ms).abs() / ms.max(LEAST_MS);
                    errors.extend(pairs.trusted_cells(pair.ends).map(error));
                }
                pairs_unseen += 1;
            }
        });
        Self {
            pairs_used,
            pairs_unseen,
            held_out: selection.0.contains(&Role::HeldOut),
            median_relative_error: quantile(&mut errors, 0.5),
            p90_relative_error: quantile(&mut errors, 0.9),
            triangle_violation_share: triangle_violations(pairs, random),
        }
    }
}

/// A triangle has one corner at its lowest label, so drawing those evenly draws triangles evenly.
fn triangle_violations(pairs: &Pairs, random: &mut Random) -> Option<f64> {
    let corners = |sides: &[Spring]| (sides.len() * sides.len().saturating_sub(1) / 2) as f64;
    let fans = (0..pairs.label_count()).map(|label| pairs.above(label));
    let share = SAMPLE as f64 / fans.clone().map(corners).sum::<f64>();
    let (mut triangles, mut violations) = (0, 0);
    let mut close = |first: &Spring, second: &Spring| {
        let [a, b] = [first, second].map(|side| f64::from(side.rest_ms));
        if let Some(c) = pairs.trusted_ms(first.peer, second.peer).filter(|_| !(a + b).is_nan()) {
            triangles += 1;
            // Three points on a line violate nothing, however their latencies were rounded.
            violations += u32::from(2.0 * a.max(b).max(c) > (a + b + c) * (1.0 + 1e-6));
        }
    };
    for sides in fans {
        if share >= 1.0 {
            for (at, first) in sides.iter().enumerate() {
                sides[..at].iter().for_each(|second| close(first, second));
            }
            continue;
        }
        for _ in 0..(corners(sides) * share + random.random::<f64>()) as usize {
            let first = random.random_range(0..sides.len());
            let second = (first + random.random_range(1..sides.len())) % sides.len();
            close(&sides[first], &sides[second]);
        }
    }
    (triangles > 0).then(|| f64::from(violations) / f64::from(triangles))
}

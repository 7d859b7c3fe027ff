//! Successive measurements of one network, and the statistic that best foretells the next.

use rayon::prelude::*;

use crate::{MeasurementError, Measurements, Numbering, Rows};

/// A backtest plans for so many places, and on each of so many last measurements.
const SAMPLED_PLACES: usize = 150;
const FOLDS: usize = 8;
/// A pair has no way through if so many of its last measurements say so, or all that it has.
const FAILURES: usize = 3;
/// In a backtest, a detour must save this share of a usual link.
const HOP_SHARE: f64 = 0.005;

/// How a pair's measurements become one latency.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Statistic {
    /// The latest.
    Last,
    /// The median of the latest three.
    MedianOfThree,
    /// The median of all.
    Median,
    /// The mean of all.
    Mean,
}

impl Statistic {
    /// Of equally good ones, the first is taken.
    const ALL: [Self; 4] = [Self::Last, Self::MedianOfThree, Self::Median, Self::Mean];

    /// As in "planned on the median".
    pub fn words(self) -> &'static str {
        match self {
            Self::Last => "the last",
            Self::MedianOfThree => "the median of the last three",
            Self::Median => "the median",
            Self::Mean => "the mean",
        }
    }

    /// `samples` are oldest first, and not empty.
    fn of(self, samples: &mut Vec<f64>) -> f64 {
        if samples.iter().rev().take(FAILURES).all(|ms| ms.is_infinite()) {
            return f64::INFINITY;
        }
        samples.retain(|ms| ms.is_finite());
        let (count, latest) = (
            samples.len(),
            match self {
                Self::Last => 1,
                Self::MedianOfThree => 3,
                Self::Median => usize::MAX,
                Self::Mean => return samples.iter().sum::<f64>() / samples.len() as f64,
            },
        );
        let latest = &mut samples[count.saturating_sub(latest)..];
        latest.sort_unstable_by(f64::total_cmp);
        latest[(latest.len() - 1) / 2].midpoint(latest[latest.len() / 2])
    }
}

/// Measurements between the same labels, oldest first.
#[derive(Debug)]
pub struct History {
    slices: Vec<Measurements>,
    /// For each of the last slices, the latency there of the routes that each statistic chose before it.
    trials: Vec<(usize, [f64; 4])>,
}

impl History {
    /// How many of the last measurements a plan can be tried on, each time planned without it and those after.
    pub const HELD_OUT: usize = 3;

    /// Matches the places of at least one slice by their labels, and runs the backtest.
    pub fn new(slices: &[&Measurements]) -> Result<Self, MeasurementError> {
        let mut places = Numbering::default();
        let numbers: Vec<Vec<u32>> = slices
            .iter()
            .map(|it| it.labels().map(|label| places.number(label)).collect())
            .collect();
        let aligned = |(slice, numbers): (&&Measurements, &Vec<u32>)| {
            let pairs = Rows::of(slice)
                .pairs()
                .map(|(from, to, ms)| (numbers[from as usize], numbers[to as usize], ms));
            Rows::of_samples(places.names.clone(), pairs)
        };
        let slices = slices.iter().zip(&numbers).map(aligned).collect::<Result<Vec<_>, _>>()?;
        let mut history = Self { slices, trials: Vec::new() };
        let (count, first) =
            (places.names.len(), history.count().saturating_sub(FOLDS + Self::HELD_OUT).max(2));
        let sample: Vec<u32> =
            (0..count as u32).step_by(count.div_ceil(SAMPLED_PLACES).max(1)).collect();
        let trial =
            |next| (next, Statistic::ALL.map(|statistic| history.trial(&sample, statistic, next)));
        history.trials = (first..history.count()).into_par_iter().map(trial).collect();
        Ok(history)
    }

    /// How many slices there are.
    pub fn count(&self) -> usize {
        self.slices.len()
    }

    /// One of them.
    pub fn slice(&self, at: usize) -> &Measurements {
        &self.slices[at]
    }

    /// The statistic that has done best within the first `known` slices.
    pub fn statistic(&self, known: usize) -> Statistic {
        let trials = || self.trials.iter().filter(|it| it.0 < known).rev().take(FOLDS);
        let latency = |&at: &usize| trials().map(|it| it.1[at]).fold(0.0, |a, b| a + b);
        let best = (0..Statistic::ALL.len()).min_by(|a, b| latency(a).total_cmp(&latency(b)));
        Statistic::ALL[best.unwrap_or(0)]
    }

    /// The latencies to plan on, from the first `known` slices.
    pub fn forecast(&self, known: usize) -> Result<Measurements, MeasurementError> {
        let (statistic, labels) = (self.statistic(known), &Rows::of(&self.slices[0]).labels);
        let row = |from: u32| {
            let rows = self.slices[..known].iter().map(|it| Rows::of(it).row(from));
            let mut cells: Vec<(u32, f64)> = rows
                .flat_map(|(columns, ms)| columns.iter().copied().zip(ms.iter().copied()))
                .collect();
            cells.sort_by_key(|cell| cell.0);
            let pair = |cells: &[(u32, f64)]| {
                (from, cells[0].0, statistic.of(&mut cells.iter().map(|it| it.1).collect()))
            };
            cells.chunk_by(|a, b| a.0 == b.0).map(pair).collect::<Vec<_>>()
        };
        Rows::collect(
            labels.clone(),
            (0..labels.len() as u32).into_par_iter().flat_map_iter(row).collect(),
        )
    }

    /// Takes the shortest routes between all of some places by what came before a slice, and sums their latencies in it.
    fn trial(&self, places: &[u32], statistic: Statistic, next: usize) -> f64 {
        let (count, pairs) = (places.len(), || {
            places.iter().flat_map(|&from| places.iter().map(move |&to| (from, to)))
        });
        let estimate = |statistic: Statistic, (from, to)| {
            let mut samples: Vec<f64> =
                self.slices[..next].iter().filter_map(|it| Rows::of(it).get(from, to)).collect();
            if samples.is_empty() { f64::INFINITY } else { statistic.of(&mut samples) }
        };
        let mut planned: Vec<f64> = pairs().map(|pair| estimate(statistic, pair)).collect();
        // What the slice lacks counts the same for every statistic.
        let found = |pair: (u32, u32)| {
            Rows::of(&self.slices[next]).get(pair.0, pair.1).filter(|ms| ms.is_finite())
        };
        let mut actual: Vec<f64> = pairs()
            .map(|pair| found(pair).unwrap_or_else(|| estimate(Statistic::Median, pair)))
            .collect();
        let known = || actual.iter().filter(|ms| ms.is_finite());
        let hop_ms = HOP_SHARE * known().sum::<f64>() / known().count().max(1) as f64;
        for via in 0..count {
            for from in (0..count).filter(|&from| from != via) {
                let (first, first_actual) =
                    (planned[from * count + via] + hop_ms, actual[from * count + via]);
                for to in (0..count).filter(|&to| to != from) {
                    if first + planned[via * count + to] < planned[from * count + to] {
                        planned[from * count + to] = first + planned[via * count + to];
                        actual[from * count + to] = first_actual + actual[via * count + to];
                    }
                }
            }
        }
        actual
            .into_iter()
            .zip(planned)
            .filter(|it| it.1.is_finite())
            .fold(0.0, |sum, it| sum + it.0)
    }
}

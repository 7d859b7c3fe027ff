//! Latencies as they were measured: between labelled places, for some or all of the pairs.

use rayon::prelude::*;

use crate::{Ids, MAX_ID_BYTES, MAX_LATENCY_MS, MAX_NODES};

/// A latency matrix, full or sparse, possibly asymmetric. Its labels name nodes or sites.
#[derive(Clone, Debug, PartialEq)]
pub struct Measurements(Rows);

/// Why some figures do not make [`Measurements`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct MeasurementError(String);

/// The storage of [`Measurements`]: a row per label, with only the cells that were measured.
#[derive(Clone, Debug, PartialEq)]
pub struct Rows {
    /// The name of each place.
    pub labels: Ids,
    starts: Vec<usize>,
    columns: Vec<u32>,
    cells_ms: Vec<f64>,
}

impl Measurements {
    /// Collects samples of `(from, to, milliseconds)`. Labels keep the order of first mention.
    ///
    /// Repeats reduce to their median. A negative or NaN sample was not measured, and one from a
    /// label to itself is ignored. 0 is a real latency; infinity says that there is no way through.
    pub fn new<S: AsRef<str>>(
        samples: impl IntoIterator<Item = (S, S, f64)>,
    ) -> Result<Self, MeasurementError> {
        let (mut labels, mut places) = (Ids::default(), foldhash::HashMap::default());
        let mut place = |label: &str| match places.get(label) {
            Some(&place) => place,
            None => {
                labels.push(label);
                *places.entry(label.to_owned()).or_insert(labels.len() as u32 - 1)
            }
        };
        let number = |(from, to, ms): (S, S, f64)| (place(from.as_ref()), place(to.as_ref()), ms);
        let samples = samples.into_iter().map(number).collect();
        Rows::collect(labels, samples)
    }

    /// The labels, in order.
    pub fn labels(&self) -> impl Iterator<Item = &str> {
        self.0.labels.iter()
    }

    /// How many ordered pairs were measured.
    pub fn pair_count(&self) -> usize {
        self.0.columns.len()
    }
}

impl Rows {
    /// The rows behind measurements.
    #[inline]
    pub fn of(measurements: &Measurements) -> &Self {
        &measurements.0
    }

    /// As [`Measurements::new`], with each place given by its position among `labels`.
    pub fn collect(
        labels: Ids,
        mut samples: Vec<(u32, u32, f64)>,
    ) -> Result<Measurements, MeasurementError> {
        check_labels(&labels)?;
        samples.retain(|&(from, to, ms)| from != to && ms >= 0.0);
        if let Some(&(from, to, ms)) =
            samples.iter().find(|sample| sample.2 > MAX_LATENCY_MS && sample.2.is_finite())
        {
            let [from, to] = [from, to].map(|place| labels.get(place as usize));
            return Err(MeasurementError(format!(
                "the latency from {from:?} to {to:?} is {ms:e} ms, and may be {MAX_LATENCY_MS:e}"
            )));
        }
        samples.par_sort_unstable_by_key(|&(from, to, ms)| (from, to, ms.abs().to_bits()));
        let starts = vec![0; labels.len() + 1];
        let mut rows = Self { labels, starts, columns: Vec::new(), cells_ms: Vec::new() };
        for repeats in samples.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
            let (low, high) = (repeats[(repeats.len() - 1) / 2].2, repeats[repeats.len() / 2].2);
            rows.starts[repeats[0].0 as usize + 1] += 1;
            rows.columns.push(repeats[0].1);
            rows.cells_ms.push(if high.is_finite() { (low + high).abs() / 2.0 } else { low.abs() });
        }
        (1..rows.starts.len()).for_each(|place| rows.starts[place] += rows.starts[place - 1]);
        Ok(Measurements(rows))
    }

    /// The same measurements under other labels, which must be as many, valid and distinct.
    pub fn relabel(measurements: Measurements, labels: Ids) -> Measurements {
        Measurements(Self { labels, ..measurements.0 })
    }

    /// The places that were measured from this one, in order, and their latencies.
    #[inline]
    pub fn row(&self, from: u32) -> (&[u32], &[f64]) {
        let from = from as usize;
        let Some(&[start, end]) = self.starts.get(from..from + 2) else { return (&[], &[]) };
        (&self.columns[start..end], &self.cells_ms[start..end])
    }

    /// The latency from one place to another, if it was measured.
    #[inline]
    pub fn get(&self, from: u32, to: u32) -> Option<f64> {
        let (columns, cells_ms) = self.row(from);
        // A cell lies left of its column by at most the number of cells that its row lacks.
        let end = columns.len().min(to as usize + 1);
        let start = (to as usize).saturating_sub(self.labels.len() - columns.len()).min(end);
        columns[start..end].binary_search(&to).ok().map(|at| cells_ms[start + at])
    }

    /// Every measured pair, row by row.
    pub fn pairs(&self) -> impl Iterator<Item = (u32, u32, f64)> + Clone {
        (0..self.labels.len() as u32).flat_map(|from| {
            let (columns, cells_ms) = self.row(from);
            columns.iter().zip(cells_ms).map(move |(&to, &ms)| (from, to, ms))
        })
    }
}

fn check_labels(labels: &Ids) -> Result<(), MeasurementError> {
    let problem = if !(1..=MAX_NODES).contains(&labels.len()) {
        format!("measurements have 1 to {MAX_NODES} labels, not {}", labels.len())
    } else if labels.iter().any(|label| !(1..=MAX_ID_BYTES).contains(&label.len())) {
        format!("a label has 1 to {MAX_ID_BYTES} bytes")
    } else if let Some((first, _)) = labels.first_duplicate() {
        format!("the label {:?} is used twice", labels.get(first))
    } else {
        return Ok(());
    };
    Err(MeasurementError(problem))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repeats_reduce_to_their_median_and_only_real_samples_count() {
        let samples = [9.0, f64::NAN, 1.0, -1.0, 4.0, 2.0].map(|ms| ("a", "b", ms));
        let more = [("b", "c", 0.0), ("c", "c", 5.0), ("c", "a", f64::INFINITY)];
        let measurements = Measurements::new(samples.into_iter().chain(more)).unwrap();
        let rows = Rows::of(&measurements);
        assert_eq!(
            rows.pairs().collect::<Vec<_>>(),
            [(0, 1, 3.0), (1, 2, 0.0), (2, 0, f64::INFINITY)]
        );
        assert_eq!(
            [rows.get(0, 1), rows.get(1, 0), rows.get(0, 9), rows.get(9, 0)],
            [Some(3.0), None, None, None]
        );
    }
}

//! Latencies as they were measured: between labelled places, for some or all of the pairs.

use crate::{Ids, MAX_ID_BYTES, MAX_LATENCY_MS, MAX_NODES, Numbering};

/// A latency matrix, full or sparse, possibly asymmetric. Its labels name nodes or sites.
#[derive(Clone, Debug, PartialEq)]
pub struct Measurements(Rows);

/// Why some figures do not make [`Measurements`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct MeasurementError(String);

/// A sample of a ping that got no answer. A pair that has only these has no way through.
pub const TIMED_OUT: f64 = f64::MAX;

/// The sending place, the receiving place, and the latency in milliseconds.
type Sample = (u32, u32, f64);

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
        let mut places = Numbering::default();
        let number = |(from, to, ms): (S, S, f64)| {
            (places.number(from.as_ref()), places.number(to.as_ref()), ms)
        };
        let samples = samples.into_iter().map(number).collect();
        Rows::collect(places.names, samples)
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
    pub fn collect(labels: Ids, samples: Vec<Sample>) -> Result<Measurements, MeasurementError> {
        Self::of_samples(labels, samples.iter().copied())
    }

    /// As [`Self::collect`], for samples that need not be stored. They are gone through twice.
    pub fn of_samples(
        labels: Ids,
        samples: impl Iterator<Item = Sample> + Clone,
    ) -> Result<Measurements, MeasurementError> {
        check_labels(&labels)?;
        let samples = samples.filter(|&(from, to, ms)| from != to && ms >= 0.0);
        // One place to the right, so that filling a row leaves the next one's start behind.
        let mut starts = vec![0; labels.len() + 2];
        samples.clone().try_for_each(|(from, to, ms)| {
            starts[from as usize + 2] += 1;
            if ms <= MAX_LATENCY_MS || ms >= TIMED_OUT {
                return Ok(());
            }
            let [from, to] = [from, to].map(|place| labels.get(place as usize));
            Err(MeasurementError(format!(
                "the latency from {from:?} to {to:?} is {ms:e} ms, and may be {MAX_LATENCY_MS:e}"
            )))
        })?;
        (1..starts.len()).for_each(|place| starts[place] += starts[place - 1]);
        let count = starts[starts.len() - 1];
        let (mut columns, mut cells_ms) = (vec![0; count], vec![0.0; count]);
        samples.for_each(|(from, to, ms)| {
            let next = &mut starts[from as usize + 1];
            (columns[*next], cells_ms[*next]) = (to, ms.abs());
            *next += 1;
        });
        starts.pop();
        let mut rows = Self { labels, starts, columns, cells_ms };
        rows.reduce_repeats();
        rows.cells_ms.iter_mut().filter(|ms| **ms == TIMED_OUT).for_each(|ms| *ms = f64::INFINITY);
        Ok(Measurements(rows))
    }

    /// Sorts each row, and leaves each cell's median.
    fn reduce_repeats(&mut self) {
        let Self { starts, columns, cells_ms, .. } = self;
        let (mut start, mut kept, mut row) = (0, 0, Vec::new());
        for end in &mut starts[1..] {
            if start == kept && columns[start..*end].is_sorted_by(|a, b| a < b) {
                (start, kept) = (*end, *end);
                continue;
            }
            // Latencies order as their bits do.
            row.clear();
            row.extend(
                (start..*end)
                    .map(|at| u128::from(columns[at]) << 64 | u128::from(cells_ms[at].to_bits())),
            );
            row.sort_unstable();
            // A timeout says nothing about a pair that has any other sample.
            row.dedup_by(|later, earlier| {
                *later >> 64 == *earlier >> 64 && *later as u64 == TIMED_OUT.to_bits()
            });
            for repeats in row.chunk_by(|a, b| a >> 64 == b >> 64) {
                let [low, high] =
                    [1, 0].map(|less| f64::from_bits(repeats[(repeats.len() - less) / 2] as u64));
                columns[kept] = (repeats[0] >> 64) as u32;
                cells_ms[kept] = if high < TIMED_OUT { (low + high) / 2.0 } else { low };
                kept += 1;
            }
            start = std::mem::replace(end, kept);
        }
        columns.truncate(kept);
        cells_ms.truncate(kept);
        // Shrinking copies them.
        if kept < start / 2 {
            columns.shrink_to_fit();
            cells_ms.shrink_to_fit();
        }
    }

    /// How many cells were measured.
    pub fn cell_count(&self) -> usize {
        self.columns.len()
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
        if columns.len() + 1 == self.labels.len() {
            // The row lacks only its diagonal.
            return cells_ms
                .get(to as usize - usize::from(to > from))
                .copied()
                .filter(|_| to != from);
        }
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

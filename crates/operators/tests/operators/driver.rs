//! Runs a query on finite streams, in batches, with a watermark after each.

use tributary_model::query::{Operation, Query};
use tributary_operators::{Aggregator, Error, Joiner, Rows, Transform, arrow_type, event_times};

use crate::evaluate::Row;
use crate::tables::{slice, values};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Plan {
    pub(crate) batch_rows: usize,
    /// Whether aggregations are split, and all rows are encoded between operators.
    pub(crate) is_spread: bool,
}

pub(crate) const WHOLE: Plan = Plan { batch_rows: usize::MAX, is_spread: false };

/// A batch for a side of a window's step, and the watermark after it.
type Arrival = (usize, Rows, u64);

impl Plan {
    pub(crate) fn run(self, query: &Query, streams: &[Rows]) -> Vec<Row> {
        let mut emitted: Vec<Vec<Rows>> = Vec::new();
        for (at, step) in query.steps.iter().enumerate() {
            let inputs: Vec<_> = step.inputs.iter().map(|&input| emitted[input].clone()).collect();
            let batches = match &step.operation {
                Operation::Source(stream) => transform(query, at, &self.batches(&streams[*stream])),
                Operation::Aggregate(aggregate) => {
                    let arrivals = arrivals(inputs, &[aggregate.timestamp.unwrap()]);
                    self.aggregate(query, at, arrivals, aggregate.partials.is_some())
                }
                Operation::Join(it) => join(query, at, arrivals(inputs, &it.timestamps.unwrap())),
                _ => transform(query, at, &inputs.concat()),
            };
            for rows in &batches {
                let types = rows.batch.columns().iter().map(|it| it.data_type().clone());
                let wanted = step.schema.iter().zip(&step.needed);
                let wanted = wanted.map(|(it, needed)| needed.then(|| arrow_type(it.data_type)));
                assert!(
                    types.map(|it| Some(it).filter(|it| !it.is_null())).eq(wanted),
                    "step {at}"
                );
            }
            emitted.push(batches.iter().map(|rows| self.send(rows)).collect());
        }
        emitted.pop().unwrap().iter().flat_map(values).collect()
    }

    fn batches(self, rows: &Rows) -> Vec<Rows> {
        let batch = |from| slice(rows, from, self.batch_rows.min(rows.len() - from));
        (0..rows.len()).step_by(self.batch_rows).map(batch).collect()
    }

    fn send(self, rows: &Rows) -> Rows {
        if !self.is_spread {
            return rows.clone();
        }
        let mut bytes = Vec::new();
        rows.encode(&mut bytes);
        Rows::decode(&bytes).unwrap()
    }

    /// Spread, 0 and 1 send to the merge 2, and that to the final 3. Each of them also gets rows.
    fn aggregate(
        self,
        query: &Query,
        at: usize,
        arrivals: Vec<Arrival>,
        splits: bool,
    ) -> Vec<Rows> {
        let parents: &[usize] = if self.is_spread && splits { &[2, 2, 3] } else { &[] };
        let last = parents.len();
        let mut tree: Vec<_> = (0..=last).map(|_| Aggregator::new(query, at).unwrap()).collect();
        let mut results = Results::default();
        for (number, (_, rows, watermark)) in arrivals.into_iter().enumerate() {
            tree[number % (last + 1)].add_rows(&rows).unwrap();
            for (child, &parent) in parents.iter().enumerate() {
                while let Some(partials) = tree[child].take_partials(watermark).unwrap() {
                    tree[parent].add_partials(&self.send(&partials)).unwrap();
                }
            }
            results.close(watermark, || tree[last].close_windows(watermark));
        }
        results.batches
    }
}

fn transform(query: &Query, at: usize, batches: &[Rows]) -> Vec<Rows> {
    let transform = Transform::new(query, at).unwrap();
    batches.iter().map(|rows| transform.apply(rows).unwrap()).collect()
}

fn join(query: &Query, at: usize, arrivals: Vec<Arrival>) -> Vec<Rows> {
    let (mut joiner, mut results) = (Joiner::new(query, at).unwrap(), Results::default());
    for (side, rows, watermark) in arrivals {
        joiner.add(side, &rows).unwrap();
        results.close(watermark, || joiner.close_windows(watermark));
    }
    results.batches
}

/// The batches by their earliest row, each with the highest watermark that makes no row late.
fn arrivals(inputs: Vec<Vec<Rows>>, timestamps: &[usize]) -> Vec<Arrival> {
    let mut arrivals = Vec::new();
    for (side, batches) in inputs.into_iter().enumerate() {
        for rows in batches {
            let earliest = event_times(&rows, timestamps[side]).unwrap().iter().flatten().min();
            arrivals.push((side, rows, earliest.unwrap_or(0)));
        }
    }
    arrivals.sort_by_key(|arrival| arrival.2);
    arrivals.iter_mut().rev().fold(u64::MAX, |next, it| std::mem::replace(&mut it.2, next));
    arrivals
}

#[derive(Default)]
struct Results {
    batches: Vec<Rows>,
    /// No further window may end by this.
    done: u64,
}

impl Results {
    /// Windows must come whole, in order, and neither early nor late.
    fn close(&mut self, watermark: u64, mut next: impl FnMut() -> Result<Option<Rows>, Error>) {
        while let Some(rows) = next().unwrap() {
            let ends = rows.times.as_ref().unwrap().values();
            assert!(ends.is_sorted() && ends[0] > self.done && ends[rows.len() - 1] <= watermark);
            self.done = ends[rows.len() - 1];
            self.batches.push(rows);
        }
        self.done = watermark;
    }
}

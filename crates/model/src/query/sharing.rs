//! Which queries can read their sources together, and the steps that they then have between them.

use std::collections::BTreeMap;

use super::{Operation, Query, Window};

/// How queries read their streams: row by row, or into one level of windows by a plain column.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reading {
    /// It [covers](Window::covering) all their windows.
    pub window: Option<Window>,
    /// By stream, the column of times that the windows go by; none for ingestion time.
    pub times: BTreeMap<usize, Option<usize>>,
}

impl Reading {
    /// Nothing if a query has several windows, computes its time, or has a window for only some rows.
    pub fn of(query: &Query) -> Option<Self> {
        let mut windows = query
            .steps
            .iter()
            .enumerate()
            .filter_map(|(at, it)| Some((at, it.operation.window()?.0)));
        let Some((step, window)) = windows.next() else { return Some(Self::default()) };
        let (times, read) = query.traced_times(step)?;
        (read == query.sources().count() && windows.next().is_none())
            .then_some(Self { window: Some(window), times })
    }

    /// That of all these queries together, if one clock at each source can serve them.
    pub fn of_all<'a>(queries: impl IntoIterator<Item = &'a Query>) -> Option<Self> {
        queries.into_iter().try_fold(Self::default(), |mut all, query| {
            let own = Self::of(query)?;
            all.window = match all.window.zip(own.window) {
                Some((one, other)) => Some(one.covering(other)?),
                None => all.window.or(own.window),
            };
            let mut times = own.times.into_iter();
            times
                .all(|(stream, time)| *all.times.entry(stream).or_insert(time) == time)
                .then_some(all)
        })
    }

    /// One query with the steps of several. Each comes with the number that each of its steps has there.
    ///
    /// A step may have many readers, and emits the columns that any of them needs. Nothing if a number is left out.
    pub fn combine(&self, queries: &[(&Query, &[u32])]) -> Option<Query> {
        let (mut steps, mut all) = (BTreeMap::new(), queries.first()?.0.clone());
        for (query, numbers) in queries {
            (numbers.len() == query.steps.len()).then_some(())?;
            for (step, number) in query.steps.iter().zip(*numbers) {
                let inputs = step.inputs.iter().map(|&input| numbers[input] as usize).collect();
                let new = || super::Step { inputs, ..step.clone() };
                let known = steps.entry(*number).or_insert_with(new);
                known.needed.iter_mut().zip(&step.needed).for_each(|(any, own)| *any |= own);
                if let Operation::Source(stream) = step.operation
                    && let Some(&Some(time)) = self.times.get(&stream)
                {
                    *known.needed.get_mut(time)? = true;
                }
            }
            all.stream_names.extend(query.stream_names.clone());
            all.table_names.extend(query.table_names.clone());
        }
        steps.keys().copied().eq(0..steps.len() as u32).then_some(())?;
        Some(Query { steps: steps.into_values().collect(), ..all })
    }
}

impl Query {
    /// By stream, the column that a step's windows go by; none for ingestion time. Nothing if a time is computed.
    pub fn time_columns(&self, step: usize) -> Option<BTreeMap<usize, Option<usize>>> {
        Some(self.traced_times(step)?.0)
    }

    /// Also counts the source steps below it.
    fn traced_times(&self, step: usize) -> Option<(BTreeMap<usize, Option<usize>>, usize)> {
        let (step, mut times, mut read) = (&self.steps[step], BTreeMap::new(), 0);
        let mut due: Vec<_> = step.inputs.iter().copied().zip(step.operation.window()?.1).collect();
        while let Some((at, mut column)) = due.pop() {
            if let Operation::Source(stream) = self.steps[at].operation {
                (*times.entry(stream).or_insert(column) == column).then_some(())?;
                read += 1;
            } else if let Some(own) = column {
                column = Some(self.passed_on(at, own)?);
            }
            due.extend(self.steps[at].inputs.iter().map(|&input| (input, column)));
        }
        Some((times, read))
    }
}

/// Whether two queries compute the same rows by the same steps, whatever they call them.
pub fn have_equal_steps(one: &Query, other: &Query) -> bool {
    one.steps.len() == other.steps.len()
        && one.steps.iter().zip(&other.steps).all(|(a, b)| {
            a.operation == b.operation && a.inputs == b.inputs && a.needed == b.needed
        })
}

/// Whether some queries can run as one group.
pub fn can_share(queries: &[&Query]) -> bool {
    Reading::of_all(queries.iter().copied()).is_some()
        || queries.windows(2).all(|pair| have_equal_steps(pair[0], pair[1]))
}

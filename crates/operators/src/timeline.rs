//! State by slice of time, and the windows that it makes up.

use std::collections::btree_map::{BTreeMap, Entry};
use std::ops::Range;

use arrow::array::{Array, UInt64Array};
use tributary_model::query::Window;

use crate::block::Block;
use crate::error::Result;
use crate::slices::{first_open_at, is_in_a_window, slice_end, slice_start};

/// Rows that lie in one slice, after the slice's start.
pub(crate) type Run = (u64, Range<usize>);

/// The slices that have rows, and that a window still needs.
pub(crate) struct Timeline<T> {
    window: Window,
    /// By start.
    slices: BTreeMap<u64, T>,
    /// The windows that end by this are done.
    done: u64,
}

impl<T> Timeline<T> {
    pub(crate) fn new(window: Window) -> Self {
        Self { window, slices: BTreeMap::new(), done: 0 }
    }

    /// The rows in an order in which each slice is one run. Those in no window are in no run.
    pub(crate) fn cut(&self, block: Block, times: &UInt64Array) -> Result<(Block, Vec<Run>)> {
        let mut runs = Vec::new();
        match times.nulls() {
            Some(nulls) => (nulls.valid_slices())
                .for_each(|(from, to)| self.find_runs(&times.values()[..to], from, &mut runs)),
            None => self.find_runs(times.values(), 0, &mut runs),
        }
        if runs.is_sorted_by(|a, b| a.0 < b.0) {
            return Ok((block, runs));
        }
        runs.sort_by_key(|run| run.0);
        let mut order = Vec::with_capacity(times.len());
        let joined = runs.chunk_by(|a, b| a.0 == b.0).map(|parts| {
            let from = order.len();
            order.extend(parts.iter().flat_map(|part| part.1.clone()).map(|row| row as u32));
            (parts[0].0, from..order.len())
        });
        let runs = joined.collect();
        Ok((block.take(&order.into())?, runs))
    }

    fn find_runs(&self, times: &[u64], mut from: usize, runs: &mut Vec<Run>) {
        while let Some(&time) = times.get(from) {
            let slice = slice_start(self.window, time)..slice_end(self.window, time);
            let count = 1 + times[from + 1..].iter().take_while(|it| slice.contains(it)).count();
            if is_in_a_window(self.window, time) {
                runs.push((slice.start, from..from + count));
            }
            from += count;
        }
    }

    /// Changes a slice, which is made first if need be.
    pub(crate) fn change(
        &mut self,
        start: u64,
        make: impl FnOnce() -> Result<T>,
        change: impl FnOnce(&mut T) -> Result<()>,
    ) -> Result<()> {
        change(match self.slices.entry(start) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(make()?),
        })
    }

    /// Removes the first slice if it ends by the watermark, and gives it with its start.
    pub(crate) fn pop_slice(&mut self, watermark: u64) -> Option<(u64, T)> {
        let first = self.slices.first_entry();
        Some(first.filter(|it| slice_end(self.window, *it.key()) <= watermark)?.remove_entry())
    }

    /// The first window that has rows and is not done, if it ends by the watermark.
    pub(crate) fn next_window(&self, watermark: u64) -> Option<Range<u64>> {
        let (&first, _) =
            self.slices.range(first_open_at(self.window, self.done).start..).next()?;
        Some(first_open_at(self.window, first.max(self.done))).filter(|it| it.end <= watermark)
    }

    /// The slices that start in a range, with their starts.
    pub(crate) fn within(&mut self, range: Range<u64>) -> impl Iterator<Item = (&u64, &mut T)> {
        self.slices.range_mut(range)
    }

    /// Visits the slices of a window, and then frees those that no later one needs.
    pub(crate) fn close(
        &mut self,
        window: &Range<u64>,
        mut visit: impl FnMut(&mut T) -> Result<()>,
    ) -> Result<()> {
        for (_, slice) in self.slices.range_mut(window.clone()) {
            visit(slice)?;
        }
        self.skip_to(window.end);
        Ok(())
    }

    /// Passes over the closed windows that have no slice beyond those of the one that ended at `end`.
    pub(crate) fn skip_to_new_rows(&mut self, end: u64, watermark: u64) {
        let next = self.slices.range(end..).next().map_or(u64::MAX, |(&start, _)| start);
        self.skip_to(next.min(watermark));
    }

    /// Counts the windows that end by this as done, and frees the slices that no later one needs.
    pub(crate) fn skip_to(&mut self, done: u64) {
        self.done = done;
        let start = first_open_at(self.window, done).start;
        while self.pop_slice(start).is_some() {}
    }
}

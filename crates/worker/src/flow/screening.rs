//! What a window makes of the chunks of a source that it shares with other windows.
//!
//! Such a source drops no row. It *flags* those that are behind its watermark, in [`Rows::times`], and
//! each window judges by its own slices whether they are late. So a query loses the rows that it would lose alone.

use arrow::array::BooleanArray;
use tributary_model::query::Window;
use tributary_operators::slices::{first_open_at, last_end_with, slice_start, start_of};
use tributary_operators::{Rows, event_times};
use tributary_protocol::{END, Gap};

use super::note_gap;
use crate::chunk::Chunk;
use crate::error::Result;

pub(super) struct Screen {
    pub(super) window: Window,
    /// The windows by which the source goes.
    pub(super) cover: Window,
    /// For each input, the column of times.
    pub(super) columns: [Option<usize>; 2],
    /// Whether it reads streams of several clocks, and goes on without a source that is far behind those of another.
    pub(super) is_joint: bool,
}

impl Screen {
    /// A source's chunk without the rows that are late here, and with its gaps in this window's ends.
    /// `reached` is the watermark that the source has had here.
    pub(super) fn apply(
        &self,
        side: usize,
        reached: u64,
        Chunk { mut head, rows }: Chunk,
    ) -> Result<Chunk> {
        let name = head.gaps.pop_if(|gap| gap.is_name());
        for gap in head.gaps.iter_mut().filter(|gap| gap.source != Gap::UNWRITTEN) {
            gap.first_end = first_open_at(self.window, gap.first_end.saturating_sub(1)).end;
            if gap.last_end < END {
                gap.last_end = last_end_with(self.window, start_of(self.cover, gap.last_end));
            }
        }
        let mut mark = |[from, to]: [u64; 2]| {
            let (first_end, last_end) =
                (first_open_at(self.window, from).end, last_end_with(self.window, to));
            name.iter()
                .for_each(|it| note_gap(&mut head.gaps, Gap { first_end, last_end, ..it.clone() }));
        };
        let passed = name
            .as_ref()
            .filter(|_| self.is_joint)
            .map_or(0, |it| slice_start(self.window, it.last_end));
        let own = reached.max(head.watermark);
        if passed > own {
            mark([own, passed - 1]);
        }
        let rows = match (rows, self.columns[side]) {
            (Some(rows), None) => Some(split(&rows, None).0),
            (Some(rows), Some(column)) if rows.times.is_some() || passed > 0 => {
                let times = event_times(&rows, column)?;
                let is_kept = |(row, time): (usize, Option<u64>)| {
                    let flag = rows.times.as_ref().map_or(0, |flags| flags.value(row));
                    let time = time.filter(|_| flag < END);
                    let late =
                        time.filter(|&time| time < slice_start(self.window, flag.max(reached)));
                    late.into_iter().for_each(|time| mark([time; 2]));
                    Some(time.is_some() && late.is_none())
                };
                let is_kept: BooleanArray = times.iter().enumerate().map(is_kept).collect();
                Some(Rows { times: None, ..rows.masked(&is_kept) })
            }
            (rows, _) => rows,
        };
        head.watermark = head.watermark.max(passed);
        head.gaps.retain(|gap| gap.first_end <= gap.last_end);
        Ok(Chunk::new(head, rows))
    }
}

/// The rows that are on time for every window, and those that each must judge.
pub(super) fn split(rows: &Rows, column: Option<usize>) -> (Rows, Option<Rows>) {
    let Some(flags) = &rows.times else { return (rows.clone(), None) };
    let flagged = |test: fn(u64) -> bool| rows.masked(&BooleanArray::from_unary(flags, test));
    match column {
        Some(_) => (flagged(|it| it == 0), Some(flagged(|it| it > 0))),
        None => (flagged(|time| time < END), None),
    }
}

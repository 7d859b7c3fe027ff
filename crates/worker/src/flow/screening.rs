//! What a window makes of the chunks of a source that it shares with other windows.
//!
//! Such a source drops no row. It *flags* those that are behind its watermark, in [`Rows::times`], and
//! each window judges by its own slices whether they are late. So a query loses the rows that it would lose alone.

use arrow::array::{Array, BooleanArray};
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
}

impl Screen {
    /// A source's chunk without the rows that are late here, and with its gaps in this window's ends.
    pub(super) fn apply(&self, side: usize, Chunk { mut head, rows }: Chunk) -> Result<Chunk> {
        let name = head.gaps.pop_if(|gap| gap.is_name()).map(|gap| gap.source);
        for gap in head.gaps.iter_mut().filter(|gap| gap.source != Gap::UNWRITTEN) {
            gap.first_end = first_open_at(self.window, gap.first_end.saturating_sub(1)).end;
            if gap.last_end < END {
                gap.last_end = last_end_with(self.window, start_of(self.cover, gap.last_end));
            }
        }
        head.gaps.retain(|gap| gap.first_end <= gap.last_end);
        let Some((rows, flags)) = rows.as_ref().and_then(|it| Some((it, it.times.as_ref()?)))
        else {
            return Ok(Chunk { head, rows });
        };
        let Some(column) = self.columns[side] else {
            return Ok(Chunk::new(head, Some(split(rows, None).0)));
        };
        let times = event_times(rows, column)?;
        let is_kept = |(row, &watermark): (usize, &u64)| {
            let time = times.value(row);
            if watermark == END || times.is_null(row) {
                return Some(false);
            }
            let is_late = time < slice_start(self.window, watermark);
            if let Some(source) = name.clone().filter(|_| is_late) {
                let (first_end, last_end) =
                    (first_open_at(self.window, time).end, last_end_with(self.window, time));
                note_gap(&mut head.gaps, Gap { source, first_end, last_end });
            }
            Some(!is_late)
        };
        let is_kept: BooleanArray = flags.values().iter().enumerate().map(is_kept).collect();
        Ok(Chunk::new(head, Some(Rows { times: None, ..rows.masked(&is_kept) })))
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

//! Reads a table's rows on all cores.

use std::borrow::Cow;
use std::ops::Range;

use rayon::prelude::*;
use tributary_model::wording::counted;

use super::Table;
use super::records::{Cells, Comments, Records, line_end};
use crate::{Fault, ReadError};

const CHUNK_BYTES: usize = 128 << 10;
const CHUNKS_PER_THREAD: usize = 6;

/// What a reader makes of consecutive rows.
pub trait Rows: Send + Sized {
    /// Takes the row that starts at `offset`.
    fn push(&mut self, offset: usize, cells: &[Cow<str>]) -> Result<(), Fault>;

    /// Is called when a chunk is complete, on the chunk's own thread.
    fn end_chunk(&mut self) {}

    /// Reserves memory, since the whole table has about `times` as many rows as these.
    fn expect(&mut self, _times: f64) {}

    /// Takes the rows that follow these.
    fn append(&mut self, later: Self);
}

impl Table {
    /// Reads every row into what `empty` makes. Each row has at least `needed` cells.
    ///
    /// Chunks are cut at line breaks, although one may lie inside quotes. The chunk before such a
    /// cut fails on its open quote, so the rest is then read in one piece. Thus the result, and the
    /// first error, are always those of reading from top to bottom.
    pub fn read<R: Rows>(
        &self,
        needed: usize,
        empty: impl Fn() -> R + Sync,
    ) -> Result<(R, Comments), ReadError> {
        let (mut all, mut comments) = (empty(), Comments::default());
        let (mut done, end) = (self.body, self.text.len());
        let mut round = self.read_round(done, needed, &empty);
        while let Some(&(.., round_end)) = round.last() {
            let take = || {
                for (rows, skipped, chunk_end) in round {
                    all.append(rows);
                    comments.append(skipped);
                    if done == self.body {
                        all.expect((end - done) as f64 / (chunk_end - done) as f64);
                    }
                    done = chunk_end;
                }
            };
            round = rayon::join(take, || self.read_round(round_end, needed, &empty)).1;
        }
        let rest = self.read_range(done..end, needed, &mut all);
        comments.append(rest.map_err(|fault| self.locate(fault))?);
        Ok((all, comments))
    }

    /// The next few chunks, each with its end, up to the first that fails.
    fn read_round<R: Rows>(
        &self,
        start: usize,
        needed: usize,
        empty: &(impl Fn() -> R + Sync),
    ) -> Vec<(R, Comments, usize)> {
        let next =
            |&at: &usize| (at < self.text.len()).then(|| line_end(&self.text, at + CHUNK_BYTES));
        let chunks = CHUNKS_PER_THREAD * rayon::current_num_threads();
        let cuts: Vec<_> = std::iter::successors(Some(start), next).take(chunks + 1).collect();
        let read_chunk = |cut: &[usize]| {
            let mut rows = empty();
            let comments = self.read_range(cut[0]..cut[1], needed, &mut rows).ok()?;
            rows.end_chunk();
            Some((rows, comments, cut[1]))
        };
        let read: Vec<_> = cuts.par_windows(2).with_max_len(1).map(read_chunk).collect();
        read.into_iter().map_while(|chunk| chunk).collect()
    }

    fn read_range(
        &self,
        range: Range<usize>,
        needed: usize,
        rows: &mut impl Rows,
    ) -> Result<Comments, Fault> {
        let (mut records, mut cells) =
            (Records::new(&self.text, range, self.separator), Cells::new());
        while let Some(offset) = records.next_row(&mut cells)? {
            if cells.len() < needed || cells.iter().skip(self.width).any(|cell| !cell.is_empty()) {
                return Err(Fault::in_row(offset, self.wrong_width(cells.len())));
            }
            rows.push(offset, &cells)?;
        }
        Ok(records.comments)
    }

    #[cold]
    fn wrong_width(&self, cells: usize) -> String {
        let model = if self.header.is_empty() { "first row" } else { "header" };
        let (found, width) = (counted(cells, "cell"), self.width);
        let remedy = if cells > self.width {
            format!("put quotes around a cell that holds {:?}", char::from(self.separator))
        } else {
            "a cell without a value still needs its separator".to_owned()
        };
        format!("this row has {found}, but the {model} has {width}; {remedy}")
    }
}

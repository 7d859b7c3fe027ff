//! Formats millions of rows on all cores while holding only a few of them.

use std::io::{self, Write};
use std::ops::Range;

use rayon::prelude::*;

const ROWS_PER_BATCH: usize = 2048;
const BATCHES_IN_FLIGHT: usize = 16;

/// Writes what `row` appends for each of `0..count`, in order.
pub fn write_rows(
    out: &mut dyn Write,
    count: usize,
    row: impl Fn(&mut String, usize) + Sync,
) -> io::Result<()> {
    write_batches(out, count, |text, rows| rows.for_each(|index| row(text, index)))
}

/// As [`write_rows`], for many rows at a time. Some are written while the next are formatted.
pub fn write_batches(
    out: &mut dyn Write,
    count: usize,
    batch: impl Fn(&mut String, Range<usize>) + Sync,
) -> io::Result<()> {
    let format = |first: usize, buffers: &mut [String]| {
        buffers.par_iter_mut().enumerate().with_max_len(1).for_each(|(number, buffer)| {
            // Neighbouring buffers share a cache line, so each grows on its thread's own stack.
            let mut text = std::mem::take(buffer);
            text.clear();
            let start = count.min(first + number * ROWS_PER_BATCH);
            batch(&mut text, start..count.min(start + ROWS_PER_BATCH));
            *buffer = text;
        });
    };
    let mut write = |texts: &[String]| texts.iter().try_for_each(|it| out.write_all(it.as_bytes()));
    let [mut ready, mut next] = [(); 2].map(|()| vec![String::new(); BATCHES_IN_FLIGHT]);
    for first in (0..count).step_by(ROWS_PER_BATCH * BATCHES_IN_FLIGHT) {
        rayon::in_place_scope(|scope| {
            scope.spawn(|_| format(first, &mut next));
            write(&ready)
        })?;
        std::mem::swap(&mut ready, &mut next);
    }
    write(&ready)
}

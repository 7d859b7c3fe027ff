//! Formats millions of rows on all cores while holding only a few of them.

use std::io::{self, Write};

use rayon::prelude::*;

const ROWS_PER_BATCH: usize = 4096;
const BATCHES_IN_FLIGHT: usize = 16;

/// Writes what `row` appends for each of `0..count`, in order.
pub(crate) fn write_rows(
    out: &mut dyn Write,
    count: usize,
    row: impl Fn(&mut String, usize) + Sync,
) -> io::Result<()> {
    let mut buffers = vec![String::new(); BATCHES_IN_FLIGHT];
    for first in (0..count).step_by(ROWS_PER_BATCH * BATCHES_IN_FLIGHT) {
        buffers.par_iter_mut().enumerate().for_each(|(batch, buffer)| {
            // Neighbouring buffers share a cache line, so each grows on its thread's own stack.
            let mut text = std::mem::take(buffer);
            text.clear();
            let start = first + batch * ROWS_PER_BATCH;
            (start..count.min(start + ROWS_PER_BATCH)).for_each(|index| row(&mut text, index));
            *buffer = text;
        });
        buffers.iter().try_for_each(|text| out.write_all(text.as_bytes()))?;
    }
    Ok(())
}

//! Queries that have much in common, on a stream `a` of `ts`, `id` and `value`. The tests use them too.

const CALLS: [&str; 4] = ["AVG(value)", "MAX(value)", "COUNT(*)", "MIN(value), SUM(value)"];

/// One of 8 filters. Every tenth query only filters, and the others aggregate in one of 4 ways over one
/// of 5 windows, of which the shortest has this length. So of the first 200, some are equal and most overlap.
pub(crate) fn overlapping(number: usize, window_ms: usize) -> String {
    // Neighbours have little in common, so the order does not help.
    let mixed = number * 77 % 211;
    let rows = format!("FROM a WHERE value > {}", 10 * (mixed % 8));
    let window = match mixed / 8 % 5 {
        4 => format!("SLIDING(ts, SIZE {} MS, ADVANCE BY {window_ms} MS)", 4 * window_ms),
        at => format!("TUMBLING(ts, SIZE {} MS)", [1, 2, 3, 6][at] * window_ms),
    };
    match number % 10 {
        9 => format!("SELECT ts, id {rows}"),
        _ => format!(
            "SELECT start, id, {} {rows} GROUP BY id WINDOW {window}",
            CALLS[mixed / 40 % 4]
        ),
    }
}

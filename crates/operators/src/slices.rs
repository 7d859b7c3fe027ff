//! Where windows and slices begin and end. Time is cut into slices at every start and every end.

use tributary_model::query::Window;

/// Timestamps above this count as this, so that a window's end fits and is never taken for the
/// end of a stream.
pub const MAX_TIME: u64 = u64::MAX - (1 << 42);

/// The last start or end of a window that is not after `time`. That is where its slice begins.
pub fn slice_start(window: Window, time: u64) -> u64 {
    (time - time % window.advance_ms).max(last_end_by(window, time))
}

/// The first start or end of a window after `time`.
pub fn slice_end(window: Window, time: u64) -> u64 {
    let next_start = (time - time % window.advance_ms).saturating_add(window.advance_ms);
    next_start.min(first_start_open_at(window, time).saturating_add(window.size_ms))
}

/// The end of the last window that a watermark closes, or 0 if it closes none.
pub fn last_end_by(window: Window, watermark: u64) -> u64 {
    let Some(start) = watermark.checked_sub(window.size_ms) else { return 0 };
    start - start % window.advance_ms + window.size_ms
}

/// The start of the first window that a watermark leaves open.
pub fn first_start_open_at(window: Window, watermark: u64) -> u64 {
    let Some(start) = watermark.checked_sub(window.size_ms) else { return 0 };
    (start - start % window.advance_ms).saturating_add(window.advance_ms)
}

/// The end of the last window that starts by `time`. No later one holds a row of that time.
pub fn last_end_with(window: Window, time: u64) -> u64 {
    (time - time % window.advance_ms).saturating_add(window.size_ms)
}

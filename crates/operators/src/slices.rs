//! Where windows and slices begin and end. Time is cut into slices at every start and every end.

use std::ops::Range;

use tributary_model::query::Window;
use tributary_model::time::{self, DAY, HOUR, Zone};

/// Timestamps above this count as this, so that a window's end fits and is never taken for the
/// end of a stream.
pub const MAX_TIME: u64 = u64::MAX - (1 << 42);

/// The last start or end of a window that is not after `time`. That is where its slice begins.
pub fn slice_start(window: Window, time: u64) -> u64 {
    let (grid, at) = Grid::at(window, time);
    grid.instant(grid.last_start(at).max(grid.last_end(at)))
}

/// The first start or end of a window after `time`.
pub fn slice_end(window: Window, time: u64) -> u64 {
    let (grid, at) = Grid::at(window, time);
    let next_start = grid.last_start(at).saturating_add(window.advance_ms);
    grid.instant(next_start.min(grid.first_open(at).saturating_add(window.size_ms)))
}

/// The end of the last window that a watermark closes, or 0 if it closes none.
pub fn last_end_by(window: Window, watermark: u64) -> u64 {
    let (grid, at) = Grid::at(window, watermark);
    grid.instant(grid.last_end(at))
}

/// The first window that a watermark leaves open.
pub fn first_open_at(window: Window, watermark: u64) -> Range<u64> {
    let (grid, at) = Grid::at(window, watermark);
    let start = grid.first_open(at);
    grid.instant(start)..grid.instant(start.saturating_add(window.size_ms))
}

/// The start of the window that has this end.
pub fn start_of(window: Window, end: u64) -> u64 {
    first_open_at(window, end.saturating_sub(1)).start
}

/// The end of the last window that starts by `time`. No later one holds a row of that time.
pub fn last_end_with(window: Window, time: u64) -> u64 {
    let (grid, at) = Grid::at(window, time);
    grid.instant(grid.last_start(at).saturating_add(window.size_ms))
}

/// The times between two windows are in none.
pub(crate) fn is_in_a_window(window: Window, time: u64) -> bool {
    Grid::at(window, time).1 % window.advance_ms < window.size_ms
}

/// An axis on which windows start at each multiple of their advance, and all have one length.
struct Grid {
    window: Window,
    /// The axis is this far ahead of the time, or of the zone's clocks.
    lead: u64,
    /// If the axis follows its clocks: it jumps with them, and waits while they repeat an hour.
    zone: Option<Zone>,
}

impl Grid {
    /// With the position of a time on it.
    #[inline]
    fn at(window: Window, time: u64) -> (Self, u64) {
        match window.zone {
            None => (Self { window, lead: 0, zone: None }, time),
            Some(zone) => Self::in_zone(window, zone, time),
        }
    }

    fn in_zone(window: Window, zone: Zone, time: u64) -> (Self, u64) {
        /// 1 January and 1 July 2026.
        const SEASONS: [i64; 2] = [1_767_225_600_000, 1_782_864_000_000];
        // West of Greenwich, time 0 lies in windows that started before it.
        let lead = (window.size_ms + DAY as u64).next_multiple_of(window.advance_ms);
        let [winter, summer] =
            SEASONS.map(|it| zone.offset_at(it).rem_euclid(window.advance_ms as i64));
        // Where the clocks change by whole windows, an hour that they repeat gets its own.
        if window.advance_ms <= HOUR as u64 && winter == summer {
            let lead = lead + winter as u64;
            return (Self { window, lead, zone: None }, time.saturating_add(lead));
        }
        let dated = time.min(*time::RANGE.end() as u64) as i64;
        let position =
            time.saturating_add(lead).saturating_add_signed(zone.latest_shown(dated) - dated);
        (Self { window, lead, zone: Some(zone) }, position)
    }

    /// The first time that has this position or a later one.
    #[inline]
    fn instant(&self, position: u64) -> u64 {
        let Some(zone) = self.zone else { return position.saturating_sub(self.lead) };
        let local = i128::from(position) - i128::from(self.lead);
        let dated = local.min((*time::RANGE.end() + 2 * DAY).into()) as i64;
        let instant = local + i128::from(zone.first_showing(dated) - dated);
        instant.clamp(0, u64::MAX.into()) as u64
    }

    fn last_start(&self, position: u64) -> u64 {
        position - position % self.window.advance_ms
    }

    fn last_end(&self, position: u64) -> u64 {
        let size = self.window.size_ms;
        position.checked_sub(size).map_or(0, |start| self.last_start(start) + size)
    }

    /// The start of the first window that ends after a position.
    fn first_open(&self, position: u64) -> u64 {
        let start = position.checked_sub(self.window.size_ms);
        start.map_or(0, |start| self.last_start(start).saturating_add(self.window.advance_ms))
    }
}

//! The arithmetic of windows, against a list of them.

use tributary_model::query::Window;
use tributary_model::time::{DAY, HOUR, TimeParser, Zone, spell};
use tributary_operators::slices::{
    MAX_TIME, first_open_at, last_end_by, last_end_with, slice_end, slice_start, start_of,
};

fn first_start_open_at(window: Window, watermark: u64) -> u64 {
    first_open_at(window, watermark).start
}

#[test]
fn bounds_agree_with_a_list_of_all_windows() {
    for (size_ms, advance_ms) in (1..8).flat_map(|size| (1..8).map(move |advance| (size, advance)))
    {
        let window = Window { size_ms, advance_ms, zone: None };
        let starts = || (0..50).map(|count| count * advance_ms);
        let ends = || starts().map(|start| start + size_ms);
        for time in 0..30 {
            let expected = [
                starts().chain(ends()).filter(|&it| it <= time).max(),
                starts().chain(ends()).filter(|&it| it > time).min(),
                ends().rfind(|&end| end <= time).or(Some(0)),
                starts().find(|start| start + size_ms > time),
                ends().rfind(|end| end - size_ms <= time),
            ];
            let bounds = [slice_start, slice_end, last_end_by, first_start_open_at, last_end_with];
            assert_eq!(bounds.map(|it| Some(it(window, time))), expected, "{window:?} at {time}");
        }
    }
}

#[test]
fn the_last_window_ends_before_the_stream_does() {
    let longest = 3650 * 86_400_000;
    for (size_ms, advance_ms) in [(1, 1), (longest, 1), (1, longest), (longest, longest)] {
        let window = Window { size_ms, advance_ms, zone: None };
        assert!((MAX_TIME + 1..u64::MAX).contains(&slice_end(window, MAX_TIME)));
        assert!(last_end_with(window, MAX_TIME) < u64::MAX);
        assert!(last_end_by(window, u64::MAX) >= last_end_with(window, MAX_TIME));
        assert!(first_start_open_at(window, u64::MAX) > MAX_TIME);
    }
}

fn zoned(zone: &str, size: i64, advance: i64) -> Window {
    Window {
        size_ms: size as u64,
        advance_ms: advance as u64,
        zone: Some(Zone::named(zone).unwrap()),
    }
}

fn instant(text: &str) -> u64 {
    TimeParser::iso(Zone::UTC).parse(text).unwrap().ms as u64
}

#[test]
fn a_window_in_a_zone_follows_its_clocks() {
    for (zone, size, time, start, hours) in [
        ("Europe/Paris", DAY, "2026-03-29T12:00Z", "2026-03-28T23:00:00Z", 23.0),
        ("Europe/Paris", DAY, "2026-10-25T01:30Z", "2026-10-24T22:00:00Z", 25.0),
        ("Europe/Paris", 6 * HOUR, "2026-10-25T01:30Z", "2026-10-24T22:00:00Z", 7.0),
        // The repeated hour is a window of its own.
        ("Europe/Paris", HOUR, "2026-10-25T01:30Z", "2026-10-25T01:00:00Z", 1.0),
        ("Asia/Kathmandu", HOUR, "2026-01-01T00:00Z", "2025-12-31T23:15:00Z", 1.0),
        // Here midnight is skipped, and then repeated.
        ("America/Havana", DAY, "2026-03-08T12:00Z", "2026-03-08T05:00:00Z", 23.0),
        ("America/Havana", DAY, "2026-11-01T05:30Z", "2026-11-01T04:00:00Z", 25.0),
        ("Australia/Lord_Howe", DAY, "2026-10-04T00:00Z", "2026-10-03T13:30:00Z", 23.5),
        ("America/New_York", DAY, "1970-01-01T00:00Z", "1970-01-01T00:00:00Z", 5.0),
    ] {
        let found = first_open_at(zoned(zone, size, size), instant(time));
        let length = (found.end - found.start) as f64 / HOUR as f64;
        assert_eq!((&*spell(found.start as i64), length), (start, hours), "{zone} at {time}");
    }
}

#[test]
fn slices_in_a_zone_tile_time_across_a_change_of_the_clocks() {
    let changes = [
        ("Europe/Paris", "2026-03-29T01:00Z"),
        ("Europe/Paris", "2026-10-25T01:00Z"),
        ("America/Santiago", "2026-04-05T03:00Z"),
        ("Australia/Lord_Howe", "2026-04-04T15:00Z"),
        ("Antarctica/Troll", "2026-03-29T01:00Z"),
        ("Pacific/Apia", "2011-12-30T10:00Z"),
    ];
    let shapes = [(24, 24), (48, 24), (24, 1), (2, 2), (5, 2), (1, 3), (1, 1)];
    for ((zone, change), (size, advance)) in
        changes.into_iter().flat_map(|it| shapes.map(|shape| (it, shape)))
    {
        let (window, mut time) =
            (zoned(zone, size * HOUR, advance * HOUR), instant(change) - 3 * DAY as u64);
        while time < instant(change) + 3 * DAY as u64 {
            let (end, open) = (slice_end(window, time), first_open_at(window, time));
            assert!(
                slice_start(window, time) <= time && time < end && end <= open.end,
                "{window:?} at {time}"
            );
            assert_eq!(
                slice_start(window, end - 1),
                slice_start(window, time),
                "{window:?} at {time}"
            );
            assert_eq!((slice_start(window, end), last_end_by(window, open.end)), (end, open.end));
            assert_eq!(start_of(window, open.end), open.start);
            time = end;
        }
        assert!(last_end_by(window, u64::MAX) >= last_end_with(window, MAX_TIME));
        assert!((MAX_TIME + 1..u64::MAX).contains(&slice_end(window, MAX_TIME)));
    }
}

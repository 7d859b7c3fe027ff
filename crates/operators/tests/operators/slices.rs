//! The arithmetic of windows, against a list of them.

use tributary_model::query::Window;
use tributary_operators::slices::{
    MAX_TIME, first_start_open_at, last_end_by, last_end_with, slice_end, slice_start,
};

#[test]
fn bounds_agree_with_a_list_of_all_windows() {
    for (size_ms, advance_ms) in (1..8).flat_map(|size| (1..8).map(move |advance| (size, advance)))
    {
        let window = Window { size_ms, advance_ms };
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
        let window = Window { size_ms, advance_ms };
        assert!((MAX_TIME + 1..u64::MAX).contains(&slice_end(window, MAX_TIME)));
        assert!(last_end_with(window, MAX_TIME) < u64::MAX);
        assert!(last_end_by(window, u64::MAX) >= last_end_with(window, MAX_TIME));
        assert!(first_start_open_at(window, u64::MAX) > MAX_TIME);
    }
}

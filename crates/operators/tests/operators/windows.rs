//! What the interpreter cannot tell: odd floats, ingestion time, far times, batches and memory.

use std::sync::Arc;

use arrow::array::{AsArray, UInt64Array};
use arrow::datatypes::UInt64Type;
use tributary_operators::slices::MAX_TIME;
use tributary_operators::{Aggregator, Joiner, Rows};

use crate::driver::{Plan, WHOLE};
use crate::tables::{from_arrays, table, text, values};
use crate::{parse, window_step};

/// The expected rows are sorted as text.
fn check(sql: &str, schema: &str, streams: [&str; 2], expected: &str) {
    let (query, streams) = (parse(sql, schema), streams.map(|rows| table(schema, rows)));
    for plan in [WHOLE, Plan { batch_rows: 1, is_spread: true }] {
        let mut rows = plan.run(&query, &streams);
        rows.sort_by_key(|row| text(std::slice::from_ref(row)));
        assert_eq!(text(&rows), expected, "{sql}");
    }
}

fn aggregator(sql: &str) -> Aggregator {
    let query = parse(sql, "t UINT64, k UINT64");
    Aggregator::new(&query, window_step(&query)).unwrap()
}

fn numbered(len: u64, time: impl Fn(u64) -> u64) -> Rows {
    let (times, keys) = ((0..len).map(time), 0..len);
    let columns = [UInt64Array::from_iter_values(times), UInt64Array::from_iter_values(keys)];
    from_arrays(len as usize, columns.map(|it| Arc::new(it) as _).to_vec())
}

#[test]
fn both_zeros_are_one_key_and_so_are_all_nans() {
    for schema in ["t INT8, x FLOAT32?", "t INT8, x FLOAT64?"] {
        let rows = "0,-0.0;0,0;0,NaN;0,-NaN;0,NULL";
        let sql = "SELECT x, COUNT(*) FROM s GROUP BY x WINDOW TUMBLING(t, SIZE 1 SEC)";
        check(sql, schema, [rows; 2], "0.0,2;NULL,1;NaN,2");
        let sql = "SELECT r.x FROM s JOIN r ON s.x = r.x WINDOW TUMBLING(t, SIZE 1 SEC)";
        check(sql, schema, [rows, "0,0;0,NaN;0,NULL"], "0.0;0.0;NaN;NaN");
    }
}

#[test]
fn nan_is_the_largest_value_and_spoils_a_sum() {
    let schema = "t INT8, x FLOAT64?";
    let rows = ["0,1;0,-NaN;0,-2;1,inf;2,-inf;3,NULL;4,NaN;5,1e308;5,1e308"; 2];
    let sql = |list| format!("SELECT start, {list} FROM s WINDOW TUMBLING(t, SIZE 1 MS)");
    let extremes = "0,-2.0,NaN;1,inf,inf;2,-inf,-inf;3,NULL,NULL;4,NaN,NaN;5,1e308,1e308";
    check(&sql("MIN(x), MAX(x)"), schema, rows, extremes);
    let sums = "0,NaN,NaN;1,inf,inf;2,-inf,-inf;3,NULL,NULL;4,NaN,NaN;5,inf,inf";
    check(&sql("SUM(x), AVG(x)"), schema, rows, sums);
    check(&sql("MEDIAN(x)"), schema, rows, "0,1.0;1,inf;2,-inf;3,NULL;4,NaN;5,1e308");
}

#[test]
fn null_is_another_key_than_zero_or_empty_text() {
    let sql = "SELECT k, COUNT(*) FROM s GROUP BY k WINDOW SLIDING(t, SIZE 2 MS, ADVANCE BY 2 MS)";
    check(sql, "t INT8, k INT8?", ["0,0;0,NULL;0,-128;1,NULL"; 2], "-128,1;0,1;NULL,2");
    check(sql, "t INT8, k VARSIZED?", ["0,a;0,NULL;0,;1,NULL;1,"; 2], ",2;NULL,2;a,1");
}

#[test]
fn a_result_may_have_no_state_and_no_column() {
    let sql = "SELECT 7 FROM (SELECT COUNT(*) FROM s WINDOW TUMBLING(t, SIZE 1 MS))";
    check(sql, "t INT8", ["0;0;5"; 2], "7;7");
}

#[test]
fn empty_time_is_skipped() {
    let rows = ["0;1700000000000;18446744073709551615"; 2];
    let expected = format!("0;1700000000000;{MAX_TIME}");
    let window = "WINDOW TUMBLING(t, SIZE 1 MS)";
    check(&format!("SELECT start FROM s {window}"), "t UINT64", rows, &expected);
    check(&format!("SELECT start FROM s JOIN r ON TRUE {window}"), "t UINT64", rows, &expected);
}

#[test]
fn windows_in_which_nothing_can_pair_are_skipped() {
    let sql = "SELECT start FROM s JOIN r ON s.k = r.k AND s.t < r.t \
               WINDOW SLIDING(t, SIZE 1000 DAY, ADVANCE BY 1 MS)";
    let streams = ["1700000000000,1;1700000000009,2", "1700000000005,2;1786399999998,1"];
    check(sql, "t UINT64, k INT8", streams, "1699999999999;1700000000000");
}

#[test]
fn rows_without_a_timestamp_go_by_their_times() {
    let rows = Rows { times: Some(vec![25, 3, 7].into()), ..numbered(3, |_| 0) };
    let mut counter = aggregator("SELECT end, COUNT(*) FROM s WINDOW TUMBLING(SIZE 10 MS)");
    counter.add_rows(&rows).unwrap();
    assert!(counter.close_windows(9).unwrap().is_none());
    assert_eq!(text(&values(&counter.close_windows(30).unwrap().unwrap())), "10,2;30,1");

    let sql = "SELECT s.k, r.k FROM s JOIN r ON s.k < r.k WINDOW TUMBLING(SIZE 10 MS)";
    let query = parse(sql, "t UINT64, k UINT64");
    let mut joiner = Joiner::new(&query, window_step(&query)).unwrap();
    (0..2).for_each(|side| joiner.add(side, &rows).unwrap());
    assert_eq!(text(&values(&joiner.close_windows(30).unwrap().unwrap())), "1,2");
}

#[test]
fn batches_hold_whole_windows_and_whole_slices() {
    let sql = "SELECT k, COUNT(*) FROM s GROUP BY k WINDOW TUMBLING(t, SIZE 1 MS)";
    for take in [Aggregator::take_partials, Aggregator::close_windows] {
        let mut counter = aggregator(sql);
        counter.add_rows(&numbered(25_000, |row| row % 5)).unwrap();
        let batches = std::iter::from_fn(|| take(&mut counter, u64::MAX).unwrap());
        assert_eq!(batches.map(|it| it.len()).collect::<Vec<_>>(), [10_000, 10_000, 5000]);
    }
}

#[test]
fn each_row_may_have_a_slice_of_its_own() {
    let mut sums = aggregator("SELECT start, SUM(t) FROM s WINDOW TUMBLING(t, SIZE 1 MS)");
    sums.add_rows(&numbered(10_000, |row| row * 7919 % 10_000)).unwrap();
    let batches: Vec<_> = std::iter::from_fn(|| sums.close_windows(u64::MAX).unwrap()).collect();
    assert_eq!(batches.iter().map(Rows::len).collect::<Vec<_>>(), [8192, 1808]);
    assert!(batches.iter().all(|it| it.batch.column(0) == it.batch.column(1)));
}

/// How many arrays share the memory of the keys in [`numbered`] rows.
fn holders(rows: &Rows) -> usize {
    rows.batch.column(1).as_primitive::<UInt64Type>().values().inner().strong_count()
}

#[test]
fn rows_are_let_go_when_their_last_window_closes() {
    let sql = "SELECT * FROM s JOIN r ON s.k = r.k WINDOW SLIDING(t, SIZE 5 MS, ADVANCE BY 2 MS)";
    let query = parse(sql, "t UINT64, k UINT64");
    let mut joiner = Joiner::new(&query, window_step(&query)).unwrap();
    let batches: Vec<Rows> = (0..40).map(|now| numbered(50, |_| now)).collect();
    for (rows, now) in batches.iter().zip(0..) {
        joiner.add(now as usize % 2, rows).unwrap();
        while joiner.close_windows(now).unwrap().is_some() {}
    }
    let held: Vec<usize> = (0..40).filter(|&at| holders(&batches[at]) > 1).collect();
    assert_eq!(held, [36, 37, 38, 39]);
}

#[test]
fn a_join_packs_rows_that_come_one_by_one() {
    let sql = "SELECT s.k FROM s JOIN r ON s.k = r.k WINDOW TUMBLING(t, SIZE 1 SEC)";
    let query = parse(sql, "t UINT64, k UINT64");
    let mut joiner = Joiner::new(&query, window_step(&query)).unwrap();
    let rows = numbered(1030, |_| 0);
    (0..rows.len()).for_each(|row| joiner.add(0, &crate::tables::slice(&rows, row, 1)).unwrap());
    assert_eq!(holders(&rows), 1 + 1030 % 64);
    joiner.add(1, &rows).unwrap();
    let result = joiner.close_windows(1000).unwrap().unwrap();
    assert_eq!(result.batch.column(0), rows.batch.column(1));
}

/// So many keys that only some of a window's suffixes are kept at a time.
#[test]
fn a_long_window_over_many_keys_has_each_slice_once() {
    let mut sums = aggregator(
        "SELECT end, COUNT(*), MIN(t), MAX(t) FROM s GROUP BY k WINDOW SLIDING(t, SIZE 100 MS, ADVANCE BY 1 MS)",
    );
    let (keys, mut found) = (20_000, Vec::new());
    for time in 1000..1150 {
        // All keys come in two slices, and the first in every one.
        let mut rows = numbered(if time == 1099 || time == 1100 { keys } else { 1 }, |_| time);
        rows.times = None;
        sums.add_rows(&rows).unwrap();
    }
    while let Some(rows) = sums.close_windows(u64::MAX).unwrap() {
        let column =
            |at: usize| rows.batch.column(at).as_primitive::<UInt64Type>().values().to_vec();
        let [ends, counts, least, most] = [0, 1, 2, 3].map(column);
        found.extend((0..ends.len()).map(|at| [ends[at], counts[at], least[at], most[at]]));
    }
    let of = |times: std::ops::Range<u64>| {
        (times.start + 1..times.end + 100).map(move |end| {
            let (first, last) = (times.start.max(end - 100), times.end.min(end) - 1);
            [end, last + 1 - first, first, last]
        })
    };
    let mut expected: Vec<_> =
        (1..keys).flat_map(|_| of(1099..1101)).chain(of(1000..1150)).collect();
    expected.sort_unstable();
    found.sort_unstable();
    assert!(found == expected);
}

//! Random windows over random rows give what the interpreter gives, however the work is divided.

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use tributary_model::query::Value;

use crate::driver::Plan;
use crate::evaluate::Row;
use crate::interpreter::{lines, run};
use crate::tables::from_values;
use crate::{columns, parse, seeded};

const SCHEMA: &str = "t INT64?, a INT16?, b UINT64, x FLOAT64?, w VARSIZED?, f BOOLEAN?";

/// Time goes forward with jumps and disorder. Floats are quarters, so that sums are exact.
fn rows() -> impl Strategy<Value = Vec<Row>> {
    let or_null = |values: BoxedStrategy<Value>| prop_oneof![1 => Just(Value::Null), 5 => values];
    let cells = (
        or_null((-2..3_i128).prop_map(Value::Integer).boxed()),
        select(vec![0, 1, 2, i128::from(u64::MAX)]).prop_map(Value::Integer),
        or_null((-6..6).prop_map(|it| Value::Float(f64::from(it) / 4.0)).boxed()),
        or_null(select(vec!["a", "ab", "é", "b"]).prop_map(|it| Value::Text(it.into())).boxed()),
        or_null(any::<bool>().prop_map(Value::Boolean).boxed()),
    );
    let row =
        (select(vec![0, 0, 0, 0, 1, 1, 2, 15]), prop::option::weighted(0.9, 0..5_i128), cells);
    prop::collection::vec(row, 0..40).prop_map(|rows| {
        let mut now = 0;
        let row = |(step, delay, (a, b, x, w, f)): (i128, Option<i128>, _)| {
            now += step;
            let t = delay.map_or(Value::Null, |delay| Value::Integer(now - delay));
            [t, a, b, x, w, f].map(Some).to_vec()
        };
        rows.into_iter().map(row).collect()
    })
}

fn window() -> impl Strategy<Value = String> {
    // The long ones are put together from a suffix and a prefix.
    let sizes =
        prop_oneof![(1..12, prop::option::weighted(0.7, 1..12)), (9..40, (1..4).prop_map(Some))];
    sizes.prop_map(|(size, advance)| match advance {
        Some(advance) => format!("WINDOW SLIDING(t, SIZE {size} MS, ADVANCE BY {advance} MS)"),
        None => format!("WINDOW TUMBLING(t, SIZE {size} MS)"),
    })
}

fn aggregation() -> impl Strategy<Value = String> {
    let calls = "COUNT(*) COUNT(w) COUNT(x) SUM(a) SUM(b) SUM(x) AVG(x) AVG(a) MEDIAN(x) \
                 MIN(a) MAX(b) MIN(x) MAX(x) MIN(w) MAX(w) MIN(f) MAX(f) SUM(6/a)";
    let calls = subsequence(calls.split_whitespace().collect::<Vec<_>>(), 1..6);
    let keys = subsequence(vec!["a", "b", "x", "w", "f", "a % 2"], 0..3);
    let from = ["s", "s WHERE a > 0", "(SELECT * FROM s UNION SELECT * FROM r WHERE f)"];
    let having = select(vec!["", "", "HAVING COUNT(*) > 1"]);
    (calls, keys, select(from.to_vec()), window(), having).prop_map(
        |(calls, keys, from, window, having)| {
            let list = [&["end", "start"], &calls[..], &keys].concat().join(", ");
            let by = if keys.is_empty() { "" } else { "GROUP BY" };
            format!("SELECT {list} FROM {from} {by} {} {window} {having}", keys.join(", "))
        },
    )
}

fn join() -> impl Strategy<Value = String> {
    let on = vec![
        "s.a = r.a",
        "s.w = r.w",
        "s.x = r.x AND s.f = r.f",
        "s.a + 1 = r.b",
        "s.a = r.a AND s.w < r.w",
        "s.x < r.x",
        "s.f OR r.a IS NULL",
        "TRUE",
    ];
    let list = select(vec!["*", "r.w, end, s.x", "1 AS one", "s.f, s.f AS again, start"]);
    let kind = select(vec!["INNER", "LEFT", "RIGHT", "FULL"]);
    let filter = select(vec!["", "", "WHERE s.t = start + 1", "WHERE r.f"]);
    (list, kind, select(on), window(), filter).prop_map(|(list, kind, on, window, filter)| {
        format!("SELECT {list} FROM s {kind} JOIN r ON {on} {window} {filter}")
    })
}

fn check(sql: &str, streams: &[Vec<Row>; 2], batch_rows: usize) {
    let query = parse(sql, SCHEMA);
    let expected = lines(&run(&query, streams));
    let streams = streams.each_ref().map(|rows| from_values(&columns(SCHEMA), rows));
    for is_spread in [false, true] {
        assert_eq!(lines(&Plan { batch_rows, is_spread }.run(&query, &streams)), expected, "{sql}");
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn aggregations_agree_whole_and_in_parts(
        sql in aggregation(),
        streams in [rows(), rows()],
        batch_rows in 1..20_usize,
    ) {
        check(&sql, &streams, batch_rows);
    }

    #[test]
    fn joins_agree_with_a_nested_loop(
        sql in join(),
        streams in [rows(), rows()],
        batch_rows in 1..20_usize,
    ) {
        check(&sql, &streams, batch_rows);
    }
}

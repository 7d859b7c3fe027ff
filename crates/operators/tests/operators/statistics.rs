//! The aggregates that keep moments, times or sketches.

use tributary_model::query::Operation;
use tributary_operators::{Aggregator, Rows};

use crate::driver::{Plan, WHOLE};
use crate::tables::{slice, table, text};
use crate::{parse, window_step};

const SCHEMA: &str = "ts UINT64, x FLOAT64?, name VARSIZED?";
const WINDOW: &str = "FROM s WINDOW TUMBLING(ts, SIZE 1 DAY)";

/// The same whole, and in parts of several sizes.
fn aggregated(list: &str, rows: &Rows) -> String {
    let (query, streams) =
        (parse(&format!("SELECT {list} {WINDOW}"), SCHEMA), std::slice::from_ref(rows));
    let whole = text(&WHOLE.run(&query, streams));
    for batch_rows in [rows.len().div_ceil(3), rows.len().div_ceil(23)] {
        assert_eq!(
            text(&Plan { batch_rows, is_spread: true }.run(&query, streams)),
            whole,
            "{list}"
        );
    }
    whole
}

/// So many different values, in no order, evenly from 10 to 1,000.
fn spread(count: u64) -> Rows {
    let row = |at: u64| {
        let rank = at * 7919 % count;
        format!("{at},{},device-{rank}", 10.0 + 990.0 * rank as f64 / (count - 1).max(1) as f64)
    };
    table(SCHEMA, &(0..count).map(row).collect::<Vec<_>>().join(";"))
}

#[test]
fn the_root_mean_square_skips_null() {
    assert_eq!(aggregated("RMS(x)", &table(SCHEMA, "1,1,a;2,NULL,a;3,-7,a")), "5.0");
    assert_eq!(aggregated("RMS(x)", &table(SCHEMA, "1,NULL,a")), "NULL");
}

#[test]
fn a_constant_has_no_deviation_and_one_value_has_no_sample() {
    let list = "STDDEV(x), STDDEV_POP(x), VARIANCE(x), VAR_POP(x), APPROX_PERCENTILE(x, 0.95)";
    assert_eq!(
        aggregated(list, &table(SCHEMA, &["1,21.4,a"; 50].join(";"))),
        "0.0,0.0,0.0,0.0,21.4"
    );
    assert_eq!(aggregated(list, &table(SCHEMA, "1,3,a;2,NULL,a")), "NULL,0.0,NULL,0.0,3.0");
    assert_eq!(aggregated(list, &table(SCHEMA, "1,NULL,a")), "NULL,NULL,NULL,NULL,NULL");
    let far_from_zero = table(SCHEMA, "1,1000000001,a;2,1000000003,a");
    assert_eq!(aggregated("VARIANCE(x), STDDEV_POP(x)", &far_from_zero), "2.0,1.0");
}

#[test]
fn first_and_last_go_by_time_and_then_by_value() {
    let rows = table(SCHEMA, "5,2,b;9,NULL,z;1,NULL,c;5,1,a;1,NULL,b;7,-3,NULL");
    assert_eq!(
        aggregated("FIRST(x), LAST(x), FIRST(name), LAST(name), LAST(x > 0)", &rows),
        "1.0,-3.0,b,z,false"
    );
}

#[test]
fn a_filter_and_distinct_skip_null() {
    let rows = table(SCHEMA, "1,0.0,a;2,-0.0,;3,NaN,a;4,NULL,NULL;5,NaN,b");
    let list = "COUNT(DISTINCT x), COUNT(DISTINCT name), APPROX_COUNT_DISTINCT(name), COUNT(*) FILTER (WHERE x = 0), \
                COUNT(DISTINCT name) FILTER (WHERE ts > 9), SUM(ts) FILTER (WHERE name = 'a'), MAX(name) FILTER (WHERE FALSE)";
    assert_eq!(aggregated(list, &rows), "2,3,3,2,0,4,NULL");
}

#[test]
fn sketches_are_close_and_do_not_depend_on_the_tree() {
    for count in [2, 20, 2500, 3500, 60_000] {
        let list = "APPROX_PERCENTILE(x, 0), APPROX_PERCENTILE(x, 0.95), APPROX_PERCENTILE(-x, 0.5), APPROX_COUNT_DISTINCT(name)";
        let found = aggregated(list, &spread(count));
        let wanted = [(10.0, 0.0), (950.5, 0.005), (-505.0, 0.005), (count as f64, 0.02)];
        for (found, (wanted, error)) in found.split(',').zip(wanted) {
            assert!(
                (found.parse::<f64>().unwrap() / wanted - 1.0).abs() <= error,
                "{found} for {wanted}"
            );
        }
    }
}

#[test]
fn the_planner_knows_the_size_of_a_partial_aggregate() {
    let rows = spread(40_000);
    for list in [
        "APPROX_PERCENTILE(x, 0.5), APPROX_PERCENTILE(x, 0.9)",
        "APPROX_COUNT_DISTINCT(x)",
        "COUNT(DISTINCT x)",
        "STDDEV(x), VAR_POP(x)",
        "LAST(x)",
    ] {
        let mut query = parse(&format!("SELECT {list} {WINDOW}"), SCHEMA);
        let step = window_step(&query);
        for count in [1, 30, 1000, 40_000] {
            let (mut aggregator, mut bytes) = (Aggregator::new(&query, step).unwrap(), Vec::new());
            aggregator.add_rows(&slice(&rows, 0, count)).unwrap();
            aggregator.take_partials(u64::MAX).unwrap().unwrap().encode(&mut bytes);
            let Operation::Aggregate(aggregate) = &mut query.steps[step].operation else {
                panic!()
            };
            aggregate.calls.iter_mut().for_each(|call| call.distinct = 40_000.0);
            let ratio = aggregate.partial_bytes(count as f64).unwrap() / bytes.len() as f64;
            assert!(
                (0.67..1.5).contains(&ratio),
                "{list} of {count}: {} bytes, ratio {ratio}",
                bytes.len()
            );
        }
    }
}

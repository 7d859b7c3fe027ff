//! Estimated rates, and what they assume.

use tributary_model::query::{Operation, Partials, Query};
use tributary_sql::Estimates;

use crate::{outline, parse, stream, streams};

fn rates(query: &Query) -> Vec<f64> {
    query.steps.iter().map(|step| step.rate).collect()
}

fn result_rate(sql: &str) -> f64 {
    parse(sql).steps.last().unwrap().rate
}

fn partials(sql: &str) -> Option<Partials> {
    parse(sql).steps.into_iter().find_map(|step| match step.operation {
        Operation::Aggregate(aggregate) => aggregate.partials,
        _ => None,
    })
}

#[test]
fn a_window_emits_its_keys_but_no_more_than_its_rows() {
    let query = parse(
        "SELECT zone, AVG(value) FROM heat WHERE value > 20 GROUP BY zone WINDOW TUMBLING(ts, SIZE 10 SEC)",
    );
    assert_eq!(rates(&query), [200.0, 100.0, 0.8, 0.8]);
    assert_eq!(query.notes, ["assumed that each filter passes 0.5 of its rows"]);
    let count = |keys, window| {
        result_rate(&format!("SELECT COUNT(*) FROM cars GROUP BY {keys} WINDOW {window}"))
    };
    assert_eq!(count("free, id % 5", "TUMBLING(SIZE 1 SEC)"), 10.0);
    assert_eq!(count("id", "SLIDING(SIZE 1 MIN, ADVANCE BY 2 SEC)"), 50.0);
    assert_eq!(count("id, plate", "TUMBLING(SIZE 1 SEC)"), 1000.0);
    assert_eq!(count("id, plate", "SLIDING(SIZE 3 SEC, ADVANCE BY 1 SEC)"), 3000.0);
}

#[test]
fn distinct_is_carried_to_the_window() {
    let keys = |from| {
        result_rate(&format!("SELECT k FROM ({from}) GROUP BY k WINDOW TUMBLING(SIZE 1 SEC)"))
    };
    assert_eq!(keys("SELECT zone * 2 AS k FROM heat"), 8.0);
    assert_eq!(keys("SELECT zone AS k FROM heat UNION SELECT zone FROM damp"), 20.0);
    assert_eq!(keys("SELECT 'heat' AS k FROM heat UNION SELECT 'damp' FROM damp"), 2.0);
    assert_eq!(
        keys("SELECT CASE WHEN value > 0 THEN 1 WHEN value < 0 THEN 2 ELSE 3 END k FROM heat"),
        3.0
    );
}

#[test]
fn partials_are_slices_of_state() {
    let sql = |call, advance| {
        format!(
            "SELECT {call} FROM heat GROUP BY zone WINDOW SLIDING(ts, SIZE 10 SEC, ADVANCE BY {advance} SEC)"
        )
    };
    assert_eq!(
        partials(&sql("AVG(value), MIN(zone)", 2)),
        Some(Partials { most_rate: 4.0, row_bytes: 32.0 })
    );
    // Starts and ends do not coincide, so each step of 4 s has two slices.
    assert_eq!(partials(&sql("COUNT(*)", 4)), Some(Partials { most_rate: 4.0, row_bytes: 20.0 }));
    let with_median = sql("COUNT(*) AS n, MEDIAN(value)", 2);
    assert_eq!(partials(&with_median), None);
    assert!(partials(&format!("SELECT n FROM ({with_median})")).is_some());
}

#[test]
fn a_join_pairs_the_rows_of_a_window() {
    let rate = |kind, on| {
        result_rate(&format!(
            "SELECT * FROM heat h {kind} JOIN damp d ON {on} WINDOW TUMBLING(SIZE 2 SEC)"
        ))
    };
    assert_eq!(rate("INNER", "h.zone = d.zone"), 400.0 * 100.0 / 20.0 / 2.0);
    assert_eq!(rate("INNER", "h.value < d.value"), 400.0 * 100.0 * 0.5 / 2.0);
    let rare = "h.zone = d.zone AND h.ts = d.ts";
    assert_eq!(
        ["INNER", "LEFT", "RIGHT", "FULL"].map(|kind| rate(kind, rare)),
        [10.0, 200.0, 50.0, 240.0]
    );
}

#[test]
fn estimates_change_rates_and_notes_but_not_steps() {
    let sql = "SELECT seats, COUNT(*) n FROM cars WHERE free GROUP BY seats WINDOW TUMBLING(SIZE 2 SEC) HAVING n > 1";
    let usual = parse(sql);
    assert_eq!(rates(&usual), [1000.0, 500.0, 50.0, 25.0, 25.0]);
    assert_eq!(usual.notes[1], "assumed 100 values for each key without `distinct`: \"seats\"");
    let with = |estimates| tributary_sql::parse(sql, &streams(), &estimates);
    let own = with(Estimates::new().selectivity(0.75).filter(3, 0.25).keys(1e6)).unwrap();
    assert_eq!(rates(&own), [1000.0, 750.0, 128.0, 32.0, 32.0]);
    assert_eq!((outline(&own), own.notes), (outline(&usual), vec![]));
    let refusal = |estimates| with(estimates).unwrap_err().to_string();
    assert_eq!(
        refusal(Estimates::new().filter(2, 0.1)),
        "step 2 is given a selectivity, but is no filter (the filters: 1, 3)"
    );
    assert!(refusal(Estimates::new().selectivity(f64::NAN)).contains("from 0 to 1"));
    assert!(refusal(Estimates::new().keys(0.0)).contains("at least 1"));
}

#[test]
fn rates_stay_finite() {
    let joins = " JOIN s ON TRUE WINDOW SLIDING(SIZE 3650 DAYS, ADVANCE BY 1 MS)".repeat(40);
    let sql = format!(
        "SELECT COUNT(*) FROM s first {joins} GROUP BY first.a, first.b WINDOW TUMBLING(SIZE 1 MS)"
    );
    for rate in [0.0, f64::MAX] {
        let streams = [stream("s", "a INT64 1e300, b INT64 1e300", rate)];
        let query = tributary_sql::parse(&sql, &streams, &Estimates::new()).unwrap();
        assert!(rates(&query).iter().all(|rate| (0.0..=1e18).contains(rate)));
    }
}

//! Which steps a query becomes. Stored plans refer to steps by number, so these must not change.

use tributary_model::query::Operation;

use crate::{outline, parse, result_columns};

const SECOND: &str = "WINDOW TUMBLING(ts, SIZE 1 SEC)";

#[track_caller]
fn assert_steps(sql: &str, expected: &[&str]) {
    assert_eq!(outline(&parse(sql)), expected);
}

fn names(sql: &str) -> Vec<String> {
    result_columns(&parse(sql)).iter().map(|column| column.name.clone()).collect()
}

#[test]
fn a_list_is_a_step_only_if_it_changes_the_rows() {
    assert_steps("SELECT * FROM heat INTO out", &["source heat", "sink out"]);
    assert_steps(
        "SELECT * FROM heat WHERE value > 20",
        &["source heat", "filter value > 20", "sink"],
    );
    assert_steps("SELECT zone FROM heat", &["source heat", "project zone", "sink"]);
    let renamed = "SELECT ts AS t, zone, value degrees FROM (SELECT * FROM heat) WHERE TRUE";
    assert_steps(renamed, &["source heat", "sink"]);
    assert_eq!(names(renamed), ["t", "zone", "degrees"]);
    let undone = "SELECT ts, zone, value FROM (SELECT value, zone, ts, ts + 1 AS next FROM heat)";
    assert_steps(undone, &["source heat", "sink"]);
}

#[test]
fn filters_and_projections_merge() {
    assert_steps(
        "SELECT f / 2 AS half FROM (SELECT zone, value * 1.8 + 32 AS f FROM heat WHERE zone <> 3) WHERE f > 70",
        &[
            "source heat",
            "filter zone <> 3 AND value * 1.8 + 32 > 70",
            "project (value * 1.8 + 32) / 2 AS half",
            "sink",
        ],
    );
}

#[test]
fn an_aggregate_does_its_own_picking() {
    let sql = format!(
        "SELECT AVG(v) AS mean, z FROM (SELECT value v, zone z, ts FROM heat) WHERE v > 20 GROUP BY z {SECOND}"
    );
    let aggregate = format!("aggregate AVG(value) GROUP BY zone {SECOND}");
    assert_steps(&sql, &["source heat", "filter value > 20", &aggregate, "sink"]);
    assert_eq!(names(&sql), ["mean", "z"]);
    let sql = format!("SELECT end, MAX(value) - MIN(value) FROM heat {SECOND}");
    let aggregate = format!("aggregate MAX(value), MIN(value) {SECOND}");
    let project = "project end, value_max - value_min AS \"MAX(value) - MIN(value)\"";
    assert_steps(&sql, &["source heat", &aggregate, project, "sink"]);
}

#[test]
fn having_on_keys_runs_before_the_aggregate() {
    assert_steps(
        &format!(
            "SELECT zone, COUNT(*) n FROM heat GROUP BY zone {SECOND} HAVING n > 5 AND zone < 4"
        ),
        &[
            "source heat",
            "filter zone < 4",
            &format!("aggregate COUNT(*) GROUP BY zone {SECOND}"),
            "filter n > 5",
            "sink",
        ],
    );
}

#[test]
fn unions_are_flat_and_lie_above_filters_and_projections() {
    assert_steps(
        "SELECT zone FROM (SELECT * FROM heat UNION ALL (SELECT * FROM damp UNION SELECT * FROM heat WHERE ts > 9))
         WHERE value < 0",
        &[
            "source heat",
            "filter value < 0",
            "project zone",
            "source damp",
            "filter value < 0",
            "project zone",
            "source heat",
            "filter ts > 9 AND value < 0",
            "project zone",
            "union [2, 5, 8]",
            "sink",
        ],
    );
}

#[test]
fn an_inner_join_takes_all_conditions_in() {
    assert_steps(
        &format!(
            "SELECT h.value, d.value FROM heat h JOIN damp d ON d.zone = h.zone AND d.value > 1 {SECOND}
             WHERE h.value > 30 AND h.value < d.value"
        ),
        &[
            "source heat",
            "filter value > 30",
            "source damp",
            "filter value > 1",
            "join [1, 3] ON zone = zone AND value < value WINDOW TUMBLING(ts, ts, SIZE 1 SEC)",
            "sink",
        ],
    );
}

#[test]
fn an_outer_join_keeps_conditions_where_padding_matters() {
    assert_steps(
        "SELECT * FROM heat LEFT JOIN cars ON zone = id AND value > 0 AND free
         WINDOW SLIDING(ts, at, SIZE 2 MINUTES, ADVANCE BY 500 MS) WHERE zone < 5 AND plate IS NULL",
        &[
            "source heat",
            "filter zone < 5",
            "source cars",
            "filter free",
            "join [1, 3] LEFT ON INT64(zone) = INT64(id) AND value > 0 \
             WINDOW SLIDING(ts, at, SIZE 2 MIN, ADVANCE BY 500 MS)",
            "filter plate IS NULL",
            "sink",
        ],
    );
}

#[test]
fn only_needed_columns_are_sent() {
    let query =
        parse("SELECT MAX(speed) FROM cars WHERE free GROUP BY id WINDOW TUMBLING(at, SIZE 1 SEC)");
    let needed: Vec<_> = query.steps.iter().map(|step| step.needed.clone()).collect();
    assert_eq!(needed[0], [true, true, false, true, false, true]);
    assert_eq!(needed[1], [true, true, false, true, false, false]);
    assert_eq!(needed[2..], [[true], [true]]);
}

#[test]
fn spelling_and_aliases_do_not_show_in_operations() {
    let operations = |sql: &str| -> Vec<Operation> {
        parse(sql).steps.into_iter().map(|it| it.operation).collect()
    };
    let one = format!(
        "SELECT zone, COUNT(*) AS n FROM heat WHERE value > 20 AND ts != 0 GROUP BY zone {SECOND}"
    );
    let other = "select H.ZONE z, count(1) from HEAT as h where (h.Value > FLOAT64(20)) and heat$ts <> UINT8(0)
                 window tumbling(TS, size 1000 ms) group by (z);";
    assert_eq!(operations(&one), operations(other));
    assert_ne!(operations(&one), operations(&one.replace("20", "21")));
}

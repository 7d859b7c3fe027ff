//! Joins with reference tables.

use tributary_model::Table;
use tributary_model::query::Query;
use tributary_sql::{Estimates, SqlError, parse_with_tables};

use crate::stream;

fn parse(sql: &str) -> Result<Query, SqlError> {
    let mut schema = stream("", "id UINT64, most FLOAT64", 0.0).schema;
    schema[0].distinct = Some(2.0);
    let table = Table {
        name: "limits".into(),
        schema,
        file: String::new(),
        text: "id,most\n1,1\n1,2\n2,1\n2,2\n".into(),
    };
    parse_with_tables(
        sql,
        &[stream("s", "ts UINT64, id UINT64, v FLOAT64", 10.0)],
        &[table],
        &Estimates::new(),
    )
}

/// Each step that is no source and no sink, with its kind and its rate.
fn steps(sql: &str) -> Vec<String> {
    let query = parse(sql).unwrap();
    let inner = query
        .steps
        .iter()
        .enumerate()
        .filter(|(at, step)| !step.inputs.is_empty() && at + 1 < query.steps.len());
    inner
        .map(|(at, step)| {
            format!("{} {}: {}", step.operation.kind().name(), step.rate, query.describe(at))
        })
        .collect()
}

#[test]
fn a_join_with_a_table_is_a_filter_below_unions_and_takes_the_conditions_that_it_can() {
    assert_eq!(
        steps("SELECT * FROM s JOIN limits l ON s.id = l.id WHERE v > most"),
        ["filter 10: JOIN limits ON id = id AND v > most"]
    );
    assert_eq!(
        steps("SELECT * FROM s LEFT JOIN limits ON s.id = limits.id WHERE v > 0 AND most IS NULL"),
        ["filter 5: v > 0", "filter 10: LEFT JOIN limits ON id = id", "filter 5: most IS NULL"]
    );
    let joined = "filter 20: JOIN limits ON id = id";
    assert_eq!(
        steps(
            "SELECT COUNT(*) FROM (SELECT * FROM s UNION SELECT * FROM s) u JOIN limits l ON u.id = l.id WINDOW TUMBLING(ts, SIZE 1 SEC)"
        ),
        [joined, joined, "union 40: ", "aggregate 1: COUNT(*) WINDOW TUMBLING(ts, SIZE 1 SEC)"]
    );
}

#[test]
fn a_table_is_no_stream() {
    for (sql, words) in [
        ("SELECT * FROM limits", "only to the right"),
        ("SELECT * FROM limits JOIN s ON TRUE", "only to the right"),
        ("SELECT * FROM s FULL JOIN limits ON TRUE", "JOIN or LEFT JOIN"),
        ("SELECT * FROM s JOIN limit2 ON TRUE", "did you mean \"limits\""),
        (
            "SELECT * FROM (SELECT ts + l.id AS t FROM s JOIN limits l ON TRUE) WINDOW TUMBLING(t, SIZE 1 SEC)",
            "not from a table",
        ),
    ] {
        let error = parse(sql).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn what_is_computed_from_keys_alone_is_a_key() {
    use tributary_model::query::ColumnRole::{Count, Key, Value};
    let roles = |sql: &str| parse(sql).unwrap().column_roles();
    let grouped = "COUNT(*), SUM(v) + id FROM s GROUP BY id WINDOW TUMBLING(ts, SIZE 1 SEC)";
    assert_eq!(roles(&format!("SELECT id + 100, 1, {grouped}")), [Key, Value, Count, Value]);
    assert_eq!(roles("SELECT 1 AS site, v FROM s UNION SELECT 2, v FROM s"), [Key, Value]);
}

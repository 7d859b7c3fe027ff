//! Queries written anew for NebulaStream.

use tributary_model::Stream;
use tributary_model::query::Query;
use tributary_sql::Estimates;
use tributary_sql::nebulastream::translate;

use crate::{parse, result_columns, streams};

/// The query that its translation reads back as. That has nothing which NebulaStream's grammar lacks.
pub(crate) fn translated(query: &Query, streams: &[Stream]) -> Result<Query, String> {
    let translation = translate(query, streams)?;
    let sql = &translation.sql;
    for foreign in [" MIN)", " MIN,", "CASE ", "CAST(", "<>", "||", "UNION ALL", "HAVING", "::"] {
        assert!(!sql.contains(foreign), "{sql}");
    }
    let again =
        tributary_sql::parse(sql, streams, &Estimates::new()).unwrap_or_else(|it| panic!("{it}"));
    let names = |columns: &[tributary_model::query::Column]| -> Vec<_> {
        columns.iter().map(|it| it.name.to_lowercase()).collect()
    };
    assert_eq!(names(result_columns(&again)), names(&translation.columns), "{sql}");
    Ok(again)
}

fn sql(ours: &str) -> String {
    translated(&parse(ours), &streams()).unwrap().sql
}

#[test]
fn units_aliases_and_constants_get_its_spelling() {
    assert_eq!(
        sql(
            "select h.zone, avg(h.value) mean, count(*) from heat h where value > 8 and zone <> 2 \
             group by 1 window tumbling(ts, size 120 seconds)"
        ),
        "SELECT zone, AVG(value) AS mean, COUNT(*) AS \"COUNT\" FROM heat \
         WHERE ((value > FLOAT64(8.0)) AND (zone != UINT32(2))) GROUP BY zone WINDOW TUMBLING(ts, SIZE 2 MINUTE)"
    );
    assert_eq!(
        sql(
            "SELECT CAST(seats AS DOUBLE) AS wide, speed::INT AS whole, plate || 'x' AS p FROM cars"
        ),
        "SELECT (seats * FLOAT64(1)) AS wide, CASTTOTYPE(speed AS INT32) AS whole, CONCAT(plate, VARSIZED('x')) AS p FROM cars"
    );
    assert_eq!(sql("SELECT * FROM heat"), "SELECT * FROM heat");
}

#[test]
fn unions_and_joins_get_names_that_pair_the_same_columns() {
    assert_eq!(
        sql("SELECT at, id FROM cars UNION ALL SELECT INT64(zone) AS id, INT32(7) AS at FROM heat"),
        "SELECT * FROM (SELECT at, id FROM cars UNION SELECT (zone * INT64(1)) AS at, INT32(7) AS id FROM heat)"
    );
    assert_eq!(
        sql(
            "SELECT h.value, d.value FROM heat h LEFT JOIN damp d ON h.zone = d.zone WINDOW TUMBLING(ts, SIZE 1 SEC)"
        ),
        "SELECT value, value_2 FROM (SELECT * FROM heat) LEFT JOIN \
         (SELECT ts AS ts_2, zone AS zone_2, value AS value_2 FROM damp) ON zone = zone_2 WINDOW TUMBLING(ts, ts_2, SIZE 1 SEC)"
    );
}

#[test]
fn a_computed_key_and_a_having_get_subqueries() {
    assert_eq!(
        sql(
            "SELECT id % 2 AS odd, SUM(seats) AS total FROM cars GROUP BY odd WINDOW TUMBLING(at, SIZE 1 DAY) HAVING total > 3"
        ),
        "SELECT computed AS odd, total FROM (SELECT computed, SUM(seats) AS total FROM \
         (SELECT at, seats, ((id * INT64(1)) % INT64(2)) AS computed FROM cars) \
         GROUP BY computed WINDOW TUMBLING(at, SIZE 1 DAY)) WHERE (total > UINT64(3))"
    );
}

#[test]
fn the_sinks_schema_has_the_types_that_it_infers() {
    let query = parse(
        "SELECT end, SUM(seats) AS a, MAX(speed) AS b, AVG(id) AS c, MIN(id) / MAX(id) AS d FROM cars WINDOW TUMBLING(at, SIZE 1 SEC)",
    );
    let columns = translate(&query, &streams()).unwrap().columns;
    let types: Vec<_> = columns.iter().map(|it| (it.data_type.name(), it.nullable)).collect();
    assert_eq!(types, ["UINT64", "UINT64", "FLOAT32", "FLOAT64", "INT32"].map(|it| (it, false)));
}

#[test]
fn what_it_lacks_is_refused_by_name() {
    for (ours, lacking) in [
        ("SELECT CASE WHEN value > 1 THEN 1 ELSE 0 END FROM heat", "CASE"),
        ("SELECT * FROM cars WHERE plate LIKE 'B%'", "LIKE"),
        ("SELECT * FROM cars WHERE plate = 'O''Neil'", "O'Neil"),
        ("SELECT LN(value) FROM heat", "function LN"),
        ("SELECT CAST(plate AS INT) FROM cars", "CAST from VARSIZED to INT32"),
        ("SELECT STDDEV(value) FROM heat WINDOW TUMBLING(ts, SIZE 1 SEC)", "aggregate STDDEV"),
        (
            "SELECT MAX(plate) FROM cars WINDOW TUMBLING(at, SIZE 1 SEC)",
            "MAX of anything but numbers",
        ),
        (
            "SELECT COUNT(*) FROM heat WINDOW TUMBLING(ts, SIZE 1 DAY, TIMEZONE 'Europe/Rome')",
            "TIMEZONE",
        ),
        (
            "SELECT value FROM heat UNION SELECT value FROM damp",
            "\"value\" may be NULL on one side",
        ),
    ] {
        let said = translate(&parse(ours), &streams()).unwrap_err();
        assert!(said.contains(lacking), "{ours}: {said}");
    }
}

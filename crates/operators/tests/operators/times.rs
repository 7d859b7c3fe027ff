//! Timestamps in expressions.

use crate::driver::WHOLE;
use crate::tables::{table, text};
use crate::{parse, try_parse};

const SCHEMA: &str = "t TIMESTAMP?, n INT64, s VARSIZED";
/// A Sunday, half an hour after the clocks went back in Paris.
const ROW: &str = "2026-10-25T01:30:15.250Z,1767225600,25.10.2026 14:05";

fn evaluated(expression: &str, rows: &str) -> String {
    text(&WHOLE.run(&parse(&format!("SELECT {expression} FROM s"), SCHEMA), &[table(SCHEMA, rows)]))
}

#[test]
fn each_function_has_its_usual_meaning() {
    for (expression, wanted) in [
        ("YEAR(t), QUARTER(t), MONTH(t), WEEK(t), DAY(t), DAYOFYEAR(t)", "2026,4,10,43,25,298"),
        ("DAYOFWEEK(t), ISODOW(t), HOUR(t), MINUTE(t), SECOND(t)", "0,7,1,30,15"),
        ("EXTRACT(HOUR FROM t AT TIME ZONE 'Asia/Kolkata'), DATE_PART('isoyear', t)", "7,2026"),
        (
            "EXTRACT(EPOCH FROM t), EPOCH_MS(t), TO_UNIXTIME(t)",
            "1792891815.25,1792891815250,1792891815",
        ),
        ("HOUR(n * 1000 + 7200000), TO_TIMESTAMP(n)", "2,2026-01-01T00:00:00Z"),
        ("TIMESTAMP(n), TO_TIMESTAMP(0.001)", "1970-01-21T10:53:45.600Z,1970-01-01T00:00:00.001Z"),
        ("DATE_TRUNC('hour', t, 'Europe/Paris')", "2026-10-25T01:00:00Z"),
        ("DATE_TRUNC('day', t, 'europe/paris')", "2026-10-24T22:00:00Z"),
        ("DATE_TRUNC('week', t), DATE(t)", "2026-10-19T00:00:00Z,2026-10-25T00:00:00Z"),
        (
            "DATE_TRUNC('quarter', t), CAST(t AS DATE) = DATE '2026-10-25'",
            "2026-10-01T00:00:00Z,true",
        ),
        ("DATE_BIN(INTERVAL 20 MIN, t)", "2026-10-25T01:20:00Z"),
        (
            "t + INTERVAL '1 day 2 hours', t - INTERVAL '90' MINUTE",
            "2026-10-26T03:30:15.250Z,2026-10-25T00:00:15.250Z",
        ),
        (
            "t - TIMESTAMP '2026-10-25 03:30:00+02:00', DATE_DIFF('day', '2026-10-24T23:59:59Z', t)",
            "15250,1",
        ),
        (
            "t > '2026-10-25', t BETWEEN '2026-01-01' AND '2026-10-25 01:30', t IN ('2026-10-25T01:30:15.25Z')",
            "true,false,true",
        ),
        (
            "STRFTIME(TIMEZONE('Europe/Paris', t), '%d.%m. %H:%M'), 'at ' || t",
            "25.10. 02:30,at 2026-10-25T01:30:15.250Z",
        ),
        (
            "TO_TIMESTAMP(s, '%d.%m.%Y %H:%M', 'Europe/Berlin'), TIMESTAMP(s)",
            "2026-10-25T13:05:00Z,NULL",
        ),
        ("GREATEST(t, TIMESTAMP '2027-01-01'), COALESCE(NULL, t) = t", "2027-01-01T00:00:00Z,true"),
    ] {
        assert_eq!(evaluated(expression, ROW), wanted, "{expression}");
    }
}

#[test]
fn no_time_makes_a_function_fail() {
    let rows = "0001-01-01T00:00:00Z,-9223372036854775808,;9999-12-31T23:59:59.999Z,9223372036854775807,x;NULL,0,";
    let all = "YEAR(t), DATE_TRUNC('year', t), t + 1, TIMESTAMP(n), STRFTIME(t, '%Y'), DATE_BIN(INTERVAL 1 DAY, t)";
    let wanted = [
        "1,0001-01-01T00:00:00Z,0001-01-01T00:00:00.001Z,NULL,0001,0001-01-01T00:00:00Z",
        "9999,9999-01-01T00:00:00Z,NULL,NULL,9999,9999-12-31T00:00:00Z",
        "NULL,NULL,NULL,1970-01-01T00:00:00Z,NULL,NULL",
    ];
    assert_eq!(evaluated(all, rows), wanted.join(";"));
    assert_eq!(
        evaluated("YEAR(t AT TIME ZONE 'Asia/Tokyo'), HOUR(NULL)", rows),
        "1,NULL;9999,NULL;NULL,NULL"
    );
}

#[test]
fn what_would_mislead_is_refused_with_its_remedy() {
    for (expression, words) in [
        ("NOW()", "meta: received"),
        ("t > 5", "TIMESTAMP(milliseconds)"),
        ("t > 'yesterday'", "'2026-01-31T12:00:00Z'"),
        ("t * 2", "EPOCH_MS"),
        ("t + INTERVAL 1 MONTH", "no fixed length"),
        ("TO_CHAR(t, 'YYYY-MM-DD')", "strftime"),
        ("DATE_TRUNC('fortnight', t)", "unknown unit of time"),
        ("DATE_TRUNC(s, t)", "constant text"),
        ("t AT TIME ZONE 'Europe/Pariss'", "Europe/Paris\""),
        ("DATE(t AT TIME ZONE 'CET') AT TIME ZONE 'CET'", "does not turn a local time"),
        ("TO_TIMESTAMP(s, '%H:%M')", "a year, a month and a day"),
    ] {
        let error =
            try_parse(&format!("SELECT {expression} FROM s"), SCHEMA).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn the_new_words_are_still_names() {
    let schema = "interval INT64, timestamp INT64, date INT64, extract INT64, at INT64, zone INT64, first INT64";
    let query = parse(
        "SELECT interval + 1 year, timestamp, date, extract, at time, zone, first FROM s",
        schema,
    );
    assert_eq!(text(&WHOLE.run(&query, &[table(schema, "1,2,3,4,5,6,7")])), "2,2,3,4,5,6,7");
}

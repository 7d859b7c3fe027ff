//! Errors point at the cause.

use tributary_sql::{SqlError, split};

use crate::{parse, try_parse};

/// `«` and `»` mark the span that the error must have.
#[track_caller]
fn error_at(marked: &str) -> SqlError {
    let sql = marked.replace(['«', '»'], "");
    let error = try_parse(&sql).expect_err(marked);
    let span = error.span();
    let found = format!("{}«{}»{}", &sql[..span.start], &sql[span.clone()], &sql[span.end..]);
    assert_eq!(found, marked, "{error}");
    error
}

#[test]
fn near_misses_are_suggested() {
    for (marked, meant) in [
        ("SELECT * FROM «haet»", "heat"),
        ("SELECT «valeu» FROM heat", "value"),
        ("SELECT «heat$zoen» FROM heat", "zone"),
        ("SELECT «het».* FROM heat", "heat"),
        ("SELECT «SQTR»(value) FROM heat", "SQRT"),
        ("SELECT «CAST(value AS FLAOT64)» FROM heat", "FLOAT64"),
        ("SELECT «strat» FROM heat WINDOW TUMBLING(SIZE 1 SEC)", "start"),
        ("SELECT MAX(ts) AS last FROM heat WINDOW TUMBLING(SIZE 1 SEC) HAVING «lsat» > 0", "last"),
        ("SELECT MAX(ts) FROM heat WINDOW TUMBLING(SIZE 1 «MINUTS»)", "MINUTE"),
        ("SELECT MAX(ts) FROM heat WINDOW «TUMBLNG»(SIZE 1 SEC)", "TUMBLING"),
        ("SELECT MAX(ts) FROM heat «WINDWO» TUMBLING(SIZE 1 SEC)", "WINDOW"),
        ("SELECT * FROM heat JOIN cars ON TRUE «WINDO» TUMBLING(SIZE 1 SEC)", "WINDOW"),
        ("«SELCT» * FROM heat", "SELECT"),
        ("SELECT * FROM («SELCT» * FROM heat)", "SELECT"),
        ("SELECT * «FORM» heat", "FROM"),
        ("SELECT zone «FORM» heat", "FROM"),
        ("SELECT * FROM heat «WHER» zone = 1", "WHERE"),
        ("SELECT * FROM heat WHERE zone = 1 «ADN» ts = 2", "AND"),
    ] {
        assert_eq!(error_at(marked).suggestion(), Some(meant), "{marked}");
    }
}

#[test]
fn each_refusal_names_its_cause() {
    for (marked, cause) in [
        ("«»", "expected SELECT, found the end"),
        ("SELECT zone, «FROM» heat", "expected an expression"),
        ("SELECT * FROM heat WHERE (zone > 1«» -- oops", "expected \")\""),
        ("SELECT * FROM cars WHERE plate = «'open»", "never closed"),
        ("SELECT * FROM cars WHERE plate = «‘»a’", "curly quote"),
        ("SELECT * FROM cars WHERE plate = «\"B 12\"»", "single quotes"),
        ("SELECT * FROM heat «ORDER» BY ts", "ORDER BY is not supported"),
        ("SELECT * FROM heat «LIMIT» 5", "LIMIT is not supported"),
        ("SELECT «DISTINCT» zone FROM heat", "DISTINCT is not supported"),
        ("SELECT «SUM(DISTINCT zone)» FROM heat", "only COUNT takes DISTINCT"),
        ("SELECT «ABS(zone)» FILTER (WHERE TRUE) FROM heat", "only an aggregate takes FILTER"),
        (
            "SELECT APPROX_PERCENTILE(value, «95») FROM heat WINDOW TUMBLING(SIZE 1 SEC)",
            "from 0 to 1",
        ),
        ("SELECT * FROM heat WINDOW TUMBLING(SIZE 1 DAY, TIMEZONE «'Paris'»)", "no time zone"),
        ("SELECT * FROM heat WINDOW TUMBLING(SIZE 7 MIN, TIMEZONE «'CET'»)", "divides an hour"),
        ("SELECT «EXTRACT(EON FROM ts)» FROM heat", "unknown part of a time"),
        ("SELECT SUM(ts) «OVER» () FROM heat", "OVER is not supported"),
        ("SELECT * FROM heat WHERE zone IN («SELECT» zone FROM damp)", "only in FROM"),
        ("SELECT * FROM heat INTO out «WHERE» zone = 1", "the order is"),
        (
            "SELECT * FROM heat GROUP BY zone, «WINDOW» TUMBLING(SIZE 1 SEC)",
            "expected an expression",
        ),
        ("SELECT * FROM heat«,» damp", "JOIN or UNION"),
        ("SELECT * FROM heat; «SELECT» * FROM damp", "second query"),
        ("SELECT 1 + «AVG(value)» FROM heat", "AVG needs a window"),
        ("SELECT zone FROM heat GROUP BY «zone»", "GROUP BY needs a window"),
        ("SELECT * FROM heat «LEFT JOIN» cars ON zone = id", "a join needs a window"),
        ("SELECT * FROM heat WHERE «MAX(ts)» > 1", "only in the SELECT list or in HAVING"),
        ("SELECT MAX(«MIN(ts)») FROM heat WINDOW TUMBLING(SIZE 1 SEC)", "outside other aggregates"),
        (
            "SELECT «value + 1» FROM heat WINDOW TUMBLING(SIZE 1 SEC)",
            "\"value\" must be in GROUP BY",
        ),
        ("SELECT * FROM heat WINDOW TUMBLING(«value», SIZE 1 SEC)", "a TIMESTAMP or an integer"),
        ("SELECT * FROM heat WINDOW TUMBLING(SIZE «0 SEC»)", "from 1 MS"),
        ("SELECT * FROM heat WINDOW SLIDING(SIZE 1 SEC«)»", "ADVANCE BY"),
        ("SELECT * FROM heat JOIN cars ON TRUE WINDOW TUMBLING(«ts», SIZE 1 SEC)", "only one side"),
        (
            "SELECT * FROM heat JOIN damp ON «zone» = 1 WINDOW TUMBLING(SIZE 1 SEC)",
            "\"heat.zone\" or \"damp.zone\"",
        ),
        ("SELECT * FROM heat WHERE «(zone + 1) * -2»", "expected a condition, but this is INT64"),
        ("SELECT «(id IS NOT NULL)» + 1 FROM cars", "expected a number, but this is BOOLEAN"),
        ("SELECT * FROM cars WHERE id IN (1, «'2'»)", "VARSIZED, which does not go with INT32"),
        ("SELECT «UINT8(256)» FROM cars", "does not fit in UINT8"),
        ("SELECT «POW(id)» FROM cars", "POW takes 2 arguments, not 1"),
        ("SELECT «id & 1» FROM cars", "the operator \"&\" is not supported"),
        ("SELECT ts FROM heat UNION «SELECT *» FROM damp", "has 3 columns"),
        ("SELECT ts FROM heat UNION «SELECT plate» FROM cars", "\"plate\" is VARSIZED"),
    ] {
        let error = error_at(marked);
        assert!(error.message().contains(cause), "{marked}: {error}");
    }
}

#[test]
fn an_error_shows_its_line() {
    let error = error_at("SELECT 'é' AS e,\r\n\t'ü', «valeu»\r\nFROM heat");
    assert_eq!((error.line(), error.column()), (2, 7));
    let shown = "line 2, column 7: unknown column \"valeu\" (did you mean \"value\"?)\n   'ü', valeu\n        ^^^^^";
    assert_eq!(error.to_string(), shown);
}

#[test]
fn a_long_line_is_cut_around_the_place() {
    let padding = "zone, ".repeat(100);
    let shown = error_at(&format!("SELECT {padding}«nothing», {padding}ts FROM heat")).to_string();
    let lines: Vec<Vec<char>> = shown.lines().skip(1).map(|line| line.chars().collect()).collect();
    assert_eq!(lines[0].len(), 100);
    let marked = lines[0].iter().zip(&lines[1]).filter(|(_, mark)| **mark == '^');
    assert_eq!(marked.map(|(letter, _)| letter).collect::<String>(), "nothing");
}

#[test]
fn errors_can_point_at_the_sink_and_into_a_longer_text() {
    let text = "SELECT * FROM heat;\nSELECT * FROM damp INTO alrets;";
    let (offset, second) = split(text).unwrap()[1];
    let error = SqlError::unknown_sink(&parse(second), ["log", "alerts"]).within(text, offset);
    assert_eq!((&text[error.span()], error.line(), error.column()), ("alrets", 2, 25));
    assert_eq!(error.suggestion(), Some("alerts"));
}

#[test]
fn a_local_time_is_not_spelt_as_an_instant() {
    let local = "ts AT TIME ZONE 'Europe/Paris'";
    for (call, words) in [
        (format!("STRFTIME({local}, «'%H %z'»)"), "lost its offset"),
        (format!("STRFTIME(DATE({local}), «'%s'»)"), "lost its offset"),
        ("«VARSIZED(TIMEZONE('Europe/Paris', ts))»".into(), "with STRFTIME"),
    ] {
        let error = error_at(&format!("SELECT {call} FROM heat")).to_string();
        assert!(error.contains(words), "{error}");
    }
}

//! Huge and deep queries end in steps or in a refusal, on a thread's usual 2 MB of stack, even unoptimised.

use tributary_model::query::Query;
use tributary_sql::SqlError;

use crate::{outline, try_parse};

fn on_small_stack(sql: String) -> Result<usize, SqlError> {
    let describe = |query: Query| outline(&query.clone()).len();
    let thread = std::thread::Builder::new().stack_size(2 << 20);
    thread.spawn(move || try_parse(&sql).map(describe)).unwrap().join().unwrap()
}

fn nested(before: &str, core: &str, after: &str, levels: usize) -> String {
    format!("{}{core}{}", before.repeat(levels), after.repeat(levels))
}

fn select(expr: String) -> String {
    format!("SELECT {expr} FROM heat")
}

const JOIN: &str = " JOIN cars ON TRUE WINDOW TUMBLING(SIZE 1 SEC)";

#[test]
fn what_is_past_a_limit_is_refused() {
    let wide_union = nested("", "SELECT * FROM heat", " UNION SELECT * FROM heat", 400);
    for (sql, limit) in [
        (select(nested("", "1", " + 1", 100_000)), "bytes of SQL"),
        (select(nested("", "1", "+1", 100_000)), "operators in one expression"),
        (select(nested("", "1", "+1", 1_999)), "levels in one expression"),
        (select(nested("", "ts", " IS NULL", 20_000)), "operators in one expression"),
        (select(nested("(", "1", ")", 10_000)), "levels in one expression"),
        (select(nested("ABS(", "1", ")", 10_000)), "levels in one expression"),
        (select(nested("NOT ", "TRUE", "", 10_000)), "levels in one expression"),
        (select(nested("CASE WHEN ", "TRUE", " THEN 1 END", 10_000)), "levels in one expression"),
        (select(nested("[", "1", "]", 10_000)), "levels in one expression"),
        (select(nested("NULLIF(", "ts", ", 1)", 100)), "written out in full"),
        (select(nested("", "ts", ", ts", 3_000)), "columns"),
        (select("x".repeat(1_000)), "bytes in a name"),
        (nested("(", "SELECT * FROM heat", ")", 10_000), "levels of subqueries"),
        (format!("SELECT * FROM {}", nested("(", "heat", ")", 100_000)), "levels of subqueries"),
        (nested("SELECT *, * FROM (", "SELECT * FROM heat", ")", 60), "columns"),
        (nested("", "SELECT * FROM heat", " UNION SELECT * FROM heat", 10_000), "steps"),
        (format!("SELECT ts FROM ({wide_union}) WHERE ts > 0"), "steps"),
        (
            format!("SELECT * FROM ({wide_union}) WHERE ts IN ({}1)", "1,".repeat(50_000)),
            "written out in full",
        ),
        (nested("", "SELECT * FROM heat", JOIN, 1_000), "joins"),
    ] {
        let error = on_small_stack(sql.clone()).expect_err(&sql[..60]);
        assert!(
            error.message().starts_with("more than") && error.message().ends_with(limit),
            "{error}"
        );
        assert!(error.to_string().len() < 400);
    }
}

#[test]
fn what_is_within_the_limits_is_lowered() {
    let deepest = format!("SELECT {} AS ts FROM heat", nested("COALESCE(", "ts", ", 1)", 126));
    let window = ") WINDOW TUMBLING(ts, SIZE 1 SEC) HAVING MIN(ts) > 0";
    for (sql, steps) in [
        (nested("SELECT MAX(ts) + 1 AS ts FROM (", &deepest, window, 64), 3 + 3 * 64),
        (format!("SELECT * FROM heat WHERE ts = 0{}", " OR ts = 1".repeat(990)), 3),
        (format!("SELECT * FROM heat WHERE ts IN ({}1)", "1,".repeat(50_000)), 3),
        (nested("", "SELECT * FROM heat", " UNION SELECT * FROM heat", 990), 993),
        (nested("", "SELECT * FROM heat", JOIN, 64) + " WHERE ts > 0", 3 + 2 * 64),
    ] {
        assert_eq!(on_small_stack(sql), Ok(steps));
    }
}

#[test]
fn merging_stops_before_expressions_explode() {
    let sql = nested("SELECT ts * ts AS ts FROM (", "SELECT ts FROM heat", ") WHERE ts > 1", 60);
    let steps = on_small_stack(sql).unwrap();
    assert!((4..40).contains(&steps), "{steps}");
}

#[test]
fn an_error_deep_inside_is_found_at_once() {
    for before in ["ABS(", "CAST(", "a.b(", "CASE WHEN ", "ts IN (", "{", "INT8("] {
        let error = on_small_stack(select(nested(before, ",", "", 60))).unwrap_err();
        assert!(error.message().contains("expected"), "{error}");
    }
}

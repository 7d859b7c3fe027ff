//! Every operation and cast, on the values at which it could go wrong.

use proptest::prelude::*;
use tributary_model::query::{DataType, Value};

use crate::driver::{Plan, WHOLE};
use crate::evaluate::Row;
use crate::tables::{table, text};
use crate::{parse, seeded, try_parse};

/// The list's values for rows of `a` and `b`, or of `a` alone, in one batch and one by one.
fn select(list: &str, data_type: &str, rows: &str) -> Vec<Row> {
    let names = if rows.contains(',') { &["a", "b"][..] } else { &["a"] };
    let schema = names.iter().map(|it| format!("{it} {data_type}?")).collect::<Vec<_>>().join(",");
    let (query, rows) = (parse(&format!("SELECT {list} FROM s"), &schema), [table(&schema, rows)]);
    let result = WHOLE.run(&query, &rows);
    assert_eq!(text(&Plan { batch_rows: 1, ..WHOLE }.run(&query, &rows)), text(&result));
    result
}

fn check(data_type: &str, rows: &str, cases: &[(&str, &str)]) {
    for (list, expected) in cases {
        assert_eq!(text(&select(list, data_type, rows)), *expected, "{list}");
    }
}

#[test]
fn integers_wrap_and_never_fail() {
    let rows = "-2147483648,-1;2147483647,2;-7,2;7,0;NULL,1;1,NULL";
    let cases = [
        ("a + b", "2147483647;-2147483647;-5;7;NULL;NULL"),
        ("b - a", "2147483647;-2147483645;9;-7;NULL;NULL"),
        ("a * b", "-2147483648;-2;-14;0;NULL;NULL"),
        ("a / b", "-2147483648;1073741823;-3;NULL;NULL;NULL"),
        ("a % b", "0;1;-1;NULL;NULL;NULL"),
        ("-a", "-2147483648;-2147483647;7;-7;NULL;-1"),
        ("ABS(a)", "-2147483648;2147483647;7;7;NULL;1"),
        ("a / 0", "NULL;NULL;NULL;NULL;NULL;NULL"),
    ];
    check("INT32", rows, &cases);
    let cases = [("a / b, a % b", "-9223372036854775808,0"), ("a - 1", "9223372036854775807")];
    check("INT64", "-9223372036854775808,-1", &cases);
    let cases = [("a + b", "1"), ("b - a", "3"), ("a / b", "9223372036854775807"), ("a % b", "1")];
    check("UINT64", "18446744073709551615,2", &cases);
    check(
        "INT8",
        "0",
        &[("9223372036854775807 + 1, 1 / 0, 2 < 3", "-9223372036854775808,NULL,true")],
    );
}

#[test]
fn float_arithmetic_is_ieee() {
    for data_type in ["FLOAT32", "FLOAT64"] {
        let cases = [
            ("a / b", "inf;NaN;-3.75;NULL"),
            ("a % b", "NaN;NaN;-1.5;NULL"),
            ("a * b + a - b", "1.0;0.0;-24.5;NULL"),
            ("-a", "-1.0;-0.0;7.5;NULL"),
        ];
        check(data_type, "1,0;0,0;-7.5,2;NULL,1", &cases);
        let cases = [
            ("ROUND(a)", "3.0;-3.0;0.0;inf;NaN;NULL"),
            ("CEIL(a)", "3.0;-2.0;1.0;inf;NaN;NULL"),
            ("FLOOR(a)", "2.0;-3.0;0.0;inf;NaN;NULL"),
            ("ABS(a)", "2.5;2.5;0.25;inf;NaN;NULL"),
            ("ROUND(a, 1)", "2.5;-2.5;0.3;inf;NaN;NULL"),
        ];
        check(data_type, "2.5;-2.5;0.25;inf;NaN;NULL", &cases);
    }
}

#[test]
fn maths_functions_give_nan_outside_their_domain() {
    let cases = [
        ("SQRT(a)", "0.0;1.0;NaN;NULL"),
        ("ROUND(EXP(a), 3)", "1.0;2.718;0.135;NULL"),
        ("ROUND(LN(a * 10), 3)", "-inf;2.303;NaN;NULL"),
        ("LOG2(a * 8)", "-inf;3.0;NaN;NULL"),
        ("LOG10(a * 100)", "-inf;2.0;NaN;NULL"),
        ("ROUND(SIN(a), 3)", "0.0;0.841;-0.909;NULL"),
        ("ROUND(COS(a), 3)", "1.0;0.54;-0.416;NULL"),
        ("ROUND(TAN(a), 3)", "0.0;1.557;2.185;NULL"),
        ("ROUND(ASIN(a), 3)", "0.0;1.571;NaN;NULL"),
        ("ROUND(ACOS(a), 3)", "1.571;0.0;NaN;NULL"),
        ("ROUND(ATAN(a), 3)", "0.0;0.785;-1.107;NULL"),
        ("ROUND(RADIANS(a), 3)", "0.0;0.017;-0.035;NULL"),
        ("ROUND(DEGREES(a), 3)", "0.0;57.296;-114.592;NULL"),
        ("ROUND(ATAN2(a, -1), 3)", "3.142;2.356;-2.034;NULL"),
        ("POW(a, -1)", "inf;1.0;-0.5;NULL"),
    ];
    check("FLOAT64", "0;1;-2;NULL", &cases);
}

#[test]
fn zeros_are_equal_and_nan_is_above_all_numbers() {
    for data_type in ["FLOAT32", "FLOAT64"] {
        let cases = [
            ("a = b", "true;true;false;false;NULL"),
            ("a <> b", "false;false;true;true;NULL"),
            ("a < b", "false;false;false;true;NULL"),
            ("a <= b", "true;true;false;true;NULL"),
            ("a > b", "false;false;true;false;NULL"),
            ("a >= b", "true;true;true;false;NULL"),
            ("-a = b", "true;true;false;false;NULL"),
            ("-a > 1000", "false;true;true;false;NULL"),
            ("a IN (0, 5)", "true;false;false;false;NULL"),
            ("b IN (-0.0, 5)", "true;false;false;false;false"),
            ("-a IN (b, 5)", "true;true;false;false;NULL"),
            ("LEAST(-a, b)", "0.0;NaN;inf;-1.0;2.0"),
            ("GREATEST(-a, b)", "0.0;NaN;NaN;2.0;2.0"),
        ];
        check(data_type, "-0.0,0;NaN,NaN;NaN,inf;1,2;NULL,2", &cases);
    }
}

#[test]
fn logic_has_three_values() {
    let cases = [
        ("a AND b", "true;false;NULL;false;false;NULL"),
        ("a OR b", "true;true;true;false;NULL;NULL"),
        ("a AND NULL AND b", "NULL;false;NULL;false;false;NULL"),
        ("NOT b", "false;true;NULL;true;NULL;NULL"),
        ("b IS NULL", "false;false;true;false;true;true"),
        ("b IS NOT TRUE", "false;true;true;true;true;true"),
        ("a > b", "false;true;NULL;false;NULL;NULL"),
        ("a IN (TRUE, b)", "true;true;true;true;NULL;NULL"),
        ("a IN (TRUE, NULL)", "true;true;true;NULL;NULL;NULL"),
        ("LEAST(a, b)", "true;false;true;false;false;NULL"),
        ("NOT NULL", "NULL;NULL;NULL;NULL;NULL;NULL"),
    ];
    check("BOOLEAN", "true,true;true,false;true,NULL;false,false;false,NULL;NULL,NULL", &cases);
}

#[test]
fn choices_skip_null() {
    let cases = [
        ("COALESCE(a, b)", "1;3;4;5;NULL"),
        ("COALESCE(NULL, b, 9)", "2;3;9;5;9"),
        ("LEAST(a, b)", "1;3;4;5;NULL"),
        ("GREATEST(b, NULL, a)", "2;3;4;5;NULL"),
        ("NULLIF(a, b)", "1;NULL;4;NULL;NULL"),
        ("CASE WHEN a < b THEN 7 WHEN a > 0 THEN b ELSE 0 END", "7;3;NULL;0;0"),
        ("CASE a WHEN 3 THEN 'three' END", "NULL;three;NULL;NULL;NULL"),
        ("a IN (1, 4)", "true;false;true;NULL;NULL"),
        ("a NOT IN (1, NULL)", "false;NULL;NULL;NULL;NULL"),
        ("a IN (ABS(-1), 2 + 2)", "true;false;true;NULL;NULL"),
        ("3 IN (a, b)", "false;true;NULL;NULL;NULL"),
    ];
    check("INT16", "1,2;3,3;4,NULL;NULL,5;NULL,NULL", &cases);
}

#[test]
fn text_is_unicode() {
    let cases = [
        ("LENGTH(a)", "6;0;NULL;2"),
        ("UPPER(a)", "STRASSE;;NULL;É😀"),
        ("LOWER(a)", "straße;;NULL;é😀"),
        ("CONCAT(a, '-', b, 1)", "Straße-x1;-1;NULL;NULL"),
        ("CONCAT(b)", "x;;y;NULL"),
        ("GREATEST(a, b)", "x;;y;É😀"),
        ("a IN ('', 'É😀')", "false;true;NULL;true"),
        ("'y' IN (a, b)", "false;false;true;NULL"),
        ("a ILIKE 'é_'", "false;false;NULL;true"),
        ("a LIKE b", "false;true;NULL;NULL"),
    ];
    check("VARSIZED", "Straße,x;,;NULL,y;É😀,NULL", &cases);
}

#[test]
fn a_backslash_escapes_in_like() {
    let matches = [r"5%,5\%", r"a_b,a\_b", r"a\b,a\\b", r"a\,a\", r"ab,\ab", "a\nb,a_b", "a.*,%.*"];
    let others = [r"55,5\%", r"axb,a\_b", r"a,a\", "ab,a.", "Ab,a%"];
    matches.iter().for_each(|row| check("VARSIZED", row, &[("a LIKE b", "true")]));
    others.iter().for_each(|row| check("VARSIZED", row, &[("a LIKE b", "false")]));
}

fn is_like(text: &[char], pattern: &[char]) -> bool {
    match pattern {
        [] => text.is_empty(),
        ['%', rest @ ..] => (0..=text.len()).any(|skipped| is_like(&text[skipped..], rest)),
        [wanted, rest @ ..] => {
            text.first().is_some_and(|it| ['_', *it].contains(wanted)) && is_like(&text[1..], rest)
        }
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn like_agrees_with_trying_everything(
        text in prop::collection::vec(prop::sample::select(vec!['a', 'é']), 0..7),
        pattern in prop::collection::vec(prop::sample::select(vec!['a', 'é', '%', '%', '_']), 0..6),
    ) {
        let row = format!("{},{}", String::from_iter(&text), String::from_iter(&pattern));
        check("VARSIZED", &row, &[("a LIKE b", &is_like(&text, &pattern).to_string())]);
    }
}

fn edge_values(data_type: DataType) -> String {
    match data_type.range() {
        Some(range) => format!("{};0;1;100;{}", range.start(), range.end()),
        None if data_type.is_float() => {
            "-0.0;-0.75;0.1;255.5;256;-128.5;-129;1e19;2e19;1e-7".into()
        }
        None if data_type == DataType::Boolean => "true;false".into(),
        None if data_type == DataType::Timestamp => {
"0001-01-01T00:00:00Z;1970-01-01T00:00:00.001Z;9999-12-31T23:59:59.999Z".into()
}
        None if data_type == DataType::Char => "7;x".into(),
        None => {
            " 12 ;+7;-0;-1;300;1.5;1e3;1e39;1e999;18446744073709551615;NaN;inf; TRUE;t;é;2026-01-31 12:00+01;".into()
        }
    }
}

#[test]
fn a_column_is_cast_as_a_literal_is_and_null_where_that_is_refused() {
    for from in DataType::names() {
        let cells = edge_values(DataType::from_name(from).unwrap());
        for to in DataType::names() {
            let folded = |cell: &str| {
                let query = try_parse(&format!("SELECT {to}({from}('{cell}')) FROM s"), "a INT8");
                query.map_or("NULL".to_owned(), |it| text(&WHOLE.run(&it, &[table("a INT8", "0")])))
            };
            let expected: Vec<_> = cells.split(';').map(folded).collect();
            let cast = select(&format!("{to}(a)"), from, &format!("{cells};NULL"));
            assert_eq!(text(&cast), format!("{};NULL", expected.join(";")), "{from} to {to}");
        }
    }
}

#[test]
fn floats_that_no_literal_has_are_cast_too() {
    let cases = [
        ("INT64(a)", "NULL;NULL;NULL;NULL"),
        ("UINT8(a)", "NULL;NULL;NULL;NULL"),
        ("FLOAT32(a)", "NaN;inf;-inf;inf"),
        ("BOOLEAN(a)", "true;true;true;true"),
        ("VARSIZED(a)", "NaN;inf;-inf;1e300"),
    ];
    check("FLOAT64", "NaN;inf;-inf;1e300", &cases);
    let ends = select("INT64(a)", "FLOAT64", "9223372036854775808;-9223372036854775808");
    assert_eq!(ends, [[Some(Value::Null)], [Some(Value::Integer(i64::MIN.into()))]]);
}

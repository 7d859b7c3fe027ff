//! What the language accepts, and the types that it gives.

use tributary_model::query::{Operation, Window};
use tributary_sql::{Estimates, split};

use crate::{outline, parse, result_columns, stream};

#[test]
fn expressions_get_types_and_explicit_casts() {
    for (text, lowered, data_type) in [
        ("id / seats", "id / INT32(seats)", "INT32?"),
        ("id / 2", "INT64(id) / 2", "INT64"),
        ("id / 2.0", "FLOAT64(id) / 2", "FLOAT64"),
        ("seats + seats", "INT32(seats) + INT32(seats)", "INT32"),
        ("at * UINT32(3)", "at * 3", "INT64"),
        ("id + UINT64(seats)", "INT64(id) + INT64(UINT64(seats))", "INT64?"),
        ("speed * 0.1", "speed * 0.1", "FLOAT32"),
        ("speed * id", "FLOAT64(speed) * FLOAT64(id)", "FLOAT64"),
        ("-seats - -1", "INT64(-INT32(seats)) - -1", "INT64"),
        ("seats = 300", "INT64(seats) = 300", "BOOLEAN"),
        ("seats == INT64(3)", "seats = 3", "BOOLEAN"),
        ("!free OR id NOT BETWEEN 1 AND 2", "NOT free OR NOT (id >= 1 AND id <= 2)", "BOOLEAN"),
        ("id IN (1, NULL)", "id IN (1, NULL)", "BOOLEAN?"),
        ("ISNULL(id) IS TRUE", "COALESCE(id IS NULL, FALSE)", "BOOLEAN"),
        ("plate ILIKE 'b''%'", "LOWER(plate) LIKE LOWER('b''%')", "BOOLEAN"),
        ("plate = VARSIZED(\"B\")", "plate = 'B'", "BOOLEAN"),
        ("plate || id", "CONCAT(plate, VARSIZED(id))", "VARSIZED"),
        (
            "CASE seats WHEN 2 THEN 'small' END",
            "CASE WHEN seats = 2 THEN 'small' ELSE NULL END",
            "VARSIZED?",
        ),
        ("CASE WHEN free THEN 0 ELSE speed END", "CASE WHEN free THEN 0 ELSE speed END", "FLOAT32"),
        (
            "COALESCE(NULLIF(id, 0), 1)",
            "COALESCE(CASE WHEN id = 0 THEN NULL ELSE id END, 1)",
            "INT32",
        ),
        ("CAST(speed AS int)", "INT32(speed)", "INT32?"),
        ("id::DOUBLE", "FLOAT64(id)", "FLOAT64"),
        ("power(id, 2)", "POW(FLOAT64(id), 2)", "FLOAT64"),
        ("ROUND(speed, 1)", "ROUND(FLOAT64(speed) * 10) / 10", "FLOAT64"),
        ("FLOOR(ABS(seats))", "seats", "UINT8"),
        ("INT64(-9223372036854775808)", "-9223372036854775808", "INT64"),
    ] {
        let query = parse(&format!("SELECT {text} AS x FROM cars"));
        assert_eq!(query.describe(1), format!("{lowered} AS x"));
        let column = &result_columns(&query)[0];
        let nullable = if column.nullable { "?" } else { "" };
        assert_eq!(format!("{}{nullable}", column.data_type.name()), data_type, "{text}");
    }
}

#[test]
fn aggregates_get_wide_types_and_names() {
    let query = parse(
        "SELECT *, COUNT(*), SUM(id), SUM(seats), SUM(speed), MIN(plate), AVG(id), MEDIAN(id + 1)
         FROM cars GROUP BY (free, seats) WINDOW TUMBLING(SIZE 1 DAY)",
    );
    let columns =
        result_columns(&query).iter().map(|it| format!("{} {}", it.name, it.data_type.name()));
    assert_eq!(
        columns.collect::<Vec<_>>().join(", "),
        "start UINT64, end UINT64, free BOOLEAN, seats UINT8, count UINT64, id_sum INT64, \
         seats_sum UINT64, speed_sum FLOAT64, plate_min VARSIZED, id_avg FLOAT64, median FLOAT64"
    );
}

#[test]
fn keys_may_be_expressions_aliases_or_numbers() {
    let expected = "aggregate COUNT(*) GROUP BY (at + 1) % 2 WINDOW TUMBLING(SIZE 1 SEC)";
    for key in ["(at + 1) % 2", "((at + 1) % 2)", "odd", "1"] {
        let sql = format!(
            "SELECT (at + 1) % 2 AS odd, COUNT(*) FROM cars GROUP BY {key} WINDOW TUMBLING(SIZE 1 SEC)"
        );
        assert_eq!(outline(&parse(&sql)), ["source cars", expected, "sink"]);
    }
}

#[test]
fn most_keywords_are_names_and_quotes_allow_the_rest() {
    let columns = "DOUBLE FLOAT64, user INT8, end INT8, size UINT64, order INT8, from INT8, größe INT8, s$old INT8";
    let sql = "\u{feff}-- Ünïcödé; here\r\nSELECT double, user, CASE WHEN end > 0 THEN end END AS `a b`, /* ; */\r\n\
               order, \"FROM\", größe, old FROM \"my stream\" WHERE size > 0 INTO \"the sink\" ;";
    let query =
        tributary_sql::parse(sql, &[stream("my stream", columns, 1.0)], &Estimates::new()).unwrap();
    let names: Vec<_> = result_columns(&query).iter().map(|column| column.name.as_str()).collect();
    assert_eq!(names, ["DOUBLE", "user", "a b", "order", "from", "größe", "s$old"]);
    assert_eq!(query.into.as_deref(), Some("the sink"));
    assert_eq!(&sql[query.into_span], "\"the sink\"");
}

#[test]
fn chained_joins_may_repeat_names() {
    let window = "WINDOW TUMBLING(ts, SIZE 1.5 SECONDS)";
    let first =
        format!("(SELECT * FROM heat) JOIN (SELECT * FROM damp) ON heat$zone = damp$zone {window}");
    for left in [first.clone(), format!("({first})"), format!("((SELECT * FROM {first}))")] {
        let sql = format!(
            "SELECT start, heatdamp$start, again.* FROM {left} JOIN damp again ON TRUE {window}"
        );
        let query = parse(&sql);
        let Operation::Join(join) = &query.steps[4].operation else { panic!("{query:?}") };
        assert_eq!(join.window, Window { size_ms: 1500, advance_ms: 1500, zone: None });
        // The left input is `start`, `end`, and then the first stream's `ts`.
        assert_eq!(join.timestamps, Some([2, 0]));
        assert_eq!(join.outputs, [0, 2, 10, 11, 12]);
    }
}

#[test]
fn a_union_widens_its_columns() {
    let query = parse("SELECT zone, value FROM damp UNION SELECT id, speed FROM cars");
    assert_eq!(query.describe(1), "INT64(zone) AS zone, value");
    assert_eq!(query.describe(3), "INT64(id) AS id, FLOAT64(speed) AS speed");
    let columns: Vec<_> =
        result_columns(&query).iter().map(|it| (it.name.as_str(), it.nullable)).collect();
    assert_eq!(columns, [("zone", false), ("value", true)]);
}

#[test]
fn a_text_splits_at_semicolons_outside_quotes_and_comments() {
    let text = "-- first; really\nSELECT ';' FROM a;;\n SELECT \"é;\" /* ; */ FROM b -- end";
    assert_eq!(
        split(text).unwrap(),
        [(17, "SELECT ';' FROM a"), (38, "SELECT \"é;\" /* ; */ FROM b")]
    );
    assert_eq!(split("-- old Mac\rSELECT 1").unwrap(), [(11, "SELECT 1")]);
    assert_eq!(split(" ; -- nothing").unwrap(), []);
}

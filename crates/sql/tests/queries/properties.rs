//! Random queries: optimising changes no result, and no text panics.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use tributary_model::Stream;
use tributary_model::query::{Operation, Query, Value};
use tributary_sql::{Estimates, parse, split};

use crate::evaluate::Row;
use crate::interpreter::{lines, run};
use crate::{outline, result_columns, stream};

/// Each reads the relations `#1` and `#2`, which have the columns `t`, `a` and `b`, and has them too.
fn shapes() -> impl Strategy<Value = String> {
    const CONDITIONS: [&str; 8] = [
        "TRUE",
        "a > 0",
        "b IS NULL",
        "a = b",
        "a < 2 AND b <> 1",
        "a IS NULL OR b = 2",
        "t >= 4 AND COALESCE(a, 1) = 1",
        "6 / a NOT IN (3, b) AND 1 < 2",
    ];
    const ON: [&str; 5] = [
        "x.a = y.a",
        "y.b = x.a + 1 AND x.b > 0",
        "x.a = y.b AND y.a IS NULL",
        "x.b < y.b AND x.a = x.b",
        "TRUE",
    ];
    const SINGLE: [&str; 9] = [
        "SELECT * FROM #1 WHERE #p",
        "SELECT t, b AS a, a AS b FROM #1",
        "SELECT t, a, a AS b FROM #1 WHERE #p",
        "SELECT t, COALESCE(a, 0) + b AS a, 1 AS b FROM #1",
        "SELECT * FROM #1 UNION SELECT t, a % 2, b FROM #2",
        "SELECT t, a, b FROM #1 UNION SELECT * FROM #2 WHERE #p",
        "SELECT start t, a, SUM(b) b FROM #1 GROUP BY a WINDOW TUMBLING(t, SIZE 4 MS) HAVING #p",
        "SELECT end t, COUNT(a) a, b % 2 b FROM #1 GROUP BY b % 2, a WINDOW SLIDING(t, SIZE 4 MS, ADVANCE BY 3 MS)",
        "SELECT start t, MIN(a) + 1 a, MAX(b) b FROM #1 WINDOW TUMBLING(t, SIZE 2 MS) HAVING COUNT(*) > 1",
    ];
    let lists = select(&["start t, x.a, y.b", "y.t, y.a, x.b", "x.t, x.a + y.a AS a, y.b"][..]);
    let kinds = select(&["INNER", "LEFT", "RIGHT", "FULL"][..]);
    let join = (lists, kinds, select(&ON[..])).prop_map(|(list, kind, on)| {
        format!("SELECT {list} FROM #1 x {kind} JOIN #2 y ON {on} WINDOW TUMBLING(t, SIZE 3 MS)")
    });
    let shape = prop_oneof![2 => select(&SINGLE[..]).prop_map(String::from), 1 => join];
    (shape, select(&CONDITIONS[..])).prop_map(|(shape, condition)| shape.replace("#p", condition))
}

fn rows() -> impl Strategy<Value = Vec<Row>> {
    let cell = || {
        prop::option::weighted(0.8, 0..3_i128).prop_map(|it| it.map_or(Value::Null, Value::Integer))
    };
    let row = (0..9_i128, cell(), cell())
        .prop_map(|(t, a, b)| vec![Some(Value::Integer(t)), Some(a), Some(b)]);
    prop::collection::vec(row, 0..10)
}

fn base() -> Vec<Stream> {
    vec![
        stream("s0", "t UINT64, a INT32?, b INT64?", 10.0),
        stream("s1", "t INT64, a UINT8? 3, b INT64?", 5.0),
    ]
}

/// Each shape reads the one before it and any earlier one, whose whole text it repeats.
fn texts(shapes: &[(String, Index)]) -> Vec<String> {
    let mut texts = vec!["SELECT * FROM s0".to_owned(), "SELECT * FROM s1".to_owned()];
    for (shape, other) in shapes {
        let (last, other) = (&texts[texts.len() - 1], other.get(&texts));
        texts.push(shape.replace("#1", &format!("({last})")).replace("#2", &format!("({other})")));
    }
    texts
}

fn assert_well_formed(query: &Query) {
    let mut readers = vec![0; query.steps.len()];
    for (at, step) in query.steps.iter().enumerate() {
        assert!(step.rate.is_finite() && step.rate >= 0.0);
        assert_eq!(step.needed.len(), step.schema.len());
        assert_eq!(step.operation == Operation::Sink, at + 1 == query.steps.len());
        for &input in &step.inputs {
            assert!(input < at);
            readers[input] += 1;
            match (&query.steps[input].operation, &step.operation) {
                (Operation::Union, reader) => {
                    assert!(step.is_blocking() || *reader == Operation::Sink)
                }
                (Operation::Filter(_), Operation::Filter(_)) => panic!("{:#?}", outline(query)),
                _ => {}
            }
        }
    }
    assert_eq!(readers.pop(), Some(0));
    assert!(readers.iter().all(|&count| count == 1));
    assert!(outline(query).iter().all(|line| !line.contains('\n')));
}

const WORDS: &str = "( ) , . * ; ' \" ` -- /* ! - / % = < || :: [ ] { } $ \\ é \u{0} \n 0 1.5 1e999 99999999999999999999 \
    'x' NULL TRUE NOT AND IS IN BETWEEN LIKE CASE WHEN THEN ELSE END CAST AS SELECT FROM WHERE GROUP BY HAVING \
    WINDOW UNION JOIN ON INTO DISTINCT SIZE DAYS start end t a x.a s0$a x.* s0 COUNT(*) MEDIAN( ROUND( CHAR( UINT8(";

fn config(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}

proptest! {
    #![proptest_config(config(3000))]

    /// The reference stores each subquery's result as a stream, so nothing can move between them.
    #[test]
    fn a_nested_query_gives_the_rows_of_its_parts(
        shapes in prop::collection::vec((shapes(), any::<Index>()), 2..5),
        mut data in prop::collection::vec(rows(), 2),
    ) {
        let whole = parse(&texts(&shapes).pop().unwrap(), &base(), &Estimates::new()).unwrap();
        assert_well_formed(&whole);
        let mut streams = base();
        for (shape, other) in &shapes {
            let (last, other) = (&streams[streams.len() - 1].name, &other.get(&streams).name);
            let part = parse(&shape.replace("#1", last).replace("#2", other), &streams, &Estimates::new()).unwrap();
            data.push(run(&part, &data));
            let schema = result_columns(&part).to_vec();
            streams.push(Stream { name: format!("s{}", streams.len()), schema, sources: Vec::new() });
        }
        prop_assert_eq!(lines(&run(&whole, &data)), lines(data.last().unwrap()), "{:#?}", outline(&whole));
    }
}

proptest! {
    #![proptest_config(config(1500))]

    #[test]
    fn a_query_in_nebulastreams_sql_gives_the_same_rows(
        shapes in prop::collection::vec((shapes(), any::<Index>()), 1..4),
        data in prop::collection::vec(rows(), 2),
    ) {
        let streams = ["s0", "s1"].map(|name| stream(name, "t UINT64, a INT32?, b INT64?", 1.0));
        let query = parse(&texts(&shapes).pop().unwrap(), &streams, &Estimates::new()).unwrap();
        match crate::translation::translated(&query, &streams) {
            Ok(again) => prop_assert_eq!(lines(&run(&again, &data)), lines(&run(&query, &data)), "{}", again.sql),
            Err(lacking) => {
                let known = ["function COALESCE", "outer joins", "unions in which", "CAST from"];
                prop_assert!(known.iter().any(|it| lacking.starts_with(it)), "{lacking}: {}", query.sql);
            }
        }
    }
}

proptest! {
    #![proptest_config(config(10_000))]

    #[test]
    fn a_mutated_query_is_lowered_or_refused(
        shapes in prop::collection::vec((shapes(), any::<Index>()), 1..3),
        edits in prop::collection::vec((any::<Index>(), 0..3_usize, any::<Index>()), 1..4),
    ) {
        let sql = texts(&shapes).pop().unwrap().replace('(', "( ").replace(')', " )").replace(',', " ,");
        let mut words: Vec<&str> = sql.split(' ').collect();
        let spare: Vec<&str> = WORDS.split(' ').collect();
        for (place, removed, word) in edits {
            let at = place.index(words.len());
            words.splice(at..words.len().min(at + removed), [*word.get(&spare)]);
        }
        let sql = words.join(" ");
        match parse(&sql, &base(), &Estimates::new()) {
            Ok(query) => assert_well_formed(&query),
            Err(error) => {
                prop_assert!(sql.get(error.span()).is_some());
                prop_assert!(error.to_string().lines().count() <= 3, "{}", error);
            }
        }
        for (offset, query) in split(&sql).unwrap_or_default() {
            prop_assert!(sql[offset..].starts_with(query));
        }
    }
}

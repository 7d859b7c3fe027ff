//! Steps without state, and the times that rows carry.

use arrow::array::AsArray;
use arrow::datatypes::Int64Type;
use tributary_operators::slices::MAX_TIME;
use tributary_operators::{Aggregator, Error, Joiner, Rows, Transform, event_times};

use crate::tables::{slice, table, text, values};
use crate::{parse, window_step};

const SCHEMA: &str = "a INT64?, b INT64, c VARSIZED";

fn timed() -> Rows {
    Rows { times: Some(vec![30, 10, 20].into()), ..table(SCHEMA, "1,4,x;NULL,5,y;3,6,z") }
}

#[test]
fn operators_can_move_between_threads() {
    fn moves<T: Send>() {}
    moves::<(Rows, Transform, Aggregator, Joiner, Error)>();
}

#[test]
fn each_step_sends_what_is_needed_and_carries_the_times() {
    let query = parse("SELECT b + 1 FROM s WHERE a > 0", SCHEMA);
    let mut rows = timed();
    for (step, expected) in ["1,4,-;NULL,5,-;3,6,-", "-,4,-;-,6,-", "5;7", "5;7"].iter().enumerate()
    {
        let transform = Transform::new(&query, step).unwrap();
        assert!(transform.apply(&slice(&rows, 0, 0)).unwrap().is_empty());
        rows = transform.apply(&rows).unwrap();
        assert_eq!(text(&values(&rows)), *expected);
    }
    assert_eq!(rows.times.unwrap().values(), &[30, 20]);
    let unfiltered = Transform::new(&query, 2).unwrap().apply(&timed()).unwrap();
    assert_eq!(text(&values(&unfiltered)), "5;6;7");
}

#[test]
fn after_keeps_later_rows() {
    assert_eq!(text(&values(&timed().after(10))), "1,4,x;3,6,z");
    assert_eq!(timed().after(20).times.unwrap().values(), &[30]);
    assert!(timed().after(30).is_empty());
    assert_eq!(Rows { times: None, ..timed() }.after(30).len(), 3);
}

#[test]
fn a_part_of_a_batch_weighs_only_its_rows() {
    assert_eq!((timed().bytes(), slice(&timed(), 1, 1).bytes()), (3 * 29, 29));
}

#[test]
fn any_integer_is_a_time() {
    let times =
        |schema, cells| event_times(&table(schema, cells), 0).unwrap().iter().collect::<Vec<_>>();
    assert_eq!(times("t INT8?", "-1;NULL;127"), [None, None, Some(127)]);
    assert_eq!(times("t INT64?", "-1;NULL;0"), [None, None, Some(0)]);
    assert_eq!(times("t UINT32", "4294967295"), [Some(u32::MAX.into())]);
    assert_eq!(times("t UINT64?", "18446744073709551615;NULL;3"), [Some(MAX_TIME), None, Some(3)]);
    let rows = slice(&timed(), 1, 2);
    let (shared, column) = (event_times(&rows, 0).unwrap(), rows.batch.column(0));
    assert_eq!(shared.iter().collect::<Vec<_>>(), [None, Some(3)]);
    assert!(shared.values().inner().ptr_eq(column.as_primitive::<Int64Type>().values().inner()));
}

#[test]
fn what_an_operator_was_not_made_for_is_an_error() {
    let query = parse("SELECT MEDIAN(b) FROM s WHERE a > 0 WINDOW TUMBLING(SIZE 1 SEC)", SCHEMA);
    let sum = parse("SELECT SUM(b) FROM s WINDOW TUMBLING(SIZE 1 SEC)", SCHEMA);
    let join = parse("SELECT * FROM s JOIN r ON s.a = r.a WINDOW TUMBLING(SIZE 1 SEC)", SCHEMA);
    let aggregator = |query| Aggregator::new(query, window_step(query)).unwrap();
    let joiner = || Joiner::new(&join, window_step(&join)).unwrap();
    let other = Rows { times: Some(vec![1].into()), ..table("a VARSIZED", "x") };
    for error in [
        Transform::new(&query, 9).err(),
        Transform::new(&query, window_step(&query)).err(),
        Aggregator::new(&query, 0).err(),
        Joiner::new(&query, 0).err(),
        Transform::new(&query, 0).unwrap().apply(&other).err(),
        Transform::new(&query, 1).unwrap().apply(&other).err(),
        event_times(&other, 0).err(),
        aggregator(&query).add_rows(&other).err(),
        aggregator(&query).add_rows(&Rows { times: None, ..timed() }).err(),
        aggregator(&query).take_partials(0).err(),
        aggregator(&sum).add_partials(&other).err(),
        joiner().add(0, &other).err(),
        joiner().add(2, &timed()).err(),
    ] {
        assert!(matches!(error, Some(Error::Mismatch(_))), "{error:?}");
    }
}

use tributary_model::Stream;
use tributary_model::query::{Column, DataType};
use tributary_sql::{Estimates, parse};

use super::*;

/// Its source is step 0.
fn timing(sql: &str) -> Timing {
    let column = |name: &str| Column {
        name: name.into(),
        data_type: DataType::UInt64,
        nullable: false,
        distinct: None,
    };
    let stream =
        Stream { name: "s".into(), schema: vec![column("ts"), column("v")], sources: Vec::new() };
    Timing::of(&parse(sql, &[stream], &Estimates::new()).unwrap())
}

fn nested(time: &str) -> Timing {
    timing(&format!(
        "SELECT COUNT(*) FROM (SELECT {time} AS t, SUM(v) AS total FROM s WINDOW TUMBLING(ts, SIZE 10 MS))
         WINDOW TUMBLING(t, SIZE 100 MS)"
    ))
}

fn ends(gap: Gap) -> [u64; 2] {
    [gap.first_end, gap.last_end]
}

#[test]
fn a_row_is_needed_until_its_last_sliding_window_is_written() {
    let timing = timing("SELECT COUNT(*) FROM s WINDOW SLIDING(ts, SIZE 25 MS, ADVANCE BY 10 MS)");
    assert_eq!([0, 9, 10, 34].map(|time| timing.release(0, time)), [25, 25, 35, 55]);
    assert_eq!([0, 24, 25, 44, END].map(|at| timing.promise(0, at)), [0, 0, 25, 35, END]);
    assert_eq!(ends(timing.gap(0, "a", [30, 41])), [35, 65]);
}

#[test]
fn a_window_over_windows_waits_for_the_last_result_that_can_fall_in_it() {
    let (by_start, by_end) = (nested("start"), nested("end"));
    assert_eq!([99, 100].map(|at| by_start.promise(0, at)), [0, 100]);
    assert_eq!([89, 90].map(|at| by_end.promise(0, at)), [0, 100]);
    // The window from 90 to 100 has the time 100, which lies in the second outer one.
    assert_eq!([89, 90].map(|time| by_end.release(0, time)), [100, 200]);
    assert_eq!(ends(by_end.gap(0, "a", [95, 95])), [200, 200]);
    assert_eq!(by_start.gap(0, "a", [95, 95]).first_end, 100);
}

#[test]
fn only_a_time_that_lies_in_its_window_may_be_used_on_endless_sources() {
    for time in ["start", "end", "MAX(ts)", "MIN(ts)"] {
        assert_eq!(nested(time).check_endless(), Ok(()), "{time}");
    }
    for time in ["MAX(v)", "start + 500"] {
        let timing = nested(time);
        assert!(timing.check_endless().is_err(), "{time}");
        assert_eq!((timing.promise(0, 1 << 40), timing.release(0, 5)), (0, END));
    }
}

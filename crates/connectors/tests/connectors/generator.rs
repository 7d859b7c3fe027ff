//! Made-up rows.

use std::collections::BTreeSet;

use tributary_connectors::{Generate, Pattern};

use super::*;

const STARTED_MS: u64 = 1_800_000_000_000;

fn duty(rows: Option<u64>, patterns: &[(&str, Pattern)]) -> SourceDuty {
    let columns = patterns.iter().map(|(name, it)| (name.to_string(), it.clone())).collect();
    source(Input::Generate(Generate { rows, columns, ..Generate::default() }))
}

fn open(duty: &SourceDuty, schema: &[Column]) -> Result<Replay, Error> {
    Replay::open(duty, schema, &Files::new(None).unwrap(), STARTED_MS, Bookmark::default())
}

fn columns(duty: &SourceDuty, schema: &[Column]) -> Vec<Vec<String>> {
    let rows = rows(&rest_of(open(duty, schema).unwrap()));
    let column = |at| rows.iter().map(|row| row.split('|').nth(at).unwrap().to_owned()).collect();
    (0..schema.len()).map(column).collect()
}

fn kinds(column: &[String]) -> Vec<&str> {
    column.iter().map(String::as_str).collect::<BTreeSet<_>>().into_iter().collect()
}

#[test]
fn columns_follow_from_their_names_and_types() {
    let mut schema = schema(
        "trip_ts:uint64 time:int32 zone:uint8 a:int8 b:int8 c:float32 ok:boolean car:varsized k:char",
    );
    for at in [2, 7, 8] {
        schema[at].distinct = Some(3.0);
    }
    let duty = SourceDuty { rate: 400.0, ..duty(Some(2000), &[]) };
    let made = columns(&duty, &schema);
    assert_eq!([&made[0][0], &made[0][400]], ["1800000000000", "1800000001000"]);
    assert_eq!(made[1][..4], ["0", "2", "5", "7"]);
    assert_eq!(kinds(&made[2]), ["0", "1", "2"]);
    assert_eq!(kinds(&made[3]).len(), 101);
    assert_ne!(made[3], made[4]);
    let numbers = || made[5].iter().map(|it| it.parse::<f64>().unwrap());
    assert!(numbers().all(|it| (0.0..=100.0).contains(&it)));
    assert!((numbers().sum::<f64>() / 2000.0 - 50.0).abs() < 3.0);
    assert_eq!(kinds(&made[6]), ["false", "true"]);
    assert_eq!(kinds(&made[7]), ["car-0", "car-1", "car-2"]);
    assert_eq!(kinds(&made[8]), ["a", "b", "c"]);

    let from = |step, node| SourceDuty { origin: Origin::of_source(step, node, 0), ..duty.clone() };
    assert_eq!(columns(&from(5, "meter"), &schema), made);
    assert_ne!(columns(&from(0, "other"), &schema)[3], made[3]);
}

#[test]
fn patterns_are_followed() {
    let patterns = [
        ("TS", Pattern::Sequence),
        ("a", Pattern::Source),
        ("b", Pattern::Source),
        ("c", Pattern::Between(-1.5, 1.0)),
        ("d", Pattern::OneOf(vec!["2.5".into(), String::new()])),
        ("e", Pattern::Between(0.0, u64::MAX as f64)),
    ];
    let schema = schema("ts:uint8 a:float64 b:varsized c:int16 d:float64? e:uint64");
    let made = columns(&duty(Some(300), &patterns), &schema);
    assert_eq!(made[0][254..258], ["254", "255", "0", "1"]);
    assert_eq!([kinds(&made[1]), kinds(&made[2])], [["3.0"], ["meter"]]);
    assert_eq!(kinds(&made[3]), ["-1", "0", "1"]);
    assert_eq!(kinds(&made[4]), ["2.5", "∅"]);
    assert_eq!(kinds(&made[5]).len(), 300);
}

#[test]
fn a_pattern_that_does_not_fit_is_refused() {
    for (name, pattern, words) in [
        ("a", Pattern::Between(0.0, 300.0), "from 0 to 255"),
        ("a", Pattern::Between(0.2, 0.8), "no whole number"),
        ("a", Pattern::OneOf(vec!["x".into()]), "column \"a\": \"x\" is not"),
        ("a", Pattern::OneOf(vec![String::new()]), "not nullable"),
        ("b", Pattern::Time, "only a list"),
        ("c", Pattern::Between(0.0, 1.0), "for numbers"),
        ("d", Pattern::Time, "none of that name"),
    ] {
        let schema = schema("a:uint8 b:boolean c:varsized");
        assert_refused(open(&duty(None, &[(name, pattern)]), &schema), words);
    }
}

#[test]
fn a_generator_jumps_to_any_piece() {
    let (short, schema) = (duty(Some(45), &[]), schema(AIR));
    let all = rest_of(open(&short, &schema).unwrap());
    let mut replay = open(&short, &schema).unwrap();
    for piece in [4, 0, 2] {
        assert!(replay.skip_to(piece));
        assert_eq!(replay.bookmark().rows, 10 * piece);
        assert_eq!(replay.next().unwrap().as_ref(), all.get(piece as usize));
    }
    replay.skip_to(u64::MAX);
    assert_eq!(
        (replay.next(), replay.bookmark().pieces, replay.bookmark().rows),
        (Ok(None), 5, 45)
    );

    let mut endless = open(&duty(None, &[]), &schema).unwrap();
    endless.skip_to(10_000_000_000);
    assert!(rows(&[endless.next().unwrap().unwrap()])[0].starts_with("1900000000000|"));
}

//! Rows as bytes.

use std::sync::Arc;

use arrow::array::{ArrayRef, Date32Array, NullArray};
use proptest::prelude::*;
use tributary_model::query::DataType;
use tributary_operators::{Error, Rows};

use crate::seeded;
use crate::tables::{from_arrays, slice, table, values};

fn encoded(rows: &Rows) -> Vec<u8> {
    let mut bytes = Vec::new();
    rows.encode(&mut bytes);
    bytes
}

/// A column of one of the types, or a stretch of columns that are not sent.
fn columns(len: usize) -> impl Strategy<Value = Vec<ArrayRef>> {
    let cells = prop::collection::vec(0..5_usize, len);
    let sent = (prop::sample::select(DataType::names().collect::<Vec<_>>()), cells, 4..6_usize);
    let sent = sent.prop_map(|(name, cells, choices)| {
        let long = "x".repeat(130);
        let words = match name {
            "BOOLEAN" => ["true", "false", "true", "false", "NULL"],
            "VARSIZED" => ["", "é😀", "a", &long, "NULL"],
            "TIMESTAMP" => {
                ["0001-01-01", "1970-01-01", "2026-10-25T01:30:15.25Z", "9999-12-31", "NULL"]
            }
            _ => ["0", "1", "7", "9", "NULL"],
        };
        let cells: Vec<_> = cells.iter().map(|cell| words[cell % choices]).collect();
        table(&format!("a {name}?"), &cells.join(";")).batch.columns().to_vec()
    });
    let unsent = (1..40_usize).prop_map(move |it| vec![Arc::new(NullArray::new(len)) as _; it]);
    prop_oneof![4 => sent, 1 => unsent]
}

fn rows(most: usize) -> impl Strategy<Value = Rows> {
    (1..most).prop_flat_map(|len| {
        let time = prop::sample::select(vec![0, 1_700_000_000_000, u64::MAX]);
        let times = prop::option::of((prop::collection::vec(time, len), any::<bool>()));
        let columns = prop::collection::vec(columns(len), 0..5);
        (columns, times, 0..=len, 0..4_usize).prop_map(move |(columns, times, from, cut)| {
            let times = times.map(|(mut times, is_sorted)| {
                times.sort_by_key(|&time| is_sorted.then_some(time));
                times.into()
            });
            let whole = Rows { times, ..from_arrays(len, columns.concat()) };
            slice(&whole, from, (len - from).saturating_sub(cut))
        })
    })
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn any_part_of_a_batch_comes_back(rows in rows(150)) {
        let mut bytes = vec![7; 3];
        rows.encode(&mut bytes);
        let back = Rows::decode(&bytes[3..]).unwrap();
        prop_assert_eq!(&bytes[..3], [7; 3]);
        prop_assert_eq!((back.len(), back.batch.columns()), (rows.len(), rows.batch.columns()));
        prop_assert_eq!(back.times, rows.times);
    }

    #[test]
    fn damaged_bytes_are_refused_or_give_valid_rows(rows in rows(8), noise in any::<[u8; 7]>()) {
        let bytes = encoded(&rows);
        prop_assert!(Rows::decode(&[&bytes[..], &[0]].concat()).is_err());
        for at in 0..bytes.len().min(60) {
            prop_assert!(Rows::decode(&bytes[..at]).is_err());
            let mut damaged = bytes.clone();
            damaged[at] ^= noise[at % noise.len()];
            if let Ok(rows) = Rows::decode(&damaged) {
                rows.batch.columns().iter().for_each(|it| it.to_data().validate_full().unwrap());
                prop_assert!(rows.times.iter().all(|times| times.iter().flatten().count() == rows.len()));
            }
        }
    }
}

#[test]
fn a_column_costs_one_byte_besides_its_values() {
    let rows = table("t UINT64, zone INT32, value FLOAT64?, name VARSIZED", "1,2,3.5,abc");
    assert_eq!(encoded(&rows).len(), 2 + 4 + (8 + 4 + 8 + 1 + 3));
    let absent: ArrayRef = Arc::new(NullArray::new(100));
    let unsent = from_arrays(100, vec![absent; 16]);
    assert_eq!(encoded(&unsent).len(), 3);
}

#[test]
fn the_results_of_a_window_carry_its_end_once() {
    let rows = table("a INT8", &["1"; 100].join(";"));
    let timed = Rows { times: Some(vec![1_700_000_000_000; 100].into()), ..rows.clone() };
    assert_eq!(encoded(&timed).len(), encoded(&rows).len() + 8);
    assert_eq!(values(&Rows::decode(&encoded(&timed)).unwrap()), values(&rows));
}

#[test]
fn counts_that_the_bytes_cannot_hold_are_refused() {
    let many = [0xff, 0xff, 0xff, 0x3f];
    for (bytes, reason) in [
        ([&many[..], &[2, 8]].concat(), "end too early"),
        ([&many[..], &[2, 12, 0]].concat(), "end too early"),
        ([&many[..], &[1, 0x20], &many, &[0]].concat(), "no times"),
        (vec![0xff, 0xff, 0xff, 0xff, 0x7f, 0], "too large"),
        ([&[1], &many[..]].concat(), "too large"),
        (vec![0xff; 11], "no end"),
        (vec![2, 2, 12, 1, 1, 0xc3, 0xa9], "UTF-8"),
        (vec![1, 1, 1, 5], "no times"),
        (encoded(&from_arrays(1, vec![Arc::new(Date32Array::from(vec![1]))])), "unknown type"),
    ] {
        let error = Rows::decode(&bytes).unwrap_err();
        assert!(matches!(error, Error::Damaged(it) if it.contains(reason)), "{bytes:?}: {error}");
    }
}

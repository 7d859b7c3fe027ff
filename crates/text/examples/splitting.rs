//! Times our CSV splitter against `csv-core`, and our reading of short decimals against
//! `fast-float2`, on the rows of a node table.
//!
//! `cargo run --release -p tributary-text --example splitting`

use std::hint::black_box;
use std::time::Instant;

use csv_core::ReadRecordResult::Record;
use tributary_text::table::{DecimalMark, parse_number, split_record};

/// The median over some turns of the time of `theirs`, divided by that of `ours`.
fn ratio(ours: impl Fn() -> f64, theirs: impl Fn() -> f64) -> f64 {
    let timed = |work: &dyn Fn() -> f64| {
        let started = Instant::now();
        (black_box(work()), started.elapsed().as_secs_f64())
    };
    let turn = |_| {
        let (ours, theirs) = (timed(&ours), timed(&theirs));
        assert_eq!(ours.0, theirs.0, "both must read the same");
        theirs.1 / ours.1
    };
    let mut ratios: Vec<f64> = (0..15).map(turn).collect();
    ratios.sort_by(f64::total_cmp);
    ratios[ratios.len() / 2]
}

fn main() {
    let row = |at: u64| {
        let [x, y] = [7919, 104_729].map(|prime| (at * prime % 200_003) as f64 / 1e3 - 100.0);
        format!("n{at},{x:.3},{y:.3},{},{}\n", at * 31 % 120, 1 + at * 17 % 50)
    };
    let table: String = (0..1_000_000).map(row).collect();
    let rows: Vec<&str> = table.split_inclusive('\n').collect();

    let ours = || {
        let mut spans = Vec::new();
        let bytes = |row: &&str| {
            split_record(row, b',', &mut spans).expect("the row is well formed");
            spans.iter().map(|span| span.text(row).len()).sum::<usize>()
        };
        rows.iter().map(bytes).sum::<usize>() as f64
    };
    let theirs = || {
        let (mut reader, mut cells, mut ends) = (csv_core::Reader::new(), [0; 256], [0; 8]);
        let bytes = |row: &&str| match reader.read_record(row.as_bytes(), &mut cells, &mut ends) {
            (Record, _, written, _) => written,
            _ => 0,
        };
        rows.iter().map(bytes).sum::<usize>() as f64
    };
    println!("csv-core takes {:.2} times as long", ratio(ours, theirs));

    let cells: Vec<&str> = rows.iter().flat_map(|row| row.trim_end().split(',').skip(1)).collect();
    let ours = || cells.iter().filter_map(|cell| parse_number(cell, DecimalMark::Point)).sum();
    let theirs = || cells.iter().filter_map(|cell| fast_float2::parse::<f64, _>(cell).ok()).sum();
    println!("fast-float2 takes {:.2} times as long", ratio(ours, theirs));
}

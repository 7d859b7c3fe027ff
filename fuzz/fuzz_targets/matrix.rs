//! Matrices and lists of pairs. An input is latencies, a node table to match them to, and flags.

#![no_main]

use std::collections::BTreeMap;

use tributary_formats::{Matrix, SideFiles, TableOptions, write_measurements};
use tributary_fuzz::{files, options, read, read_back, use_one_thread, written};
use tributary_model::{Columns, Measurements, Rows};

libfuzzer_sys::fuzz_target!(init: use_one_thread(), |input: &[u8]| {
    let [latencies, nodes, flags] = files(input);
    check(latencies, nodes, &options(flags));
});

fn check(latencies: &[u8], nodes: &[u8], options: &TableOptions) {
    if !nodes.is_empty()
        && let Ok(matrix) = Matrix::parse("rtt", latencies.into(), options)
    {
        _ = read(nodes.into(), SideFiles::new().rtt(matrix), options);
        return;
    }
    let Ok(file) = read(latencies.into(), SideFiles::new(), options) else { return };
    let topology = file.table().topology();
    let Some(measured) = &Columns::of(topology).space.measured else { return };
    let pairs = written(|out| write_measurements(topology, out)).unwrap();
    let again = read_back(&pairs, |it| Matrix::parse("pairs", it, &TableOptions::new()));
    assert_eq!(by_name(&measured.measurements), by_name(again.measurements()));
}

fn by_name(measurements: &Measurements) -> BTreeMap<[&str; 2], f64> {
    let rows = Rows::of(measurements);
    let names = |from, to| [from, to].map(|it: u32| rows.labels.get(it as usize));
    rows.pairs().map(|(from, to, ms)| (names(from, to), ms)).collect()
}

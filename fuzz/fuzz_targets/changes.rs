//! Changes as JSON Lines, to each kind of network, and mobility traces.

#![no_main]

use std::sync::LazyLock;

use tributary_formats::{ChangeFile, MobilityTrace, NodeTable, write_changed_table};
use tributary_fuzz::{network, use_one_thread, written};

static TABLES: LazyLock<[NodeTable; 4]> = LazyLock::new(|| {
    [
        "id,x (s),y,capacity,address\na,0,0,5,10.0.0.1\nb,1,2,,",
        "id,lat,lon,site\na,59.9,10.7,oslo\nb,41.9,12.5,rome",
        "from,to,rtt\na,b,40\nb,a,41",
        "nodes: [{id: a, tier: fog}, b]\nlinks: [{from: a, to: b}]",
    ]
    .map(|text| network(text).table().clone())
});

libfuzzer_sys::fuzz_target!(init: use_one_thread(), |input: &[u8]| check(input));

fn check(input: &[u8]) {
    if MobilityTrace::is_in(input) {
        _ = MobilityTrace::parse("trace", input.into());
        return;
    }
    for table in &*TABLES {
        let Ok(file) = ChangeFile::parse("changes", input.into(), table) else { continue };
        assert!(file.lines.len() == file.changes.len() && file.lines.is_sorted());
        written(|out| write_changed_table(table, table.topology(), &file.cells, out));
    }
}

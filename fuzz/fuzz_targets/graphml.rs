//! GraphML and GEXF. An input is a graph, and a link table with figures for it.

#![no_main]

use tributary_formats::{SideFiles, TableOptions};
use tributary_fuzz::{assert_survives_writing, files, read, use_one_thread};

libfuzzer_sys::fuzz_target!(init: use_one_thread(), |input: &[u8]| check(files(input)));

fn check([graph, links]: [&[u8]; 2]) {
    let side = match links {
        [] => SideFiles::new(),
        _ => SideFiles::new().links("links", links.into()),
    };
    if graph.starts_with(b"<")
        && let Ok(file) = read(graph.into(), side, &TableOptions::new())
    {
        assert_survives_writing(&file);
    }
}

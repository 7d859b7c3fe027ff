//! Graphs in GML and in JSON. An input is a graph, and flags.

#![no_main]

use tributary_formats::{Contents, SideFiles, TableOptions, network_frames, write_graphml};
use tributary_fuzz::{
    assert_survives_writing, files, options, read, read_back, use_one_thread, written,
};
use tributary_model::Columns;

libfuzzer_sys::fuzz_target!(init: use_one_thread(), |input: &[u8]| check(files(input)));

fn check([graph, flags]: [&[u8]; 2]) {
    let is_graph =
        ["graph", "directed"].iter().any(|it| memchr::memmem::find(graph, it.as_bytes()).is_some());
    let Some(Ok(file)) = is_graph.then(|| read(graph.into(), SideFiles::new(), &options(flags)))
    else {
        return;
    };
    assert_survives_writing(&file);
    let [nodes, links] = network_frames(Contents::of(&file).scenario()).unwrap();
    let before = Columns::of(file.table().topology());
    if links.row_count() > 0
        && let Some(text) = written(|out| write_graphml(out, &nodes, &links))
    {
        let again = read_back(&text, |it| read(it, SideFiles::new(), &TableOptions::new()));
        let after = Columns::of(again.table().topology());
        assert_eq!((&before.ids, &before.space.graph), (&after.ids, &after.space.graph));
    }
}

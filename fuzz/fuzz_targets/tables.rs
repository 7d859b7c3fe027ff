//! Node tables and link tables. An input is a table, and then flags.

#![no_main]

use tributary_formats::{
    NodeTable, ReadAs, SideFiles, TableOptions, write_changed_table, write_link_table,
    write_node_table,
};
use tributary_fuzz::{assert_same_nodes, files, options, read, read_back, use_one_thread, written};
use tributary_model::Columns;

libfuzzer_sys::fuzz_target!(init: use_one_thread(), |input: &[u8]| {
    let [table, flags] = files(input);
    as_nodes(table, &options(flags));
    as_links(table, &options(flags).read_as(ReadAs::Links));
});

fn as_nodes(bytes: &[u8], options: &TableOptions) {
    let Ok(table) = NodeTable::parse("nodes", bytes.into(), options) else { return };
    let topology = table.topology();
    if Columns::of(topology).space.has_positions() {
        let plain = written(|out| write_node_table(out, topology, &Default::default())).unwrap();
        let again = read_back(&plain, |it| NodeTable::parse("plain", it, &TableOptions::new()));
        assert_same_nodes(topology, again.topology());
    }
    if let Some(whole) =
        written(|out| write_changed_table(&table, topology, &Default::default(), out))
    {
        let again = read_back(&whole, |it| NodeTable::parse("whole", it, options));
        assert_eq!(Columns::of(topology).ids, Columns::of(again.topology()).ids);
    }
}

fn as_links(bytes: &[u8], options: &TableOptions) {
    let Ok(file) = read(bytes.into(), SideFiles::new(), options) else { return };
    let topology = file.table().topology();
    let Some(links) = written(|out| write_link_table(out, topology)) else { return };
    let nodes = written(|out| write_node_table(out, topology, &Default::default())).unwrap();
    if Columns::of(topology).space.graph.as_ref().is_some_and(|it| !it.edges().is_empty()) {
        let side = SideFiles::new().links("links", links);
        let again = read_back(&nodes, |it| read(it, side, &TableOptions::new()));
        assert_same_nodes(topology, again.table().topology());
    }
}

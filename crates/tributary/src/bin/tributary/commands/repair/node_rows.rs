//! `repair --out-nodes` for a tree, whose nodes are no longer those of the table that was read.

use std::io::{self, Write};

use tributary::{
    Matrix, NodeTable, PlaceOptions, Placement, ReadAs, SideFiles, Topology, Tree, read_scenario,
};
use tributary_formats::{ChangeFile, write_changed_table, write_link_table, write_measurements};
use tributary_model::Columns;

/// The rows need a table of the changed nodes, so that is written and read back.
pub(super) fn write(
    (table, batch): (&NodeTable, &ChangeFile),
    (topology, tree): (&Topology, &Tree),
    options: &PlaceOptions,
    out: &mut dyn Write,
) -> io::Result<()> {
    let (mut nodes, mut network, mut side) = (Vec::new(), Vec::new(), SideFiles::new());
    let (space, reading) =
        (&Columns::of(topology).space, table.options().clone().read_as(ReadAs::Nodes));
    write_changed_table(table, topology, &batch.cells, &mut nodes)?;
    if space.graph.is_some() {
        write_link_table(&mut network, topology)?;
        side = side.links("the changed links", network);
    } else if space.measured.is_some() {
        write_measurements(topology, &mut network)?;
        side = side.rtt(
            Matrix::parse("the changed measurements", network, &reading)
                .map_err(io::Error::other)?,
        );
    }
    let file =
        read_scenario("the changed nodes", nodes, side, &reading).map_err(io::Error::other)?;
    let placement = Placement::new(file.table().topology(), tree.clone(), options);
    placement.map_err(io::Error::other)?.write_nodes(file.table(), out)
}

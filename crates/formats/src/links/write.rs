//! Writes a topology's links as a link table.

use std::io::{self, Write};

use tributary_model::{Columns, Topology};
use tributary_text::{push_number, push_text, unwritable, write_rows};

/// Writes `from,to,latency_ms,bandwidth_mbps`, a row for each direction. No limit is an empty cell.
pub fn write_link_table(out: &mut dyn Write, topology: &Topology) -> io::Result<()> {
    let nodes = Columns::of(topology);
    let graph =
        nodes.space.graph.as_ref().ok_or_else(|| unwritable("the topology has no links"))?;
    writeln!(out, "from,to,latency_ms,bandwidth_mbps")?;
    write_rows(out, graph.edges().len(), |row, number| {
        let edge = &graph.edges()[number];
        for end in [edge.from, edge.to] {
            push_text(row, nodes.ids.get(end as usize));
            row.push(',');
        }
        push_number(row, edge.latency_ms);
        row.push(',');
        if edge.bandwidth_mbps.is_finite() {
            push_number(row, edge.bandwidth_mbps);
        }
        row.push('\n');
    })
}

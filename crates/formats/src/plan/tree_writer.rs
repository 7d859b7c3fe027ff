//! Writes the tree CSV.

use std::io::{self, Write};

use super::Measured;
use crate::batches::write_rows;
use crate::table::cell::{push_number, push_text};

pub(super) fn write(plan: &Measured, out: &mut dyn Write) -> io::Result<()> {
    let links = plan.tree.links();
    out.write_all(b"node,parent,load\n")?;
    write_rows(out, links.len(), |row, index| {
        let link = &links[index];
        for end in [link.node, link.parent] {
            push_text(row, plan.id(end));
            row.push(',');
        }
        push_number(row, link.load);
        row.push('\n');
    })
}

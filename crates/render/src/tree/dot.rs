//! Writes a tree as a Graphviz graph.

use std::fmt::Write as _;
use std::io::{self, Write};

use tributary_formats::{MeasuredTree, NodeRole};
use tributary_model::wording::amount;
use tributary_text::write_rows;

/// Nodes are named by their ids, so that other tools can join on them. Idle nodes are left out.
pub(crate) fn write(plan: &MeasuredTree, out: &mut dyn Write) -> io::Result<()> {
    out.write_all(b"digraph tributary {\n  rankdir=LR;\n  nodesep=0.08;\n  ranksep=1;\n")?;
    out.write_all(
        b"  node [fontname=\"Helvetica\", height=0.3, style=filled, fillcolor=\"#eef2f6\"];\n",
    )?;
    out.write_all(b"  edge [fontname=\"Helvetica\", fontsize=10, color=\"#64748b\"];\n")?;
    write_rows(out, plan.nodes.ids.len(), |row, node| {
        let (shape, fill) = match plan.role(node) {
            NodeRole::Idle => return,
            NodeRole::Source => ("ellipse", "#eef2f6"),
            NodeRole::Aggregator => ("box", "#fde3b8"),
            NodeRole::Forwarder => ("cds", "#e4dcf5"),
            NodeRole::Sink => ("doubleoctagon", "#bcd7f5"),
        };
        let id = plan.nodes.ids.get(node);
        row.push_str("  ");
        push_name(row, id);
        if plan.role(node) != NodeRole::Source {
            let fill = if plan.is_overloaded(node) { "#f8b4b4" } else { fill };
            let _ = write!(row, " [shape={shape}, fillcolor=\"{fill}\"]");
        }
        // Graphviz expands entities in a label, and by default the name is the label.
        if id.contains(['&', '\\']) {
            row.push_str(" [label=");
            push_name(row, &id.replace('&', "&amp;"));
            row.push(']');
        }
        row.push_str(";\n");
    })?;
    let links = plan.tree.links();
    write_rows(out, links.len(), |row, index| {
        let link = &links[index];
        row.push_str("  ");
        push_name(row, plan.id(link.node));
        row.push_str(" -> ");
        push_name(row, plan.id(link.parent));
        let _ = writeln!(row, " [label=\"{}\"];", amount(link.load));
    })?;
    out.write_all(b"}\n")
}

/// Backslashes are doubled, or one could escape the closing quote or start a label's `\N`.
pub(crate) fn push_name(row: &mut String, id: &str) {
    row.push('"');
    for character in id.chars() {
        match character {
            '"' | '\\' => row.extend(['\\', character]),
            '\n' => row.push_str("\\n"),
            '\r' => row.push_str("\\r"),
            control if control.is_control() => row.extend(control.escape_unicode()),
            _ => row.push(character),
        }
    }
    row.push('"');
}

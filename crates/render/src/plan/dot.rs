//! Writes a plan as a Graphviz graph: a cluster for each used node, which holds its operators.

use std::fmt::Write as _;
use std::io::{self, Write};

use tributary_formats::{Binding, PlanOutput};
use tributary_model::{Cuts, Role};
use tributary_text::write_rows;

use super::{query_colour, shortened};
use crate::chart::rounded;
use crate::tree::dot::push_name;

/// A step's text is cut to this many characters, or its box would fill the page.
const LONGEST_TEXT: usize = 40;

pub(super) fn write(view: &PlanOutput, out: &mut dyn Write) -> io::Result<()> {
    out.write_all(b"digraph tributary {\n  rankdir=LR;\n  nodesep=0.12;\n  ranksep=0.5;\n")?;
    out.write_all(b"  graph [fontname=\"Helvetica\", style=rounded, color=\"#94a3b8\"];\n")?;
    out.write_all(b"  node [fontname=\"Helvetica\", fontsize=11, height=0.3, shape=box];\n")?;
    out.write_all(b"  edge [fontname=\"Helvetica\", fontsize=10];\n")?;
    let (plan, order) = (view.plan, view.by_node());
    let node = |at: usize| order.get(at).map(|&it| plan.operators()[it as usize].node);
    let cuts = Cuts::of(view.jobs, plan);
    let looks: Vec<String> = plan.roles.iter().map(|role| look(view, role)).collect();
    write_rows(out, order.len(), |row, at| {
        let operator = plan.operators()[order[at] as usize];
        if at == 0 || node(at - 1) != node(at) {
            let _ = write!(row, "  subgraph cluster_{} {{\n    label=", operator.node.index());
            push_label(row, view.scenario.topology.id(operator.node));
            row.push_str(";\n");
        }
        let _ = writeln!(row, "    {} [{}];", order[at], looks[operator.role as usize]);
        if node(at + 1) != node(at) {
            row.push_str("  }\n");
        }
    })?;
    write_rows(out, order.len(), |row, reader| {
        let role = plan.role(reader);
        for input in plan.inputs(reader).iter().map(|&input| input as usize) {
            let colour = query_colour(role.duties[0].job);
            let _ = write!(row, "  {input} -> {reader} [color=\"{colour}\"");
            if role.copy > 0 || plan.role(input).copy > 0 {
                row.push_str(", style=dashed");
            }
            if plan.operators()[input].node != plan.operators()[reader].node {
                let _ = write!(
                    row,
                    ", label=\"{}/s\"",
                    rounded(view.flows.rate[input] * cuts.share(input, reader))
                );
            }
            row.push_str("];\n");
        }
    })?;
    out.write_all(b"}\n")
}

/// The attributes of a role's operators.
fn look(view: &PlanOutput, role: &Role) -> String {
    let mut attributes = String::from("label=");
    let text = format!("{}\n{}", role.kind.name(), shortened(view.text_of(role), LONGEST_TEXT));
    let text = format!("{}\n{}", text.trim_end(), role.part.describe(role.kind));
    push_label(&mut attributes, text.trim_end());
    attributes
        + match view.binding(role) {
            Binding::Pinned => ", style=filled, fillcolor=\"#33475b\", fontcolor=white",
            Binding::Unpinned => ", style=filled, fillcolor=\"#fde3b8\"",
            Binding::Forward => ", style=dotted, fontcolor=\"#5d6b79\"",
        }
}

/// Graphviz expands entities in a label.
fn push_label(row: &mut String, text: &str) {
    push_name(row, &text.replace('&', "&amp;"));
}

//! Writes one row per node, for a config template or a plot.

use std::collections::HashSet;
use std::io::{self, Write};

use tributary_model::{Columns, NodeId};
use tributary_text::{Cells, push_number, push_text, unguarded, write_rows};

use super::{MeasuredTree, NodeRole};
use crate::NodeTable;
use crate::nodes::push_field;

const OWN_TITLES: [&str; 6] = ["id", "role", "parent", "depth", "latency_ms", "load"];

/// Stands between the values of a split stream's parents, which share one cell.
const BETWEEN_PARENTS: &str = ";";

pub(super) fn write(plan: &MeasuredTree, table: &NodeTable, out: &mut dyn Write) -> io::Result<()> {
    out.write_all(header(table).as_bytes())?;
    let backups: HashSet<NodeId> = plan.tree.backups().iter().map(|it| it.1).collect();
    write_rows(out, plan.nodes.ids.len(), |row, index| {
        let (node, role) = (NodeId::new(index as u32), plan.role(index));
        let parents: Vec<NodeId> =
            plan.tree.links_from(node).iter().map(|link| link.parent).collect();
        push_text(row, plan.id(node));
        row.push_str(match role {
            NodeRole::Sink => ",sink,",
            NodeRole::Aggregator => ",aggregator,",
            NodeRole::Forwarder => ",forwarder,",
            NodeRole::Source => ",source,",
            NodeRole::Idle if backups.contains(&node) => ",standby,",
            NodeRole::Idle => ",idle,",
        });
        let parent_ids: Vec<&str> = parents.iter().map(|&parent| plan.id(parent)).collect();
        push_text(row, &parent_ids.join(BETWEEN_PARENTS));
        // To the picosecond, or 6.6 + 6.3 would read 12.899999999999999.
        let latency_ms = (plan.routes.latency_ms[index] * 1e9).round() / 1e9;
        for figure in [plan.routes.depth[index].into(), latency_ms] {
            row.push(',');
            if role != NodeRole::Idle {
                push_number(row, figure);
            }
        }
        row.push(',');
        push_number(row, plan.routes.received[index]);
        push_columns(row, table, &[node]);
        push_columns(row, table, &parents);
        row.push('\n');
    })
}

/// An input column whose name is taken, also with `parent_` before it, gets `input_` before it.
fn header(table: &NodeTable) -> String {
    let dimensions = Columns::of(table.topology()).space.axes.len();
    let mut taken: HashSet<String> = OWN_TITLES.map(String::from).into();
    let mut titles = Vec::new();
    for (position, column) in table.columns().enumerate() {
        let name = column.field.map_or_else(|| column.title.clone(), |it| it.title(dimensions));
        let keys = |title: &str| [title.to_lowercase(), format!("parent_{}", title.to_lowercase())];
        let numbered = (position..).map(|number| format!("input_{name}_{number}"));
        let mut choices = [name.clone(), format!("input_{name}")].into_iter().chain(numbered);
        let title =
            choices.find(|it| keys(it).iter().all(|key| !taken.contains(key))).unwrap_or_default();
        taken.extend(keys(&title));
        titles.push(title);
    }
    let mut line = OWN_TITLES.join(",");
    for prefix in ["", "parent_"] {
        for title in &titles {
            line.push(',');
            push_text(&mut line, &format!("{prefix}{title}"));
        }
    }
    line + "\n"
}

/// Appends one cell per input column, with the values of all of `nodes`.
fn push_columns(row: &mut String, table: &NodeTable, nodes: &[NodeId]) {
    let inputs: Vec<Cells> = nodes.iter().map(|&node| table.cells(node)).collect();
    let (values, mut cell) = (Columns::of(table.topology()), String::new());
    for column in table.columns() {
        row.push(',');
        if let (Some(field), [node]) = (column.field, nodes) {
            push_field(row, values, field, node.index());
            continue;
        }
        cell.clear();
        for (part, (node, input)) in nodes.iter().zip(&inputs).enumerate() {
            cell.push_str(if part > 0 { BETWEEN_PARENTS } else { "" });
            match column.field {
                Some(field) => push_field(&mut cell, values, field, node.index()),
                None => cell.push_str(input.get(column.position).map_or("", |it| unguarded(it))),
            }
        }
        push_text(row, &cell);
    }
}

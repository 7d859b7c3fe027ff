//! Writes a plan as JSON, one query and one operator to a line.

use std::io::{self, Write};

use serde::Serialize;
use tributary_model::{Duty, Role};
use tributary_text::{push_number, write_rows};

use super::{Binding, PlanOutput, QueryRecord};
use crate::tree_file::json_writer::{push_string, write_head, write_member};

#[derive(Serialize)]
struct Entry<'a> {
    id: usize,
    kind: &'static str,
    #[serde(flatten)]
    record: &'a QueryRecord,
}

pub(super) fn write(view: &PlanOutput, out: &mut dyn Write) -> io::Result<()> {
    let format = if view.plan.has_parts() { super::FORMAT_WITH_PARTS } else { 1 };
    let is_asked = view.jobs.iter().any(|job| !job.requirements.is_empty());
    let format = if is_asked { crate::tree_file::FORMAT_WITH_REQUIREMENTS } else { format };
    write_head(out, format, view.nodes(), view.strategy, view.options)?;
    write_member(out, "valid", view.report.is_valid())?;
    write_member(out, "violations", view.report.violations())?;
    write_member(out, "metrics", view.metrics)?;
    write!(out, "  \"queries\": [")?;
    for (id, record) in view.records.iter().enumerate() {
        let entry = serde_json::to_string(&Entry { id, kind: "sql", record })?;
        write!(out, "{}\n    {entry}", if id > 0 { "," } else { "" })?;
    }
    writeln!(out, "\n  ],\n  \"operators\": [")?;

    let (plan, count) = (view.plan, view.plan.operators().len());
    let endings: Vec<String> = plan.roles.iter().map(|role| ending(view, role)).collect();
    write_rows(out, count, |row, number| {
        let (operator, mut digits) = (plan.operators()[number], itoa::Buffer::new());
        let kind = plan.role(number).kind.name();
        row.extend(["    {\"id\":", digits.format(number), ",\"kind\":\"", kind, "\",\"node\":"]);
        push_string(row, view.scenario.topology.id(operator.node));
        row.push_str(",\"inputs\":[");
        for (position, &input) in plan.inputs(number).iter().enumerate() {
            row.extend([if position > 0 { "," } else { "" }, digits.format(input)]);
        }
        row.push_str("],\"rate\":");
        push_number(row, view.flows.rate[number]);
        row.extend([",\"replica\":", digits.format(operator.replica)]);
        row.push_str(&endings[operator.role as usize]);
        row.push_str(if number + 1 == count { "\n" } else { ",\n" });
    })?;
    out.write_all(b"  ]\n}\n")
}

/// The keys that all operators of a role have in common.
fn ending(view: &PlanOutput, role: &Role) -> String {
    let list = |part: fn(&Duty) -> u32| {
        role.duties.iter().map(|duty| part(duty).to_string()).collect::<Vec<_>>().join(",")
    };
    format!(
        ",\"copy\":{},\"queries\":[{}],\"steps\":[{}]{}{}{}}}",
        role.copy,
        list(|duty| duty.job),
        list(|duty| duty.step),
        if role.part.is_whole() {
            String::new()
        } else {
            format!(",\"owns\":{}", serde_json::json!(role.part))
        },
        if role.drops_duplicates { ",\"drops_duplicates\":true" } else { "" },
        if view.binding(role) == Binding::Pinned { ",\"pinned\":true" } else { "" },
    )
}

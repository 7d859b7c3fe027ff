//! The sections of a report on plans.

use tributary_model::Violation;

use super::{Comparison, Entry, badge};
use crate::markup::{escaped, put};

pub(super) fn sections(out: &mut String, comparison: &Comparison) {
    put!(out, r#"<section class="wide policies"><h2>Side by side</h2>"#);
    put!(out, "<p>The best of the valid plans are marked. Headroom is the factor by which rates");
    put!(out, "can grow before a link fills, and “survives” the share of single failures of an");
    put!(out, "inner node or a link that lose no result.</p>");
    let titles = comparison.titles();
    put!(
        out,
        "<table><thead><tr><th>plan</th><th></th><th>{}</th></tr></thead><tbody>",
        titles.join("</th><th>")
    );
    comparison.entries.iter().for_each(|entry| row(out, entry, titles.len()));
    put!(out, "</tbody></table></section>");
    comparison.entries.iter().filter(|entry| entry.reason.is_none()).for_each(|it| plan(out, it));
}

fn row(out: &mut String, entry: &Entry, columns: usize) {
    put!(
        out,
        r#"<tr><th scope="row">{}</th><td>{}</td>"#,
        escaped(&entry.name),
        badge(entry.status)
    );
    match entry.cells() {
        Some(cells) => cells.iter().for_each(|(text, is_best)| {
            put!(out, "<td{}>{text}</td>", if *is_best { r#" class="best""# } else { "" });
        }),
        None => {
            let why = entry.reason.as_deref().unwrap_or("it does not give the queries’ results");

            put!(out, r#"<td colspan="{columns}">{}</td>"#, escaped(why));
        }
    }
    put!(out, "</tr>");
}

fn plan(out: &mut String, entry: &Entry) {
    put!(out, r#"<section class="wide"><h2>{} {}</h2>"#, escaped(&entry.name), badge(entry.status));
    let origin = entry.file.iter().map(|file| format!("read from {file}"));
    origin
        .chain(entry.remarks(Violation::to_string))
        .for_each(|remark| put!(out, "<p>{}</p>", escaped(&remark)));
    entry.poster.iter().for_each(|svg| put!(out, r#"<figure class="plan">{svg}</figure>"#));
    put!(out, "</section>");
}

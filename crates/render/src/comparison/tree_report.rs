//! The sections of a report on trees.

use std::io;

use tributary_model::Violation;

use super::{Entry, TREE_TITLES, badge, bars, distributions};
use crate::chart::colour;
use crate::markup::{escaped, put};
use crate::style::{AGGREGATOR, INK, OVERLOADED, SOURCE};

pub(super) fn sections(out: &mut String, entries: &[Entry]) -> io::Result<()> {
    ranking(out, entries);
    if let Some(chart) = distributions::chart(entries) {
        put!(out, "<figure>{}</figure>", chart.svg()?);
    }
    bars::costs(out, entries);
    trees(out, entries);
    remarks(out, entries);
    Ok(())
}

fn dot(colour: &str) -> String {
    format!(r#"<i style="background:{colour}"></i>"#)
}

fn ranking(out: &mut String, entries: &[Entry]) {
    put!(out, r#"<section class="wide ranking"><h2>Ranking</h2>"#);
    put!(out, "<p>Valid trees are ranked by mean latency. The others follow without a rank.");
    put!(out, "A delta is the tree’s figure minus the same figure of direct transmission.</p>");
    put!(out, r#"<table><thead><tr><td colspan="3"></td>"#);
    put!(out, r#"<th colspan="5" class="group">delta over direct transmission (ms)</th></tr>"#);
    put!(
        out,
        "<tr><th>#</th><th>tree</th><th></th><th>{}</th></tr>",
        TREE_TITLES.join("</th><th>")
    );
    put!(out, "</thead><tbody>");
    for entry in entries {
        let rank = entry.rank.map(|rank| rank.to_string()).unwrap_or_default();
        let (mark, name) = (dot(colour(entry.colour)), escaped(&entry.name));
        put!(out, r#"<tr{}>"#, if entry.rank.is_some() { "" } else { r#" class="invalid""# });
        put!(
            out,
            r#"<td>{rank}</td><th scope="row">{mark}{name}</th><td>{}</td>"#,
            badge(entry.status)
        );
        match entry.cells() {
            Some(cells) => put!(
                out,
                "<td>{}</td></tr>",
                cells.into_iter().map(|it| it.0).collect::<Vec<_>>().join("</td><td>")
            ),
            None => {
                let why = entry.reason.as_deref().unwrap_or("not every stream reaches the sink");
                put!(out, r#"<td colspan="{}">{}</td></tr>"#, TREE_TITLES.len(), escaped(why));
            }
        }
    }
    put!(out, "</tbody></table></section>");
}

fn trees(out: &mut String, entries: &[Entry]) {
    let portraits = || entries.iter().filter_map(|it| Some((it, it.portrait.as_ref()?)));
    if portraits().next().is_none() {
        return;
    }
    put!(out, r#"<section class="wide"><h2>The trees</h2>"#);
    if portraits().all(|(_, portrait)| portrait.map.is_none()) {
        return put!(out, "<p>The topology has no coordinates to draw them on.</p></section>");
    }
    let [source, aggregator, overloaded] = [SOURCE, AGGREGATOR, OVERLOADED].map(dot);
    put!(out, r#"<p class="key"><span style="color:{INK}">◆</span> sink {source}source"#);
    put!(
        out,
        "{aggregator}aggregator {overloaded}overloaded · A thicker link carries more sources."
    );
    put!(out, r#"</p><div class="trees">"#);
    for (entry, portrait) in portraits() {
        put!(out, "<article><h3>{} {}</h3>", escaped(&entry.name), badge(entry.status));
        put!(out, "{}</article>", portrait.map.as_deref().unwrap_or_default());
    }
    put!(out, "</div></section>");
}

fn remarks(out: &mut String, entries: &[Entry]) {
    let mut list = String::new();
    // The ranking has the reasons of those without a tree.
    for entry in entries.iter().filter(|entry| entry.reason.is_none()) {
        let origin = entry.file.iter().map(|file| format!("read from {file}"));
        let remarks: Vec<String> = origin.chain(entry.remarks(Violation::to_string)).collect();
        if !remarks.is_empty() {
            put!(list, "<dt>{} {}</dt>", escaped(&entry.name), badge(entry.status));
            remarks.iter().for_each(|remark| put!(list, "<dd>{}</dd>", escaped(remark)));
        }
    }
    if !list.is_empty() {
        put!(
            out,
            r#"<section class="wide"><h2>Violations and notes</h2><dl>{list}</dl></section>"#
        );
    }
}

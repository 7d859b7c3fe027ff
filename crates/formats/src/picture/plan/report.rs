//! A comparison of plans as one HTML page. It loads nothing and runs nothing.

use std::io::{self, Write};

use super::{PlanComparison, PlanEntry};
use crate::picture::comparison::report::{STYLE, badge};
use crate::picture::markup::{escaped, put};
use crate::picture::page::open_page;

impl PlanComparison {
    /// Writes the report. Only the entries that were drawn have a picture.
    pub fn write_report(&self, file: &mut dyn Write) -> io::Result<()> {
        let title = format!("Plans for {}", escaped(&self.topology));
        let mut out = open_page(&title, &[STYLE, include_str!("plan.css")].concat());
        put!(out, "<header><h1>{title}</h1><p>{}</p></header>", escaped(&self.setting()));
        put!(out, r#"<section class="wide policies"><h2>Side by side</h2>"#);
        put!(
            out,
            "<p>The best of the valid plans are marked. Headroom is the factor by which rates"
        );
        put!(
            out,
            "can grow before a link fills, and “survives” the share of single failures of an"
        );
        put!(out, "inner node or a link that lose no result.</p>");
        let titles = Self::titles().collect::<Vec<_>>().join("</th><th>");
        put!(out, "<table><thead><tr><th>plan</th><th></th><th>{titles}</th></tr></thead><tbody>");
        self.entries.iter().for_each(|entry| row(&mut out, entry));
        put!(out, "</tbody></table></section>");
        self.entries
            .iter()
            .filter(|entry| entry.reason.is_none())
            .for_each(|it| plan(&mut out, it));
        put!(out, "</main>\n</body>\n</html>");
        file.write_all(out.as_bytes())
    }
}

fn row(out: &mut String, entry: &PlanEntry) {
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
            let columns = PlanComparison::titles().count();
            put!(out, r#"<td colspan="{columns}">{}</td>"#, escaped(why));
        }
    }
    put!(out, "</tr>");
}

fn plan(out: &mut String, entry: &PlanEntry) {
    put!(out, r#"<section class="wide"><h2>{} {}</h2>"#, escaped(&entry.name), badge(entry.status));
    let origin = entry.file.iter().map(|file| format!("read from {file}"));
    origin.chain(entry.remarks()).for_each(|remark| put!(out, "<p>{}</p>", escaped(&remark)));
    entry.picture.iter().for_each(|svg| put!(out, r#"<figure class="plan">{svg}</figure>"#));
    put!(out, "</section>");
}

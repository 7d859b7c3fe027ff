//! The picture of a plan with its title, key figures and legend.

use tributary_formats::{Binding, PlanOutput};
use tributary_model::wording::{count, counted};

use super::diagram::{Colours, Diagram};
use super::drawing::{DASHED, UNUSED, draw, pill, width_of};
use super::grouping::Detail;
use super::{MEASURES, QUERY_COLOURS, overview, query_colour, shortened};
use crate::markup::{escaped, label, put};
use crate::style::{FONT, INK, MUTED, OVERLOADED};
use crate::tree::poster::WIDTH;

const MARGIN: f64 = 28.0;
const LINE_HEIGHT: f64 = 22.0;

/// Parts of a picture, one below the other.
struct Sheet {
    svg: String,
    width: f64,
    height: f64,
}

impl Sheet {
    fn add(&mut self, svg: &str, left: f64, height: f64) {
        put!(self.svg, r#"<g transform="translate({left:.0} {:.0})">{svg}</g>"#, self.height);
        self.height += height;
    }

    fn add_caption(&mut self, text: &str) {
        let svg = format!(r#"<text y="12" font-size="12" fill="{MUTED}">{text}</text>"#);
        self.add(&svg, MARGIN, LINE_HEIGHT);
    }
}

pub(super) fn headline(view: &PlanOutput) -> String {
    let queries = match view.jobs.len() {
        1 => "One query".to_owned(),
        several => format!("{} queries", count(several)),
    };
    format!("{queries} on {}", counted(view.metrics.nodes, "node"))
}

/// One `<svg>` element, which is a whole file and also fits into a page.
pub fn poster(view: &PlanOutput) -> String {
    let diagram = Diagram::of(view);
    let (drawing, [wide, high]) = draw(&diagram);
    let width = WIDTH.max(wide + 2.0 * MARGIN);
    let mut sheet = Sheet { svg: String::new(), width, height: 0.0 };
    sheet.add(&heading(view), MARGIN, 148.0);
    add_legend(&mut sheet, view, &diagram);
    sheet.height += 16.0;
    sheet.add(&drawing, (width - wide) / 2.0, high + MARGIN);
    if diagram.detail == Detail::Groups
        && let Some((map, height)) = overview::draw(view, WIDTH)
    {
        sheet.add_caption("By position: the links that carry the most sources, and a sample of the others. A darker shade is more nodes, and ◆ is a sink.");
        sheet.add(&map, (width - WIDTH) / 2.0, height);
    }
    let (Sheet { svg, height, .. }, mut out) = (sheet, String::new());
    put!(
        out,
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" role="img" font-family="{FONT}" fill="{INK}">"#
    );
    put!(out, "<title>{}, by {}</title>", headline(view), escaped(view.strategy));
    put!(out, r##"<rect width="{width}" height="{height}" fill="#fff"/>{svg}</svg>"##);
    out
}

fn heading(view: &PlanOutput) -> String {
    let mut out = String::new();
    put!(out, r#"<text y="40" font-size="22" font-weight="bold">{}</text>"#, headline(view));
    let verdict = match view.report.is_valid() {
        true => "within all limits".to_owned(),
        false => format!(r#"<tspan fill="{OVERLOADED}">breaks a limit</tspan>"#),
    };
    let (strategy, operators) = (label(view.strategy), counted(view.metrics.operators, "operator"));
    put!(
        out,
        r#"<text y="63" font-size="14" fill="{MUTED}">{strategy} · {operators} · {verdict}</text>"#
    );
    for (position, measure) in MEASURES.iter().enumerate() {
        let (x, value) = (116.0 * position as f64, measure.show(view.metrics));
        put!(out, r#"<text x="{x}" y="104" font-size="18" font-weight="bold">{value}</text>"#);
        put!(
            out,
            r#"<text x="{x}" y="122" font-size="12" fill="{MUTED}">{}</text>"#,
            measure.title
        );
    }
    out
}

fn add_legend(sheet: &mut Sheet, view: &PlanOutput, diagram: &Diagram) {
    let line = |paint: &str| format!(r#"<path d="M0 8h26" {paint}/>"#);
    let route = |colour, dashes| line(&format!(r#"stroke="{colour}" stroke-width="2"{dashes}"#));
    let mut marks = vec![
        (pill(Binding::Pinned, "", 26.0), "pinned operator"),
        (pill(Binding::Unpinned, "", 26.0), "unpinned operator"),
        (pill(Binding::Forward, "", 26.0), "forward operator"),
    ];
    if diagram.cards.iter().any(|card| card.slots.is_finite()) {
        marks.push((format!(r#"<text x="6" y="12" fill="{MUTED}">1/3</text>"#), "slots taken"));
    }
    if diagram.wires.values().any(|wire| wire.lanes[1] != Colours::default()) {
        marks.push((route(INK, DASHED), "second copy"));
    }
    if diagram.wires.values().any(|wire| wire.links == 0) {
        marks.push((line(UNUSED), "unused link"));
    }
    let entry = |mark: &str, text: &str| {
        format!(r#"<g font-size="12">{mark}<text x="33" y="12">{}</text></g>"#, escaped(text))
    };
    let mut left = MARGIN;
    for (mark, text) in marks {
        sheet.add(&entry(&mark, text), left, 0.0);
        left += 44.0 + width_of(text, 12.0);
    }
    sheet.height += LINE_HEIGHT;
    for (job, number) in view.jobs.iter().take(QUERY_COLOURS.len()).zip(0..) {
        let mut text = shortened(&format!("{}: {}", job.name, job.query.sql), 140);
        while width_of(&text, 11.0) > sheet.width - 2.0 * MARGIN - 33.0 {
            text = shortened(&text, text.chars().count() - 4);
        }
        sheet.add(&entry(&route(query_colour(number), ""), &text), MARGIN, LINE_HEIGHT - 3.0);
    }
    if view.jobs.len() > QUERY_COLOURS.len() {
        sheet.add_caption("The other queries repeat these colours.");
    }
    let used = format!("{} of {} nodes", count(view.metrics.nodes_used), count(view.metrics.nodes));
    match diagram.detail {
        Detail::EveryNode => {}
        Detail::UsedNodes => sheet.add_caption(&format!("Only the {used} that the plan uses are drawn.")),
        Detail::Groups => sheet.add_caption(&format!(
            "The plan uses {used}. They are grouped by their tier and by how many links they are from the sink."
        )),
    }
}

//! The bare picture: a tree on its axes, without title or legend.

use tributary_formats::{MeasuredTree, NodeRole};
use tributary_model::Columns;
use tributary_model::wording::amount;

use super::density;
use super::frame::{Frame, LEFT};
use super::scene::Scene;
use crate::markup::{escaped, figure, label, put};
use crate::style::{AGGREGATOR, FONT, FORWARDER, IDLE, INK, LINK, OVERLOADED, SOURCE, UNUSED};

/// Up to this many nodes, each has its id beside it.
const MOST_LABELS: usize = 40;
/// More links than this would be a grey sheet.
const MOST_FAINT_LINKS: usize = 20_000;

/// A drawn tree, and what a legend needs to know about it.
pub(crate) struct Map {
    /// One `<g>`. It has no ids and no style sheet, so that several can share a document.
    pub(crate) svg: String,
    pub(crate) size: [f64; 2],
    pub(crate) scene: Scene,
    /// How many nodes the darkest shade stands for, if nodes are shading.
    pub(crate) densest: Option<usize>,
    /// Whether the network's links lie under the tree's.
    pub(crate) has_network: bool,
}

/// Draws a tree `width` pixels wide. Trees on one topology get the same axes.
pub(crate) fn bare_picture(plan: &MeasuredTree, width: f64) -> Map {
    let (frame, scene) = (
        Frame::laid_out(plan.nodes, &[plan.tree.sink().index() as u32], width),
        Scene::of(plan, width),
    );
    let mut svg = String::new();
    put!(svg, r#"<g transform="translate({LEFT} 0)" font-family="{FONT}">"#);
    frame.draw_axes(&mut svg, plan.nodes.space.axes.len());
    // An inner `<svg>` clips the links that leave the map at the date line.
    put!(svg, r#"<svg width="{}" height="{}">"#, frame.size[0], frame.size[1]);
    let densest = (!scene.has_dots).then(|| density::draw(&mut svg, plan.nodes, &frame));
    let has_network = draw_network(&mut svg, plan.nodes, &frame);
    draw_links(&mut svg, plan, &scene, &frame);
    draw_nodes(&mut svg, plan, &scene, &frame);
    draw_labels(&mut svg, plan, &frame);
    put!(svg, "</svg></g>");
    Map { svg, size: frame.outer_size(), scene, densest, has_network }
}

/// How much to enlarge marks: a small network has room for large ones.
fn boldness(plan: &MeasuredTree) -> f64 {
    (2.9 - 0.6 * (plan.nodes.ids.len() as f64).log10()).clamp(0.9, 2.2)
}

/// The attributes of a link that carries so many sources.
pub(crate) fn link_style(plan: &MeasuredTree, scene: &Scene, sources: f64) -> String {
    // Where even the busiest link carries next to nothing, thousands would be drawn at full width.
    let full = scene.busiest().max(8.0).max(plan.metrics.sources as f64 / 100.0);
    let weight = ((sources - 1.0).max(0.0) / full).sqrt();
    let width = 0.55 * boldness(plan) + 3.6 * weight;
    let opacity = (0.3 * boldness(plan) + 1.1 * weight).min(0.9);
    format!(r#"stroke-width="{width:.2}" stroke-opacity="{opacity:.2}""#)
}

/// Draws every link of the network faintly, unless it has none or too many.
fn draw_network(out: &mut String, nodes: &Columns, frame: &Frame) -> bool {
    let Some(graph) = nodes.space.graph.as_ref().filter(|it| it.edges().len() <= MOST_FAINT_LINKS)
    else {
        return false;
    };
    let once =
        graph.edges().iter().filter(|it| it.from < it.to || graph.find(it.to, it.from).is_none());
    let path: String = once
        .map(|it| frame.line([it.from, it.to].map(|end| frame.place(nodes, end as usize))))
        .collect();
    let width = if graph.edges().len() <= 1000 { 0.9 } else { 0.4 };
    put!(out, r#"<path d="{path}" fill="none" stroke="{UNUSED}" stroke-width="{width}"/>"#);
    true
}

fn draw_links(out: &mut String, plan: &MeasuredTree, scene: &Scene, frame: &Frame) {
    put!(out, r#"<g fill="none" stroke="{LINK}" stroke-linecap="round">"#);
    for &(index, sources) in scene.links.iter().rev() {
        let link = &plan.tree.links()[index];
        let path =
            frame.line([link.node, link.parent].map(|end| frame.place(plan.nodes, end.index())));
        put!(out, r#"<path d="{path}" {}/>"#, link_style(plan, scene, sources));
    }
    put!(out, "</g>");
}

fn draw_nodes(out: &mut String, plan: &MeasuredTree, scene: &Scene, frame: &Frame) {
    let dot = |out: &mut String, node: usize, radius: f64, fill: &str| {
        let ([x, y], title) = (frame.place(plan.nodes, node), tooltip(plan, node));
        put!(
            out,
            r#"<circle cx="{x:.1}" cy="{y:.1}" r="{radius:.1}" fill="{fill}">{title}</circle>"#
        );
    };
    let bold = boldness(plan);
    for node in (0..plan.nodes.ids.len()).take_while(|_| scene.has_dots) {
        match plan.role(node) {
            NodeRole::Source => dot(out, node, 2.0 * bold, SOURCE),
            NodeRole::Forwarder => dot(out, node, 2.3 * bold, FORWARDER),
            NodeRole::Idle => dot(out, node, 1.7 * bold, IDLE),
            NodeRole::Aggregator | NodeRole::Sink => {}
        }
    }
    put!(out, r##"<g stroke="#fff" stroke-width="0.8">"##);
    for &node in scene.aggregators.iter().rev() {
        let radius =
            2.6 * bold + 2.5 * (scene.sources_behind[node] / scene.busiest()).min(1.0).sqrt();
        dot(out, node, radius, if plan.is_overloaded(node) { OVERLOADED } else { AGGREGATOR });
    }
    put!(out, "</g>");
    let sink = plan.tree.sink().index();
    let fill = if plan.is_overloaded(sink) { OVERLOADED } else { INK };
    put!(out, "<g>{}{}</g>", tooltip(plan, sink), sink_mark(frame.place(plan.nodes, sink), fill));
}

pub(crate) fn sink_mark([x, y]: [f64; 2], fill: &str) -> String {
    let top = y - 11.0;
    format!(
        r##"<path d="M{x:.1} {top:.1}l11 11l-11 11l-11-11z" fill="{fill}" stroke="#fff" stroke-width="2"/>"##
    )
}

fn tooltip(plan: &MeasuredTree, node: usize) -> String {
    let (latency, load) = (plan.routes.latency_ms[node], plan.routes.received[node]);
    let facts = match plan.role(node) {
        NodeRole::Idle => "idle".to_owned(),
        NodeRole::Source => format!("{} ms", figure(latency)),
        NodeRole::Forwarder => format!("{} ms, forwards {}", figure(latency), amount(load)),
        NodeRole::Aggregator | NodeRole::Sink => {
            format!("{} ms, receives {}", figure(latency), amount(load))
        }
    };
    format!("<title>{}: {facts}</title>", escaped(plan.nodes.ids.get(node)))
}

fn draw_labels(out: &mut String, plan: &MeasuredTree, frame: &Frame) {
    if plan.nodes.ids.len() > MOST_LABELS {
        return;
    }
    let mut texts = String::new();
    let mut taken: Vec<[f64; 3]> = Vec::new();
    let sink = plan.tree.sink().index();
    for node in std::iter::once(sink).chain((0..plan.nodes.ids.len()).filter(|&node| node != sink))
    {
        let ([x, y], id) = (frame.place(plan.nodes, node), plan.nodes.ids.get(node));
        let half = 3.6 * id.chars().take(29).count() as f64 + 2.0;
        let inside = |x: f64| x.min(frame.size[0] - half).max(half);
        let spots =
            [[x, y - 14.0], [x, y + 23.0], [x + half + 12.0, y + 4.0], [x - half - 12.0, y + 4.0]];
        let is_free = |&[x, y]: &[f64; 2]| {
            taken
                .iter()
                .all(|other| (x - other[0]).abs() > half + other[2] || (y - other[1]).abs() > 13.0)
        };
        // A label with no room is left out; the tooltip still has the id.
        if let Some([x, y]) = spots.map(|[x, y]| [inside(x), y]).into_iter().find(is_free) {
            taken.push([x, y, half]);
            put!(texts, r#"<text x="{x:.1}" y="{y:.1}">{}</text>"#, label(id));
        }
    }
    // The white copy underneath keeps labels readable over links.
    let halo = r##"fill="#fff" stroke="#fff" stroke-width="3" stroke-linejoin="round" aria-hidden="true""##;
    put!(
        out,
        r#"<g font-size="12" text-anchor="middle"><g {halo}>{texts}</g><g fill="{INK}">{texts}</g></g>"#
    );
}

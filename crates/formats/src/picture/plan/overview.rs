//! A large plan on a map: where its nodes are, and the links that carry the most.

use crate::picture::frame::{Frame, LEFT};
use crate::picture::map::sink_mark;
use crate::picture::markup::put;
use crate::picture::scene::largest;
use crate::picture::{INK, LINK, density};
use crate::query_plan::QueryPlan;

/// So many of the busiest links are drawn, and as many again as a sample of all.
const BUSIEST: usize = 600;

/// The drawing and its height, if the nodes have positions.
pub(super) fn draw(view: &QueryPlan, width: f64) -> Option<(String, f64)> {
    let (nodes, links) = (view.nodes(), &view.flows.links);
    nodes.space.axes.iter().find(|axis| axis.iter().any(|value| *value != axis[0]))?;
    let (frame, mut out) = (Frame::new(nodes, width), String::new());
    put!(out, r#"<g transform="translate({LEFT} 0)">"#);
    frame.draw_axes(&mut out, nodes.space.axes.len());
    put!(out, r#"<svg width="{}" height="{}">"#, frame.size[0], frame.size[1]);
    density::draw(&mut out, nodes, &frame);
    let mut chosen = largest((0..links.len()).collect(), BUSIEST, |link| links[link].bytes_per_s);
    let most = chosen.first().map_or(0.0, |&link| links[link].bytes_per_s).max(f64::MIN_POSITIVE);
    chosen.extend((0..links.len()).step_by(links.len().div_ceil(BUSIEST).max(1)));
    chosen.sort_unstable();
    chosen.dedup();
    put!(out, r#"<g fill="none" stroke="{LINK}" stroke-opacity="0.55" stroke-linecap="round">"#);
    for link in chosen.iter().map(|&link| &links[link]) {
        let path = frame.line([link.from, link.to].map(|end| frame.place(nodes, end as usize)));
        let width = 0.5 + 1.8 * (link.bytes_per_s / most).sqrt();
        put!(out, r#"<path d="{path}" stroke-width="{width:.2}"/>"#);
    }
    put!(out, "</g>");
    let mut sinks: Vec<usize> = view.jobs.iter().map(|job| job.sink.index()).collect();
    sinks.sort_unstable();
    sinks.dedup();
    sinks.iter().for_each(|&sink| put!(out, "{}", sink_mark(frame.place(nodes, sink), INK)));
    put!(out, "</svg></g>");
    Some((out, frame.outer_size()[1]))
}

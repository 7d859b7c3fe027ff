//! A large plan on a map: where its nodes are, and the links that carry the most sources.

use tributary_formats::PlanOutput;
use tributary_model::OperatorKind;

use crate::markup::put;
use crate::style::{INK, LINK};
use crate::tree::density;
use crate::tree::frame::{Frame, LEFT};
use crate::tree::map::sink_mark;
use crate::tree::scene::largest;

/// So many of the busiest links are drawn, and as many again as a sample of all.
const BUSIEST: usize = 600;

/// The drawing and its height, if the nodes have positions.
pub(super) fn draw(view: &PlanOutput, width: f64) -> Option<(String, f64)> {
    let (nodes, links) = (view.nodes(), &view.flows.links);
    if !nodes.space.has_positions() {
        return None;
    }
    let (frame, mut out) = (Frame::new(nodes, width), String::new());
    put!(out, r#"<g transform="translate({LEFT} 0)">"#);
    frame.draw_axes(&mut out, nodes.space.axes.len());
    put!(out, r#"<svg width="{}" height="{}">"#, frame.size[0], frame.size[1]);
    density::draw(&mut out, nodes, &frame);
    let carried = sources_carried(view);
    let mut chosen = largest((0..links.len()).collect(), BUSIEST, |link| carried[link]);
    let most = chosen.first().map_or(0.0, |&link| carried[link]).max(8.0);
    chosen.extend((0..links.len()).step_by(links.len().div_ceil(BUSIEST).max(1)));
    chosen.sort_unstable();
    chosen.dedup();
    put!(out, r#"<g fill="none" stroke="{LINK}" stroke-opacity="0.55" stroke-linecap="round">"#);
    for (link, sources) in chosen.iter().map(|&link| (&links[link], carried[link])) {
        let path = frame.line([link.from, link.to].map(|end| frame.place(nodes, end as usize)));
        let width = 0.5 + 3.0 * (sources / most).sqrt();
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

/// For each used link, how many sources lie behind the streams that cross it.
fn sources_carried(view: &PlanOutput) -> Vec<f64> {
    let (plan, links) = (view.plan, &view.flows.links);
    let node = |operator: usize| plan.operators()[operator].node.index() as u32;
    let cuts = tributary_model::Cuts::of(view.jobs, plan);
    let (mut behind, mut carried) = (Vec::new(), vec![0.0; links.len()]);
    for reader in 0..plan.operators().len() {
        let mut sources = f64::from(plan.role(reader).kind == OperatorKind::Source);
        for input in plan.inputs(reader).iter().map(|&input| input as usize) {
            let sent = behind[input] * cuts.share(input, reader);
            sources += sent;
            let ends = (node(input), node(reader));
            if let Ok(link) = links.binary_search_by_key(&ends, |link| (link.from, link.to)) {
                carried[link] += sent;
            }
        }
        // Copies that meet would count their sources twice.
        behind.push(sources.min(view.metrics.sources as f64));
    }
    carried
}

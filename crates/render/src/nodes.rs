//! A network without a plan: its nodes and links on a map.

use tributary_model::wording::{count, counted};
use tributary_model::{Columns, Topology};

use crate::markup::put;
use crate::style::{FONT, INK, LINK, SOURCE};

const SIZE: [f64; 2] = [640.0, 440.0];
const MARGIN: f64 = 36.0;
/// Of more nodes, an even sample is drawn, and no links.
const MOST_DRAWN: usize = 5000;

/// One `<svg>` element. Nothing if the nodes have no positions.
pub fn node_map(topology: &Topology) -> Option<String> {
    let (space, nodes) = (&Columns::of(topology).space, topology.node_count());
    let step = nodes.div_ceil(MOST_DRAWN);
    let points: Vec<[f64; 2]> = (0..nodes).step_by(step).map(|node| space.on_map(node)).collect();
    let bounds = [0, 1].map(|axis| {
        let values = || points.iter().map(|point| point[axis]);
        (values().fold(f64::INFINITY, f64::min), values().fold(f64::NEG_INFINITY, f64::max))
    });
    let scales = [0, 1].map(|axis| (SIZE[axis] - 2.0 * MARGIN) / (bounds[axis].1 - bounds[axis].0));
    let scale = Some(scales[0].min(scales[1])).filter(|it| it.is_finite())?;
    let pixel = |point: [f64; 2]| {
        let [x, y] =
            [0, 1].map(|axis| scale * (point[axis] - bounds[axis].0.midpoint(bounds[axis].1)));
        format!("{:.1} {:.1}", SIZE[0] / 2.0 + x, SIZE[1] / 2.0 - y)
    };
    let edges = space.graph.iter().filter(|_| step == 1).flat_map(|graph| graph.edges());
    let line = |from: u32, to: u32| {
        format!("M{}L{}", pixel(points[from as usize]), pixel(points[to as usize]))
    };
    let lines: String = edges.take(10 * MOST_DRAWN).map(|edge| line(edge.from, edge.to)).collect();
    let dots: String = points.iter().map(|&point| format!("M{}h0", pixel(point))).collect();
    let sample = if step > 1 {
        format!(", of which {} are drawn", count(points.len()))
    } else {
        String::new()
    };
    let ([width, height], mut out) = (SIZE, String::new());
    put!(
        out,
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" role="img">"#
    );
    put!(out, r##"<rect width="{width}" height="{height}" fill="#fff"/>"##);
    put!(out, r#"<path d="{lines}" stroke="{LINK}" stroke-width="0.6" fill="none"/>"#);
    put!(out, r#"<path d="{dots}" stroke="{SOURCE}" stroke-width="5" stroke-linecap="round"/>"#);
    put!(
        out,
        r#"<text x="12" y="22" font-family="{FONT}" font-size="14" fill="{INK}">{}{sample}</text></svg>"#,
        counted(nodes, "node")
    );
    Some(out)
}

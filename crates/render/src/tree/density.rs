//! Shades the map by how many nodes there are, where dots would be a blot.

use std::fmt::Write;

use tributary_model::Columns;

use super::frame::Frame;
use crate::markup::put;

const CELL_PIXELS: usize = 4;

/// From few nodes to many. All are light, so that links stay readable on top.
pub(crate) const SHADES: [&str; 8] =
    ["#e2f1ef", "#d1e9e6", "#bee0dc", "#a9d6d1", "#93cbc5", "#7cbfb8", "#65b2ab", "#4ea59e"];

/// Draws the shading, and returns how many nodes the fullest cell holds.
pub(crate) fn draw(out: &mut String, nodes: &Columns, frame: &Frame) -> usize {
    let [columns, rows] = frame.size.map(|pixels| pixels as usize / CELL_PIXELS + 1);
    let mut counts = vec![0usize; columns * rows];
    for node in 0..nodes.ids.len() {
        let [column, row] = frame.place(nodes, node).map(|pixel| pixel as usize / CELL_PIXELS);
        counts[row.min(rows - 1) * columns + column.min(columns - 1)] += 1;
    }
    let fullest = counts.iter().copied().max().unwrap_or(0);
    // The scale is logarithmic, because a city holds thousands of times what the land around it does.
    let shade = |&count: &usize| {
        let share = (count as f64).ln() / (fullest as f64 + 1.0).ln();
        (count > 0).then_some((share * SHADES.len() as f64) as usize)
    };
    let mut paths = SHADES.map(|_| String::new());
    for (row, counts) in counts.chunks(columns).enumerate() {
        let mut column = 0;
        for run in counts.chunk_by(|a, b| shade(a) == shade(b)) {
            if let Some(path) = shade(&run[0]).and_then(|shade| paths.get_mut(shade)) {
                let _ = write!(path, "M{column} {row}h{0}v1h-{0}z", run.len());
            }
            column += run.len();
        }
    }
    put!(out, r#"<g transform="scale({CELL_PIXELS})" shape-rendering="crispEdges">"#);
    for (path, colour) in paths.iter().zip(SHADES).filter(|(path, _)| !path.is_empty()) {
        put!(out, r#"<path fill="{colour}" d="{path}"/>"#);
    }
    put!(out, "</g>");
    fullest
}

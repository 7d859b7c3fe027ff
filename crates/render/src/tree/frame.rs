//! The plot area: where a node is drawn, and the axes around it.

use tributary_model::Columns;

use super::layered;
use crate::markup::put;
use crate::style::{MUTED, RULE};

/// Room for the axes' labels, in pixels.
pub(crate) const LEFT: f64 = 72.0;
const RIGHT: f64 = 24.0;
const BOTTOM: f64 = 48.0;
/// Room between the outermost nodes and the frame.
const PADDING: f64 = 28.0;

/// A map of all nodes at one scale on both axes, so that lengths compare.
pub(crate) struct Frame {
    /// The plot area's width and height in pixels.
    pub(crate) size: [f64; 2],
    centre: [f64; 2],
    pixels_per_unit: f64,
    on_globe: bool,
    /// Where nodes have no positions: each one's share of the width and of the height.
    layout: Option<Vec<[f64; 2]>>,
}

impl Frame {
    /// A frame that is `width` wide with its labels, and as high as the nodes need, within reason.
    pub(crate) fn new(nodes: &Columns, width: f64) -> Self {
        let width = width - LEFT - RIGHT;
        let (mut low, mut high) = ([f64::MAX; 2], [f64::MIN; 2]);
        for point in (0..nodes.ids.len()).map(|node| nodes.space.on_map(node)) {
            low = [0, 1].map(|axis| low[axis].min(point[axis]));
            high = [0, 1].map(|axis| high[axis].max(point[axis]));
        }
        let centre = [0, 1].map(|axis| low[axis].midpoint(high[axis]));
        let mut span = [0, 1].map(|axis| high[axis] - low[axis]);
        // Ticks must stay apart in floating point, also if all nodes are in one place.
        let least = 1e-9 * centre[0].abs().max(centre[1].abs()).max(1.0);
        if span[0].max(span[1]) < least {
            span = [least.max(1.0); 2];
        }
        let wanted = (width - 2.0 * PADDING) * span[1] / span[0] + 2.0 * PADDING;
        let size = [width, wanted.clamp(0.35 * width, 0.8 * width).round()];
        let [across, up] = [0, 1].map(|axis| (size[axis] - 2.0 * PADDING) / span[axis]);
        let on_globe = nodes.space.globe_radius_ms.is_some();
        Self { size, centre, pixels_per_unit: across.min(up), on_globe, layout: None }
    }

    /// As [`new`](Self::new), but linked nodes without positions are laid out in rows from the sinks.
    pub(crate) fn laid_out(nodes: &Columns, sinks: &[u32], width: f64) -> Self {
        let frame = Self::new(nodes, width);
        let Some(graph) = nodes.space.graph.as_ref().filter(|_| !nodes.space.has_positions())
        else {
            return frame;
        };
        let (layered::Layout { points, layers }, width) =
            (layered::lay_out(graph, sinks), frame.size[0]);
        let height = ((0.11 * layers as f64).clamp(0.35, 0.8) * width).round();
        Self { size: [width, height], on_globe: false, layout: Some(points), ..frame }
    }

    /// The width and height with the labels.
    pub(crate) fn outer_size(&self) -> [f64; 2] {
        [LEFT + self.size[0] + RIGHT, self.size[1] + BOTTOM]
    }

    /// A node's pixel, from the plot area's top left.
    pub(crate) fn place(&self, nodes: &Columns, node: usize) -> [f64; 2] {
        if let Some(layout) = &self.layout {
            return [0, 1]
                .map(|axis| PADDING + layout[node][axis] * (self.size[axis] - 2.0 * PADDING));
        }
        let point = nodes.space.on_map(node);
        [0, 1].map(|axis| self.pixel(axis, point[axis]))
    }

    /// The path between two pixels: on the Earth the short way, also across the date line.
    pub(crate) fn line(&self, [[x1, y1], [x2, y2]]: [[f64; 2]; 2]) -> String {
        let girth = 360.0 * self.pixels_per_unit;
        if !self.on_globe || (x2 - x1).abs() <= girth / 2.0 {
            return format!("M{x1:.1} {y1:.1}L{x2:.1} {y2:.1}");
        }
        let turn = girth.copysign(x2 - x1);
        format!(
            "M{x1:.1} {y1:.1}L{:.1} {y2:.1}M{:.1} {y1:.1}L{x2:.1} {y2:.1}",
            x2 - turn,
            x1 + turn
        )
    }

    fn pixel(&self, axis: usize, value: f64) -> f64 {
        let offset = (value - self.centre[axis]) * self.pixels_per_unit;
        self.size[axis] / 2.0 + if axis == 0 { offset } else { -offset }
    }

    /// Round values at least 70 pixels apart, as pixel and label.
    fn ticks(&self, axis: usize) -> Vec<(f64, String)> {
        let rough = 70.0 / self.pixels_per_unit;
        let power = 10f64.powf(rough.log10().floor());
        let step =
            power * [1.0, 2.0, 5.0].into_iter().find(|it| it * power >= rough).unwrap_or(10.0);
        let decimals = (-step.log10() - 1e-6).ceil().max(0.0) as usize;
        let reach = (self.size[axis] / 2.0 - 6.0) / self.pixels_per_unit;
        let first = ((self.centre[axis] - reach) / step).ceil() as i64;
        let last = ((self.centre[axis] + reach) / step).floor() as i64;
        let exists = |value: &f64| !self.on_globe || value.abs() <= [180.0, 90.0][axis];
        let label = |value: f64| match step >= 1e5 && value != 0.0 {
            true => format!("{value:e}"),
            false => format!("{value:.decimals$}"),
        };
        let values = (first..=last).map(|tick| tick as f64 * step).filter(exists);
        values.map(|value| (self.pixel(axis, value), label(value))).collect()
    }

    /// Draws the grid and the labels, with the origin at the plot area's top left.
    pub(crate) fn draw_axes(&self, out: &mut String, dimensions: usize) {
        let [width, height] = self.size;
        put!(out, r#"<g font-size="12" fill="{MUTED}" text-anchor="middle">"#);
        let ticks = |axis| if self.layout.is_some() { Vec::new() } else { self.ticks(axis) };
        for (x, label) in ticks(0) {
            put!(out, r#"<path d="M{x:.1} 0V{height}" stroke="{RULE}"/>"#);
            put!(out, r#"<text x="{x:.1}" y="{}">{label}</text>"#, height + 18.0);
        }
        for (y, label) in ticks(1) {
            put!(out, r#"<path d="M0 {y:.1}H{width}" stroke="{RULE}"/>"#);
            put!(out, r#"<text x="-8" y="{:.1}" text-anchor="end">{label}</text>"#, y + 4.0);
        }
        let (across, up) = match dimensions {
            _ if self.layout.is_some() => (
                "nodes have no positions; each row is one link further from the sink".to_owned(),
                "",
            ),
            _ if self.on_globe => ("longitude (°)".to_owned(), "latitude (°)"),
            1 => ("x (ms)".to_owned(), ""),
            2 => ("x (ms)".to_owned(), "y (ms)"),
            _ => (format!("x (ms); the first 2 of {dimensions} dimensions are shown"), "y (ms)"),
        };
        put!(out, r#"<text x="{}" y="{}">{across}</text>"#, width / 2.0, height + 38.0);
        put!(out, r#"<text transform="translate(-54 {}) rotate(-90)">{up}</text>"#, height / 2.0);
        put!(out, r#"<rect width="{width}" height="{height}" fill="none" stroke="{RULE}"/></g>"#);
    }
}

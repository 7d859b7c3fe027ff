//! A table whose cells are darker the greater their value.

use super::{Axis, MARGIN, Spread, rounded, titled};
use crate::markup::{escaped, label, put};
use crate::style::{INK, MUTED, OVERLOADED};

const CELL: [f64; 2] = [104.0, 36.0];
const HEADER_HEIGHT: f64 = 30.0;
/// The caption needs this much, however few the columns.
const LEAST_WIDTH: f64 = 820.0;

/// One shade per power of ten, the first for values below [`LIGHTEST`].
const SHADES: [&str; 7] =
    ["#f7fbfd", "#e0eef7", "#bddbee", "#8bbfe0", "#3a7fb8", "#1f5592", "#0f2f5e"];
const LIGHTEST: f64 = 0.01;
/// From this shade on, text is white.
const FIRST_DARK: usize = 4;

/// One figure of a heat map.
#[derive(Clone, Copy, Debug)]
pub struct Cell {
    /// The median picks the shade.
    pub value: Spread,
    /// Whether the cell has a red corner.
    pub flagged: bool,
}

/// A table of shaded figures, on a logarithmic scale that is the same for every map.
#[derive(Clone, Debug)]
pub struct HeatMap {
    /// The headline.
    pub title: String,
    /// Lines of small print under it.
    pub caption: Vec<String>,
    /// The unit of the figures.
    pub unit: String,
    /// What a red corner means.
    pub flag: String,
    /// The names of the columns.
    pub columns: Vec<String>,
    /// Each row's name and cells. A cell may have no figure.
    pub rows: Vec<(String, Vec<Option<Cell>>)>,
}

impl HeatMap {
    /// Draws the map.
    pub fn svg(&self) -> String {
        let longest = self.rows.iter().map(|(name, _)| name.chars().take(29).count()).max();
        let left = MARGIN + 10.0 + 7.4 * longest.unwrap_or(0) as f64;
        let column_at = |column: usize| (left + CELL[0] * column as f64).round();
        let mut out = String::new();
        put!(out, r#"<g text-anchor="middle">"#);
        for (column, name) in self.columns.iter().enumerate() {
            let x = column_at(column) + CELL[0] / 2.0;
            put!(out, r#"<text x="{x}" y="21" font-weight="bold">{}</text>"#, label(name));
        }
        let mut y = HEADER_HEIGHT;
        for (name, cells) in &self.rows {
            let (x, baseline) = (column_at(0) - 10.0, y + 22.0);
            put!(out, r#"<text x="{x}" y="{baseline}" text-anchor="end">{}</text>"#, label(name));
            for (column, cell) in cells.iter().enumerate() {
                draw_cell(&mut out, cell.as_ref(), [column_at(column), y]);
            }
            y += CELL[1];
        }
        put!(out, "</g>");
        self.draw_legend(&mut out, [column_at(0), y + 16.0]);
        let width = (column_at(self.columns.len()) + MARGIN).max(LEAST_WIDTH);
        titled(&self.title, &self.caption, &out, [width, y + 62.0])
    }

    fn draw_legend(&self, out: &mut String, [x, y]: [f64; 2]) {
        put!(out, r#"<g transform="translate({x} {y})" font-size="12" fill="{MUTED}">"#);
        let scale = Axis::logarithmic("", LIGHTEST);
        for (step, shade) in SHADES.iter().enumerate() {
            let x = 44 * step;
            put!(out, r#"<rect x="{x}" width="44" height="12" fill="{shade}"/>"#);
            if step > 0 {
                let bound = scale.label(step as f64);
                put!(out, r#"<text x="{x}" y="27" text-anchor="middle">{bound}</text>"#);
            }
        }
        put!(out, r#"<text x="316" y="11">{}</text>{}"#, escaped(&self.unit), corner([385.0, 0.0]));
        put!(out, r#"<text x="393" y="11">{}</text></g>"#, escaped(&self.flag));
    }
}

fn corner([x, y]: [f64; 2]) -> String {
    format!(r##"<path d="M{x} {y}v13l-13-13z" fill="{OVERLOADED}" stroke="#fff"/>"##)
}

fn draw_cell(out: &mut String, cell: Option<&Cell>, [x, y]: [f64; 2]) {
    let ([width, height], centre) = (CELL.map(|pixels| pixels - 2.0), x + CELL[0] / 2.0);
    let Some(Cell { value, flagged }) = cell else {
        return put!(out, r#"<text x="{centre}" y="{}" fill="{MUTED}">–</text>"#, y + 22.0);
    };
    let step = Axis::logarithmic("", LIGHTEST).position(value.median) as usize;
    let (shade, ink) =
        (SHADES[step.min(SHADES.len() - 1)], if step >= FIRST_DARK { "#fff" } else { INK });
    put!(out, r#"<rect x="{x}" y="{y}" width="{width}" height="{height}" fill="{shade}"/>"#);
    let range = value.range(rounded);
    let (baseline, median) = (y + if range.is_some() { 15.0 } else { 22.0 }, rounded(value.median));
    put!(out, r#"<text x="{centre}" y="{baseline}" fill="{ink}">{median}</text>"#);
    if let Some(range) = range {
        put!(
            out,
            r#"<text x="{centre}" y="{}" fill="{ink}" font-size="10">{range}</text>"#,
            y + 28.0
        );
    }
    if *flagged {
        put!(out, "{}", corner([x + width, y]));
    }
}

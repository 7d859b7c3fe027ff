//! Panels of lines under one title, with one legend.

use std::io;

use super::panel::{Panel, Series, colour};
use super::{MARGIN, titled};
use crate::markup::{label, put};

const WIDTH: f64 = 1040.0;
const PANEL_HEIGHT: f64 = 380.0;
const LEGEND_LINE: f64 = 22.0;

/// Panels of lines, two to a row.
#[derive(Clone, Debug)]
pub struct LineChart {
    /// The headline.
    pub title: String,
    /// Lines of small print under it.
    pub caption: Vec<String>,
    /// The panels. Series of one name share an entry in the legend.
    pub panels: Vec<Panel>,
}

impl LineChart {
    /// Draws the chart.
    pub fn svg(&self) -> io::Result<String> {
        let (columns, mut out) = (self.panels.len().clamp(1, 2), String::new());
        let (width, mut top) = (WIDTH / columns as f64, self.draw_legend(&mut out));
        for row in self.panels.chunks(columns) {
            for (column, panel) in row.iter().enumerate() {
                put!(out, r#"<g transform="translate({} {top})">"#, width * column as f64);
                panel.draw(&mut out, [width, PANEL_HEIGHT])?;
                put!(out, "</g>");
            }
            top += PANEL_HEIGHT + 12.0;
        }
        Ok(titled(&self.title, &self.caption, &out, [WIDTH, top]))
    }

    /// Returns the legend's height.
    fn draw_legend(&self, out: &mut String) -> f64 {
        let mut listed: Vec<&Series> = Vec::new();
        for series in self.panels.iter().flat_map(|panel| &panel.series) {
            if listed.iter().all(|other| other.name != series.name) {
                listed.push(series);
            }
        }
        let (mut x, mut y) = (MARGIN, 14.0);
        for Series { name, colour: position, dashed, .. } in listed {
            let width = 54.0 + 7.0 * name.chars().take(29).count() as f64;
            if x + width > WIDTH {
                (x, y) = (MARGIN, y + LEGEND_LINE);
            }
            let (ink, dashes) = (colour(*position), if *dashed { "7 3" } else { "none" });
            put!(
                out,
                r#"<path d="M{x} {y}h27" stroke="{ink}" stroke-width="3" stroke-dasharray="{dashes}"/>"#
            );
            put!(out, r#"<text x="{}" y="{}">{}</text>"#, x + 33.0, y + 4.5, label(name));
            x += width;
        }
        y + 14.0
    }
}

//! Lines on one pair of axes, drawn by plotters.

use std::io;

use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;

use super::{Axis, Spread};
use crate::markup::{escaped, put};
use crate::style::{FONT, MUTED, RULE};

/// Plotters rounds to whole units, which makes curves ragged, so a pixel is this many of them.
const FINE: u32 = 8;
/// Room for the panel's title, in pixels.
const TITLE_HEIGHT: f64 = 30.0;
/// A series of more points than this is a curve, and has no dots.
const MOST_DOTS: usize = 20;

/// The first eight are after Okabe and Ito's palette for colour-blind readers.
const COLOURS: [&str; 14] = [
    "#0072b2", "#d55e00", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#8c6d31", "#7a8591",
    "#1b2733", "#7b3294", "#99a800", "#e7298a", "#00a6b8", "#7f1d1d",
];

type Plot<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;
type Drawn = Result<(), DrawingAreaErrorKind<io::Error>>;

/// One line.
#[derive(Clone, Debug)]
pub struct Series {
    /// Its name in the legend.
    pub name: String,
    /// A position in the palette, which repeats.
    pub colour: usize,
    /// Whether the line is dashed.
    pub dashed: bool,
    /// From left to right. The line joins the medians, and a bar shows each range.
    pub points: Vec<(f64, Spread)>,
}

/// Lines on one pair of axes.
#[derive(Clone, Debug)]
pub struct Panel {
    /// The line above it.
    pub title: String,
    /// The horizontal axis.
    pub x: Axis,
    /// The vertical axis.
    pub y: Axis,
    /// The lines. The first is drawn on top.
    pub series: Vec<Series>,
}

/// The colour at a position in the palette.
pub(crate) fn colour(position: usize) -> &'static str {
    COLOURS[position % COLOURS.len()]
}

fn rgb(hex: &str) -> RGBColor {
    let [_, red, green, blue] = u32::from_str_radix(&hex[1..], 16).unwrap_or(0).to_be_bytes();
    RGBColor(red, green, blue)
}

impl Panel {
    /// Appends the panel, with its top left corner at the origin.
    pub(super) fn draw(&self, out: &mut String, [width, height]: [f64; 2]) -> io::Result<()> {
        let (mut plot, height) = (String::new(), height - TITLE_HEIGHT);
        self.plot(&mut plot, (width as u32 * FINE, height as u32 * FINE))
            .map_err(io::Error::other)?;
        let title = escaped(&self.title);
        put!(out, r#"<text x="80" y="22" font-size="14" font-weight="bold">{title}</text>"#);
        let scale = 1.0 / f64::from(FINE);
        put!(
            out,
            r#"<g transform="translate(0 {TITLE_HEIGHT}) scale({scale})" stroke-linejoin="round">{plot}</g>"#
        );
        Ok(())
    }

    fn plot(&self, svg: &mut String, size: (u32, u32)) -> Drawn {
        let points = || self.series.iter().flat_map(|series| &series.points);
        let (across, x_ticks) = self.x.extent(points().map(|&(x, _)| x));
        let (up, y_ticks) = self.y.extent(points().flat_map(|(_, y)| [y.low, y.high]));
        let area = SVGBackend::with_string(svg, size).into_drawing_area();
        let mut plot = ChartBuilder::on(&area)
            .margin_top(4 * FINE)
            .margin_right(24 * FINE)
            .margin_left(8 * FINE)
            .x_label_area_size(44 * FINE)
            .y_label_area_size(72 * FINE)
            .build_cartesian_2d(across, up)?;
        // Plotters writes a font's size divided by 1.24.
        let text = (FONT, 15 * FINE).into_font().color(&rgb(MUTED));
        plot.configure_mesh()
            .x_labels(x_ticks)
            .y_labels(y_ticks)
            .x_label_formatter(&|&at| self.x.label(at))
            .y_label_formatter(&|&at| self.y.label(at))
            .x_desc(&self.x.name)
            .y_desc(&self.y.name)
            .label_style(text)
            .max_light_lines(0)
            .bold_line_style(rgb(RULE).stroke_width(FINE))
            .axis_style(rgb(MUTED).stroke_width(FINE))
            .set_all_tick_mark_size(4 * FINE)
            .draw()?;
        self.series.iter().rev().try_for_each(|series| self.line(&mut plot, series))?;
        area.present()
    }

    fn line(&self, plot: &mut Plot, series: &Series) -> Drawn {
        let ink = rgb(colour(series.colour));
        let at = |x: f64, y: f64| (self.x.position(x), self.y.position(y));
        let medians: Vec<_> = series.points.iter().map(|&(x, y)| at(x, y.median)).collect();
        let (path, stroke) = (medians.clone(), ink.stroke_width(2 * FINE));
        match series.dashed {
            true => plot.draw_series(DashedLineSeries::new(path, 7 * FINE, 5 * FINE, stroke))?,
            false => plot.draw_series(LineSeries::new(path, stroke))?,
        };
        let bar = |&(x, y): &(f64, Spread)| {
            PathElement::new([at(x, y.low), at(x, y.high)], ink.mix(0.4).stroke_width(5 * FINE))
        };
        plot.draw_series(series.points.iter().filter(|(_, y)| y.low < y.high).map(bar))?;
        if medians.len() <= MOST_DOTS {
            let dot = |centre| Circle::new(centre, 7 * FINE / 2, ink.filled());
            plot.draw_series(medians.into_iter().map(dot))?;
        }
        Ok(())
    }
}

//! Charts of measurements, each one `<svg>` element that is a whole file and also fits into a page.

mod axis;
mod heat_map;
mod lines;
mod panel;

use tributary_model::wording::count;

pub use self::axis::Axis;
pub use self::heat_map::{Cell, HeatMap};
pub use self::lines::LineChart;
pub(super) use self::panel::colour;
pub use self::panel::{Panel, Series};
use super::markup::{escaped, put};
use crate::style::{FONT, INK, MUTED};

/// The space at a chart's sides, in pixels.
const MARGIN: f64 = 20.0;

/// The median of repeated measurements, and their range.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spread {
    /// The least.
    pub low: f64,
    /// The median.
    pub median: f64,
    /// The greatest.
    pub high: f64,
}

impl Spread {
    /// The spread of some values, if there are any.
    pub fn of(values: impl IntoIterator<Item = f64>) -> Option<Self> {
        let mut values: Vec<f64> = values.into_iter().collect();
        values.sort_by(f64::total_cmp);
        let (&low, &high) = values.first().zip(values.last())?;
        let median = values[(values.len() - 1) / 2].midpoint(values[values.len() / 2]);
        Some(Self { low, median, high })
    }

    /// A single measurement.
    pub fn exactly(value: f64) -> Self {
        Self { low: value, median: value, high: value }
    }

    /// The range in words, unless both of its ends read the same.
    pub fn range(&self, show: fn(f64) -> String) -> Option<String> {
        let (low, high) = (show(self.low), show(self.high));
        (low != high).then(|| format!("{low}–{high}"))
    }
}

/// A measurement to two or three digits and at most four decimals, without an exponent.
pub fn rounded(value: f64) -> String {
    match value.abs() {
        ..0.00005 => "0".to_owned(),
        ..0.01 => format!("{value:.4}"),
        ..0.1 => format!("{value:.3}"),
        ..10.0 => format!("{value:.2}"),
        ..100.0 => format!("{value:.1}"),
        size => format!("{}{}", if value < 0.0 { "-" } else { "" }, count(size.round() as usize)),
    }
}

/// Puts a title and lines of caption above a drawing of this size.
fn titled(title: &str, caption: &[String], drawing: &str, [width, height]: [f64; 2]) -> String {
    let top = 46.0 + 18.0 * caption.len() as f64;
    let (height, title, mut out) = (top + height, escaped(title), String::new());
    put!(
        out,
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" height="{height}" font-family="{FONT}" font-size="13" fill="{INK}" role="img">"#
    );
    put!(out, r##"<title>{title}</title><rect width="100%" height="100%" fill="#fff"/>"##);
    put!(out, r#"<text x="{MARGIN}" y="32" font-size="17" font-weight="bold">{title}</text>"#);
    for (line, text) in caption.iter().enumerate() {
        let y = 53 + 18 * line;
        put!(out, r#"<text x="{MARGIN}" y="{y}" fill="{MUTED}">{}</text>"#, escaped(text));
    }
    put!(out, r#"<g transform="translate(0 {top})">{drawing}</g></svg>"#);
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spread_is_the_median_and_the_range() {
        let spread = Spread::of([9.0, 1.0, 2.0, 4.0]).unwrap();
        assert_eq!(spread, Spread { low: 1.0, median: 3.0, high: 9.0 });
        assert_eq!(spread.range(rounded).unwrap(), "1.00–9.00");
        assert_eq!((Spread::of([]), Spread::exactly(2.0).range(rounded)), (None, None));
    }

    #[test]
    fn figures_have_no_exponent() {
        let shown = [-1e-9, 0.00071, 0.053, 21.84, -12345.6].map(rounded);
        assert_eq!(shown, ["0", "0.0007", "0.053", "21.8", "-12,346"]);
    }
}

//! How values are spaced along an axis.

use std::ops::Range;

use tributary_model::wording::{amount, count};

/// An axis: its name and its scale.
#[derive(Clone, Debug)]
pub struct Axis {
    pub(super) name: String,
    /// Set on a logarithmic axis: the power of ten that lies one step from zero.
    least_decade: Option<f64>,
}

impl Axis {
    /// Evenly spaced, and reaching to zero.
    pub fn linear(name: &str) -> Self {
        Self { name: name.to_owned(), least_decade: None }
    }

    /// One step per power of ten. It is linear within `least` of zero, which must be a power of
    /// ten, so that zeros and negative values have a place too.
    pub fn logarithmic(name: &str, least: f64) -> Self {
        Self { name: name.to_owned(), least_decade: Some(least) }
    }

    /// Where a value lies. On a logarithmic axis the whole numbers are the powers of ten.
    pub(super) fn position(&self, value: f64) -> f64 {
        match self.least_decade {
            None => value,
            Some(least) if value.abs() <= least => value / least,
            Some(least) => (1.0 + (value.abs() / least).log10()).copysign(value),
        }
    }

    /// The positions that hold these values, and how many ticks they may have.
    pub(super) fn extent(&self, values: impl Iterator<Item = f64>) -> (Range<f64>, usize) {
        let ends = values.map(|value| self.position(value)).map(|at| (at, at));
        let (low, high) = ends.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or((0.0, 1.0));
        let (low, high, ticks) = if self.least_decade.is_some() {
            // The slack keeps rounding noise from adding a decade.
            let low = (low + 1e-3).floor();
            let high = (high - 1e-3).ceil().max(low + 1.0);
            (low, high, ((high - low) as usize + 1).min(12))
        } else {
            (low.min(0.0), if high > 0.0 { high } else { 1.0 }, 8)
        };
        let padding = 0.03 * (high - low);
        (low - padding..high + padding, ticks)
    }

    /// The label of the tick at a position.
    pub(super) fn label(&self, position: f64) -> String {
        let size = match self.least_decade {
            None => position.abs(),
            Some(_) if (position - position.round()).abs() > 1e-6 => return String::new(),
            Some(_) if position.abs() < 0.5 => 0.0,
            Some(least) => least * 10f64.powf(position.abs().round() - 1.0),
        };
        let digits = match size {
            ..1e-12 => return "0".to_owned(),
            ..1000.0 => amount(size),
            ..1e7 => count(size.round() as usize),
            _ => format!("{:e}", size.round()),
        };
        if position < 0.0 { format!("−{digits}") } else { digits }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_logarithmic_axis_has_room_for_zero_and_below() {
        let axis = Axis::logarithmic("ms", 0.001);
        let labels = [-10.0, 0.0, 0.001, 0.1, 1e4].map(|value| axis.label(axis.position(value)));
        assert_eq!(labels, ["−10", "0", "0.001", "0.1", "10,000"]);
        assert_eq!(axis.extent([0.02, 7.0].into_iter()).1, 4, "0.01, 0.1, 1 and 10");
    }
}

//! Aggregates in plain Rust, one file each. A line in the table of [`Statistic`](super::Statistic)
//! makes one available to queries.

pub(super) mod rms;

/// An aggregate of `FLOAT64` values whose state is a few numbers. It never sees NULL.
#[derive(Debug)]
pub struct Fold {
    /// The state of a group without values.
    pub start: &'static [f64],
    /// Adds a value to a state.
    pub update: fn(state: &mut [f64], value: f64),
    /// Adds another state to a state. A tree merges them in any order.
    pub merge: fn(state: &mut [f64], other: &[f64]),
    /// The result, or NULL.
    pub finish: fn(state: &[f64]) -> Option<f64>,
}

/// Each is a `static`, so its address tells it from the others.
impl PartialEq for Fold {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Fold {}

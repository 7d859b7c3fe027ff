//! What is assumed where the streams' schemas do not say.

use std::collections::BTreeMap;

use tributary_model::query::{Operation, Step};

use crate::error::{Fault, Result, WHOLE};

/// The assumptions behind a query's rates. They never change its steps.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Estimates {
    pub(crate) selectivity: Option<f64>,
    pub(crate) of_filter: BTreeMap<usize, f64>,
    pub(crate) keys: Option<f64>,
}

impl Estimates {
    /// The share of rows that a filter is taken to pass.
    pub const SELECTIVITY: f64 = 0.5;
    /// The values that a key without `distinct` is taken to have, unless its type has fewer.
    pub const KEYS: f64 = 100.0;

    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    tributary_model::setters! {
        /// Sets the share of rows, from 0 to 1, that every filter passes.
        selectivity: Some(f64),
        /// Sets how many values, at least 1, a key without `distinct` has.
        keys: Some(f64),
    }

    /// Sets that share for one filter, by its position in [`Query::steps`](crate::Query::steps).
    #[must_use]
    pub fn filter(mut self, step: usize, share: f64) -> Self {
        self.of_filter.insert(step, share);
        self
    }

    pub(crate) fn check_ranges(&self) -> Result<()> {
        let mut shares = self.selectivity.iter().chain(self.of_filter.values());
        if let Some(share) = shares.find(|share| !(0.0..=1.0).contains(*share)) {
            return Err(Fault::new(
                WHOLE,
                format!("a selectivity lies from 0 to 1, and {share} does not"),
            ));
        }
        match self.keys.filter(|count| !(1.0..=f64::MAX).contains(count)) {
            Some(count) => Err(Fault::new(
                WHOLE,
                format!("a key has at least 1 value, and finitely many, not {count}"),
            )),
            None => Ok(()),
        }
    }

    /// A selectivity for the wrong step would silently do nothing.
    pub(crate) fn check_filters(&self, steps: &[Step]) -> Result<()> {
        let is_filter = |at: &usize| {
            steps.get(*at).is_some_and(|it| matches!(it.operation, Operation::Filter(_)))
        };
        let Some(wrong) = self.of_filter.keys().find(|at| !is_filter(at)) else { return Ok(()) };
        let filters: Vec<String> =
            (0..steps.len()).filter(is_filter).map(|at| at.to_string()).collect();
        let filters = if filters.is_empty() { "none".to_owned() } else { filters.join(", ") };
        let message = format!(
            "step {wrong} is given a selectivity, but is no filter (the filters: {filters})"
        );
        Err(Fault::new(WHOLE, message))
    }
}

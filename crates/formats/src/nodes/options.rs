//! What a user can say about a node table that the table does not say itself.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tributary_model::MAX_WEIGHT;

use super::Field;
use crate::{DecimalMark, ReadError};

/// Light covers 200 km of fibre in a millisecond, and routes are about twice the great circle.
const DEFAULT_KM_PER_MS: f64 = 100.0;

/// How to read a node table. Values are checked when a table is parsed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct TableOptions {
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) columns: BTreeMap<Field, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) capacity: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) weight: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) km_per_ms: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) decimal: Option<DecimalMark>,
}

impl TableOptions {
    /// Leaves everything to the table.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads a field from the column with this name, or at this position, counted from 1.
    ///
    /// An empty name says that no column holds the field.
    #[must_use]
    pub fn column(mut self, field: Field, header: impl Into<String>) -> Self {
        self.columns.insert(field, header.into());
        self
    }

    /// The capacity of nodes that have none in the table. The default is unlimited.
    #[must_use]
    pub fn capacity(self, capacity: f64) -> Self {
        Self { capacity: Some(capacity), ..self }
    }

    /// The weight of nodes that have none in the table. The default is 1.
    #[must_use]
    pub fn weight(self, weight: f64) -> Self {
        Self { weight: Some(weight), ..self }
    }

    /// The speed that turns distances on Earth into latencies. The default is 100.
    #[must_use]
    pub fn km_per_ms(self, km_per_ms: f64) -> Self {
        Self { km_per_ms: Some(km_per_ms), ..self }
    }

    /// The table's decimal mark. By default its numbers tell.
    #[must_use]
    pub fn decimal(self, mark: DecimalMark) -> Self {
        Self { decimal: Some(mark), ..self }
    }

    /// Takes each option that is not set here from `fallback`.
    #[must_use]
    pub fn or(self, fallback: &Self) -> Self {
        // Coordinates chosen here replace degrees chosen there, and the other way round.
        let chooses = |kind: fn(Field) -> bool| self.columns.keys().any(|&field| kind(field));
        let replaced = |field: Field| {
            field.is_axis() && chooses(Field::is_degrees)
                || field.is_degrees() && chooses(Field::is_axis)
        };
        let mut columns = fallback.columns.clone();
        columns.retain(|&field, _| !replaced(field));
        columns.extend(self.columns);
        Self {
            columns,
            capacity: self.capacity.or(fallback.capacity),
            weight: self.weight.or(fallback.weight),
            km_per_ms: self.km_per_ms.or(fallback.km_per_ms),
            decimal: self.decimal.or(fallback.decimal),
        }
    }

    pub(super) fn speed_km_per_ms(&self) -> f64 {
        self.km_per_ms.unwrap_or(DEFAULT_KM_PER_MS)
    }

    pub(super) fn validate(&self) -> Result<(), ReadError> {
        for (flag, value, range, words) in [
            ("--capacity", self.capacity, 0.0..=f64::MAX, "a finite number, 0 or more"),
            ("--weight", self.weight, 0.0..=MAX_WEIGHT, "between 0 and 1e15"),
            ("--km-per-ms", self.km_per_ms, 1e-6..=1e9, "between 1e-6 and 1e9"),
        ] {
            if let Some(value) = value.filter(|value| !range.contains(value)) {
                return Err(ReadError::new(format!("{flag} must be {words}, not {value:?}")));
            }
        }
        self.columns.keys().try_for_each(|field| field.to_string().parse::<Field>().map(drop))
    }
}

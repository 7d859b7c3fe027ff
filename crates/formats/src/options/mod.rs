//! What a user can say about a node table and its latencies that the files do not say themselves.

mod context;
mod field;
mod unit;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tributary_model::{MAX_LATENCY_MS, MAX_WEIGHT, Message, Setting, message};
use tributary_text::{DecimalMark, ReadError, read_error};

pub(crate) use self::context::Context;
pub use self::field::Field;
pub use self::unit::Unit;

/// Light covers 200 km of fibre in a millisecond, and routes are about twice the great circle.
const DEFAULT_KM_PER_MS: f64 = 100.0;

/// What a file holds, where its content leaves a doubt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ReadAs {
    /// A row for each node.
    Nodes,
    /// Latencies, with a row and a column for each place.
    Matrix,
    /// Latencies, with a row for each measurement.
    Pairs,
    /// The only links that exist, with a row for each.
    Links,
}

/// How to read a node table and a latency matrix. Values are checked when a file is parsed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct TableOptions {
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) columns: BTreeMap<Field, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) capacity: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) weight: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) km_per_ms: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) decimal: Option<DecimalMark>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) read_as: Option<ReadAs>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) segment: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) unit: Option<Unit>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) real_zeros: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) site_latency_ms: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) measured_only: Option<bool>,
    /// Set by the reader when latencies come from a matrix. A plan cannot hold the matrix, so this
    /// keeps it from being judged by coordinates instead.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) measured: bool,
    /// As `measured`, for a link table. While nodes are read, it says that they need no position.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) linked: bool,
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

    /// What the file holds. By default its content tells. Beside a matrix a topology is always a
    /// node table, and this is about the matrix.
    #[must_use]
    pub fn read_as(self, content: ReadAs) -> Self {
        Self { read_as: Some(content), ..self }
    }

    /// The network segment to take from Consul's coordinates. The default one has an empty name.
    #[must_use]
    pub fn segment(self, segment: impl Into<String>) -> Self {
        Self { segment: Some(segment.into()), ..self }
    }

    /// The unit of a matrix that names none. The default is milliseconds.
    #[must_use]
    pub fn unit(self, unit: Unit) -> Self {
        Self { unit: Some(unit), ..self }
    }

    /// Whether a 0 between two places of a matrix is a latency. By default it is not measured.
    #[must_use]
    pub fn real_zeros(self, real_zeros: bool) -> Self {
        Self { real_zeros: Some(real_zeros), ..self }
    }

    /// The latency between two nodes at one site. The default is 0.
    #[must_use]
    pub fn site_latency_ms(self, site_latency_ms: f64) -> Self {
        Self { site_latency_ms: Some(site_latency_ms), ..self }
    }

    /// Whether to forbid links that were not measured. By default they are estimated.
    #[must_use]
    pub fn measured_only(self, measured_only: bool) -> Self {
        Self { measured_only: Some(measured_only), ..self }
    }

    /// Takes each option that is not set here from `fallback`.
    #[must_use]
    pub(crate) fn or(self, fallback: &Self) -> Self {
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
            read_as: self.read_as.or(fallback.read_as),
            segment: self.segment.or_else(|| fallback.segment.clone()),
            unit: self.unit.or(fallback.unit),
            real_zeros: self.real_zeros.or(fallback.real_zeros),
            site_latency_ms: self.site_latency_ms.or(fallback.site_latency_ms),
            measured_only: self.measured_only.or(fallback.measured_only),
            measured: self.measured || fallback.measured,
            linked: self.linked || fallback.linked,
        }
    }

    /// A note for the capacity and for the weight, unless the file `has` it or an option gives it.
    /// `unused` are the names of figures that could be either.
    pub(crate) fn notes_on_defaults(
        &self,
        has: impl Fn(Field) -> bool,
        unused: &[String],
    ) -> Vec<Message> {
        let limits = [
            (Field::Capacity, Setting::Capacity, self.capacity, "unlimited"),
            (Field::Weight, Setting::Weight, self.weight, "1"),
        ];
        let note = |(field, setting, _, default)| {
            let names = tributary_model::wording::listed(unused.iter().map(String::as_str));
            let hint = message!(", or {} {field}=NAME with one of {names}", Setting::Column);
            let is_open = !unused.is_empty() && !self.columns.contains_key(&field);
            let hint = if is_open { hint } else { Message::default() };
            message!("took every {field} as {default}; {} N changes that{}", setting, hint)
        };
        limits.into_iter().filter(|it| !has(it.0) && it.2.is_none()).map(note).collect()
    }

    pub(crate) fn needs_positions(&self) -> bool {
        !self.measured && !self.linked
    }

    pub(crate) fn speed_km_per_ms(&self) -> f64 {
        self.km_per_ms.unwrap_or(DEFAULT_KM_PER_MS)
    }

    pub(crate) fn validate(&self) -> Result<(), ReadError> {
        let latencies = 0.0..=MAX_LATENCY_MS;
        for (flag, value, range, words) in [
            (Setting::Capacity, self.capacity, 0.0..=f64::MAX, "a finite number, 0 or more"),
            (Setting::Weight, self.weight, 0.0..=MAX_WEIGHT, "between 0 and 1e15"),
            (Setting::KmPerMs, self.km_per_ms, 1e-6..=1e9, "between 1e-6 and 1e9"),
            (Setting::SiteLatency, self.site_latency_ms, latencies, "between 0 and 1e12"),
        ] {
            if let Some(value) = value.filter(|value| !range.contains(value)) {
                return Err(read_error(message!("{} must be {words}, not {value:?}", flag)));
            }
        }
        self.columns.keys().try_for_each(|field| field.to_string().parse::<Field>().map(drop))
    }
}

/// Refuses a column whose title looks like a misspelling of a field's.
pub(crate) fn near_miss(title: &str, field: &str) -> Message {
    let title = tributary_model::wording::quoted(title);
    message!(
        "column {title} looks like {field}; if it is, rename it or say {0} {field}={title}; \
         if not, say {0} {field}= with no name",
        Setting::Column
    )
}

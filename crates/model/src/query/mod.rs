//! A query as a tree of typed steps, before anything is placed.

mod schema;

pub use self::schema::{Column, DataType};

/// A checked and optimised query.
#[derive(Clone, Debug, PartialEq)]
pub struct Query {
    /// The text that it came from.
    pub sql: String,
    /// A tree: each step is read by one later step, and the last is the sink.
    ///
    /// Filters and projections lie below unions, and no union reads a union. So a union's reader is
    /// a join, an aggregation or the sink.
    pub steps: Vec<Step>,
    /// The sink that `INTO` names.
    pub into: Option<String>,
}

/// A logical operator.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    /// What it does.
    pub operation: Operation,
    /// The positions of the steps that it reads; for a join, left and then right.
    pub inputs: Vec<usize>,
    /// What it emits.
    pub schema: Vec<Column>,
    /// Which of those columns the rest of the query uses. The others are not sent.
    pub needed: Vec<bool>,
    /// The rows per second that it emits, over all its instances.
    pub rate: f64,
}

/// What a step does. Two steps of equal operations and equal inputs emit the same rows.
#[derive(Clone, Debug, PartialEq)]
pub enum Operation {
    /// Emits the stream at this position among the scenario's.
    Source(usize),
    /// Drops rows.
    Filter(Filter),
    /// Computes columns.
    Project(Project),
    /// Passes on the rows of all its inputs.
    Union,
    /// Pairs the rows of two inputs within windows.
    Join(Join),
    /// Sums rows up by window and key.
    Aggregate(Aggregate),
    /// Takes the result.
    Sink,
}

/// A `WHERE` or a `HAVING`.
#[derive(Clone, Debug, PartialEq)]
pub struct Filter {
    /// The share of rows that pass, from 0 to 1.
    pub selectivity: f64,
}

/// A `SELECT` list that is more than its input.
#[derive(Clone, Debug, PartialEq)]
pub struct Project {}

/// A windowed join.
#[derive(Clone, Debug, PartialEq)]
pub struct Join {}

/// A windowed aggregation.
#[derive(Clone, Debug, PartialEq)]
pub struct Aggregate {
    /// What it sends when it is split, or nothing if it cannot be, as with a median.
    pub partials: Option<Partials>,
}

/// The stream between the partial aggregates, the merges and the final aggregate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Partials {
    /// Keys × slices per second. A partial aggregate or a merge emits at most this many rows per
    /// second, and at most as many as it reads.
    pub most_rate: f64,
    /// The bytes of one row: slice, key and state.
    pub row_bytes: f64,
}

impl Step {
    /// The bytes of an emitted row, with the columns for which `is_needed` holds; at least 1.
    pub fn bytes_of(&self, is_needed: impl Fn(usize) -> bool) -> f64 {
        let sent = self.schema.iter().enumerate().filter(|&(at, _)| is_needed(at));
        sent.map(|(_, column)| f64::from(column.data_type.bytes())).sum::<f64>().max(1.0)
    }

    /// Whether it must see all rows of a window before it emits: a join or an aggregation.
    pub fn is_blocking(&self) -> bool {
        matches!(self.operation, Operation::Join(_) | Operation::Aggregate(_))
    }
}

impl Query {
    /// A step in a line of SQL, without its kind: `value > 20`, or a stream's name.
    pub fn describe(&self, step: usize) -> String {
        format!("step {step}")
    }
}

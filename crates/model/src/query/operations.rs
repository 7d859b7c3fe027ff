//! What each kind of step computes. Columns are positions, so names and aliases do not show here.

use super::{Column, DataType, Expr, State, Statistic, Window};

/// A `WHERE` or a `HAVING`.
#[derive(Clone, Debug, PartialEq)]
pub struct Filter {
    /// A row passes if this is true, and not if it is false or NULL.
    pub predicate: Expr,
    /// The share of rows that pass, from 0 to 1.
    pub selectivity: f64,
}

/// A `SELECT` list that is more than its input.
#[derive(Clone, Debug, PartialEq)]
pub struct Project {
    /// One per emitted column. Those that are not needed may read columns that were not sent.
    pub outputs: Vec<Expr>,
}

/// A join with a reference table. It emits *pairs*: the input's columns, and then the table's.
#[derive(Clone, Debug, PartialEq)]
pub struct Lookup {
    /// The table's position among the scenario's.
    pub table: usize,
    /// Whether a row without a partner is emitted too, padded with NULL.
    pub keeps_all: bool,
    /// As a join's: one expression over the input's columns, and one over the table's.
    pub keys: Vec<[Expr; 2]>,
    /// What else must be true of partners, over a pair's columns.
    pub predicate: Option<Expr>,
    /// The rows that it emits for each that it reads. It may be above 1.
    pub selectivity: f64,
}

/// A windowed join. It works on *pairs*: `start`, `end`, the left columns, the right columns.
#[derive(Clone, Debug, PartialEq)]
pub struct Join {
    /// Which rows it emits without a partner.
    pub kind: JoinKind,
    /// Partners agree in each of these: one expression over the left input's columns, and one of
    /// the same type over the right's. NULL agrees with nothing.
    pub keys: Vec<[Expr; 2]>,
    /// What else must be true of partners, over a pair's columns.
    pub predicate: Option<Expr>,
    /// Partners lie in the same window.
    pub window: Window,
    /// A column of times of the left input and one of the right; without them, ingestion time.
    pub timestamps: Option<[usize; 2]>,
    /// The columns of a pair that it emits.
    pub outputs: Vec<usize>,
}

impl Join {
    /// The type of `start` and `end` over inputs of these columns: `TIMESTAMP` if both times are.
    pub fn bound_type(&self, inputs: [&[Column]; 2]) -> DataType {
        let time = |side: usize| self.timestamps.map(|at| inputs[side][at[side]].data_type);
        Window::bound_type(time(0).filter(|_| time(0) == time(1)))
    }
}

/// Whose rows a join emits, padded with NULL, in each window where they have no partner.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JoinKind {
    /// Nobody's.
    Inner,
    /// The left input's.
    Left,
    /// The right input's.
    Right,
    /// Both inputs'.
    Full,
}

impl JoinKind {
    /// Whether the rows of this input (0 is the left, 1 the right) are emitted without a partner.
    pub fn keeps(self, input: usize) -> bool {
        self == Self::Full || self == [Self::Left, Self::Right][input]
    }
}

/// A windowed aggregation. It works out *groups*: `start`, `end`, the keys, the calls.
///
/// A window without rows has no group, and NULL is a key like any other.
#[derive(Clone, Debug, PartialEq)]
pub struct Aggregate {
    /// Its `GROUP BY`, over the input's columns.
    pub keys: Vec<Expr>,
    /// A group's rows lie in the same window.
    pub window: Window,
    /// A column of times of the input; without one, ingestion time.
    pub timestamp: Option<usize>,
    /// What it computes per group, each once.
    pub calls: Vec<Call>,
    /// The columns of a group that it emits.
    pub outputs: Vec<usize>,
    /// What it sends when it is split, or nothing if it cannot be, as with a median.
    pub partials: Option<Partials>,
}

/// The stream between the partial aggregates, the merges and the final aggregate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Partials {
    /// Keys × slices per second. A partial aggregate or a merge emits at most this many rows per
    /// second, and at most as many as it reads.
    pub most_rate: f64,
    /// The bytes of one row: slice, key and state. For a state that grows, this is its size at the
    /// root of a tree, where it is largest.
    pub row_bytes: f64,
}

impl Aggregate {
    /// Whether the size of a partial aggregate depends on the rows behind it.
    pub fn has_growing_state(&self) -> bool {
        self.calls.iter().any(|call| call.statistic.state().grows())
    }

    /// The bytes of a partial aggregate that stands for so many rows; nothing if there are none.
    pub fn partial_bytes(&self, rows: f64) -> Option<f64> {
        const SLICE_BYTES: f64 = 8.0;
        let keys: f64 = self.keys.iter().map(|key| f64::from(key.data_type.bytes())).sum();
        let state = |(at, call): (usize, &Call)| {
            let state = call.statistic.state();
            let shares = |it: &Call| it.statistic.state() == state && it.argument == call.argument;
            if matches!(state, State::Moments | State::Quantiles)
                && self.calls[..at].iter().any(shares)
            {
                return Some(0.0);
            }
            let argument = call.argument.as_ref().map_or(DataType::UInt64, |it| it.data_type);
            state.bytes(argument, rows.min(call.distinct).max(1.0))
        };
        Some(SLICE_BYTES + keys + self.calls.iter().enumerate().map(state).sum::<Option<f64>>()?)
    }
}

/// An aggregate function with its argument. It skips NULL; of no values, all but a count are NULL.
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    /// What it computes.
    pub statistic: Statistic,
    /// Over the input's columns, and NULL where a `FILTER` fails. `COUNT(*)` has none.
    pub argument: Option<Expr>,
    /// Of a percentile, from 0 to 1.
    pub fraction: Option<f64>,
    /// At most how many values the argument is taken to have, where the state's size depends on it.
    pub distinct: f64,
}

impl Call {
    /// The type of its result.
    pub fn data_type(&self) -> DataType {
        let of_argument = self.argument.as_ref().map(|argument| argument.data_type);
        self.statistic.signature().result.or(of_argument).unwrap_or(DataType::UInt64)
    }

    /// Whether its result can be NULL on rows of these columns.
    pub fn is_nullable(&self, input: &[Column]) -> bool {
        match self.statistic {
            Statistic::Stddev | Statistic::Variance | Statistic::ApproxPercentile => true,
            other if matches!(other.state(), State::Numbers(_)) => true,
            other => !other.is_count() && self.argument.iter().any(|it| it.is_nullable(input)),
        }
    }
}

//! What each kind of step computes. Columns are positions, so names and aliases do not show here.

use super::{Column, DataType, Expr, Window};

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
    /// An integer column of the left input and one of the right; without them, ingestion time.
    pub timestamps: Option<[usize; 2]>,
    /// The columns of a pair that it emits.
    pub outputs: Vec<usize>,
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
    /// An integer column of the input; without one, ingestion time.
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
    /// The bytes of one row: slice, key and state.
    pub row_bytes: f64,
}

/// An aggregate function with its argument. It skips NULL; of no values, all but a count are NULL.
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    /// What it computes.
    pub statistic: Statistic,
    /// Over the input's columns, and of the result's type except for a count. `COUNT(*)` has none.
    pub argument: Option<Expr>,
}

impl Call {
    /// The type of its result.
    pub fn data_type(&self) -> DataType {
        let argument = self.argument.as_ref().filter(|_| self.statistic != Statistic::Count);
        argument.map_or(DataType::UInt64, |argument| argument.data_type)
    }

    /// Whether its result can be NULL on rows of these columns.
    pub fn is_nullable(&self, input: &[Column]) -> bool {
        self.statistic != Statistic::Count && self.argument.iter().any(|it| it.is_nullable(input))
    }
}

/// An aggregate function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Statistic {
    Count,
    Sum,
    Min,
    Max,
    Avg,
    Median,
}

impl Statistic {
    /// Each, with its name.
    pub const ALL: [(Self, &str); 6] = [
        (Self::Count, "COUNT"),
        (Self::Sum, "SUM"),
        (Self::Min, "MIN"),
        (Self::Max, "MAX"),
        (Self::Avg, "AVG"),
        (Self::Median, "MEDIAN"),
    ];

    /// Its name, in capitals.
    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].1
    }
}

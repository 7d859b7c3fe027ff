//! A query as a tree of typed steps, before anything is placed.

mod describe;
mod expr;
mod folds;
mod functions;
mod operations;
mod roles;
mod schema;
mod sharing;
mod window;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

pub use self::expr::{Expr, Op, Value};
pub use self::folds::Fold;
pub use self::functions::{
    Binding, Function, Parameter, Signature, State, Statistic, TIME_PARTS, TIME_UNITS,
};
pub use self::operations::{Aggregate, Call, Filter, Join, JoinKind, Lookup, Partials, Project};
pub use self::roles::ColumnRole;
pub use self::schema::{Column, DataType};
pub use self::sharing::{Reading, can_share, have_equal_steps};
pub use self::window::Window;

/// A checked and optimised query.
#[derive(Clone, Debug, PartialEq)]
pub struct Query {
    /// The text that it came from.
    pub sql: String,
    /// A tree: each step is read by one later step, and the last is the sink.
    ///
    /// Filters, projections and lookups lie below unions, and no union reads a union. So a union's reader is
    /// a join, an aggregation or the sink.
    pub steps: Vec<Step>,
    /// The sink that `INTO` names.
    pub into: Option<String>,
    /// The bytes of `sql` that name the sink; without `INTO`, the empty range where it would go.
    pub into_span: Range<usize>,
    /// The names of the streams that it reads, by their position among the scenario's.
    pub stream_names: BTreeMap<usize, String>,
    /// The same for the tables that it joins.
    pub table_names: BTreeMap<usize, String>,
    /// What the rates assume, a sentence each.
    pub notes: Vec<String>,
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
    /// Pairs each row with those of a reference table. It is placed as a filter is.
    Lookup(Lookup),
    /// Passes on the rows of all its inputs.
    Union,
    /// Pairs the rows of two inputs within windows.
    Join(Join),
    /// Sums rows up by window and key.
    Aggregate(Aggregate),
    /// Takes the result. Its step has the names of the result's columns.
    Sink,
}

impl Query {
    /// Each step that reads a stream, with that stream's position among the scenario's.
    pub fn sources(&self) -> impl Iterator<Item = (usize, usize)> {
        self.steps.iter().enumerate().filter_map(|(at, step)| match step.operation {
            Operation::Source(stream) => Some((at, stream)),
            _ => None,
        })
    }

    /// At most how many values the key of a join or an aggregation takes, as far as the schemas say.
    pub fn key_values(&self, step: usize) -> f64 {
        let of = |side: usize, key: &Expr| {
            let input = &self.steps[self.steps[step].inputs[side]].schema;
            key.columns().map(|at| input[at].distinct.unwrap_or(f64::INFINITY)).product::<f64>()
        };
        match &self.steps[step].operation {
            Operation::Aggregate(it) => it.keys.iter().map(|key| of(0, key)).product(),
            Operation::Join(it) => {
                it.keys.iter().map(|[left, right]| of(0, left).max(of(1, right))).product()
            }
            _ => 1.0,
        }
    }

    /// The streams that a step draws on.
    pub fn streams_below(&self, step: usize) -> BTreeSet<usize> {
        let below = self.below(step);
        self.sources().filter(|it| below.contains(&it.0)).map(|it| it.1).collect()
    }

    /// A step, and all that it draws on.
    pub fn below(&self, step: usize) -> Vec<usize> {
        let inputs = self.steps[step].inputs.iter().flat_map(|&input| self.below(input));
        inputs.chain([step]).collect()
    }
}

impl Operation {
    /// Its window, and for each input its column of times.
    pub fn window(&self) -> Option<(Window, [Option<usize>; 2])> {
        match self {
            Self::Aggregate(it) => Some((it.window, [it.timestamp; 2])),
            Self::Join(it) => Some((it.window, it.timestamps.map_or([None; 2], |it| it.map(Some)))),
            _ => None,
        }
    }

    /// For one that works row by row, how many rows it emits for each that it reads.
    pub fn selectivity(&self) -> Option<f64> {
        match self {
            Self::Filter(Filter { selectivity, .. }) | Self::Lookup(Lookup { selectivity, .. }) => {
                Some(*selectivity)
            }
            Self::Project(_) => Some(1.0),
            _ => None,
        }
    }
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

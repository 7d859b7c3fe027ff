//! An aggregation's calls as states that can be merged, and the results as functions of those.
//!
//! A count is a sum of ones, and a mean a sum over a count. So calls share states, and a state is
//! one column. Calls whose result nothing reads have none.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Float64Array, RecordBatch, UInt64Array};
use arrow::compute::{binary, cast};
use arrow::datatypes::{DataType as ArrowType, Field, Float64Type, Schema, UInt64Type};
use datafusion_expr::AggregateUDF;
use datafusion_functions_aggregate::min_max::{max_udaf, min_udaf};
use datafusion_functions_aggregate::sum::sum_udaf;
use datafusion_physical_expr::aggregate::{AggregateExprBuilder, AggregateFunctionExpr};
use datafusion_physical_expr::expressions::col;
use tributary_model::query::{
    Aggregate, Call, Column, DataType, Expr, Op, Statistic, Value, Window,
};

use super::median::medians;
use crate::block::Block;
use crate::column::arrow_type;
use crate::error::Result;
use crate::keys::{Encoding, Keys};
use crate::scalar::{self, Formula};
use crate::shape::Shape;

/// What is kept for each group.
pub(super) enum State {
    /// A sum, a minimum or a maximum, of its argument's type.
    Fold(Box<AggregateFunctionExpr>),
    /// All values.
    Values,
}

impl State {
    fn new(statistic: Statistic, data_type: DataType) -> Result<Self> {
        let function: Arc<AggregateUDF> = match statistic {
            Statistic::Median => return Ok(Self::Values),
            Statistic::Min => min_udaf(),
            Statistic::Max => max_udaf(),
            Statistic::Count | Statistic::Sum | Statistic::Avg => sum_udaf(),
        };
        let schema = Arc::new(Schema::new(vec![Field::new("value", arrow_type(data_type), true)]));
        let fold = AggregateExprBuilder::new(function, vec![col("value", &schema)?]);
        Ok(Self::Fold(Box::new(fold.schema(schema).alias(statistic.name()).build()?)))
    }

    pub(super) fn is_text(&self) -> bool {
        matches!(self, Self::Fold(fold) if *fold.field().data_type() == ArrowType::Utf8)
    }
}

/// A column of the result. The numbers are positions among the keys and states.
enum Output {
    Start,
    End,
    Same(usize),
    /// DataFusion has no grouped minimum of truths, so they are kept as numbers.
    Truth(usize),
    Mean {
        sum: usize,
        count: usize,
    },
    Median(usize),
}

pub(super) struct Recipe {
    pub(super) encoding: Encoding,
    pub(super) states: Vec<State>,
    /// The keys, and then what each state is fed.
    formulas: Vec<Formula>,
    types: Vec<ArrowType>,
    outputs: Vec<Output>,
    size_ms: u64,
}

impl Recipe {
    /// For those of the step's columns that are `sent`.
    pub(super) fn new(aggregate: &Aggregate, input: &[Column], sent: &[usize]) -> Result<Self> {
        let keys = &aggregate.keys;
        let mut wanted = Wanted { first: keys.len(), states: Vec::new(), input };
        let output = |&at: &usize| match aggregate.outputs[at].checked_sub(Window::BOUNDS.len()) {
            None if aggregate.outputs[at] == 0 => Output::Start,
            None => Output::End,
            Some(key) if key < keys.len() => Output::Same(key),
            Some(after) => wanted.output(&aggregate.calls[after - keys.len()]),
        };
        let outputs = sent.iter().map(output).collect();
        let fed = || wanted.states.iter();
        let exprs = keys.iter().chain(fed().map(|(_, argument)| argument));
        let types: Vec<_> = exprs.map(|expr| arrow_type(expr.data_type)).collect();
        let arguments = fed().map(|(statistic, argument)| match statistic {
            Statistic::Sum => Formula::new(argument),
            _ => Formula::comparable(argument),
        });
        let states = fed().map(|(statistic, argument)| State::new(*statistic, argument.data_type));
        Ok(Self {
            encoding: Encoding::new(&types[..keys.len()])?,
            states: states.collect::<Result<_>>()?,
            formulas: keys
                .iter()
                .map(Formula::comparable)
                .chain(arguments)
                .collect::<Result<_>>()?,
            types,
            outputs,
            size_ms: aggregate.window.size_ms,
        })
    }

    /// Of partial aggregates, which have no median.
    pub(super) fn shape(&self) -> Shape {
        Shape::new(self.types.iter().cloned())
    }

    /// The keys, and then what each state is fed.
    pub(super) fn evaluate(&self, batch: &RecordBatch) -> Result<Block> {
        scalar::evaluate_all(&self.formulas, batch)
    }

    /// The keys, and the columns after them.
    pub(super) fn split<'a>(&self, block: &'a Block) -> Result<(Keys, &'a [ArrayRef])> {
        let (keys, rest) = block.columns.split_at(self.types.len() - self.states.len());
        Ok((self.encoding.encode(keys)?, rest))
    }

    /// The columns that are sent, from keys and states and the ends of their windows.
    pub(super) fn results(&self, groups: &Block, ends: &UInt64Array) -> Result<Block> {
        let from = &groups.columns;
        let column = |output: &Output| -> Result<ArrayRef> {
            Ok(match *output {
                Output::Start => Arc::new(ends.unary::<_, UInt64Type>(|end| end - self.size_ms)),
                Output::End => Arc::new(ends.clone()),
                Output::Same(at) => from[at].clone(),
                Output::Truth(at) => cast(&from[at], &ArrowType::Boolean)?,
                Output::Mean { sum, count } => Arc::new(means(&from[sum], &from[count])?),
                Output::Median(at) => Arc::new(medians(&from[at])),
            })
        };
        let columns = self.outputs.iter().map(column).collect::<Result<_>>()?;
        Ok(Block { len: groups.len, columns })
    }
}

fn means(sums: &ArrayRef, counts: &ArrayRef) -> Result<Float64Array> {
    let (sums, counts) = (sums.as_primitive::<Float64Type>(), counts.as_primitive::<UInt64Type>());
    Ok(binary(sums, counts, |sum, count| sum / count as f64)?)
}

/// The states that the calls so far need, each once.
struct Wanted<'a> {
    /// The position of the first, which is after the keys.
    first: usize,
    states: Vec<(Statistic, Expr)>,
    input: &'a [Column],
}

impl Wanted<'_> {
    fn output(&mut self, call: &Call) -> Output {
        let Some(argument) = &call.argument else { return Output::Same(self.count(None)) };
        match call.statistic {
            Statistic::Count => Output::Same(self.count(Some(argument))),
            Statistic::Avg => Output::Mean {
                sum: self.state(Statistic::Sum, argument.clone()),
                count: self.count(Some(argument)),
            },
            Statistic::Median => Output::Median(self.state(Statistic::Median, argument.clone())),
            extreme if argument.data_type == DataType::Boolean => {
                let number = Expr::new(Op::Cast, vec![argument.clone()], DataType::UInt8);
                Output::Truth(self.state(extreme, number))
            }
            other => Output::Same(self.state(other, argument.clone())),
        }
    }

    fn count(&mut self, argument: Option<&Expr>) -> usize {
        let ones = match argument.filter(|it| it.is_nullable(self.input)) {
            Some(argument) => {
                let is_null = Expr::new(Op::IsNull, vec![argument.clone()], DataType::Boolean);
                let counts = Expr::new(Op::Not, vec![is_null], DataType::Boolean);
                Expr::new(Op::Cast, vec![counts], DataType::UInt64)
            }
            None => Expr::literal(Value::Integer(1), DataType::UInt64),
        };
        self.state(Statistic::Sum, ones)
    }

    fn state(&mut self, statistic: Statistic, argument: Expr) -> usize {
        let state = (statistic, argument);
        let at = self.states.iter().position(|it| *it == state).unwrap_or_else(|| {
            self.states.push(state);
            self.states.len() - 1
        });
        self.first + at
    }
}

//! An aggregation's calls as states that can be merged, and the results as functions of those.
//!
//! A count is a sum of ones, a mean a sum over a count, and all percentiles of a value come from one
//! sketch. So calls share states. Calls whose result nothing reads have none.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Float64Array, RecordBatch, UInt64Array};
use arrow::compute::{binary, cast};
use arrow::datatypes::{DataType as ArrowType, Float64Type, UInt64Type};
use tributary_model::query::{
    self, Aggregate, Call, Column, DataType, Expr, Fold, Op, Statistic, Value, Window,
};

use super::accumulator::{Kind, State};
use super::folds;
use super::median::medians;
use super::sketches::{cardinalities, percentiles, set_sizes};
use crate::block::Block;
use crate::column::{self, arrow_type};
use crate::error::Result;
use crate::keys::{Encoding, Keys};
use crate::scalar::Formula;
use crate::shape::Shape;
use crate::slices::start_of;

const SUM: Kind = Kind::Bound("sum");
/// Its columns are a count, a mean, and the sum of the squared deviations from that.
const MOMENTS: Kind = Kind::Bound("var_pop");

/// A column of the result. The numbers are positions among the columns of the keys and states.
enum Output {
    Start(ArrowType),
    End(ArrowType),
    Same(usize),
    /// DataFusion has no grouped minimum of truths, so they are kept as numbers.
    Truth(usize),
    Mean {
        sum: usize,
        count: usize,
    },
    Numbers(usize, &'static Fold),
    Median(usize),
    Spread(usize, Statistic),
    Percentile(usize, f64),
    Cardinality(usize),
    SetSize(usize),
}

pub(super) struct Recipe {
    pub(super) encoding: Encoding,
    pub(super) states: Vec<State>,
    keys: Vec<ArrowType>,
    /// The keys, and then what each state is fed. None stands for the rows' times.
    formulas: Vec<Option<Formula>>,
    outputs: Vec<Output>,
    pub(super) window: Window,
    /// What its keys are made of, and its states.
    made_of: (Vec<Expr>, Vec<(Kind, Expr)>),
}

impl Recipe {
    /// For those of the step's columns that `output` sends.
    pub(super) fn new(aggregate: &Aggregate, input: &[Column], output: &Shape) -> Result<Self> {
        let keys = &aggregate.keys;
        let mut wanted = Wanted { width: keys.len(), states: Vec::new(), input };
        let output_at = |&at: &usize| match aggregate.outputs[at].checked_sub(Window::BOUNDS.len())
        {
            None if aggregate.outputs[at] == 0 => Ok(Output::Start(output.data_type(at).clone())),
            None => Ok(Output::End(output.data_type(at).clone())),
            Some(key) if key < keys.len() => Ok(Output::Same(key)),
            Some(after) => wanted.output(&aggregate.calls[after - keys.len()]),
        };
        let outputs = output.sent().iter().map(output_at).collect::<Result<_>>()?;
        Self::of_states(keys, wanted, outputs, aggregate.window)
    }

    /// One with the states of several that have the same keys, and the columns of it that each has.
    pub(super) fn for_all(recipes: &[&Self], window: Window) -> Result<(Self, Vec<Vec<usize>>)> {
        let keys = &recipes[0].made_of.0;
        let (mut wanted, mut picks) =
            (Wanted { width: keys.len(), states: Vec::new(), input: &[] }, Vec::new());
        for recipe in recipes {
            let mut columns = Vec::from_iter(0..keys.len());
            for ((kind, argument), state) in recipe.made_of.1.iter().zip(&recipe.states) {
                let first = wanted.state(*kind, argument)?;
                columns.extend(first..first + state.types.len());
            }
            picks.push(columns);
        }
        Ok((Self::of_states(keys, wanted, Vec::new(), window)?, picks))
    }

    fn of_states(
        keys: &[Expr],
        wanted: Wanted,
        outputs: Vec<Output>,
        window: Window,
    ) -> Result<Self> {
        let mut formulas = Vec::new();
        for key in keys {
            formulas.push(Some(Formula::comparable(key)?));
        }
        for Entry { kind, argument, .. } in &wanted.states {
            let compile = if *kind == SUM { Formula::new } else { Formula::comparable };
            formulas.push(Some(compile(argument)?));
            formulas.extend(kind.is_timed().then_some(None));
        }
        let (states, fed) =
            wanted.states.into_iter().map(|it| (it.state, (it.kind, it.argument))).unzip();
        let made_of = (keys.to_vec(), fed);
        let keys: Vec<_> = keys.iter().map(|key| arrow_type(key.data_type)).collect();
        Ok(Self {
            encoding: Encoding::new(&keys)?,
            states,
            keys,
            formulas,
            outputs,
            window,
            made_of,
        })
    }

    /// Of partial aggregates, which have no median.
    pub(super) fn shape(&self) -> Shape {
        Shape::new(self.keys.iter().chain(self.states.iter().flat_map(|it| &it.types)).cloned())
    }

    /// The keys, and then what each state is fed.
    pub(super) fn evaluate(&self, batch: &RecordBatch, times: &UInt64Array) -> Result<Block> {
        let column = |formula: &Option<Formula>| match formula {
            Some(formula) => formula.evaluate(batch),
            None => Ok(Arc::new(times.clone()) as ArrayRef),
        };
        let columns = self.formulas.iter().map(column).collect::<Result<_>>()?;
        Ok(Block { len: batch.num_rows(), columns })
    }

    /// The keys, and the columns after them.
    pub(super) fn split<'a>(&self, block: &'a Block) -> Result<(Keys, &'a [ArrayRef])> {
        let (keys, rest) = block.columns.split_at(self.keys.len());
        Ok((self.encoding.encode(keys)?, rest))
    }

    /// The columns that are sent, from keys and states and the ends of their windows.
    pub(super) fn results(&self, groups: &Block, ends: &UInt64Array) -> Result<Block> {
        let from = &groups.columns;
        let column = |output: &Output| -> Result<ArrayRef> {
            Ok(match *output {
                Output::Start(ref data_type) => column::bounds(self.starts(ends), data_type),
                Output::End(ref data_type) => column::bounds(ends.clone(), data_type),
                Output::Same(at) => from[at].clone(),
                Output::Truth(at) => cast(&from[at], &ArrowType::Boolean)?,
                Output::Mean { sum, count } => Arc::new(means(&from[sum], &from[count])?),
                Output::Numbers(at, fold) => Arc::new(folds::results(fold, &from[at..])),
                Output::Median(at) => Arc::new(medians(&from[at])),
                Output::Spread(at, statistic) => Arc::new(spreads(&from[at..], statistic)),
                Output::Percentile(at, fraction) => Arc::new(percentiles(&from[at], fraction)?),
                Output::Cardinality(at) => Arc::new(cardinalities(&from[at])?),
                Output::SetSize(at) => Arc::new(set_sizes(&from[at])?),
            })
        };
        let columns = self.outputs.iter().map(column).collect::<Result<_>>()?;
        Ok(Block { len: groups.len, columns })
    }

    fn starts(&self, ends: &UInt64Array) -> UInt64Array {
        let windows = ends.values().chunk_by(|a, b| a == b);
        let starts =
            windows.flat_map(|it| std::iter::repeat_n(start_of(self.window, it[0]), it.len()));
        UInt64Array::from_iter_values(starts)
    }
}

fn means(sums: &ArrayRef, counts: &ArrayRef) -> Result<Float64Array> {
    let (sums, counts) = (sums.as_primitive::<Float64Type>(), counts.as_primitive::<UInt64Type>());
    Ok(binary(sums, counts, |sum, count| sum / count as f64)?)
}

/// Variances or standard deviations, from the columns of [`MOMENTS`].
fn spreads(moments: &[ArrayRef], statistic: Statistic) -> Float64Array {
    let counts = moments[0].as_primitive::<UInt64Type>().values();
    let squares = moments[2].as_primitive::<Float64Type>().values();
    let is_sample = matches!(statistic, Statistic::Stddev | Statistic::Variance);
    let is_root = matches!(statistic, Statistic::Stddev | Statistic::StddevPop);
    let spread = |(&count, &squares): (&u64, &f64)| {
        let variance = squares / count.checked_sub(is_sample.into()).filter(|&it| it > 0)? as f64;
        Some(if is_root { variance.sqrt() } else { variance })
    };
    counts.iter().zip(squares).map(spread).collect()
}

/// The states that the calls so far need, each once.
struct Wanted<'a> {
    /// The columns of the keys and of these states.
    width: usize,
    states: Vec<Entry>,
    input: &'a [Column],
}

struct Entry {
    kind: Kind,
    argument: Expr,
    state: State,
    first_column: usize,
}

impl Wanted<'_> {
    fn output(&mut self, call: &Call) -> Result<Output> {
        let Some(argument) = &call.argument else { return self.count(None).map(Output::Same) };
        Ok(match call.statistic.state() {
            query::State::Count => Output::Same(self.count(Some(argument))?),
            query::State::Mean => {
                Output::Mean { sum: self.state(SUM, argument)?, count: self.count(Some(argument))? }
            }
            query::State::Value(name) if argument.data_type == DataType::Boolean => {
                let number = Expr::new(Op::Cast, vec![argument.clone()], DataType::UInt8);
                Output::Truth(self.state(Kind::Bound(name), &number)?)
            }
            query::State::Value(name) => Output::Same(self.state(Kind::Bound(name), argument)?),
            query::State::Moments => Output::Spread(self.state(MOMENTS, argument)?, call.statistic),
            query::State::Numbers(fold) => {
                Output::Numbers(self.state(Kind::Numbers(fold), argument)?, fold)
            }
            query::State::Timed => {
                let is_last = call.statistic == Statistic::Last;
                Output::Same(
                    self.state(if is_last { Kind::Latest } else { Kind::Earliest }, argument)?,
                )
            }
            query::State::Quantiles => Output::Percentile(
                self.state(Kind::Quantiles, argument)?,
                call.fraction.unwrap_or(0.5),
            ),
            query::State::Cardinality => {
                Output::Cardinality(self.state(Kind::Cardinality, argument)?)
            }
            query::State::Set => Output::SetSize(self.state(Kind::Set, argument)?),
            query::State::Values => Output::Median(self.state(Kind::Values, argument)?),
        })
    }

    fn count(&mut self, argument: Option<&Expr>) -> Result<usize> {
        let ones = match argument.filter(|it| it.is_nullable(self.input)) {
            Some(argument) => {
                let is_null = Expr::new(Op::IsNull, vec![argument.clone()], DataType::Boolean);
                let counts = Expr::new(Op::Not, vec![is_null], DataType::Boolean);
                Expr::new(Op::Cast, vec![counts], DataType::UInt64)
            }
            None => Expr::literal(Value::Integer(1), DataType::UInt64),
        };
        self.state(SUM, &ones)
    }

    /// The position of its first column.
    fn state(&mut self, kind: Kind, argument: &Expr) -> Result<usize> {
        if let Some(known) =
            self.states.iter().find(|it| it.kind == kind && it.argument == *argument)
        {
            return Ok(known.first_column);
        }
        let (state, first_column) = (State::new(kind, arrow_type(argument.data_type))?, self.width);
        self.width += state.types.len();
        self.states.push(Entry { kind, argument: argument.clone(), state, first_column });
        Ok(first_column)
    }
}

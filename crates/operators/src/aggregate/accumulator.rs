//! What is kept for each group, behind one trait.

use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::{DataType as ArrowType, Field, Schema};
use datafusion_expr::{EmitTo, GroupsAccumulator};
use datafusion_functions_aggregate::min_max::{max_udaf, min_udaf};
use datafusion_functions_aggregate::sum::sum_udaf;
use datafusion_functions_aggregate::variance::var_pop_udaf;
use datafusion_physical_expr::aggregate::{AggregateExprBuilder, AggregateFunctionExpr};
use datafusion_physical_expr::expressions::col;
use tributary_model::query::Fold;

use super::folds::Folding;
use super::median::Values;
use super::sketches::{Cardinality, Quantiles, Set, Sketches};
use super::timed::Timed;
use crate::error::{Error, MAX_BYTES, Result};

/// One state of each of `count` groups. `groups` has the group of each row.
pub(super) trait Accumulator: Send {
    /// Takes the columns that the state is fed.
    fn update(&mut self, values: &[ArrayRef], groups: &[usize], count: usize) -> Result<()>;

    /// Takes what [`Self::finish`] has given elsewhere.
    fn merge(&mut self, states: &[ArrayRef], groups: &[usize], count: usize) -> Result<()>;

    /// The state's columns, with a row for each group.
    fn finish(self: Box<Self>, count: usize) -> Result<Vec<ArrayRef>>;
}

/// A kind of state.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// That of DataFusion's aggregate of this name.
    Bound(&'static str),
    Numbers(&'static Fold),
    Earliest,
    Latest,
    Quantiles,
    Cardinality,
    Set,
    Values,
}

/// A kind of state for values of one type.
pub(super) struct State {
    kind: Kind,
    argument: ArrowType,
    bound: Option<AggregateFunctionExpr>,
    /// Of its columns in a partial aggregate.
    pub(super) types: Vec<ArrowType>,
}

impl Kind {
    /// Whether it is fed each row's time after its value.
    pub(super) fn is_timed(self) -> bool {
        matches!(self, Self::Earliest | Self::Latest)
    }
}

impl State {
    pub(super) fn new(kind: Kind, argument: ArrowType) -> Result<Self> {
        let mut bound = None;
        let types = match kind {
            Kind::Bound(name) => {
                let fields = bound.insert(bind(name, &argument)?).state_fields()?;
                fields.iter().map(|field| field.data_type().clone()).collect()
            }
            Kind::Numbers(fold) => vec![ArrowType::Float64; fold.start.len()],
            Kind::Earliest | Kind::Latest => vec![argument.clone(), ArrowType::UInt64],
            Kind::Quantiles | Kind::Cardinality | Kind::Set => vec![ArrowType::Binary],
            // It is never sent.
            Kind::Values => vec![ArrowType::Null],
        };
        Ok(Self { kind, argument, bound, types })
    }

    /// How many columns it is fed.
    pub(super) fn inputs(&self) -> usize {
        1 + usize::from(self.kind.is_timed())
    }

    pub(super) fn accumulator(&self) -> Result<Box<dyn Accumulator>> {
        Ok(match (&self.bound, self.kind) {
            (Some(bound), _) => Box::new(Bound {
                inner: bound.create_groups_accumulator()?,
                is_text: self.argument == ArrowType::Utf8,
            }),
            (_, Kind::Earliest | Kind::Latest) => {
                Box::new(Timed::new(&self.argument, self.kind == Kind::Latest)?)
            }
            (_, Kind::Numbers(fold)) => Box::new(Folding { fold, states: Vec::new() }),
            (_, Kind::Quantiles) => Box::new(Sketches::<Quantiles>::default()),
            (_, Kind::Cardinality) => Box::new(Sketches::<Cardinality>::default()),
            (_, Kind::Set) => Box::new(Sketches::<Set>::default()),
            (_, Kind::Values | Kind::Bound(_)) => Box::new(Values::default()),
        })
    }
}

fn bind(name: &'static str, argument: &ArrowType) -> Result<AggregateFunctionExpr> {
    let all = [sum_udaf(), min_udaf(), max_udaf(), var_pop_udaf()];
    let function = all.into_iter().find(|function| function.name() == name);
    let function =
        function.ok_or_else(|| Error::Internal(format!("there is no aggregate {name}")))?;
    let schema = Arc::new(Schema::new(vec![Field::new("value", argument.clone(), true)]));
    let call = AggregateExprBuilder::new(function, vec![col("value", &schema)?]);
    Ok(call.schema(schema).alias(name).build()?)
}

struct Bound {
    inner: Box<dyn GroupsAccumulator>,
    is_text: bool,
}

impl Accumulator for Bound {
    fn update(&mut self, values: &[ArrayRef], groups: &[usize], count: usize) -> Result<()> {
        Ok(self.inner.update_batch(values, groups, None, count)?)
    }

    fn merge(&mut self, states: &[ArrayRef], groups: &[usize], count: usize) -> Result<()> {
        // DataFusion asserts that moments are never NULL.
        if states.len() > 1 && states.iter().any(|state| state.null_count() > 0) {
            return Err(Error::Damaged("a variance lacks a moment"));
        }
        Ok(self.inner.merge_batch(states, groups, count)?)
    }

    fn finish(mut self: Box<Self>, _: usize) -> Result<Vec<ArrayRef>> {
        // DataFusion would panic at 2 GiB of text.
        if self.is_text && self.inner.size() > MAX_BYTES {
            return Err(Error::GroupsTooLarge);
        }
        Ok(self.inner.state(EmitTo::All)?)
    }
}

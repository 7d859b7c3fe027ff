//! The operations that DataFusion has no expression for, as a node among DataFusion's expressions.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::compute::kernels::{cmp, numeric};
use arrow::compute::{and_kleene, or_kleene};
use arrow::datatypes::{DataType as ArrowType, Schema};
use datafusion_common::DataFusionError;
use datafusion_expr::{ColumnarValue, ScalarUDF};
use datafusion_physical_expr::{PhysicalExpr, PhysicalExprRef};
use tributary_model::query::{DataType, Expr, Function, Op, Value};
use tributary_model::time::{TimeParser, Zone};

use super::{bound, cast, choice, limit_text, numbers, text, times, to_array};
use crate::column::{arrow_type, text_bytes};
use crate::error::{Error, Result};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Task {
    Op(Op),
    /// Makes the floats that count as equal the same.
    Canonical,
    Bound(Arc<ScalarUDF>),
    InZone(Zone),
    /// To this unit.
    Truncate(Arc<str>, Zone),
    ReadTime(TimeParser),
}

impl Task {
    /// The constants of a function of time are read once, here.
    pub(super) fn of(expr: &Expr) -> Result<Self> {
        let Op::Call(function) = expr.op else { return Ok(Self::Op(expr.op.clone())) };
        let text = |at: usize| match expr.args.get(at).and_then(Expr::as_literal) {
            Some(Value::Text(text)) => Some(text.clone()),
            _ => None,
        };
        let zone =
            |at| text(at).map_or(Ok(Zone::UTC), |it| Zone::named(&it)).map_err(Error::Mismatch);
        Ok(match (function.signature().engine, function) {
            (Some(name), _) => Self::Bound(bound::find(name)?),
            (None, Function::Timezone) => Self::InZone(zone(0)?),
            (None, Function::DateTrunc) => Self::Truncate(text(0).unwrap_or_default(), zone(2)?),
            (None, Function::ToTimestamp) => {
                let parser = TimeParser::with_format(&text(1).unwrap_or_default(), zone(2)?);
                Self::ReadTime(parser.map_err(Error::Mismatch)?)
            }
            (None, _) => Self::Op(expr.op.clone()),
        })
    }
}

#[derive(Debug, PartialEq)]
pub(super) struct Kernel {
    task: Task,
    args: Vec<PhysicalExprRef>,
    data_type: DataType,
}

/// Each is evaluated when it is asked for, so that a long list takes the memory of two.
pub(super) struct Operands<'a> {
    args: &'a [PhysicalExprRef],
    batch: &'a RecordBatch,
}

impl Operands<'_> {
    pub(super) fn count(&self) -> usize {
        self.args.len()
    }

    pub(super) fn get(&self, at: usize) -> Result<ArrayRef> {
        let operand = to_array(self.args[at].evaluate(self.batch)?, self.batch.num_rows())?;
        limit_text(text_bytes(&operand))?;
        Ok(operand)
    }

    /// Combines them from the left.
    pub(super) fn reduce(
        &self,
        combine: impl Fn(&ArrayRef, &ArrayRef) -> Result<ArrayRef>,
    ) -> Result<ArrayRef> {
        (1..self.count()).try_fold(self.get(0)?, |so_far, at| combine(&so_far, &self.get(at)?))
    }
}

impl Kernel {
    pub(super) fn shared(
        task: Task,
        args: Vec<PhysicalExprRef>,
        data_type: DataType,
    ) -> PhysicalExprRef {
        Arc::new(Self { task, args, data_type })
    }

    fn compute(&self, args: &Operands) -> Result<ArrayRef> {
        let op = match &self.task {
            Task::Op(op) => op,
            Task::Canonical => return Ok(numbers::canonical(args.get(0)?)),
            Task::Bound(it) => return bound::invoke(it, args.args, args.batch, self.data_type),
            Task::InZone(zone) => return times::in_zone(&args.get(1)?, *zone),
            Task::Truncate(unit, zone) => return times::truncated(&args.get(1)?, unit, *zone),
            Task::ReadTime(parser) => return Ok(times::read(&args.get(0)?, parser)),
        };
        match op {
            Op::Cast => cast::cast(&args.get(0)?, self.data_type),
            Op::Negate => Ok(numeric::neg_wrapping(&args.get(0)?)?),
            Op::Divide => args.reduce(numbers::quotient),
            Op::Remainder => args.reduce(numbers::remainder),
            Op::And => choice::connect(args, and_kleene),
            Op::Or => choice::connect(args, or_kleene),
            Op::Like => args.reduce(|texts, patterns| Ok(text::like(texts, patterns))),
            Op::Case => choice::case(args),
            Op::Call(function) => call(*function, args),
            other => Err(Error::Mismatch(format!("{other:?} with {} operands", args.count()))),
        }
    }
}

fn call(function: Function, args: &Operands) -> Result<ArrayRef> {
    let of_float = |apply: fn(f64) -> f64| Ok(numbers::of_float(&args.get(0)?, apply));
    match function {
        Function::Abs => numbers::absolute(&args.get(0)?),
        Function::Round => of_float(f64::round),
        Function::Sqrt => of_float(f64::sqrt),
        Function::Pow => args.reduce(|a, b| numbers::of_floats(a, b, f64::powf)),
        Function::Least => choice::extreme(args, cmp::lt),
        Function::Greatest => choice::extreme(args, cmp::gt),
        Function::Coalesce => choice::coalesce(args),
        Function::Concat => text::concat(args),
        other => Err(Error::Mismatch(format!("{other:?} has no kernel"))),
    }
}

impl PhysicalExpr for Kernel {
    fn data_type(&self, _: &Schema) -> Result<ArrowType, DataFusionError> {
        Ok(arrow_type(self.data_type))
    }

    fn nullable(&self, _: &Schema) -> Result<bool, DataFusionError> {
        Ok(true)
    }

    fn evaluate(&self, batch: &RecordBatch) -> Result<ColumnarValue, DataFusionError> {
        let values = self.compute(&Operands { args: &self.args, batch });
        values.map(ColumnarValue::Array).map_err(|own| DataFusionError::External(Box::new(own)))
    }

    fn children(&self) -> Vec<&PhysicalExprRef> {
        self.args.iter().collect()
    }

    fn with_new_children(
        self: Arc<Self>,
        args: Vec<PhysicalExprRef>,
    ) -> Result<PhysicalExprRef, DataFusionError> {
        Ok(Self::shared(self.task.clone(), args, self.data_type))
    }

    fn fmt_sql(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl fmt::Display for Kernel {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:?}", self.task)
    }
}

// Only a literal holds a float, and it is never a kernel.
impl Eq for Kernel {}

impl Hash for Kernel {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.args, self.data_type).hash(state);
    }
}

//! Our own operations, as a node among DataFusion's expressions.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::compute::kernels::{cmp, numeric};
use arrow::compute::{and_kleene, or_kleene};
use arrow::datatypes::{DataType as ArrowType, Schema};
use datafusion_common::DataFusionError;
use datafusion_expr::ColumnarValue;
use datafusion_physical_expr::{PhysicalExpr, PhysicalExprRef};
use tributary_model::query::{DataType, Function, Op};

use super::{cast, choice, limit_text, numbers, text, to_array};
use crate::column::{arrow_type, text_bytes};
use crate::error::{Error, Result};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Task {
    Op(Op),
    /// Makes the floats that count as equal the same.
    Canonical,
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
        let Task::Op(op) = &self.task else { return Ok(numbers::canonical(args.get(0)?)) };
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
        Function::Ceil => of_float(f64::ceil),
        Function::Floor => of_float(f64::floor),
        Function::Round => of_float(f64::round),
        Function::Sqrt => of_float(f64::sqrt),
        Function::Exp => of_float(f64::exp),
        Function::Ln => of_float(f64::ln),
        Function::Log2 => of_float(f64::log2),
        Function::Log10 => of_float(f64::log10),
        Function::Sin => of_float(f64::sin),
        Function::Cos => of_float(f64::cos),
        Function::Tan => of_float(f64::tan),
        Function::Asin => of_float(f64::asin),
        Function::Acos => of_float(f64::acos),
        Function::Atan => of_float(f64::atan),
        Function::Radians => of_float(f64::to_radians),
        Function::Degrees => of_float(f64::to_degrees),
        Function::Atan2 => args.reduce(|a, b| numbers::of_floats(a, b, f64::atan2)),
        Function::Pow => args.reduce(|a, b| numbers::of_floats(a, b, f64::powf)),
        Function::Least => choice::extreme(args, cmp::lt),
        Function::Greatest => choice::extreme(args, cmp::gt),
        Function::Coalesce => choice::coalesce(args),
        Function::Concat => text::concat(args),
        Function::Lower => Ok(text::changed(&args.get(0)?, str::to_lowercase)),
        Function::Upper => Ok(text::changed(&args.get(0)?, str::to_uppercase)),
        Function::Length => Ok(text::length(&args.get(0)?)),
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

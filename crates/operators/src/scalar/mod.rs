//! Expressions. DataFusion evaluates those whose meaning it shares, and a [`Kernel`] the others.

mod bound;
mod cast;
mod choice;
mod kernel;
mod numbers;
mod text;
mod times;

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::{DataType as ArrowType, Field, Schema};
use datafusion_common::ScalarValue;
use datafusion_expr::{ColumnarValue, Operator};
use datafusion_physical_expr::PhysicalExprRef;
use datafusion_physical_expr::expressions::{
    BinaryExpr, Column, IsNullExpr, Literal, NotExpr, in_list,
};
use tributary_model::query::{DataType, Expr, Function, Op, Value};

use self::kernel::{Kernel, Task};
use crate::block::Block;
use crate::column::{self, arrow_type};
use crate::error::{Error, MAX_BYTES, Result};

/// An expression that is ready to be evaluated.
pub(crate) struct Formula {
    root: PhysicalExprRef,
    reads: Vec<(usize, ArrowType)>,
}

impl Formula {
    pub(crate) fn new(expr: &Expr) -> Result<Self> {
        Self::with(expr, compile)
    }

    /// One whose equal values have equal bits, and whose order is that of `total_cmp`.
    pub(crate) fn comparable(expr: &Expr) -> Result<Self> {
        Self::with(expr, comparable)
    }

    fn with(expr: &Expr, compile: fn(&Expr, &Schema) -> Result<PhysicalExprRef>) -> Result<Self> {
        let typed = |term: &Expr| Some((term.as_column()?, arrow_type(term.data_type)));
        let reads: BTreeMap<_, _> = expr.terms().filter_map(typed).collect();
        // Only an `IN` looks at the schema, and a query may have thousands of wide ones.
        let last = reads.keys().last().filter(|_| expr.terms().any(|term| term.op == Op::In));
        let field = |at| Field::new("", reads.get(&at).cloned().unwrap_or(ArrowType::Null), true);
        let schema = Schema::new((0..last.map_or(0, |at| at + 1)).map(field).collect::<Vec<_>>());
        Ok(Self { root: compile(expr, &schema)?, reads: reads.into_iter().collect() })
    }

    pub(crate) fn evaluate(&self, batch: &RecordBatch) -> Result<ArrayRef> {
        for (at, data_type) in &self.reads {
            column::expect(batch, *at, data_type)?;
        }
        to_array(self.root.evaluate(batch)?, batch.num_rows())
    }
}

/// A column for each formula.
pub(crate) fn evaluate_all(formulas: &[Formula], batch: &RecordBatch) -> Result<Block> {
    let columns = formulas.iter().map(|it| it.evaluate(batch)).collect::<Result<_>>()?;
    Ok(Block { len: batch.num_rows(), columns })
}

fn to_array(value: ColumnarValue, len: usize) -> Result<ArrayRef> {
    if let ColumnarValue::Scalar(ScalarValue::Utf8(Some(text))) = &value {
        limit_text(text.len().saturating_mul(len))?;
    }
    Ok(value.into_array(len)?)
}

/// Arrow panics at 2 GiB of text, and no function makes more than three times what it is given.
fn limit_text(bytes: usize) -> Result<()> {
    if bytes > MAX_BYTES { Err(Error::TextTooLarge) } else { Ok(()) }
}

fn compile(expr: &Expr, schema: &Schema) -> Result<PhysicalExprRef> {
    let operator = operator(expr);
    let compares = matches!(expr.op, Op::In | Op::Call(Function::Least | Function::Greatest))
        || (operator.is_some() && expr.data_type == DataType::Boolean);
    let operand = if compares { comparable } else { compile };
    let args = expr.args.iter().map(|arg| operand(arg, schema)).collect::<Result<Vec<_>>>()?;
    Ok(match (&expr.op, operator, &args[..]) {
        (_, Some(operator), [a, b]) => Arc::new(BinaryExpr::new(a.clone(), operator, b.clone())),
        (Op::Column(at), ..) => Arc::new(Column::new("", *at)),
        (Op::Literal(value), ..) => Arc::new(Literal::new(constant(value, expr.data_type)?)),
        (Op::Not, _, [arg]) => Arc::new(NotExpr::new(arg.clone())),
        (Op::IsNull, _, [arg]) => Arc::new(IsNullExpr::new(arg.clone())),
        (Op::In, _, [arg, list @ ..]) => {
            in_list(limited(arg.clone(), &expr.args[0]), list.to_vec(), &false, schema)?
        }
        _ => Kernel::shared(Task::of(expr)?, args, expr.data_type),
    })
}

/// DataFusion would repeat constant text for each row without a limit. A kernel has one.
fn limited(compiled: PhysicalExprRef, expr: &Expr) -> PhysicalExprRef {
    let same = Task::Op(Op::Call(Function::Coalesce));
    match expr.as_literal() {
        Some(Value::Text(_)) => Kernel::shared(same, vec![compiled], expr.data_type),
        _ => compiled,
    }
}

fn comparable(expr: &Expr, schema: &Schema) -> Result<PhysicalExprRef> {
    if let Some(&Value::Float(number)) = expr.as_literal() {
        let value = Value::Float(numbers::canonical_f64(number));
        return compile(&Expr::literal(value, expr.data_type), schema);
    }
    let plain = compile(expr, schema)?;
    Ok(match expr.data_type.is_float() {
        true => Kernel::shared(Task::Canonical, vec![plain], expr.data_type),
        false => plain,
    })
}

/// DataFusion's integers wrap around as ours do, but its integer division fails on 0.
fn operator(expr: &Expr) -> Option<Operator> {
    Some(match expr.op {
        Op::Add => Operator::Plus,
        Op::Subtract => Operator::Minus,
        Op::Multiply => Operator::Multiply,
        Op::Divide if expr.data_type.is_float() => Operator::Divide,
        Op::Remainder if expr.data_type.is_float() => Operator::Modulo,
        Op::Equal => Operator::Eq,
        Op::NotEqual => Operator::NotEq,
        Op::Less => Operator::Lt,
        Op::LessOrEqual => Operator::LtEq,
        Op::Greater => Operator::Gt,
        Op::GreaterOrEqual => Operator::GtEq,
        _ => return None,
    })
}

fn constant(value: &Value, data_type: DataType) -> Result<ScalarValue> {
    let wide = match value {
        Value::Null => ScalarValue::Null,
        Value::Boolean(truth) => (*truth).into(),
        Value::Integer(number) if *number < 0 || data_type == DataType::Timestamp => {
            (*number as i64).into()
        }
        Value::Integer(number) => (*number as u64).into(),
        Value::Float(number) => (*number).into(),
        Value::Text(text) => (&**text).into(),
    };
    Ok(wide.cast_to(&arrow_type(data_type))?)
}

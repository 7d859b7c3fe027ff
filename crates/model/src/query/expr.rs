//! Typed expressions over the columns of a row.

use std::sync::Arc;

use super::{Column, DataType, Function};

/// An expression in which every conversion is an explicit [`Op::Cast`].
///
/// None fails: integers wrap around, and what has no value is NULL. So they may run in any order.
#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    /// What it does.
    pub op: Op,
    /// Its operands, which all have one type unless `op` says otherwise.
    pub args: Vec<Expr>,
    /// The type of its value.
    pub data_type: DataType,
}

/// What an expression does. A NULL operand gives NULL, unless it says otherwise.
#[derive(Clone, Debug, PartialEq)]
pub enum Op {
    /// The column at this position.
    Column(usize),
    /// A constant that fits the expression's type.
    Literal(Value),
    /// Converts to the expression's type: floats toward zero, and to NULL what does not fit.
    Cast,
    /// `-a`
    Negate,
    /// `a + b`
    Add,
    /// `a - b`
    Subtract,
    /// `a * b`
    Multiply,
    /// `a / b`. Integers truncate toward zero, and give NULL if `b` is 0.
    Divide,
    /// `a % b`, with the sign of `a`. Integers give NULL if `b` is 0.
    Remainder,
    /// `a = b`
    Equal,
    /// `a <> b`
    NotEqual,
    /// `a < b`
    Less,
    /// `a <= b`
    LessOrEqual,
    /// `a > b`
    Greater,
    /// `a >= b`
    GreaterOrEqual,
    /// Of two or more operands: false if one is, else NULL if one is.
    And,
    /// Of two or more operands: true if one is, else NULL if one is.
    Or,
    /// `NOT a`
    Not,
    /// `a IS NULL`, which is never NULL.
    IsNull,
    /// `a IN (b, c, …)`, which means `a = b OR a = c OR …`.
    In,
    /// `a LIKE b`, where `%` is any text, `_` any character, and `\` escapes the next.
    Like,
    /// Pairs of a condition and a value, and last the value for when no condition is true.
    Case,
    /// A named function.
    Call(Function),
}

/// A constant. That of a `TIMESTAMP` is its milliseconds.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Value {
    Null,
    Boolean(bool),
    Integer(i128),
    Float(f64),
    Text(Arc<str>),
}

impl Expr {
    /// An operation on operands that already have the types it takes.
    pub fn new(op: Op, args: Vec<Self>, data_type: DataType) -> Self {
        Self { op, args, data_type }
    }

    /// The column at a position.
    pub fn column(at: usize, data_type: DataType) -> Self {
        Self::new(Op::Column(at), Vec::new(), data_type)
    }

    /// A constant.
    pub fn literal(value: Value, data_type: DataType) -> Self {
        Self::new(Op::Literal(value), Vec::new(), data_type)
    }

    /// Its position, if it is just a column.
    pub fn as_column(&self) -> Option<usize> {
        if let Op::Column(at) = self.op { Some(at) } else { None }
    }

    /// Its value, if it is just a constant.
    pub fn as_literal(&self) -> Option<&Value> {
        if let Op::Literal(value) = &self.op { Some(value) } else { None }
    }

    /// It and everything in it, each before its operands.
    pub fn terms(&self) -> impl Iterator<Item = &Self> {
        let (mut first, mut waiting) = (Some(self), Vec::new());
        std::iter::from_fn(move || {
            let term = first.take().or_else(|| waiting.pop())?;
            waiting.extend(term.args.iter().rev());
            Some(term)
        })
    }

    /// The positions of the columns that it reads, with repeats.
    pub fn columns(&self) -> impl Iterator<Item = usize> {
        self.terms().filter_map(Self::as_column)
    }

    /// Whether it can be NULL on rows of these columns.
    pub fn is_nullable(&self, input: &[Column]) -> bool {
        let is_nullable = |arg: &Self| arg.is_nullable(input);
        let by_itself = match &self.op {
            Op::Column(at) => input[*at].nullable,
            Op::Literal(value) => *value == Value::Null,
            Op::Cast => !self.args[0].data_type.fits_in(self.data_type),
            Op::Divide | Op::Remainder => {
                let divisor = self.args[1].as_literal();
                self.data_type.is_integer() && divisor.is_none_or(|it| *it == Value::Integer(0))
            }
            Op::IsNull => return false,
            Op::Case => return self.args.chunks(2).filter_map(<[_]>::last).any(is_nullable),
            Op::Call(Function::Coalesce | Function::Least | Function::Greatest) => {
                return self.args.iter().all(is_nullable);
            }
            Op::Call(Function::ToTimestamp) => true,
            _ => false,
        };
        by_itself || self.args.iter().any(is_nullable)
    }
}

//! Which type an operation works in, and the casts that bring its operands there.

use tributary_model::query::{DataType, Expr, Op, Value};
use tributary_model::time::{self, TimeParser, Zone};

/// An expression, and whether it is a plain literal, which takes its type from its neighbours.
#[derive(Clone)]
pub(super) struct Typed {
    pub(super) expr: Expr,
    pub(super) is_plain: bool,
}

impl From<Expr> for Typed {
    fn from(expr: Expr) -> Self {
        Self { expr, is_plain: false }
    }
}

impl Typed {
    pub(super) fn plain(value: Value, data_type: DataType) -> Self {
        Self { expr: Expr::literal(value, data_type), is_plain: true }
    }

    /// An `INT64` if it fits, else a `UINT64`, else a `FLOAT64`.
    pub(super) fn whole(number: i128) -> Self {
        let holds = |it: &DataType| it.range().is_some_and(|range| range.contains(&number));
        match [DataType::Int64, DataType::UInt64].into_iter().find(holds) {
            Some(data_type) => Self::plain(Value::Integer(number), data_type),
            None => Self::plain(Value::Float(number as f64), DataType::Float64),
        }
    }

    /// A bare `NULL`, which goes with any type.
    pub(super) fn is_null(&self) -> bool {
        self.is_plain && self.expr.as_literal() == Some(&Value::Null)
    }

    /// Whether it is a literal that means the same as a `data_type`.
    fn is_also(&self, data_type: DataType) -> bool {
        let Some(value) = self.expr.as_literal() else { return false };
        let own = self.expr.data_type;
        let Some(converted) = convert(value, own, data_type) else { return false };
        if data_type == DataType::Timestamp && own.is_text() {
            return self.is_plain;
        }
        // Beside a FLOAT32, `0.1` means the FLOAT32 nearest to it.
        let may_round = self.is_plain && own.is_float() && data_type.is_float();
        let is_same = may_round || convert(&converted, data_type, own).as_ref() == Some(value);
        self.is_null()
            || (is_same
                && common(own, data_type).is_some()
                && (data_type.is_float() || !own.is_float()))
    }
}

/// SQL's names for our types.
const SYNONYMS: [(&str, DataType); 15] = [
    ("TINYINT", DataType::Int8),
    ("SMALLINT", DataType::Int16),
    ("INT", DataType::Int32),
    ("INTEGER", DataType::Int32),
    ("BIGINT", DataType::Int64),
    ("REAL", DataType::Float32),
    ("FLOAT", DataType::Float32),
    ("DOUBLE", DataType::Float64),
    ("BOOL", DataType::Boolean),
    ("TEXT", DataType::VarSized),
    ("VARCHAR", DataType::VarSized),
    ("STRING", DataType::VarSized),
    ("UNSIGNED", DataType::UInt64),
    ("TIMESTAMPTZ", DataType::Timestamp),
    ("DATETIME", DataType::Timestamp),
];

pub(super) fn named(name: &str) -> Option<DataType> {
    let synonym = || SYNONYMS.iter().find(|entry| entry.0.eq_ignore_ascii_case(name));
    DataType::from_name(name).or_else(|| synonym().map(|entry| entry.1))
}

/// The narrowest type for the values of both. `UINT64` with a signed integer is `INT64`.
pub(super) fn common(one: DataType, other: DataType) -> Option<DataType> {
    use DataType::*;
    if one == other {
        Some(one)
    } else if one.is_text() && other.is_text() {
        Some(VarSized)
    } else if one.is_integer() && other.is_integer() {
        let mut wider = [one, other, Int16, Int32].into_iter();
        Some(wider.find(|&it| one.fits_in(it) && other.fits_in(it)).unwrap_or(Int64))
    } else if one.is_number() && other.is_number() {
        let is_exact = |it: DataType| it == Float32 || it.bytes() <= 2;
        Some(if is_exact(one) && is_exact(other) { Float32 } else { Float64 })
    } else {
        None
    }
}

/// The type in which values are compared or chosen among. Plain literals adapt to the others.
///
/// Fails with the position of one that does not go with the type of those before it.
pub(super) fn unified(operands: &[Typed]) -> Result<DataType, (usize, DataType)> {
    let mut order: Vec<usize> = (0..operands.len()).collect();
    order.sort_by_key(|&at| (operands[at].is_plain, operands[at].is_null()));
    order[1..].iter().try_fold(operands[order[0]].expr.data_type, |so_far, &at| {
        match operands[at].is_plain && operands[at].is_also(so_far) {
            true => Ok(so_far),
            false => common(so_far, operands[at].expr.data_type).ok_or((at, so_far)),
        }
    })
}

/// In a comparison, the type of a literal makes no difference, so it need not cost a column a cast.
pub(super) fn loosen(operands: &mut [Typed]) {
    let Some(anchor) = operands.iter().find(|it| it.expr.as_literal().is_none()) else { return };
    let data_type = anchor.expr.data_type;
    operands.iter_mut().for_each(|operand| operand.is_plain |= operand.is_also(data_type));
}

/// The type of arithmetic on numbers that [`unified`] gives `data_type`. Integers get at least 32
/// bits, as in NebulaStream, and 64 beside a plain literal, so that `seconds * 1000` does not wrap.
pub(super) fn arithmetic(data_type: DataType, operands: &[Typed]) -> DataType {
    match data_type {
        _ if !data_type.is_integer() || data_type.bytes() == 8 => data_type,
        _ if operands.iter().any(|operand| operand.is_plain) => DataType::Int64,
        _ if data_type.bytes() < 4 => DataType::Int32,
        _ => data_type,
    }
}

/// `expr` as a `to`. A literal is converted at once, if it fits.
pub(super) fn cast(expr: Expr, to: DataType) -> Expr {
    match expr.as_literal().and_then(|value| convert(value, expr.data_type, to)) {
        Some(value) => Expr::literal(value, to),
        None if expr.data_type == to => expr,
        None => Expr::new(Op::Cast, vec![expr], to),
    }
}

/// A value of the type `from` as a `to`; nothing if it does not fit.
pub(super) fn convert(value: &Value, from: DataType, to: DataType) -> Option<Value> {
    match value {
        Value::Null => Some(Value::Null),
        _ if from == to => Some(value.clone()),
        Value::Text(text) if to == DataType::Timestamp => {
            TimeParser::iso(Zone::UTC).parse(text).map(|it| Value::Integer(it.ms.into()))
        }
        Value::Text(text) if to == DataType::Char => (text.len() == 1).then(|| value.clone()),
        Value::Text(_) if to == DataType::VarSized => Some(value.clone()),
        Value::Text(text) if to == DataType::Boolean => {
            text.trim().to_lowercase().parse().ok().map(Value::Boolean)
        }
        Value::Text(text) if to.is_float() => float(text.trim().parse().ok()?, to),
        Value::Text(text) => integer(text.trim().parse().ok()?, to),
        _ if to.is_text() => {
            let text = match value {
                Value::Boolean(truth) => truth.to_string(),
                Value::Integer(ms) if from == DataType::Timestamp => time::spell(*ms as i64),
                Value::Integer(number) => number.to_string(),
                Value::Float(number) if from == DataType::Float32 => {
                    format!("{:?}", *number as f32)
                }
                Value::Float(number) => format!("{number:?}"),
                Value::Null | Value::Text(_) => return None,
            };
            convert(&Value::Text(text.into()), DataType::VarSized, to)
        }
        Value::Boolean(truth) => integer(i128::from(*truth), to),
        Value::Integer(number) => integer(*number, to),
        Value::Float(number) => float(*number, to),
    }
}

fn integer(number: i128, to: DataType) -> Option<Value> {
    let times = i128::from(*time::RANGE.start())..=i128::from(*time::RANGE.end());
    match to.range().or((to == DataType::Timestamp).then_some(times)) {
        Some(range) => range.contains(&number).then_some(Value::Integer(number)),
        None => float(number as f64, to),
    }
}

fn float(number: f64, to: DataType) -> Option<Value> {
    let rounded = match to {
        DataType::Boolean => return Some(Value::Boolean(number != 0.0)),
        DataType::Float32 => f64::from(number as f32),
        DataType::Float64 => number,
        DataType::Timestamp => return integer(number as i128, to),
        _ => return to.range().and_then(|_| integer(number as i128, to)),
    };
    rounded.is_finite().then_some(Value::Float(rounded))
}

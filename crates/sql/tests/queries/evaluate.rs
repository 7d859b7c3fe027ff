//! The value of an expression on a row, by the plainest reading of the model's documentation.
//!
//! It converts nothing by itself, so it panics where the type checker has left out a cast.

use std::cmp::Ordering;

use tributary_model::query::{DataType, Expr, Function, Op, Value};

/// A column that was not sent is `None`.
pub(crate) type Row = Vec<Option<Value>>;

pub(crate) fn evaluate(expr: &Expr, row: &Row) -> Value {
    let args: Vec<Value> = expr.args.iter().map(|arg| evaluate(arg, row)).collect();
    if expr.op != Op::Case {
        assert!(expr.args.iter().all(|arg| arg.data_type == expr.args[0].data_type), "{expr:?}");
    }
    let is = |wanted: fn(Ordering) -> bool| Value::Boolean(wanted(compare(&args[0], &args[1])));
    let has_null = args.contains(&Value::Null);
    let unless_null = |truth| if has_null { Value::Null } else { Value::Boolean(truth) };
    match &expr.op {
        Op::Column(at) => row[*at].clone().expect("a column that is read was sent"),
        Op::Literal(value) => value.clone(),
        Op::IsNull => Value::Boolean(has_null),
        Op::And if args.contains(&Value::Boolean(false)) => Value::Boolean(false),
        Op::Or if args.contains(&Value::Boolean(true)) => Value::Boolean(true),
        Op::In if args[0] != Value::Null && args[1..].contains(&args[0]) => Value::Boolean(true),
        Op::And => unless_null(true),
        Op::Or | Op::In => unless_null(false),
        Op::Case => {
            let chosen = args.chunks(2).find(|it| it.len() == 1 || it[0] == Value::Boolean(true));
            chosen.unwrap().last().unwrap().clone()
        }
        Op::Call(Function::Coalesce) => {
            args.into_iter().find(|it| *it != Value::Null).unwrap_or(Value::Null)
        }
        _ if has_null => Value::Null,
        Op::Not => Value::Boolean(args[0] == Value::Boolean(false)),
        Op::Equal => is(Ordering::is_eq),
        Op::NotEqual => is(Ordering::is_ne),
        Op::Less => is(Ordering::is_lt),
        Op::LessOrEqual => is(Ordering::is_le),
        Op::Greater => is(Ordering::is_gt),
        Op::GreaterOrEqual => is(Ordering::is_ge),
        Op::Cast => cast(&args[0], expr.data_type),
        Op::Call(Function::Concat) => Value::Text(args.iter().map(show).collect::<String>().into()),
        op => arithmetic(op, &args, expr.data_type),
    }
}

pub(crate) fn arithmetic(op: &Op, args: &[Value], data_type: DataType) -> Value {
    match (op, args) {
        (Op::Divide | Op::Remainder, [_, Value::Integer(0)]) => Value::Null,
        (_, &[Value::Integer(a), Value::Integer(b)]) => {
            let exact = match op {
                Op::Add => a + b,
                Op::Subtract => a - b,
                Op::Multiply => a.wrapping_mul(b),
                Op::Divide => a / b,
                Op::Remainder => a % b,
                _ => panic!("no test evaluates {op:?}"),
            };
            let (least, most) = data_type.range().unwrap().into_inner();
            Value::Integer(least + exact.wrapping_sub(least).rem_euclid(most - least + 1))
        }
        (Op::Add, [Value::Float(a), Value::Float(b)]) => Value::Float(a + b),
        (Op::Multiply, [Value::Float(a), Value::Float(b)]) => Value::Float(a * b),
        (Op::Divide, [Value::Float(a), Value::Float(b)]) => Value::Float(a / b),
        _ => panic!("no test evaluates {op:?} on {args:?}"),
    }
}

pub(crate) fn compare(one: &Value, other: &Value) -> Ordering {
    match (one, other) {
        (Value::Boolean(a), Value::Boolean(b)) => a.cmp(b),
        (Value::Integer(a), Value::Integer(b)) => a.cmp(b),
        (Value::Float(a), Value::Float(b)) => a.total_cmp(b),
        (Value::Text(a), Value::Text(b)) => a.cmp(b),
        _ => panic!("{one:?} and {other:?} have different types"),
    }
}

fn cast(value: &Value, to: DataType) -> Value {
    let whole = match value {
        Value::Integer(number) if to.is_float() => return Value::Float(*number as f64),
        Value::Integer(number) if to.is_integer() => *number,
        Value::Float(number) if to.is_integer() => *number as i128,
        _ => return read(&show(value), to),
    };
    if to.range().unwrap().contains(&whole) { Value::Integer(whole) } else { Value::Null }
}

/// A cell of a CSV file.
pub(crate) fn read(cell: &str, data_type: DataType) -> Value {
    match data_type {
        _ if cell.is_empty() || cell == "NULL" => Value::Null,
        DataType::Boolean => Value::Boolean(cell.parse().unwrap()),
        DataType::Float32 => Value::Float(cell.parse::<f32>().unwrap().into()),
        // One of NebulaStream's expected rows has a stray letter after a number.
        DataType::Float64 => Value::Float(cell.trim_end_matches('A').parse().unwrap()),
        DataType::Char | DataType::VarSized => Value::Text(cell.into()),
        _ => Value::Integer(cell.parse().unwrap()),
    }
}

/// Floats get seven digits, which is what a `FLOAT32` holds.
pub(crate) fn show(value: &Value) -> String {
    match value {
        Value::Null => "NULL".to_owned(),
        Value::Boolean(truth) => truth.to_string(),
        Value::Integer(number) => number.to_string(),
        Value::Float(number) => format!("{number:.6e}"),
        Value::Text(text) => text.to_string(),
    }
}

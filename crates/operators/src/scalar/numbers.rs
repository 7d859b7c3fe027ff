//! Arithmetic that never fails.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, ArrowNativeTypeOp, ArrowPrimitiveType, AsArray, PrimitiveArray,
    downcast_integer,
};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::compute::binary;
use arrow::datatypes::{DataType as ArrowType, Float32Type, Float64Type};

use crate::error::{Error, Result};

/// Constants have no stated sign, and `total_cmp` puts only a positive NaN above all numbers.
const NAN_64: f64 = f64::from_bits(0x7ff8 << 48);
const NAN_32: f32 = f32::from_bits(0x7fc0 << 16);

/// With one zero and one NaN.
pub(super) fn canonical_f64(number: f64) -> f64 {
    if number.is_nan() { NAN_64 } else { number + 0.0 }
}

/// Floats with one zero and one NaN.
pub(super) fn canonical(floats: ArrayRef) -> ArrayRef {
    match floats.data_type() {
        ArrowType::Float32 => {
            each::<Float32Type>(&floats, |it| if it.is_nan() { NAN_32 } else { it + 0.0 })
        }
        _ => each::<Float64Type>(&floats, canonical_f64),
    }
}

/// A `FLOAT32` is only ever rounded or stripped of its sign, which is exact in double precision.
pub(super) fn of_float(floats: &ArrayRef, apply: fn(f64) -> f64) -> ArrayRef {
    match floats.data_type() {
        ArrowType::Float32 => each::<Float32Type>(floats, |it| apply(it.into()) as f32),
        _ => each::<Float64Type>(floats, apply),
    }
}

pub(super) fn of_floats(
    a: &ArrayRef,
    b: &ArrayRef,
    apply: fn(f64, f64) -> f64,
) -> Result<ArrayRef> {
    let [a, b] = [a, b].map(|it| it.as_primitive::<Float64Type>());
    Ok(Arc::new(binary::<_, _, _, Float64Type>(a, b, apply)?))
}

pub(super) fn absolute(numbers: &ArrayRef) -> Result<ArrayRef> {
    macro_rules! of {
        ($integer:ty) => {
            each::<$integer>(numbers, |it| if it.is_lt(0) { it.neg_wrapping() } else { it })
        };
    }
    Ok(downcast_integer!(numbers.data_type() => (of), _ => of_float(numbers, f64::abs)))
}

pub(super) fn quotient(a: &ArrayRef, b: &ArrayRef) -> Result<ArrayRef> {
    macro_rules! of {
        ($integer:ty) => {
            Ok(divide::<$integer>(a, b, ArrowNativeTypeOp::div_wrapping))
        };
    }
    downcast_integer!(a.data_type() => (of), other => Err(no_integer(other)))
}

pub(super) fn remainder(a: &ArrayRef, b: &ArrayRef) -> Result<ArrayRef> {
    macro_rules! of {
        ($integer:ty) => {
            Ok(divide::<$integer>(a, b, ArrowNativeTypeOp::mod_wrapping))
        };
    }
    downcast_integer!(a.data_type() => (of), other => Err(no_integer(other)))
}

fn no_integer(data_type: &ArrowType) -> Error {
    Error::Mismatch(format!("an integer division of {data_type}"))
}

fn each<T: ArrowPrimitiveType>(
    numbers: &ArrayRef,
    apply: impl Fn(T::Native) -> T::Native,
) -> ArrayRef {
    Arc::new(numbers.as_primitive::<T>().unary::<_, T>(apply))
}

/// NULL where the divisor is 0.
fn divide<T: ArrowPrimitiveType>(
    a: &ArrayRef,
    b: &ArrayRef,
    apply: impl Fn(T::Native, T::Native) -> T::Native,
) -> ArrayRef {
    let [dividends, divisors] = [a, b].map(|it| it.as_primitive::<T>().values());
    let has_value = BooleanBuffer::collect_bool(b.len(), |row| !divisors[row].is_zero());
    let nulls = NullBuffer::union_many([a.nulls(), b.nulls(), Some(&NullBuffer::new(has_value))]);
    let values = dividends.iter().zip(divisors.iter());
    let values = values.map(|(&a, &b)| if b.is_zero() { b } else { apply(a, b) });
    Arc::new(PrimitiveArray::<T>::new(values.collect(), nulls))
}

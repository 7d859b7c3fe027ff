//! Logic, and the expressions that choose among their operands.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanArray, Datum};
use arrow::compute::kernels::zip::zip;
use arrow::compute::{is_null, or_kleene};
use arrow::error::ArrowError;

use super::kernel::Operands;
use super::limit_text;
use crate::column::text_bytes;
use crate::error::Result;

type Truths = Result<BooleanArray, ArrowError>;

pub(super) fn connect(
    args: &Operands,
    connective: fn(&BooleanArray, &BooleanArray) -> Truths,
) -> Result<ArrayRef> {
    args.reduce(|a, b| Ok(Arc::new(connective(a.as_boolean(), b.as_boolean())?)))
}

pub(super) fn case(args: &Operands) -> Result<ArrayRef> {
    let last = args.count() - 1;
    (0..last).step_by(2).rev().try_fold(args.get(last)?, |otherwise, at| {
        choose(args.get(at)?.as_boolean(), &args.get(at + 1)?, &otherwise)
    })
}

pub(super) fn coalesce(args: &Operands) -> Result<ArrayRef> {
    args.reduce(|first, next| choose(&is_null(first)?, next, first))
}

/// The operand that beats all others, of those that are not NULL.
pub(super) fn extreme(
    args: &Operands,
    beats: fn(&dyn Datum, &dyn Datum) -> Truths,
) -> Result<ArrayRef> {
    args.reduce(|best, next| choose(&or_kleene(&is_null(best)?, &beats(next, best)?)?, next, best))
}

/// A condition that is NULL counts as false.
fn choose(condition: &BooleanArray, then: &ArrayRef, otherwise: &ArrayRef) -> Result<ArrayRef> {
    let chosen = zip(condition, then, otherwise)?;
    limit_text(text_bytes(&chosen))?;
    Ok(chosen)
}

//! Limits, far above real use, that keep any text from exhausting the stack, memory or patience.

use std::cell::Cell;

use tributary_model::query::{Expr, Value};
use tributary_model::wording::count;

use crate::error::{Fault, Result, Span, WHOLE};

pub(crate) const MAX_QUERY_BYTES: usize = 256 << 10;
/// Of a text with several queries.
pub(crate) const MAX_SCRIPT_BYTES: usize = 4 << 20;
pub(crate) const MAX_NAME_BYTES: usize = 512;
/// Of subqueries.
pub(crate) const MAX_NESTING: usize = 64;
pub(crate) const MAX_JOINS: usize = 64;
/// Of an expression. A chain of `AND` or of `OR` is one level.
pub(crate) const MAX_DEPTH: usize = 128;
/// In one expression.
pub(crate) const MAX_OPERATORS: usize = 2_000;
pub(crate) const MAX_STEPS: usize = 1_000;
/// Of a stream or a step.
pub(crate) const MAX_COLUMNS: usize = 2_000;
/// Of a window's size and advance: ten years.
pub(crate) const MAX_WINDOW_DAYS: u64 = 3_650;
/// Columns and copied terms, over the whole query.
const MAX_TERMS: usize = 500_000;

/// The refusal of a query that has more than `most` of `what`.
pub(crate) fn too_many(most: usize, what: &str, span: Span) -> Fault {
    Fault::new(span, format!("more than {} {what}", count(most)))
}

/// What is left of [`MAX_TERMS`]. Whatever can grow faster than the text is paid for here.
pub(crate) struct Budget(Cell<usize>);

impl Budget {
    pub(crate) fn new() -> Self {
        Self(Cell::new(MAX_TERMS))
    }

    pub(crate) fn spend(&self, terms: usize) -> Result<()> {
        let what = "columns and terms, once the query is written out in full";
        let left =
            self.0.get().checked_sub(terms).ok_or_else(|| too_many(MAX_TERMS, what, WHOLE))?;
        self.0.set(left);
        Ok(())
    }

    /// Pays for looking through `candidates`, which is far cheaper than copying as many.
    pub(crate) fn search(&self, candidates: usize) -> Result<()> {
        self.spend(candidates / 32)
    }

    pub(crate) fn copy(&self, expr: &Expr) -> Result<Expr> {
        self.spend(expr.terms().map(weight).sum())?;
        Ok(expr.clone())
    }
}

/// Copies share a text, but comparing them reads all of it.
fn weight(term: &Expr) -> usize {
    match term.as_literal() {
        Some(Value::Text(text)) => 1 + text.len() / 256,
        _ => 1,
    }
}

//! Moving an expression from one row's columns to another's.

use tributary_model::query::{DataType, Expr, Op, Value};

use crate::error::Result;
use crate::limits::{Budget, MAX_DEPTH};

/// The terms by which inlining may grow an operator. Beyond that, a step of its own is cheaper,
/// and without a bound every level of `SELECT x + x AS x` would double the expression.
const CHEAP_TERMS: usize = 256;

/// Moves each column to the `position` that its old one maps to.
pub(crate) fn renumber(expr: &mut Expr, position: &impl Fn(usize) -> usize) {
    if let Op::Column(at) = &mut expr.op {
        *at = position(*at);
    }
    expr.args.iter_mut().for_each(|arg| renumber(arg, position));
}

/// The positions, if all of `exprs` are just columns.
pub(super) fn picks(exprs: &[Expr]) -> Option<Vec<usize>> {
    exprs.iter().map(Expr::as_column).collect()
}

/// Adds the conditions that must all hold for `predicate` to.
pub(super) fn split(predicate: Expr, conditions: &mut Vec<Expr>) {
    match predicate.op {
        Op::And => predicate.args.into_iter().for_each(|arg| split(arg, conditions)),
        Op::Literal(Value::Boolean(true)) => {}
        _ => conditions.push(predicate),
    }
}

/// The inverse of [`split`]; nothing if all rows pass.
pub(super) fn conjoin(mut conditions: Vec<Expr>) -> Option<Expr> {
    match conditions.len() {
        0 | 1 => conditions.pop(),
        _ => Some(Expr::new(Op::And, conditions, DataType::Boolean)),
    }
}

/// The expressions behind some columns, for writing them in the columns' place.
pub(super) struct Definitions<'a> {
    exprs: &'a [Expr],
    shapes: Vec<Shape>,
}

#[derive(Clone, Copy)]
struct Shape {
    terms: usize,
    depth: usize,
}

const LEAF: Shape = Shape { terms: 1, depth: 1 };

fn shape(expr: &Expr, of_column: &impl Fn(usize) -> Shape) -> Shape {
    let own = expr.as_column().map_or(LEAF, of_column);
    expr.args.iter().map(|arg| shape(arg, of_column)).fold(own, |sum, arg| Shape {
        terms: sum.terms.saturating_add(arg.terms),
        depth: sum.depth.max(arg.depth + 1),
    })
}

impl<'a> Definitions<'a> {
    pub(super) fn new(exprs: &'a [Expr]) -> Self {
        Self { exprs, shapes: exprs.iter().map(|expr| shape(expr, &|_| LEAF)).collect() }
    }

    /// The terms of all definitions.
    pub(super) fn terms(&self) -> usize {
        self.shapes.iter().map(|shape| shape.terms).sum()
    }

    /// Whether inlining into `users` is cheap, given that it makes `saved` terms unnecessary.
    pub(super) fn are_cheap_in(&self, users: &[Expr], saved: usize) -> bool {
        let mut growth = 0_usize;
        for user in users {
            let inlined = shape(user, &|at| self.shapes[at]);
            if inlined.depth > MAX_DEPTH {
                return false;
            }
            growth = growth.saturating_add(inlined.terms - user.terms().count());
        }
        growth <= saved + CHEAP_TERMS
    }

    pub(super) fn inline(&self, expr: &mut Expr, budget: &Budget) -> Result<()> {
        if let Some(at) = expr.as_column() {
            *expr = budget.copy(&self.exprs[at])?;
            return Ok(());
        }
        expr.args.iter_mut().try_for_each(|arg| self.inline(arg, budget))
    }
}

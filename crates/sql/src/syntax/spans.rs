//! The bytes that an expression covers.
//!
//! `sqlparser`'s own spans leave out operators and parentheses, and recurse without a bound.

use sqlparser::ast::{CastKind, Expr, InTarget};

use super::Tokens;
use crate::error::Span;

impl Tokens<'_> {
    /// Nothing, for a kind of expression that the language does not have.
    pub(crate) fn span_of(&self, expr: &Expr) -> Option<Span> {
        Some(self.cover(self.first(expr)?, self.last(expr)?))
    }

    fn first(&self, mut expr: &Expr) -> Option<usize> {
        let mut before = 0;
        loop {
            let (tokens, inner) = match expr {
                Expr::BinaryOp { left: inner, .. }
                | Expr::AtTimeZone { timestamp: inner, .. }
                | Expr::Between { expr: inner, .. }
                | Expr::In { expr: inner, .. }
                | Expr::Like { expr: inner, .. }
                | Expr::ILike { expr: inner, .. }
                | Expr::Cast { kind: CastKind::DoubleColon, expr: inner, .. }
                | Expr::IsDistinctFrom(inner, _)
                | Expr::IsNotDistinctFrom(inner, _)
                | Expr::IsNull(inner)
                | Expr::IsNotNull(inner)
                | Expr::IsTrue(inner)
                | Expr::IsNotTrue(inner)
                | Expr::IsFalse(inner)
                | Expr::IsNotFalse(inner) => (0, inner),
                Expr::Nested(inner) | Expr::UnaryOp { expr: inner, .. } => (1, inner),
                Expr::Cast { expr: inner, .. } => (2, inner),
                Expr::Extract { expr: inner, .. } => (4, inner),
                _ => return self.own_tokens(expr)?.0.checked_sub(before),
            };
            (before, expr) = (before + tokens, inner);
        }
    }

    fn last(&self, mut expr: &Expr) -> Option<usize> {
        let mut after = 0;
        loop {
            let (tokens, inner): (usize, &Expr) = match expr {
                Expr::BinaryOp { right: inner, .. }
                | Expr::UnaryOp { expr: inner, .. }
                | Expr::AtTimeZone { time_zone: inner, .. }
                | Expr::Between { high: inner, .. }
                | Expr::Like { pattern: inner, .. }
                | Expr::ILike { pattern: inner, .. }
                | Expr::IsDistinctFrom(_, inner)
                | Expr::IsNotDistinctFrom(_, inner) => (0, inner),
                Expr::Nested(inner) | Expr::Extract { expr: inner, .. } => (1, inner),
                Expr::In { target: InTarget::List(list), .. } => (1, list.last()?),
                Expr::Cast { kind: CastKind::DoubleColon, expr: inner, .. }
                | Expr::IsNull(inner)
                | Expr::IsTrue(inner)
                | Expr::IsFalse(inner) => (2, inner),
                Expr::IsNotNull(inner) | Expr::IsNotTrue(inner) | Expr::IsNotFalse(inner) => {
                    (3, inner)
                }
                Expr::Cast { .. } => return Some(self.closing(self.first(expr)?) + after),
                _ => return Some(self.own_tokens(expr)?.1 + after),
            };
            (after, expr) = (after + tokens, inner);
        }
    }

    /// The first and last token of an expression that has no operand at either end.
    fn own_tokens(&self, expr: &Expr) -> Option<(usize, usize)> {
        let (first, last) = match expr {
            Expr::Identifier(name) => (name.span, name.span),
            Expr::CompoundIdentifier(names) => (names.first()?.span, names.last()?.span),
            Expr::Value(value) => (value.span, value.span),
            Expr::Prefixed { prefix, value } => {
                return Some((self.at(prefix.span.start), self.own_tokens(value)?.1));
            }
            Expr::Case { case_token, end_token, .. } => (case_token.0.span, end_token.0.span),
            Expr::Function(function) => {
                let name = self.at(function.name.0.first()?.as_ident()?.span.start);
                return Some((name, self.closing(name)));
            }
            _ => return None,
        };
        Some((self.at(first.start), self.at(last.start)))
    }
}

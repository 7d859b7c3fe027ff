//! Comparisons, and the expressions that SQL spells with keywords.

use sqlparser::ast::{self, CaseWhen, InTarget};
use tributary_model::query::{DataType, Expr, Function, Op, Value};

use super::expression::{Typer, not, test};
use super::types::{self, Typed, cast};
use crate::error::Result;

impl Typer<'_, '_> {
    pub(super) fn predicate(&mut self, syntax: &ast::Expr) -> Result<Expr> {
        use ast::Expr as Sql;
        let (positive, is_negated) = match syntax {
            Sql::IsNull(operand) => (self.is_null(operand), false),
            Sql::IsNotNull(operand) => (self.is_null(operand), true),
            Sql::IsTrue(operand) => (self.is(operand, true), false),
            Sql::IsNotTrue(operand) => (self.is(operand, true), true),
            Sql::IsFalse(operand) => (self.is(operand, false), false),
            Sql::IsNotFalse(operand) => (self.is(operand, false), true),
            Sql::Between { expr, negated, low, high } => {
                (self.between([expr, low, high]), *negated)
            }
            Sql::In { expr, target: InTarget::List(list), negated, .. } if !list.is_empty() => {
                let operands: Vec<&Sql> = std::iter::once(&**expr).chain(list).collect();
                (self.comparison(Op::In, &operands), *negated)
            }
            Sql::Like { negated, expr, pattern, escape_char: None, .. } => {
                (self.like([expr, pattern], false), *negated)
            }
            Sql::ILike { negated, expr, pattern, escape_char: None, .. } => {
                (self.like([expr, pattern], true), *negated)
            }
            Sql::Like { .. } | Sql::ILike { .. } => {
                return Err(
                    self.fault(syntax, "ESCAPE is not supported: a backslash escapes % and _")
                );
            }
            Sql::Case { operand, conditions, else_result, .. } => {
                (self.case(operand.as_deref(), conditions, else_result.as_deref()), false)
            }
            _ => return Err(self.fault(syntax, "this kind of expression is not supported")),
        };
        positive.map(|expr| if is_negated { not(expr) } else { expr })
    }

    pub(super) fn all_typed(&mut self, syntax: &[&ast::Expr]) -> Result<Vec<Typed>> {
        let mut operands = Vec::new();
        for operand in syntax {
            operands.push(self.typed(operand)?);
        }
        Ok(operands)
    }

    pub(super) fn comparison(&mut self, op: Op, syntax: &[&ast::Expr]) -> Result<Expr> {
        let operands = self.all_typed(syntax)?;
        self.compare(op, operands, syntax)
    }

    fn compare(&self, op: Op, mut operands: Vec<Typed>, syntax: &[&ast::Expr]) -> Result<Expr> {
        types::loosen(&mut operands);
        Ok(test(op, self.alike(operands, syntax)?))
    }

    /// The operands, cast to the type that they share.
    pub(super) fn alike(&self, operands: Vec<Typed>, syntax: &[&ast::Expr]) -> Result<Vec<Expr>> {
        let data_type = self.unified(&operands, syntax)?;
        Ok(operands.into_iter().map(|operand| cast(operand.expr, data_type)).collect())
    }

    /// Compares a copy of what is typed already, so that its text is not read twice.
    fn compare_with(&mut self, op: Op, first: &Typed, syntax: [&ast::Expr; 2]) -> Result<Expr> {
        let first =
            Typed { expr: self.checker.budget.copy(&first.expr)?, is_plain: first.is_plain };
        let operands = vec![first, self.typed(syntax[1])?];
        self.compare(op, operands, &syntax)
    }

    pub(super) fn is_null(&mut self, operand: &ast::Expr) -> Result<Expr> {
        Ok(test(Op::IsNull, vec![self.typed(operand)?.expr]))
    }

    /// `IS TRUE` or `IS FALSE`, which are never NULL.
    fn is(&mut self, operand: &ast::Expr, truth: bool) -> Result<Expr> {
        let operand = self.boolean(operand)?;
        let if_null = Expr::literal(Value::Boolean(false), DataType::Boolean);
        Ok(test(
            Op::Call(Function::Coalesce),
            vec![if truth { operand } else { not(operand) }, if_null],
        ))
    }

    fn between(&mut self, [value, low, high]: [&ast::Expr; 3]) -> Result<Expr> {
        let typed = self.typed(value)?;
        let above = self.compare_with(Op::GreaterOrEqual, &typed, [value, low])?;
        let below = self.compare_with(Op::LessOrEqual, &typed, [value, high])?;
        Ok(test(Op::And, vec![above, below]))
    }

    fn like(&mut self, syntax: [&ast::Expr; 2], ignores_case: bool) -> Result<Expr> {
        let lower = |text| Expr::new(Op::Call(Function::Lower), vec![text], DataType::VarSized);
        let operands = [self.text(syntax[0])?, self.text(syntax[1])?];
        Ok(test(Op::Like, if ignores_case { operands.map(lower) } else { operands }.into()))
    }

    fn case(
        &mut self,
        subject: Option<&ast::Expr>,
        branches: &[CaseWhen],
        otherwise: Option<&ast::Expr>,
    ) -> Result<Expr> {
        let typed_subject = subject.map(|subject| self.typed(subject)).transpose()?;
        let mut conditions = Vec::new();
        for CaseWhen { condition, .. } in branches {
            conditions.push(match typed_subject.as_ref().zip(subject) {
                Some((typed, subject)) => {
                    self.compare_with(Op::Equal, typed, [subject, condition])?
                }
                None => self.boolean(condition)?,
            });
        }
        let results: Vec<_> =
            branches.iter().map(|branch| &branch.result).chain(otherwise).collect();
        let values = self.all_typed(&results)?;
        let values = self.alike(values, &results)?;
        let data_type = values[0].data_type;
        let mut conditions = conditions.into_iter();
        let mut args: Vec<_> = values
            .into_iter()
            .flat_map(|value| conditions.next().into_iter().chain([value]))
            .collect();
        args.extend(otherwise.is_none().then(|| Expr::literal(Value::Null, data_type)));
        Ok(Expr::new(Op::Case, args, data_type))
    }

    /// `NULLIF(a, b)` is `CASE WHEN a = b THEN NULL ELSE a END`.
    pub(super) fn null_if(&mut self, syntax: [&ast::Expr; 2]) -> Result<Expr> {
        let value = self.typed(syntax[0])?;
        let is_equal = self.compare_with(Op::Equal, &value, syntax)?;
        let data_type = value.expr.data_type;
        Ok(Expr::new(
            Op::Case,
            vec![is_equal, Expr::literal(Value::Null, data_type), value.expr],
            data_type,
        ))
    }
}

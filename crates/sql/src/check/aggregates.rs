//! The call of an aggregate, with its `FILTER`.

use sqlparser::ast;
use tributary_model::query::{Call, DataType, Expr, Op, Statistic, Value};

use super::expression::Typer;
use crate::error::Result;
use crate::syntax::WINDOW_EXAMPLE;

impl Typer<'_, '_> {
    /// The group's column that has the result. `COUNT(*)` has no arguments.
    pub(super) fn aggregate(
        &mut self,
        syntax: &ast::Expr,
        statistic: Statistic,
        args: &[&ast::Expr],
        filter: Option<&ast::Expr>,
    ) -> Result<Expr> {
        // Without the groups, names mean the input's columns, and another aggregate is refused.
        let Some(groups) = self.groups.take() else {
            let name = statistic.name();
            return Err(self.fault(syntax, match self.lacks_window {
                true => format!("{name} needs a window, since a stream never ends: add {WINDOW_EXAMPLE}"),
                false => format!("{name} can stand only in the SELECT list or in HAVING, outside other aggregates"),
            }));
        };
        let column = groups.add(self.call(statistic, args, filter)?);
        self.groups = Some(groups);
        column
    }

    fn call(
        &mut self,
        statistic: Statistic,
        args: &[&ast::Expr],
        filter: Option<&ast::Expr>,
    ) -> Result<Call> {
        let parameters = statistic.signature().parameters.iter();
        let args = parameters.zip(args).map(|(&parameter, arg)| self.argument(parameter, arg));
        let mut args = args.collect::<Result<Vec<_>>>()?.into_iter();
        // A constant is never skipped, so `COUNT(1)` is `COUNT(*)`.
        let counts_rows = |it: &Expr| {
            statistic == Statistic::Count && it.as_literal().is_some_and(|it| *it != Value::Null)
        };
        let mut argument = args.next().filter(|it| !counts_rows(it));
        let fraction = match args.next().map(|it| it.op) {
            Some(Op::Literal(Value::Float(fraction))) => Some(fraction),
            _ => None,
        };
        // Every aggregate skips NULL, so a row that fails the filter gives it one.
        if let Some(filter) = filter {
            let value = argument.unwrap_or(Expr::literal(Value::Boolean(true), DataType::Boolean));
            let data_type = value.data_type;
            let args = vec![self.boolean(filter)?, value, Expr::literal(Value::Null, data_type)];
            argument = Some(Expr::new(Op::Case, args, data_type));
        }
        Ok(Call { statistic, argument, fraction, distinct: 1.0 })
    }
}

//! What is written `name(…)`: casts, aggregates and functions.

use std::ops::RangeInclusive;

use sqlparser::ast::{self, FunctionArg, FunctionArgExpr, FunctionArguments};
use tributary_model::query::{Call, DataType, Expr, Function, Op, Statistic, Value};
use tributary_model::text::counted;

use super::expression::{NUMBER, Typer};
use super::types::{self, Typed, cast};
use crate::error::{Fault, Result};
use crate::syntax::WINDOW_EXAMPLE;

/// What a name before a parenthesis means.
#[derive(Clone, Copy)]
enum Callee {
    Type(DataType),
    Aggregate(Statistic),
    Function(Function),
    IsNull,
    NullIf,
    Mod,
}

const OTHER_NAMES: [(Callee, &str); 7] = [
    (Callee::IsNull, "ISNULL"),
    (Callee::NullIf, "NULLIF"),
    (Callee::Mod, "MOD"),
    (Callee::Function(Function::Ceil), "CEILING"),
    (Callee::Function(Function::Pow), "POWER"),
    (Callee::Function(Function::Coalesce), "IFNULL"),
    (Callee::Function(Function::Length), "CHAR_LENGTH"),
];

impl Callee {
    fn all() -> impl Iterator<Item = (Self, &'static str)> {
        let aggregates = Statistic::ALL.into_iter().map(|(it, name)| (Self::Aggregate(it), name));
        let functions = Function::ALL.into_iter().map(|(it, name)| (Self::Function(it), name));
        let types = DataType::names()
            .filter_map(|name| Some((Self::Type(DataType::from_name(name)?), name)));
        aggregates.chain(functions).chain(OTHER_NAMES).chain(types)
    }

    fn arguments(self) -> RangeInclusive<usize> {
        use Function::*;
        match self {
            Self::Function(Coalesce | Concat | Least | Greatest) => 1..=usize::MAX,
            Self::Function(Round) => 1..=2,
            Self::Function(Pow | Atan2) | Self::NullIf | Self::Mod => 2..=2,
            _ => 1..=1,
        }
    }
}

impl Typer<'_, '_> {
    pub(super) fn function(&mut self, syntax: &ast::Expr, call: &ast::Function) -> Result<Typed> {
        let (callee, args) = self.signature(syntax, call)?;
        let expr = match callee {
            Callee::Type(data_type) => self.explicit_cast(syntax, args[0], data_type),
            Callee::Aggregate(statistic) => {
                self.aggregate(syntax, statistic, args.first().copied())
            }
            Callee::Function(function) => self.scalar(function, &args),
            Callee::IsNull => self.is_null(args[0]),
            Callee::NullIf => self.null_if([args[0], args[1]]),
            Callee::Mod => self.arithmetic(Op::Remainder, [args[0], args[1]]),
        };
        expr.map(Typed::from)
    }

    /// What is called, and as many arguments as it takes; none for `COUNT(*)`.
    #[inline(never)]
    fn signature<'s>(
        &self,
        syntax: &ast::Expr,
        call: &'s ast::Function,
    ) -> Result<(Callee, Vec<&'s ast::Expr>)> {
        let name = call.name.to_string();
        let Some((callee, name)) =
            Callee::all().find(|(_, known)| known.eq_ignore_ascii_case(&name))
        else {
            let span = self.span_of(syntax);
            let span = span.start..span.end.min(span.start + name.len());
            return Err(Fault::unknown(
                "function",
                &name,
                span,
                Callee::all().map(|entry| entry.1),
            ));
        };
        let list = match (&call.parameters, &call.args) {
            (FunctionArguments::None, FunctionArguments::List(list)) if list.clauses.is_empty() => {
                list
            }
            _ => return Err(self.fault(syntax, "this kind of call is not supported")),
        };
        if list.duplicate_treatment.is_some() {
            return Err(
                self.fault(syntax, "DISTINCT is not supported: GROUP BY the value in a subquery")
            );
        }
        let mut args = Vec::new();
        for arg in &list.args {
            match arg {
                FunctionArg::Unnamed(FunctionArgExpr::Expr(arg)) => args.push(arg),
                FunctionArg::Unnamed(FunctionArgExpr::Wildcard) if name == "COUNT" => {}
                _ => {
                    return Err(
                        self.fault(syntax, format!("{name} takes only values as arguments"))
                    );
                }
            }
        }
        let taken = callee.arguments();
        if !taken.contains(&list.args.len()) {
            let taken = match (*taken.start(), *taken.end()) {
                (least, usize::MAX) => format!("at least {}", counted(least, "argument")),
                (least, most) if least == most => counted(most, "argument"),
                (least, most) => format!("{least} or {most} arguments"),
            };
            return Err(
                self.fault(syntax, format!("{name} takes {taken}, not {}", list.args.len()))
            );
        }
        Ok((callee, args))
    }

    /// `CAST(operand AS name)` or `operand::name`.
    pub(super) fn sql_cast(
        &mut self,
        syntax: &ast::Expr,
        operand: &ast::Expr,
        to: &ast::DataType,
    ) -> Result<Typed> {
        let name = match to {
            ast::DataType::Custom(name, _) => name.to_string(),
            other => other.to_string(),
        };
        let unknown = || Fault::unknown("type", &name, self.span_of(syntax), DataType::names());
        let data_type = types::named(&name).ok_or_else(unknown)?;
        self.explicit_cast(syntax, operand, data_type).map(Typed::from)
    }

    fn explicit_cast(
        &mut self,
        syntax: &ast::Expr,
        operand: &ast::Expr,
        to: DataType,
    ) -> Result<Expr> {
        let operand = match operand {
            // Older NebulaStream queries say `VARSIZED("text")`.
            ast::Expr::Identifier(name)
                if to.is_text()
                    && name.quote_style == Some('"')
                    && !self.scope.has(&name.value) =>
            {
                Expr::literal(Value::Text(name.value.as_str().into()), DataType::VarSized)
            }
            _ => self.typed(operand)?.expr,
        };
        if operand
            .as_literal()
            .is_some_and(|it| types::convert(it, operand.data_type, to).is_none())
        {
            return Err(self.fault(syntax, format!("this value does not fit in {}", to.name())));
        }
        Ok(cast(operand, to))
    }

    fn aggregate(
        &mut self,
        syntax: &ast::Expr,
        statistic: Statistic,
        argument: Option<&ast::Expr>,
    ) -> Result<Expr> {
        // Without the groups, names mean the input's columns, and another aggregate is refused.
        let Some(groups) = self.groups.take() else {
            let name = statistic.name();
            return Err(self.fault(syntax, match self.lacks_window {
                true => format!("{name} needs a window, since a stream never ends: add {WINDOW_EXAMPLE}"),
                false => format!("{name} can stand only in the SELECT list or in HAVING, outside other aggregates"),
            }));
        };
        let argument = argument.map(|it| self.argument(statistic, it)).transpose()?;
        // A constant is never skipped, so `COUNT(1)` is `COUNT(*)`.
        let counts_rows = |it: &Expr| {
            statistic == Statistic::Count && it.as_literal().is_some_and(|it| *it != Value::Null)
        };
        let column =
            groups.add(Call { statistic, argument: argument.filter(|it| !counts_rows(it)) });
        self.groups = Some(groups);
        column
    }

    fn argument(&mut self, statistic: Statistic, syntax: &ast::Expr) -> Result<Expr> {
        if matches!(statistic, Statistic::Count | Statistic::Min | Statistic::Max) {
            return Ok(self.typed(syntax)?.expr);
        }
        let number = self.operand(syntax, NUMBER)?.expr;
        let wide = match number.data_type {
            own if statistic != Statistic::Sum || own.is_float() => DataType::Float64,
            own if own.is_unsigned() => DataType::UInt64,
            _ => DataType::Int64,
        };
        Ok(cast(number, wide))
    }

    fn scalar(&mut self, function: Function, syntax: &[&ast::Expr]) -> Result<Expr> {
        use Function::*;
        let args = match function {
            Concat => return self.concat(syntax),
            Round if syntax.len() == 2 => return self.round_to(syntax[0], syntax[1]),
            Coalesce | Least | Greatest => {
                let operands = self.all_typed(syntax)?;
                self.alike(operands, syntax)?
            }
            Lower | Upper | Length => vec![self.text(syntax[0])?],
            Abs | Ceil | Floor | Round => {
                let number = self.operand(syntax[0], NUMBER)?.expr;
                let own = number.data_type;
                if own.is_unsigned() || (own.is_integer() && function != Abs) {
                    return Ok(number);
                }
                vec![cast(number, types::arithmetic(own, &[]))]
            }
            _ => syntax.iter().map(|arg| self.float(arg)).collect::<Result<_>>()?,
        };
        let data_type = if function == Length { DataType::Int64 } else { args[0].data_type };
        Ok(Expr::new(Op::Call(function), args, data_type))
    }

    fn float(&mut self, syntax: &ast::Expr) -> Result<Expr> {
        Ok(cast(self.operand(syntax, NUMBER)?.expr, DataType::Float64))
    }

    /// `ROUND(x, n)` is `ROUND(x * 10^n) / 10^n`.
    fn round_to(&mut self, number: &ast::Expr, digits: &ast::Expr) -> Result<Expr> {
        let number = self.float(number)?;
        let Some(&Value::Integer(places @ -18..=18)) = self.typed(digits)?.expr.as_literal() else {
            return Err(self.fault(digits, "expected a number of digits, from -18 to 18"));
        };
        let float = |op, args| Expr::new(op, args, DataType::Float64);
        let scale = Expr::literal(
            Value::Float(10_u64.pow(places.unsigned_abs() as u32) as f64),
            DataType::Float64,
        );
        let [there, back] =
            if places < 0 { [Op::Divide, Op::Multiply] } else { [Op::Multiply, Op::Divide] };
        let rounded =
            float(Op::Call(Function::Round), vec![float(there, vec![number, scale.clone()])]);
        Ok(float(back, vec![rounded, scale]))
    }

    /// Any value is taken as its text.
    pub(super) fn concat(&mut self, syntax: &[&ast::Expr]) -> Result<Expr> {
        let parts = self.all_typed(syntax)?.into_iter().map(|it| cast(it.expr, DataType::VarSized));
        Ok(Expr::new(Op::Call(Function::Concat), parts.collect(), DataType::VarSized))
    }
}

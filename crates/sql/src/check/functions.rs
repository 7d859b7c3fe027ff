//! What is written `name(…)`: casts, and the calls of the table of functions.

use std::ops::RangeInclusive;

use sqlparser::ast::{self, FunctionArg, FunctionArgExpr, FunctionArguments};
use tributary_model::query::{DataType, Expr, Function, Op, Parameter, Statistic, Value};
use tributary_model::time;
use tributary_model::wording::counted;

use super::expression::{NUMBER, Typer};
use super::times::{SHORTHANDS, Shorthand};
use super::types::{self, Typed, cast};
use crate::error::{Fault, Result};

/// What a name before a parenthesis means.
#[derive(Clone, Copy)]
enum Callee {
    Type(DataType),
    Aggregate(Statistic),
    Function(Function),
    Time(Shorthand),
    IsNull,
    NullIf,
    Mod,
}

/// These are written out as other expressions.
const OTHER_NAMES: [(Callee, &str); 3] =
    [(Callee::IsNull, "ISNULL"), (Callee::NullIf, "NULLIF"), (Callee::Mod, "MOD")];

/// They would give other values when rows are read again after a failure.
const CLOCK_READERS: [&str; 3] = ["NOW", "CURRENT_TIMESTAMP", "CURRENT_DATE"];

impl Callee {
    fn all() -> impl Iterator<Item = (Self, &'static str)> {
        let named = |(callee, names): (Self, &'static [&'static str])| {
            names.iter().map(move |&name| (callee, name))
        };
        let aggregates = Statistic::TABLE.iter().map(|&(it, row)| (Self::Aggregate(it), row.names));
        let functions = Function::TABLE.iter().map(|&(it, row)| (Self::Function(it), row.names));
        let times = SHORTHANDS.map(|(name, it)| (Self::Time(it), name));
        let types = DataType::names()
            .filter_map(|name| Some((Self::Type(DataType::from_name(name)?), name)));
        let listed = aggregates.into_iter().chain(functions).flat_map(named);
        listed.chain(times).chain(OTHER_NAMES).chain(types)
    }

    fn arguments(self) -> RangeInclusive<usize> {
        let parameters = match self {
            Self::Function(Function::Round) => return 1..=2,
            Self::Function(Function::ToTimestamp) => return 1..=3,
            Self::Function(function) => function.signature().parameters,
            Self::Aggregate(statistic) => statistic.signature().parameters,
            Self::Time(shorthand) => return shorthand.arguments()..=shorthand.arguments(),
            Self::NullIf | Self::Mod => return 2..=2,
            Self::Type(_) | Self::IsNull => return 1..=1,
        };
        match parameters {
            [Parameter::Alike | Parameter::Texts] => 1..=usize::MAX,
            [before @ .., Parameter::Zone] => before.len()..=parameters.len(),
            _ => parameters.len()..=parameters.len(),
        }
    }
}

impl Typer<'_, '_> {
    pub(super) fn function(&mut self, syntax: &ast::Expr, call: &ast::Function) -> Result<Typed> {
        let (callee, args) = self.signature(syntax, call)?;
        let expr = match callee {
            Callee::Type(data_type) => self.explicit_cast(syntax, args[0], data_type),
            Callee::Aggregate(statistic) => {
                self.aggregate(syntax, statistic, &args, call.filter.as_deref())
            }
            Callee::Function(function) => self.scalar(function, &args),
            Callee::Time(shorthand) => self.shorthand(shorthand, &args),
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
        if CLOCK_READERS.iter().any(|it| it.eq_ignore_ascii_case(&name)) {
            let remedy = "give the stream a column with meta: received, or use a window's end";
            return Err(self.fault(syntax, format!("a query cannot read the clock: {remedy}")));
        }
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
        let is_distinct = list.duplicate_treatment == Some(ast::DuplicateTreatment::Distinct);
        let (callee, name) = match callee {
            Callee::Aggregate(Statistic::Count) if is_distinct => {
                (Callee::Aggregate(Statistic::CountDistinct), "COUNT(DISTINCT …)")
            }
            _ if is_distinct => {
                let message = "only COUNT takes DISTINCT: GROUP BY the value in a subquery";
                return Err(self.fault(syntax, message));
            }
            _ => (callee, name),
        };
        if call.filter.is_some() && !matches!(callee, Callee::Aggregate(_)) {
            return Err(
                self.fault(syntax, format!("only an aggregate takes FILTER, and {name} is none"))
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
                (least, most) if least + 1 == most => format!("{least} or {most} arguments"),
                (least, most) => format!("{least} to {most} arguments"),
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
        if name.eq_ignore_ascii_case("DATE") {
            return self.shorthand(Shorthand::Date, &[operand]).map(Typed::from);
        }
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
        if to.is_text() {
            self.check_spelling(syntax, &operand)?;
        }
        Ok(cast(operand, to))
    }

    fn scalar(&mut self, function: Function, syntax: &[&ast::Expr]) -> Result<Expr> {
        let args = match (function, function.signature().parameters) {
            (Function::Round, _) if syntax.len() == 2 => {
                return self.round_to(syntax[0], syntax[1]);
            }
            (Function::ToTimestamp, _) if syntax.len() == 1 => {
                return self.shorthand(Shorthand::FromSeconds, syntax);
            }
            (Function::Timezone, _) => return self.in_zone(syntax[1], syntax[0]),
            (_, [Parameter::Texts]) => return self.concat(syntax),
            (_, [Parameter::Alike]) => {
                let operands = self.all_typed(syntax)?;
                self.alike(operands, syntax)?
            }
            (_, [Parameter::Number]) => {
                let number = self.operand(syntax[0], NUMBER)?.expr;
                let own = number.data_type;
                if own.is_unsigned() || (own.is_integer() && function != Function::Abs) {
                    return Ok(number);
                }
                vec![cast(number, types::arithmetic(own, &[]))]
            }
            (_, parameters) => {
                let args = parameters.iter().zip(syntax).map(|(&it, arg)| self.argument(it, arg));
                args.collect::<Result<_>>()?
            }
        };
        if let (Function::Strftime, [time, format]) = (function, &args[..])
            && let Some(Value::Text(format)) = format.as_literal()
            && time.is_local_time()
            && time::tells_the_instant(format)
        {
            let message = "a local time has lost its offset, so %z, %Z, %+ and %s would be wrong";
            return Err(self.fault(syntax[1], message));
        }
        Ok(call(function, args))
    }

    /// Its text would end in `Z`.
    fn check_spelling(&self, syntax: &ast::Expr, value: &Expr) -> Result<()> {
        match value.is_local_time() {
            true => Err(self.fault(syntax, "write a local time with STRFTIME(…, '%F %T')")),
            false => Ok(()),
        }
    }

    /// One argument, as its parameter wants it.
    pub(super) fn argument(&mut self, parameter: Parameter, syntax: &ast::Expr) -> Result<Expr> {
        match parameter {
            Parameter::Any | Parameter::Alike | Parameter::Texts => Ok(self.typed(syntax)?.expr),
            Parameter::Number => Ok(self.operand(syntax, NUMBER)?.expr),
            Parameter::Wide => {
                let number = self.operand(syntax, NUMBER)?.expr;
                let wide = match number.data_type {
                    own if own.is_float() => DataType::Float64,
                    own if own.is_unsigned() => DataType::UInt64,
                    _ => DataType::Int64,
                };
                Ok(cast(number, wide))
            }
            Parameter::Float => self.float(syntax),
            Parameter::Text => self.text(syntax),
            Parameter::Time => self.time(syntax),
            Parameter::Fraction => match self.float(syntax)? {
                share if matches!(share.as_literal(), Some(Value::Float(0.0..=1.0))) => Ok(share),
                _ => Err(self.fault(syntax, "expected a constant from 0 to 1, such as 0.95")),
            },
            Parameter::TimePart
            | Parameter::TimeUnit
            | Parameter::Zone
            | Parameter::Format
            | Parameter::Pattern => self.time_constant(parameter, syntax),
        }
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
        let parts = self.all_typed(syntax)?;
        parts
            .iter()
            .zip(syntax)
            .try_for_each(|(part, syntax)| self.check_spelling(syntax, &part.expr))?;
        let parts = parts.into_iter().map(|it| cast(it.expr, DataType::VarSized));
        Ok(Expr::new(Op::Call(Function::Concat), parts.collect(), DataType::VarSized))
    }
}

/// The arguments are as the function's parameters want them.
pub(super) fn call(function: Function, args: Vec<Expr>) -> Expr {
    let data_type = function.signature().result.unwrap_or(args[0].data_type);
    Expr::new(Op::Call(function), args, data_type)
}

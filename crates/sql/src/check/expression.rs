//! An expression's names, literals and operators.

use sqlparser::ast::{self, BinaryOperator, UnaryOperator};
use tributary_model::query::{DataType, Expr, Op, Value};
use tributary_model::wording::quoted;

use super::Checker;
use super::grouping::Groups;
use super::scope::Scope;
use super::types::{self, Typed, cast};
use crate::error::{Fault, Result, Span};
use crate::limits::{MAX_DEPTH, too_many};
use crate::syntax::{Phrase, Reference};

/// Types one expression.
pub(super) struct Typer<'a, 'b> {
    pub(super) checker: Checker<'a>,
    pub(super) scope: &'a Scope,
    /// Where aggregates may stand.
    pub(super) groups: Option<&'a mut Groups<'b>>,
    /// Whether they could, if the query had a window.
    pub(super) lacks_window: bool,
    /// Of the whole expression, for a part whose own is not known.
    span: Span,
    depth: usize,
}

impl<'a, 'b> Typer<'a, 'b> {
    pub(super) fn new(checker: Checker<'a>, scope: &'a Scope) -> Self {
        Self { checker, scope, groups: None, lacks_window: false, span: 0..0, depth: 0 }
    }

    pub(super) fn in_list(self) -> Self {
        Self { lacks_window: true, ..self }
    }

    pub(super) fn grouped(self, groups: &'a mut Groups<'b>) -> Self {
        Self { groups: Some(groups), ..self }
    }

    pub(super) fn value(mut self, phrase: &Phrase) -> Result<Expr> {
        self.span = phrase.span.clone();
        Ok(self.typed(&phrase.expr)?.expr)
    }

    pub(super) fn condition(mut self, phrase: &Phrase) -> Result<Expr> {
        self.span = phrase.span.clone();
        self.boolean(&phrase.expr)
    }

    pub(super) fn span_of(&self, syntax: &ast::Expr) -> Span {
        self.checker.tokens.span_of(syntax).unwrap_or_else(|| self.span.clone())
    }

    pub(super) fn fault(&self, syntax: &ast::Expr, message: impl Into<String>) -> Fault {
        Fault::new(self.span_of(syntax), message)
    }

    pub(super) fn typed(&mut self, syntax: &ast::Expr) -> Result<Typed> {
        if self.depth == MAX_DEPTH {
            return Err(too_many(MAX_DEPTH, "levels in one expression", self.span.clone()));
        }
        self.depth += 1;
        let typed = match syntax {
            ast::Expr::Nested(inner) => self.typed(inner),
            ast::Expr::Identifier(name) => self.name(syntax, None, name),
            ast::Expr::CompoundIdentifier(names) if names.len() == 2 => {
                self.name(syntax, Some(&names[0]), &names[1])
            }
            ast::Expr::Value(value) => self.literal(syntax, &value.value),
            ast::Expr::UnaryOp { op, expr } => self.unary(syntax, op, expr),
            ast::Expr::BinaryOp { left, op, right } => self.binary(syntax, op, [left, right]),
            ast::Expr::Function(function) => self.function(syntax, function),
            ast::Expr::Cast { expr, data_type, .. } => self.sql_cast(syntax, expr, data_type),
            ast::Expr::Prefixed { .. }
            | ast::Expr::Extract { .. }
            | ast::Expr::AtTimeZone { .. } => self.time_form(syntax),
            _ => self.predicate(syntax).map(Typed::from),
        };
        self.depth -= 1;
        typed
    }

    /// An operand whose type must be one for which `is_right` holds. A bare NULL becomes `usual`.
    pub(super) fn operand(&mut self, syntax: &ast::Expr, kind: Kind) -> Result<Typed> {
        let typed = self.typed(syntax)?;
        self.demand(typed, syntax, kind)
    }

    /// As [`Self::operand`], for one that is typed already.
    pub(super) fn demand(
        &self,
        typed: Typed,
        syntax: &ast::Expr,
        (wanted, usual, is_right): Kind,
    ) -> Result<Typed> {
        if typed.is_null() {
            return Ok(Typed::plain(Value::Null, usual));
        }
        match typed.expr.data_type {
            data_type if is_right(data_type) => Ok(typed),
            other => {
                Err(self.fault(syntax, format!("expected {wanted}, but this is {}", other.name())))
            }
        }
    }

    pub(super) fn boolean(&mut self, syntax: &ast::Expr) -> Result<Expr> {
        Ok(self.operand(syntax, CONDITION)?.expr)
    }

    pub(super) fn text(&mut self, syntax: &ast::Expr) -> Result<Expr> {
        Ok(cast(self.operand(syntax, TEXT)?.expr, DataType::VarSized))
    }

    /// The type that `operands` share, where `syntax` has them in the same order.
    pub(super) fn unified(&self, operands: &[Typed], syntax: &[&ast::Expr]) -> Result<DataType> {
        types::unified(operands).map_err(|(at, wanted)| {
            let (own, wanted) = (operands[at].expr.data_type.name(), wanted.name());
            let fault =
                self.fault(syntax[at], format!("this is {own}, which does not go with {wanted}"));
            match [own, wanted].contains(&DataType::Timestamp.name()) {
                true => fault.adding(
                    "write a time as '2026-01-31T12:00:00Z', or as TIMESTAMP(milliseconds)",
                ),
                false => fault,
            }
        })
    }

    fn name(
        &mut self,
        syntax: &ast::Expr,
        table: Option<&ast::Ident>,
        name: &ast::Ident,
    ) -> Result<Typed> {
        self.checker.budget.search(self.scope.fields.len())?;
        let qualifier = table.map(|table| table.value.clone());
        let reference =
            Reference { qualifier, column: name.value.clone(), span: self.span_of(syntax) };
        if let Some(groups) = &self.groups
            && let Some(expr) = groups.resolve(&reference, self.checker.budget)?
        {
            return Ok(expr.into());
        }
        let fault = match self.scope.find(&reference) {
            Ok(at) => return Ok(self.scope.column(at).into()),
            Err(fault) => fault,
        };
        if table.is_some() || name.value.contains('$') || self.scope.has(&name.value) {
            return Err(fault);
        }
        let columns = self.scope.fields.iter().map(|field| field.name.as_str());
        let known = columns.chain(self.groups.iter().flat_map(|groups| groups.names()));
        let fault = Fault::unknown("column", &name.value, reference.span, known);
        Err(if name.quote_style == Some('"') {
            fault.adding("text takes single quotes")
        } else {
            fault
        })
    }

    fn literal(&self, syntax: &ast::Expr, value: &ast::Value) -> Result<Typed> {
        match value {
            ast::Value::Null => Ok(Typed::plain(Value::Null, DataType::Int64)),
            ast::Value::Boolean(truth) => {
                Ok(Typed::plain(Value::Boolean(*truth), DataType::Boolean))
            }
            ast::Value::SingleQuotedString(text) => {
                Ok(Typed::plain(Value::Text(text.as_str().into()), DataType::VarSized))
            }
            ast::Value::Number(digits, _) => match (digits.parse::<u64>(), digits.parse::<f64>()) {
                (Ok(whole), _) => Ok(Typed::whole(whole.into())),
                (_, Ok(number)) if number.is_finite() => {
                    Ok(Typed::plain(Value::Float(number), DataType::Float64))
                }
                _ => Err(self.fault(syntax, "this number is too large")),
            },
            _ => Err(self.fault(syntax, "this kind of literal is not supported")),
        }
    }

    fn unary(
        &mut self,
        syntax: &ast::Expr,
        op: &UnaryOperator,
        operand: &ast::Expr,
    ) -> Result<Typed> {
        match op {
            UnaryOperator::Not | UnaryOperator::BangNot => Ok(not(self.boolean(operand)?).into()),
            UnaryOperator::Plus => self.operand(operand, NUMBER),
            UnaryOperator::Minus => Ok(negate(self.operand(operand, NUMBER)?)),
            _ => Err(self.unsupported(syntax, op)),
        }
    }

    fn binary(
        &mut self,
        syntax: &ast::Expr,
        op: &BinaryOperator,
        operands: [&ast::Expr; 2],
    ) -> Result<Typed> {
        let expr = match op {
            BinaryOperator::And => self.chain(syntax, op, Op::And),
            BinaryOperator::Or => self.chain(syntax, op, Op::Or),
            BinaryOperator::Plus => self.arithmetic(Op::Add, operands),
            BinaryOperator::Minus => self.arithmetic(Op::Subtract, operands),
            BinaryOperator::Multiply => self.arithmetic(Op::Multiply, operands),
            BinaryOperator::Divide => self.arithmetic(Op::Divide, operands),
            BinaryOperator::Modulo => self.arithmetic(Op::Remainder, operands),
            BinaryOperator::Eq => self.comparison(Op::Equal, &operands),
            BinaryOperator::NotEq => self.comparison(Op::NotEqual, &operands),
            BinaryOperator::Lt => self.comparison(Op::Less, &operands),
            BinaryOperator::LtEq => self.comparison(Op::LessOrEqual, &operands),
            BinaryOperator::Gt => self.comparison(Op::Greater, &operands),
            BinaryOperator::GtEq => self.comparison(Op::GreaterOrEqual, &operands),
            BinaryOperator::StringConcat => self.concat(&operands),
            _ => Err(self.unsupported(syntax, op)),
        };
        expr.map(Typed::from)
    }

    fn unsupported(&self, syntax: &ast::Expr, op: &dyn ToString) -> Fault {
        self.fault(syntax, format!("the operator {} is not supported", quoted(&op.to_string())))
    }

    /// `a AND b AND …` as one operation, however long.
    fn chain(&mut self, syntax: &ast::Expr, link: &BinaryOperator, op: Op) -> Result<Expr> {
        let (mut waiting, mut args) = (vec![syntax], Vec::new());
        while let Some(next) = waiting.pop() {
            match next {
                ast::Expr::BinaryOp { left, op, right } if op == link => {
                    waiting.extend([&**right, left])
                }
                ast::Expr::Nested(inner) => waiting.push(inner),
                _ => args.push(self.boolean(next)?),
            }
        }
        Ok(test(op, args))
    }

    pub(super) fn arithmetic(&mut self, op: Op, syntax: [&ast::Expr; 2]) -> Result<Expr> {
        let operands = [self.typed(syntax[0])?, self.typed(syntax[1])?];
        if operands.iter().any(|it| it.expr.data_type == DataType::Timestamp) {
            return self.time_arithmetic(op, operands, syntax);
        }
        let [left, right] = operands;
        let operands =
            [self.demand(left, syntax[0], NUMBER)?, self.demand(right, syntax[1], NUMBER)?];
        let data_type = types::arithmetic(self.unified(&operands, &syntax)?, &operands);
        Ok(Expr::new(op, operands.map(|it| cast(it.expr, data_type)).into(), data_type))
    }
}

/// A family of types: its name in messages, its usual member, and who belongs.
pub(super) type Kind = (&'static str, DataType, fn(DataType) -> bool);

pub(super) const NUMBER: Kind = ("a number", DataType::Int64, DataType::is_number);
const TEXT: Kind = ("text", DataType::VarSized, DataType::is_text);
const CONDITION: Kind = ("a condition", DataType::Boolean, |it| it == DataType::Boolean);

/// An operation whose value is true or false.
pub(super) fn test(op: Op, args: Vec<Expr>) -> Expr {
    Expr::new(op, args, DataType::Boolean)
}

pub(super) fn not(condition: Expr) -> Expr {
    test(Op::Not, vec![condition])
}

fn negate(operand: Typed) -> Typed {
    match operand.expr.as_literal() {
        Some(Value::Integer(number)) if operand.is_plain => Typed::whole(-number),
        Some(Value::Float(number)) => {
            Typed { expr: Expr::literal(Value::Float(-number), operand.expr.data_type), ..operand }
        }
        _ => {
            let own = operand.expr.data_type;
            let signed =
                types::common(own, DataType::Int32).filter(|_| own.is_integer()).unwrap_or(own);
            Expr::new(Op::Negate, vec![cast(operand.expr, signed)], signed).into()
        }
    }
}

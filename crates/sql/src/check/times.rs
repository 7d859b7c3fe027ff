//! Dates and times: their literals, their arithmetic, and the forms that stand for a function.
//!
//! An interval is an `INT64` of milliseconds, as is the difference of two timestamps.

use sqlparser::ast;
use tributary_model::query::DataType::{self, Float64, Int64, Timestamp, VarSized};
use tributary_model::query::{Expr, Function, Op, Parameter, TIME_PARTS, TIME_UNITS, Value};
use tributary_model::time::{self, DAY, TimeParser, Zone};

use super::expression::{Kind, NUMBER, Typer};
use super::functions::call;
use super::types::{Typed, cast};
use crate::error::{Fault, Result};
use crate::syntax::unit_ms;

/// A function that is written out with those of the table.
#[derive(Clone, Copy)]
pub(super) enum Shorthand {
    Part(&'static str),
    Date,
    /// The time since 1970, in a unit of so many milliseconds.
    Count(i64),
    Epoch,
    FromSeconds,
    FromMilliseconds,
    Bin,
    Difference,
}

pub(super) const SHORTHANDS: [(&str, Shorthand); 21] = [
    ("YEAR", Shorthand::Part("year")),
    ("QUARTER", Shorthand::Part("quarter")),
    ("MONTH", Shorthand::Part("month")),
    ("WEEK", Shorthand::Part("week")),
    ("DAY", Shorthand::Part("day")),
    ("DAYOFYEAR", Shorthand::Part("doy")),
    ("DAYOFWEEK", Shorthand::Part("dow")),
    ("ISODOW", Shorthand::Part("isodow")),
    ("HOUR", Shorthand::Part("hour")),
    ("MINUTE", Shorthand::Part("minute")),
    ("SECOND", Shorthand::Part("second")),
    ("DATE", Shorthand::Date),
    ("EPOCH", Shorthand::Epoch),
    ("EPOCH_MS", Shorthand::Count(1)),
    ("TO_UNIXTIME", Shorthand::Count(1000)),
    ("FROM_UNIXTIME", Shorthand::FromSeconds),
    ("TO_TIMESTAMP_MILLIS", Shorthand::FromMilliseconds),
    ("DATE_BIN", Shorthand::Bin),
    ("TIME_BUCKET", Shorthand::Bin),
    ("DATE_DIFF", Shorthand::Difference),
    ("DATEDIFF", Shorthand::Difference),
];

const TIME: Kind = ("a time", Timestamp, DataType::is_time);
const INTERVAL: Kind = ("an INTERVAL or whole milliseconds", Int64, DataType::is_integer);

impl Shorthand {
    pub(super) fn arguments(self) -> usize {
        match self {
            Self::Bin => 2,
            Self::Difference => 3,
            _ => 1,
        }
    }
}

impl Typer<'_, '_> {
    /// A `TIMESTAMP`. An integer counts milliseconds, as it does for a window.
    pub(super) fn time(&mut self, syntax: &ast::Expr) -> Result<Expr> {
        let mut typed = self.typed(syntax)?;
        if typed.is_plain && typed.expr.data_type.is_text() {
            typed.expr = self.time_of_text(syntax, typed.expr)?;
        }
        Ok(cast(self.demand(typed, syntax, TIME)?.expr, Timestamp))
    }

    fn time_of_text(&self, syntax: &ast::Expr, text: Expr) -> Result<Expr> {
        let time = Some(cast(text, Timestamp)).filter(|it| it.as_literal().is_some());
        time.ok_or_else(|| self.fault(syntax, "expected a time such as '2026-01-31T12:00:00Z'"))
    }

    /// A literal with a word in front, `EXTRACT` or `AT TIME ZONE`.
    #[inline(never)]
    pub(super) fn time_form(&mut self, syntax: &ast::Expr) -> Result<Typed> {
        let expr = match syntax {
            ast::Expr::Prefixed { prefix, value } if prefix.value == "INTERVAL" => {
                let interval = interval_ms(&self.constant_text(value)?).ok_or_else(|| {
                    let units = "in MS, SEC, MIN, HOUR, DAY or WEEK; a month has no fixed length";
                    self.fault(syntax, format!("expected an interval like '90 minutes', {units}"))
                })?;
                return Ok(Typed::whole(interval.into()));
            }
            ast::Expr::Prefixed { prefix, value }
                if ["TIMESTAMP", "DATE"].contains(&&*prefix.value) =>
            {
                self.time(value)
            }
            ast::Expr::Extract { field, expr, .. } => match field.to_string().to_lowercase() {
                part if part == "epoch" => self.shorthand(Shorthand::Epoch, &[expr]),
                part => {
                    let part = self.among(syntax, &part, "part of a time", &TIME_PARTS)?;
                    self.shorthand(Shorthand::Part(part), &[expr])
                }
            },
            ast::Expr::AtTimeZone { timestamp, time_zone } => self.in_zone(timestamp, time_zone),
            _ => Err(self.fault(syntax, "this kind of literal is not supported")),
        };
        expr.map(Typed::from)
    }

    /// Other SQL has a second type for local times, which the same words turn back into instants.
    pub(super) fn in_zone(&mut self, syntax: &ast::Expr, zone: &ast::Expr) -> Result<Expr> {
        let time = self.time(syntax)?;
        let is_local = time.terms().any(|term| term.op == Op::Call(Function::Timezone));
        if is_local || time.as_literal().is_some() {
            let remedy = "write DATE_TRUNC('day', ts, 'Europe/Paris'), or a time with its offset";
            let message = format!("AT TIME ZONE does not turn a local time into UTC: {remedy}");
            return Err(self.fault(syntax, message));
        }
        Ok(call(Function::Timezone, vec![self.time_constant(Parameter::Zone, zone)?, time]))
    }

    pub(super) fn time_constant(
        &mut self,
        parameter: Parameter,
        syntax: &ast::Expr,
    ) -> Result<Expr> {
        let given = self.constant_text(syntax)?;
        let checked = match parameter {
            Parameter::TimePart => Ok(self.among(syntax, &given, "part of a time", &TIME_PARTS)?),
            Parameter::TimeUnit => Ok(self.among(syntax, &given, "unit of time", &TIME_UNITS)?),
            Parameter::Zone => Zone::named(&given).map(Zone::name),
            Parameter::Pattern => TimeParser::with_format(&given, Zone::UTC).map(|_| &*given),
            _ => time::check_format(&given).map(|()| &*given),
        };
        checked.map(text).map_err(|problem| self.fault(syntax, problem))
    }

    fn constant_text(&mut self, syntax: &ast::Expr) -> Result<String> {
        match self.typed(syntax)?.expr.as_literal() {
            Some(Value::Text(text)) => Ok(text.to_string()),
            _ => Err(self.fault(syntax, "expected constant text in single quotes")),
        }
    }

    fn among(
        &self,
        syntax: &ast::Expr,
        name: &str,
        what: &str,
        known: &[&'static str],
    ) -> Result<&'static str> {
        let singular = name.trim_end_matches(['s', 'S']);
        let found = known.iter().find(|it| it.eq_ignore_ascii_case(singular)).copied();
        found.ok_or_else(|| Fault::unknown(what, name, self.span_of(syntax), known.iter().copied()))
    }

    #[inline(never)]
    pub(super) fn shorthand(&mut self, shorthand: Shorthand, args: &[&ast::Expr]) -> Result<Expr> {
        Ok(match shorthand {
            Shorthand::Part(part) => {
                call(Function::DatePart, vec![text(part), self.time(args[0])?])
            }
            Shorthand::Date => truncated("day", self.time(args[0])?),
            Shorthand::Count(1) => cast(self.time(args[0])?, Int64),
            Shorthand::Count(unit) => whole(Op::Divide, self.time(args[0])?, integer(unit)),
            Shorthand::Epoch => {
                let args = vec![cast(self.time(args[0])?, Float64), float(1000.0)];
                Expr::new(Op::Divide, args, Float64)
            }
            Shorthand::FromMilliseconds => cast(self.operand(args[0], NUMBER)?.expr, Timestamp),
            Shorthand::FromSeconds => match self.typed(args[0])? {
                given if given.expr.data_type.is_text() => cast(given.expr, Timestamp),
                given => {
                    let seconds = cast(self.demand(given, args[0], NUMBER)?.expr, Float64);
                    let ms = Expr::new(Op::Multiply, vec![seconds, float(1000.0)], Float64);
                    cast(call(Function::Round, vec![ms]), Timestamp)
                }
            },
            Shorthand::Bin => self.bin(args[0], args[1])?,
            Shorthand::Difference => self.difference(args)?,
        })
    }

    /// The start of the stretch of that length in which a time lies, counted from 1970.
    fn bin(&mut self, length: &ast::Expr, time: &ast::Expr) -> Result<Expr> {
        let ms = match self.typed(length)?.expr.as_literal() {
            Some(&Value::Integer(ms)) => i64::try_from(ms).ok(),
            Some(Value::Text(text)) => interval_ms(text),
            _ => None,
        };
        let ms = ms.filter(|ms| (1..=*time::RANGE.end()).contains(ms));
        let ms = ms.ok_or_else(|| self.fault(length, "expected a length like INTERVAL 15 MIN"))?;
        // Division truncates toward zero, so all times are moved above it first.
        let lift = || integer((1 - time::RANGE.start() / ms) * ms);
        let bins = whole(Op::Divide, whole(Op::Add, self.time(time)?, lift()), integer(ms));
        Ok(cast(whole(Op::Subtract, whole(Op::Multiply, bins, integer(ms)), lift()), Timestamp))
    }

    /// How many starts of a unit lie after the first time, up to the second.
    fn difference(&mut self, args: &[&ast::Expr]) -> Result<Expr> {
        let name = self.constant_text(args[0])?;
        let units = ["day", "hour", "minute", "second", "millisecond"];
        let unit = self.among(args[0], &name, "unit of fixed length", &units)?;
        let (from, to) = (self.time(args[1])?, self.time(args[2])?);
        let cut = |time| if unit == "millisecond" { time } else { truncated(unit, time) };
        let length = integer(unit_ms(unit).unwrap_or(1) as i64);
        Ok(whole(Op::Divide, whole(Op::Subtract, cut(to), cut(from)), length))
    }

    /// One of the operands is a `TIMESTAMP`.
    #[inline(never)]
    pub(super) fn time_arithmetic(
        &self,
        op: Op,
        [left, right]: [Typed; 2],
        syntax: [&ast::Expr; 2],
    ) -> Result<Expr> {
        let are_times = [&left, &right].map(|it| it.expr.data_type == Timestamp);
        let (time, interval) = match (&op, are_times) {
            (Op::Subtract, [true, true]) => return Ok(whole(op, left.expr, right.expr)),
            (Op::Add | Op::Subtract, [true, _]) => (left, self.demand(right, syntax[1], INTERVAL)?),
            (Op::Add, _) => (right, self.demand(left, syntax[0], INTERVAL)?),
            _ => {
                let message =
                    "expected a number, but this is TIMESTAMP; EPOCH_MS gives its milliseconds";
                return Err(self.fault(syntax[usize::from(!are_times[0])], message));
            }
        };
        Ok(cast(whole(op, time.expr, interval.expr), Timestamp))
    }
}

/// Of text such as `1 hour 30 minutes`.
fn interval_ms(text: &str) -> Option<i64> {
    let words: Vec<&str> = text.split_whitespace().collect();
    let part = |pair: &[&str]| {
        let is_weeks = pair.get(1)?.trim_end_matches(['s', 'S']).eq_ignore_ascii_case("week");
        let unit = if is_weeks { 7 * DAY as u64 } else { unit_ms(pair[1])? };
        Some(pair[0].parse::<f64>().ok()? * unit as f64)
    };
    let ms: f64 = words.chunks(2).map(part).sum::<Option<f64>>()?;
    let is_sound = (ms - ms.round()).abs() < 1e-4 && ms.abs() <= *time::RANGE.end() as f64;
    (is_sound && !words.is_empty()).then_some(ms.round() as i64)
}

fn text(text: &str) -> Expr {
    Expr::literal(Value::Text(text.into()), VarSized)
}

fn integer(number: i64) -> Expr {
    Expr::literal(Value::Integer(number.into()), Int64)
}

fn float(number: f64) -> Expr {
    Expr::literal(Value::Float(number), Float64)
}

fn truncated(unit: &str, time: Expr) -> Expr {
    call(Function::DateTrunc, vec![text(unit), time])
}

/// Arithmetic on milliseconds.
fn whole(op: Op, left: Expr, right: Expr) -> Expr {
    Expr::new(op, vec![cast(left, Int64), cast(right, Int64)], Int64)
}

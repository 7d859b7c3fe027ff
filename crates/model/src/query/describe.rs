//! Steps as lines of SQL, for pictures and explanations.

use std::fmt::{self, Write};

use super::{
    Aggregate, Column, DataType, Expr, Join, JoinKind, Op, Operation, Parameter, Query, Value,
    Window,
};

/// The characters after which a description is cut short.
const LONGEST: usize = 400;

// How tightly operators bind. An operand that binds less than its place asks gets parentheses.
const ANY: u8 = 0;
const NEGATION: u8 = 3;
const COMPARISON: u8 = 4;
const SIGN: u8 = 7;
const ATOM: u8 = 8;

impl Query {
    /// A step in a line of SQL, without its kind: `value > 20`, or a stream's name.
    ///
    /// It is empty for a union and for a sink without a name, and cut short at 400 characters.
    pub fn describe(&self, step: usize) -> String {
        let mut line = Line { text: String::new(), room: LONGEST };
        if self.write(step, &mut line).is_err() {
            line.text.push('…');
        }
        line.text
    }

    fn write(&self, step: usize, line: &mut Line) -> fmt::Result {
        let step = &self.steps[step];
        let input = |side: usize| names(&self.steps[step.inputs[side]].schema);
        match &step.operation {
            Operation::Source(stream) => {
                line.write_str(self.stream_names.get(stream).map_or("", String::as_str))
            }
            Operation::Filter(filter) => line.expr(&filter.predicate, &input(0), ANY),
            Operation::Project(project) => {
                let input = input(0);
                line.list(project.outputs.iter().zip(&step.schema), ", ", |line, (expr, column)| {
                    line.expr(expr, &input, ANY)?;
                    if expr.as_column().is_none_or(|at| input[at] != column.name) {
                        line.write_str(" AS ")?;
                        line.name(&column.name)?;
                    }
                    Ok(())
                })
            }
            Operation::Lookup(lookup) => {
                let (pair, table) = (names(&step.schema), self.table_names.get(&lookup.table));
                line.write_str(if lookup.keeps_all { "LEFT JOIN " } else { "JOIN " })?;
                line.name(table.map_or("", String::as_str))?;
                line.write_str(" ON ")?;
                let (left, right) = pair.split_at(input(0).len());
                line.pairing(&lookup.keys, lookup.predicate.as_ref(), [left, right], &pair)
            }
            Operation::Union => Ok(()),
            Operation::Join(join) => line.join(join, [&input(0), &input(1)]),
            Operation::Aggregate(aggregate) => line.aggregate(aggregate, &input(0)),
            Operation::Sink => line.write_str(self.into.as_deref().unwrap_or_default()),
        }
    }
}

fn names(schema: &[Column]) -> Vec<&str> {
    schema.iter().map(|column| column.name.as_str()).collect()
}

/// Text that stays on one line, and refuses more once it is full.
struct Line {
    text: String,
    room: usize,
}

impl Write for Line {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        for letter in text.chars() {
            self.room = self.room.checked_sub(1).ok_or(fmt::Error)?;
            self.text.push(if letter.is_control() { ' ' } else { letter });
        }
        Ok(())
    }
}

impl Line {
    fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        separator: &str,
        mut write: impl FnMut(&mut Self, T) -> fmt::Result,
    ) -> fmt::Result {
        items.into_iter().enumerate().try_for_each(|(at, item)| {
            self.write_str(if at > 0 { separator } else { "" })?;
            write(self, item)
        })
    }

    fn name(&mut self, name: &str) -> fmt::Result {
        let is_plain = name.starts_with(|it: char| it.is_alphabetic() || it == '_')
            && name.chars().all(|it| it.is_alphanumeric() || it == '_' || it == '$');
        if is_plain {
            self.write_str(name)
        } else {
            write!(self, "\"{}\"", name.replace('"', "\"\""))
        }
    }

    fn join(&mut self, join: &Join, sides: [&[&str]; 2]) -> fmt::Result {
        self.write_str(match join.kind {
            JoinKind::Inner => "ON ",
            JoinKind::Left => "LEFT ON ",
            JoinKind::Right => "RIGHT ON ",
            JoinKind::Full => "FULL ON ",
        })?;
        let pair = [&Window::BOUNDS[..], sides[0], sides[1]].concat();
        self.pairing(&join.keys, join.predicate.as_ref(), sides, &pair)?;
        self.write_char(' ')?;
        let timestamps = join.timestamps.into_iter().flatten().zip(sides);
        self.window(join.window, timestamps.map(|(at, side)| side[at]))
    }

    /// What follows `ON`.
    fn pairing(
        &mut self,
        keys: &[[Expr; 2]],
        predicate: Option<&Expr>,
        sides: [&[&str]; 2],
        pair: &[&str],
    ) -> fmt::Result {
        self.list(keys, " AND ", |line, [left, right]| {
            line.expr(left, sides[0], COMPARISON + 1)?;
            line.write_str(" = ")?;
            line.expr(right, sides[1], COMPARISON + 1)
        })?;
        match predicate {
            Some(predicate) => {
                self.write_str(if keys.is_empty() { "" } else { " AND " })?;
                self.expr(predicate, pair, binding(&Op::And))
            }
            None => self.write_str(if keys.is_empty() { "TRUE" } else { "" }),
        }
    }

    fn aggregate(&mut self, aggregate: &Aggregate, input: &[&str]) -> fmt::Result {
        self.list(&aggregate.calls, ", ", |line, call| {
            write!(line, "{}(", call.statistic.name())?;
            let widens = call.statistic.signature().parameters[0] != Parameter::Any;
            match &call.argument {
                // These widen their argument by themselves, so that cast says nothing.
                Some(Expr { op: Op::Cast, args, data_type })
                    if widens
                        && args[0].data_type.is_number()
                        && args[0].data_type.fits_in(*data_type) =>
                {
                    line.expr(&args[0], input, ANY)?;
                }
                Some(argument) => line.expr(argument, input, ANY)?,
                None => line.write_char('*')?,
            }
            call.fraction.iter().try_for_each(|fraction| write!(line, ", {fraction}"))?;
            line.write_char(')')
        })?;
        self.write_str(if aggregate.calls.is_empty() { "" } else { " " })?;
        if !aggregate.keys.is_empty() {
            self.write_str("GROUP BY ")?;
            self.list(&aggregate.keys, ", ", |line, key| line.expr(key, input, ANY))?;
            self.write_char(' ')?;
        }
        self.window(aggregate.window, aggregate.timestamp.map(|at| input[at]))
    }

    fn window<'a>(
        &mut self,
        window: Window,
        timestamps: impl IntoIterator<Item = &'a str>,
    ) -> fmt::Result {
        let slides = window.advance_ms != window.size_ms;
        self.write_str(if slides { "WINDOW SLIDING(" } else { "WINDOW TUMBLING(" })?;
        for timestamp in timestamps {
            self.name(timestamp)?;
            self.write_str(", ")?;
        }
        write!(self, "SIZE {}", duration(window.size_ms))?;
        if slides {
            write!(self, ", ADVANCE BY {}", duration(window.advance_ms))?;
        }
        window.zone.iter().try_for_each(|zone| write!(self, ", TIMEZONE '{}'", zone.name()))?;
        self.write_char(')')
    }

    fn expr(&mut self, expr: &Expr, input: &[&str], place: u8) -> fmt::Result {
        let own = binding(&expr.op);
        if own < place {
            return self.parenthesised(std::slice::from_ref(expr), input);
        }
        let args = &expr.args[..];
        match &expr.op {
            Op::Column(at) => self.name(input[*at]),
            Op::Literal(value) => self.literal(value, expr.data_type),
            Op::Cast => self.call(expr.data_type.name(), args, input),
            Op::Call(function) => self.call(function.name(), args, input),
            Op::Case => self.case(args, input),
            Op::Negate | Op::Not => {
                self.write_str(symbol(&expr.op))?;
                self.expr(&args[0], input, own + 1)
            }
            Op::IsNull | Op::In => {
                self.expr(&args[0], input, own + 1)?;
                self.write_str(symbol(&expr.op))?;
                if expr.op == Op::In { self.parenthesised(&args[1..], input) } else { Ok(()) }
            }
            op => self.list(args.iter().enumerate(), symbol(op), |line, (at, arg)| {
                line.expr(arg, input, own + u8::from(at > 0 || own == COMPARISON))
            }),
        }
    }

    fn call(&mut self, name: &str, args: &[Expr], input: &[&str]) -> fmt::Result {
        self.write_str(name)?;
        self.parenthesised(args, input)
    }

    fn parenthesised(&mut self, args: &[Expr], input: &[&str]) -> fmt::Result {
        self.write_char('(')?;
        self.list(args, ", ", |line, arg| line.expr(arg, input, ANY))?;
        self.write_char(')')
    }

    fn case(&mut self, args: &[Expr], input: &[&str]) -> fmt::Result {
        self.write_str("CASE")?;
        for (at, arg) in args.iter().enumerate() {
            let word = if at + 1 == args.len() { "ELSE" } else { ["WHEN", "THEN"][at % 2] };
            write!(self, " {word} ")?;
            self.expr(arg, input, ANY)?;
        }
        self.write_str(" END")
    }

    fn literal(&mut self, value: &Value, data_type: DataType) -> fmt::Result {
        match value {
            Value::Null => self.write_str("NULL"),
            Value::Boolean(truth) => self.write_str(if *truth { "TRUE" } else { "FALSE" }),
            Value::Integer(ms) if data_type == DataType::Timestamp => {
                write!(self, "TIMESTAMP '{}'", crate::time::spell(*ms as i64))
            }
            Value::Integer(number) => write!(self, "{number}"),
            Value::Float(number) if data_type == DataType::Float32 => {
                write!(self, "{}", *number as f32)
            }
            Value::Float(number) => self.write_str(format!("{number:?}").trim_end_matches(".0")),
            Value::Text(text) => write!(self, "'{}'", text.replace('\'', "''")),
        }
    }
}

/// In the longest unit that divides it.
fn duration(ms: u64) -> String {
    let dividing = Window::UNITS.into_iter().rfind(|&(_, unit_ms)| ms.is_multiple_of(unit_ms));
    let (unit, unit_ms) = dividing.unwrap_or(Window::UNITS[0]);
    format!("{} {unit}", ms / unit_ms)
}

fn binding(op: &Op) -> u8 {
    match op {
        Op::Or => 1,
        Op::And => 2,
        Op::Not => NEGATION,
        Op::Add | Op::Subtract => 5,
        Op::Multiply | Op::Divide | Op::Remainder => 6,
        Op::Negate => SIGN,
        // Two signs in a row would start a comment.
        Op::Literal(Value::Integer(..0)) => SIGN,
        Op::Literal(Value::Float(number)) if number.is_sign_negative() => SIGN,
        Op::Column(_) | Op::Literal(_) | Op::Cast | Op::Call(_) | Op::Case => ATOM,
        _ => COMPARISON,
    }
}

fn symbol(op: &Op) -> &'static str {
    match op {
        Op::Negate => "-",
        Op::Add => " + ",
        Op::Subtract => " - ",
        Op::Multiply => " * ",
        Op::Divide => " / ",
        Op::Remainder => " % ",
        Op::Equal => " = ",
        Op::NotEqual => " <> ",
        Op::Less => " < ",
        Op::LessOrEqual => " <= ",
        Op::Greater => " > ",
        Op::GreaterOrEqual => " >= ",
        Op::And => " AND ",
        Op::Or => " OR ",
        Op::Not => "NOT ",
        Op::IsNull => " IS NULL",
        Op::In => " IN ",
        Op::Like => " LIKE ",
        Op::Column(_) | Op::Literal(_) | Op::Cast | Op::Case | Op::Call(_) => "",
    }
}

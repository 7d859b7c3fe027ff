//! A checked query, written anew in the SQL that NebulaStream itself takes.
//!
//! Ours is wider. Starting from the steps leaves none of its spellings behind, and the columns get names that let
//! NebulaStream's unions and joins, which go by name, pair what ours pair by position.

mod select;
mod term;

use tributary_model::Stream;
use tributary_model::query::{
    Aggregate, Call, Column, DataType, Expr, Join, JoinKind, Op, Operation, Query, Statistic,
    Window,
};

use self::select::{Names, Select, Stage};
use self::term::{Lacking, Term, term};
pub use self::term::{identifier, stored_type};

/// A query without its `INTO`.
#[derive(Clone, Debug)]
pub struct Translation {
    /// On one line.
    pub sql: String,
    /// What it emits, with the types that NebulaStream infers. Its sink must declare just these.
    pub columns: Vec<Column>,
}

/// The error names what NebulaStream lacks, as in "CASE".
pub fn translate(query: &Query, streams: &[Stream]) -> Result<Translation, String> {
    let sink = query.steps.len() - 1;
    let select = Writer { query, streams }.step(query.steps[sink].inputs[0])?;
    let mut names = Names::default();
    let names: Vec<_> = query.steps[sink].schema.iter().map(|it| names.fresh(&it.name)).collect();
    // A name that the user has spelt out is kept or refused.
    for (column, name) in
        query.steps[sink].schema.iter().zip(&names).filter(|it| it.0.name != *it.1)
    {
        if !column.name.is_ascii() || query.sql.contains(&format!("\"{}\"", column.name)) {
            identifier(&column.name)?;
            return Err(format!(
                "way to tell {:?} from a name in another case; call it {name}",
                column.name
            ));
        }
    }
    let column = |(name, term): (&String, &Term)| Column {
        name: name.clone(),
        data_type: term.data_type,
        nullable: term.nullable,
        distinct: None,
    };
    let columns = names.iter().zip(select.columns.iter().flatten()).map(column).collect();
    Ok(Translation { sql: select.text(&names)?, columns })
}

struct Writer<'a> {
    query: &'a Query,
    streams: &'a [Stream],
}

impl Writer<'_> {
    /// It has a term for each of the step's columns that is needed.
    fn step(&self, at: usize) -> Result<Select, Lacking> {
        let step = &self.query.steps[at];
        let input = || self.step(step.inputs[0]);
        let mut select = match &step.operation {
            Operation::Source(stream) => Select::of_stream(&self.streams[*stream])?,
            Operation::Filter(filter) => {
                let mut select = input()?.with_names()?;
                select.conditions.push(term(&filter.predicate, &select.columns)?.sql);
                select
            }
            Operation::Project(project) => {
                let select = input()?.with_names()?;
                let output = |(expr, &is_needed): (&Expr, &bool)| {
                    is_needed.then(|| term(expr, &select.columns)).transpose()
                };
                let columns = project
                    .outputs
                    .iter()
                    .zip(&step.needed)
                    .map(output)
                    .collect::<Result<_, _>>()?;
                Select { columns, ..select }
            }
            Operation::Aggregate(aggregate) => grouped(input()?, aggregate)?,
            Operation::Join(join) => joined([input()?, self.step(step.inputs[1])?], join)?,
            Operation::Union => self.united(at)?,
            Operation::Lookup(_) => return Err("joins with tables".into()),
            Operation::Sink => input()?,
        };
        for ((term, &is_needed), column) in
            select.columns.iter_mut().zip(&step.needed).zip(&step.schema)
        {
            term.take_if(|_| !is_needed);
            term.iter_mut()
                .filter(|it| it.name.is_none())
                .for_each(|it| it.hint.clone_from(&column.name));
        }
        Ok(select)
    }

    fn united(&self, at: usize) -> Result<Select, Lacking> {
        let step = &self.query.steps[at];
        let mut arms =
            step.inputs.iter().map(|&it| self.step(it)).collect::<Result<Vec<_>, _>>()?;
        for arm in &mut arms {
            arm.columns
                .iter_mut()
                .zip(&step.needed)
                .for_each(|(term, &is_needed)| _ = term.take_if(|_| !is_needed));
        }
        let (names, columns) = arms[0].named(&mut Names::default());
        for (at, first) in
            columns.iter().enumerate().filter_map(|(at, it)| Some((at, it.as_ref()?)))
        {
            if arms
                .iter()
                .any(|arm| arm.columns[at].as_ref().is_some_and(|it| it.nullable != first.nullable))
            {
                return Err(format!(
                    "unions in which {:?} may be NULL on one side only",
                    first.hint
                ));
            }
        }
        let arms = arms.iter().map(|arm| arm.text(&names)).collect::<Result<Vec<_>, _>>()?;
        Ok(Select::of_rows(format!("({})", arms.join(" UNION ")), columns))
    }
}

/// The largest unit that holds a duration whole.
fn duration(ms: u64) -> Result<String, Lacking> {
    let (unit, size) =
        Window::UNITS.into_iter().rfind(|unit| ms.is_multiple_of(unit.1)).unwrap_or(("MS", 1));
    let count = i32::try_from(ms / size).map_err(|_| format!("windows of {ms} ms"))?;
    Ok(format!("{count} {}", if unit == "MIN" { "MINUTE" } else { unit }))
}

fn window_clause(window: Window, times: &[Term]) -> Result<String, Lacking> {
    let times: String = times.iter().map(|time| format!("{}, ", time.sql)).collect();
    let size = duration(window.size_ms)?;
    match window.size_ms == window.advance_ms {
        _ if window.zone.is_some() => Err("windows with a TIMEZONE".into()),
        true => Ok(format!("WINDOW TUMBLING({times}SIZE {size})")),
        false if times.is_empty() => Err("sliding windows without a time column".into()),
        false => Ok(format!(
            "WINDOW SLIDING({times}SIZE {size}, ADVANCE BY {})",
            duration(window.advance_ms)?
        )),
    }
}

fn bounds() -> Result<Vec<Term>, Lacking> {
    Window::BOUNDS.iter().map(|name| Term::of_column(name, DataType::UInt64, false)).collect()
}

/// What a call reads. NebulaStream widens an integer itself.
fn argument(call: &Call) -> Option<&Expr> {
    let argument = call.argument.as_ref()?;
    let widens = match call.statistic {
        Statistic::Sum => argument.data_type.is_integer(),
        statistic => matches!(statistic, Statistic::Avg | Statistic::Median),
    };
    let inner =
        argument.args.first().filter(|it| argument.op == Op::Cast && it.data_type.is_number());
    let keeps_its_kind = |it: &&Expr| {
        argument.data_type.is_float()
            || it.data_type.is_integer()
                && it.data_type.is_unsigned() == argument.data_type.is_unsigned()
    };
    let is_whole =
        |it: &&Expr| it.data_type.fits_in(argument.data_type) && argument.data_type.bytes() == 8;
    Some(inner.filter(|_| widens).filter(keeps_its_kind).filter(is_whole).unwrap_or(argument))
}

/// NebulaStream groups by columns alone, so whatever is computed gets a subquery.
fn grouped(input: Select, aggregate: &Aggregate) -> Result<Select, Lacking> {
    use Statistic::{Avg, Count, Max, Median, Min, Sum};
    let mut input = input.with_names()?;
    if input.stage == Stage::Joined {
        input = input.enclosed(&mut Names::default())?;
    }
    let mut read: Vec<Term> =
        aggregate.timestamp.iter().filter_map(|&at| input.columns[at].clone()).collect();
    for expr in aggregate.keys.iter().chain(aggregate.calls.iter().filter_map(argument)) {
        read.push(term(expr, &input.columns)?);
    }
    let keys = usize::from(aggregate.timestamp.is_some());
    let keys = keys..keys + aggregate.keys.len();
    let is_bound = |it: &Term| Window::BOUNDS.iter().any(|bound| it.is_named(bound));
    let has_clash = read[keys.clone()].iter().any(is_bound);
    input.columns = read.into_iter().map(Some).collect();
    if has_clash || !input.has_only_names() {
        input = input.enclosed(&mut Names::without_bounds())?;
    }
    let read: Vec<Term> = input.columns.drain(..).flatten().collect();
    let (mut group, mut arguments) =
        ([&bounds()?, &read[keys.clone()]].concat(), read[keys.end..].iter());
    for call in &aggregate.calls {
        let (statistic, of) =
            (call.statistic, call.argument.as_ref().and_then(|_| arguments.next()));
        if ![Count, Sum, Min, Max, Avg, Median].contains(&statistic) {
            return Err(format!("aggregate {}", statistic.name()));
        } else if statistic != Count && of.is_some_and(|it| !it.data_type.is_number()) {
            return Err(format!("{} of anything but numbers", statistic.name()));
        }
        let sql = format!("{}({})", statistic.name(), of.map_or("*", |it| &it.sql));
        let nullable = statistic != Count && of.is_some_and(|it| it.nullable);
        group.push(Term::computed(sql, call.data_type(), nullable));
    }
    let by: Vec<&str> = read[keys.clone()].iter().map(|key| &*key.sql).collect();
    let by = if by.is_empty() { String::new() } else { format!("GROUP BY {} ", by.join(", ")) };
    let stage = Stage::Grouped(by + &window_clause(aggregate.window, &read[..keys.start])?);
    let columns = aggregate.outputs.iter().map(|&at| Some(group[at].clone())).collect();
    Ok(Select { stage, columns, ..input })
}

/// Whether `ON` can take a condition, which there may only compare columns.
fn compares_columns(condition: &Expr) -> bool {
    use Op::{And, Equal, Greater, GreaterOrEqual, Less, LessOrEqual, Not, NotEqual, Or};
    match condition.op {
        And | Or | Not => condition.args.iter().all(compares_columns),
        Equal | NotEqual | Less | LessOrEqual | Greater | GreaterOrEqual => {
            condition.args.iter().all(|it| it.as_column().is_some())
        }
        _ => false,
    }
}

/// Each side is a subquery, and no name occurs on both.
fn joined(sides: [Select; 2], join: &Join) -> Result<Select, Lacking> {
    let times = join.timestamps.ok_or("joins without time columns")?;
    let is_in_on = join.predicate.as_ref().is_some_and(compares_columns);
    if join.predicate.is_some() && !is_in_on && join.kind != JoinKind::Inner {
        return Err("outer joins whose ON does more than compare columns".into());
    }
    let (mut names, mut pair) =
        (Names::without_bounds(), bounds()?.into_iter().map(Some).collect::<Vec<_>>());
    let (mut relations, mut keys, mut time_terms) = (Vec::new(), Vec::new(), Vec::new());
    for (side, select) in sides.into_iter().enumerate() {
        let mut select = select.with_names()?;
        let width = select.columns.len();
        for key in &join.keys {
            select.columns.push(Some(term(&key[side], &select.columns)?));
        }
        // There must be an `ON`, so without one all rows get the same key.
        let is_keyless = join.keys.is_empty() && !is_in_on;
        select.columns.extend(
            is_keyless.then(|| Some(Term::computed("UINT8(1)".into(), DataType::UInt8, false))),
        );
        let Select { from, mut columns, .. } = select.enclosed(&mut names)?;
        relations.push(from);
        keys.push(columns.split_off(width));
        time_terms.extend(columns[times[side]].clone());
        columns.iter_mut().flatten().for_each(|it| it.nullable |= join.kind.keeps(1 - side));
        pair.extend(columns);
    }
    let equal = |(left, right): (&Term, &Term)| format!("{} = {}", left.sql, right.sql);
    let mut on: Vec<String> =
        keys[0].iter().flatten().zip(keys[1].iter().flatten()).map(equal).collect();
    let mut conditions = Vec::new();
    if let Some(predicate) = &join.predicate {
        (if is_in_on { &mut on } else { &mut conditions }).push(term(predicate, &pair)?.sql);
    }
    let kind = format!("{:?}", join.kind).to_uppercase();
    let window = window_clause(join.window, &time_terms)?;
    let from =
        format!("{} {kind} JOIN {} ON {} {window}", relations[0], relations[1], on.join(" AND "));
    let columns = join.outputs.iter().map(|&at| pair[at].clone()).collect();
    Ok(Select { from, conditions, stage: Stage::Joined, columns, whole: None })
}

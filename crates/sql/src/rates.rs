//! Rows per second, from the sources to the sink.

use std::collections::BTreeSet;

use tributary_model::query::{
    Aggregate, Column, DataType, Expr, Join, Lookup, Op, Operation, Partials, State, Step, Value,
};
use tributary_model::wording::{amount, listed};

use crate::Inputs;
use crate::estimates::Estimates;

/// Where rates and counts of values saturate, so that their products stay finite.
const MOST: f64 = 1e18;

pub(crate) struct Rates<'a> {
    inputs: Inputs<'a>,
    estimates: &'a Estimates,
    /// Whether the default selectivity was used.
    guessed_selectivity: bool,
    /// The columns for which the default number of keys was used.
    guessed_keys: BTreeSet<String>,
}

impl<'a> Rates<'a> {
    pub(crate) fn new(inputs: Inputs<'a>, estimates: &'a Estimates) -> Self {
        Self { inputs, estimates, guessed_selectivity: false, guessed_keys: BTreeSet::new() }
    }

    /// Sets every rate, selectivity and `partials`, and says which defaults that took.
    pub(crate) fn fill_in(mut self, steps: &mut [Step]) -> Vec<String> {
        for at in 0..steps.len() {
            let (earlier, later) = steps.split_at_mut(at);
            let step = &mut later[0];
            let input = |side: usize| &earlier[step.inputs[side]];
            let rate = match &mut step.operation {
                Operation::Source(stream) => self.inputs.streams[*stream].rate(),
                Operation::Filter(filter) => {
                    let own = self.estimates.of_filter.get(&at).copied();
                    filter.selectivity = own.unwrap_or_else(|| self.selectivity());
                    input(0).rate * filter.selectivity
                }
                Operation::Lookup(lookup) => {
                    lookup.selectivity = self.lookup(lookup);
                    input(0).rate * lookup.selectivity
                }
                Operation::Project(_) | Operation::Union | Operation::Sink => {
                    step.inputs.iter().map(|&at| earlier[at].rate).sum()
                }
                Operation::Join(join) => self.join(join, [input(0), input(1)]),
                Operation::Aggregate(aggregate) => self.aggregate(aggregate, input(0)),
            };
            step.rate = rate.min(MOST);
        }
        self.notes()
    }

    fn selectivity(&mut self) -> f64 {
        self.guessed_selectivity |= self.estimates.selectivity.is_none();
        self.estimates.selectivity.unwrap_or(Estimates::SELECTIVITY)
    }

    /// The values of a key whose schema does not tell.
    fn guess(&mut self, key: &Expr, input: &[Column]) -> f64 {
        if self.estimates.keys.is_none() {
            let unknown = key.columns().map(|at| &input[at]).filter(|it| it.distinct.is_none());
            self.guessed_keys.extend(unknown.map(|column| column.name.clone()));
        }
        self.estimates.keys.unwrap_or(Estimates::KEYS).min(values_of(key.data_type))
    }

    /// Keys × windows per second, and at most one group per row and window.
    fn aggregate(&mut self, aggregate: &mut Aggregate, input: &Step) -> f64 {
        let keys = aggregate.keys.iter().fold(1.0, |product, key| {
            let values =
                distinct(key, &input.schema).unwrap_or_else(|| self.guess(key, &input.schema));
            (product * values).min(MOST)
        });
        for call in &mut aggregate.calls {
            let (Some(argument), state) = (&call.argument, call.statistic.state()) else {
                continue;
            };
            call.distinct = match distinct(argument, &input.schema) {
                _ if !state.grows() => continue,
                Some(values) => values,
                None if state == State::Set => self.guess(argument, &input.schema),
                None => values_of(argument.data_type),
            };
        }
        let most_rate = (keys * aggregate.window.slices_per_second()).min(MOST);
        let row_bytes = aggregate.partial_bytes(input.rate / most_rate);
        aggregate.partials = row_bytes.map(|row_bytes| Partials { most_rate, row_bytes });
        (keys * aggregate.window.per_second()).min(input.rate * aggregate.window.per_row())
    }

    /// Per window, left rows × right rows / keys, and at least the rows of a side that is kept.
    /// The side with fewer values of a key is taken to have only values that the other has too.
    fn join(&mut self, join: &Join, inputs: [&Step; 2]) -> f64 {
        let rows = inputs.map(|input| input.rate * join.window.size_ms as f64 / 1000.0);
        let mut pairs = rows[0] * rows[1];
        for key in &join.keys {
            let known = (0..2).filter_map(|side| distinct(&key[side], &inputs[side].schema));
            pairs /= known.reduce(f64::max).unwrap_or_else(|| {
                self.guess(&key[0], &inputs[0].schema).max(self.guess(&key[1], &inputs[1].schema))
            });
        }
        if join.predicate.is_some() {
            pairs *= self.selectivity();
        }
        let kept = (0..2).filter(|&side| join.kind.keeps(side));
        let unpaired: f64 = kept.map(|side| (rows[side] - pairs).max(0.0)).sum();
        (pairs + unpaired) * join.window.per_second()
    }

    /// A key is taken to find one row, unless the table has more rows than its key has values.
    fn lookup(&mut self, lookup: &Lookup) -> f64 {
        let table = &self.inputs.tables[lookup.table];
        let rows = table.text.lines().count().saturating_sub(1) as f64;
        let values = lookup.keys.iter().map(|[_, key]| distinct(key, &table.schema));
        let mut partners = values.product::<Option<f64>>().map_or(1.0, |it| (rows / it).max(1.0));
        if lookup.predicate.is_some() {
            partners *= self.selectivity();
        }
        if lookup.keeps_all { partners.max(1.0) } else { partners }
    }

    fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if self.guessed_selectivity {
            let share = amount(Estimates::SELECTIVITY);
            notes.push(format!("assumed that each filter passes {share} of its rows"));
        }
        if !self.guessed_keys.is_empty() {
            let columns = listed(self.guessed_keys.iter().map(String::as_str));
            let keys = amount(Estimates::KEYS);
            notes.push(format!("assumed {keys} values for each key without `distinct`: {columns}"));
        }
        notes
    }
}

fn values_of(data_type: DataType) -> f64 {
    match data_type {
        DataType::Boolean => 2.0,
        _ => 256_f64.powi(data_type.bytes() as i32).min(MOST),
    }
}

/// At most how many values an expression takes, if the schema or the expression tells.
pub(crate) fn distinct(expr: &Expr, input: &[Column]) -> Option<f64> {
    let of_arg = |arg: &Expr| distinct(arg, input);
    let by_operands: Option<f64> = match expr.op {
        Op::Column(at) => input[at].distinct,
        Op::Case => expr.args.chunks(2).filter_map(<[_]>::last).map(of_arg).sum(),
        _ => expr.args.iter().map(of_arg).product(),
    };
    let by_itself = match (&expr.op, expr.args.last().and_then(Expr::as_literal)) {
        (Op::Remainder, Some(Value::Integer(divisor))) => Some(divisor.abs() as f64),
        _ => (expr.data_type == DataType::Boolean).then_some(2.0),
    };
    let bound = by_operands.into_iter().chain(by_itself).reduce(f64::min)?;
    Some(bound.min(values_of(expr.data_type)).max(1.0))
}

/// The inputs of a union are taken to share their values, but for constants, which mostly tag them.
pub(crate) fn distinct_in_union(inputs: impl Iterator<Item = Option<f64>>) -> Option<f64> {
    let (mut shared, mut tags) = (0.0_f64, 0.0);
    for values in inputs {
        match values? {
            1.0 => tags += 1.0,
            values => shared = shared.max(values),
        }
    }
    Some(shared + tags)
}

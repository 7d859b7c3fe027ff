//! What the columns of a result mean, for sinks that tell series, times and values apart.

use super::{DataType, Expr, Function, Op, Operation, Query, Window};

/// Where a column of a result comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColumnRole {
    /// A window's start.
    Start,
    /// A window's end.
    End,
    /// It says what a row is about: a key of `GROUP BY`, text in rows that are not grouped, or what
    /// is computed from those alone.
    Key,
    /// An aggregate that counts.
    Count,
    /// Anything else.
    Value,
}

impl ColumnRole {
    /// As the API spells it.
    pub fn name(self) -> &'static str {
        ["start", "end", "key", "count", "value"][self as usize]
    }
}

impl Query {
    /// For each column of the result.
    pub fn column_roles(&self) -> Vec<ColumnRole> {
        let mut roles: Vec<Vec<ColumnRole>> = Vec::new();
        let has_union = self.steps.iter().any(|step| step.operation == Operation::Union);
        for step in &self.steps {
            let input = |side: usize| &roles[step.inputs[side]][..];
            let by_type = |at: usize| match step.schema[at].data_type.is_text() {
                true => ColumnRole::Key,
                false => ColumnRole::Value,
            };
            let bounds: [_; Window::BOUNDS.len()] = [ColumnRole::Start, ColumnRole::End];
            let picked = |all: Vec<_>, picks: &[usize]| picks.iter().map(|&at| all[at]).collect();
            let own = match &step.operation {
                Operation::Source(_) => (0..step.schema.len()).map(by_type).collect(),
                Operation::Filter(_) | Operation::Union | Operation::Sink => input(0).to_vec(),
                Operation::Lookup(_) => {
                    let of_table = (input(0).len()..step.schema.len()).map(by_type);
                    input(0).iter().copied().chain(of_table).collect()
                }
                Operation::Project(project) => {
                    let role = |(at, output): (usize, &Expr)| match output.as_column() {
                        Some(column) => input(0)[column],
                        // A constant may be all that tells the sides of a union apart.
                        None if output.columns().all(|it| input(0)[it] == ColumnRole::Key)
                            && (has_union || output.as_literal().is_none()) =>
                        {
                            ColumnRole::Key
                        }
                        None => by_type(at),
                    };
                    project.outputs.iter().enumerate().map(role).collect()
                }
                Operation::Join(join) => {
                    picked([&bounds, input(0), input(1)].concat(), &join.outputs)
                }
                Operation::Aggregate(aggregate) => {
                    let keys = aggregate.keys.iter().map(|_| ColumnRole::Key);
                    let calls =
                        aggregate.calls.iter().map(|call| match call.statistic.is_count() {
                            true => ColumnRole::Count,
                            false => ColumnRole::Value,
                        });
                    picked(
                        bounds.into_iter().chain(keys).chain(calls).collect(),
                        &aggregate.outputs,
                    )
                }
            };
            roles.push(own);
        }
        roles.pop().unwrap_or_default()
    }

    /// What a step computes a column from its input by, unless it is an aggregate or a bound.
    fn formula(&self, step: usize, column: usize) -> Option<&Expr> {
        match &self.steps[step].operation {
            Operation::Project(project) => project.outputs.get(column),
            Operation::Aggregate(it) => {
                it.keys.get(it.outputs[column].checked_sub(Window::BOUNDS.len())?)
            }
            _ => None,
        }
    }

    /// The column of a step's first input that it passes on unchanged as this one.
    pub fn passed_on(&self, step: usize, column: usize) -> Option<usize> {
        match self.steps[step].operation {
            Operation::Filter(_) | Operation::Union | Operation::Sink | Operation::Lookup(_) => {
                Some(column).filter(|&it| it < self.steps[self.steps[step].inputs[0]].schema.len())
            }
            _ => self.formula(step, column)?.as_column(),
        }
    }

    /// The columns of the result that hold a local time, which sinks cannot tell from one in UTC.
    pub fn local_times(&self) -> impl Iterator<Item = &str> {
        let is_local = |mut column| {
            let mut step = self.steps.len() - 1;
            while let Some(before) = self.passed_on(step, column) {
                (step, column) = (self.steps[step].inputs[0], before);
            }
            self.formula(step, column).is_some_and(Expr::is_local_time)
        };
        let columns = self.steps.last().into_iter().flat_map(|sink| sink.schema.iter().enumerate());
        columns.filter(move |it| is_local(it.0)).map(|it| &*it.1.name)
    }
}

impl Expr {
    /// Whether it is a timestamp that `AT TIME ZONE` has moved.
    pub fn is_local_time(&self) -> bool {
        self.data_type == DataType::Timestamp
            && (self.op == Op::Call(Function::Timezone)
                || self.args.iter().any(Self::is_local_time))
    }
}

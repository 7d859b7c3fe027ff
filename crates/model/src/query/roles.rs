//! What the columns of a result mean, for sinks that tell series, times and values apart.

use super::{Operation, Query, Window};

/// Where a column of a result comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColumnRole {
    /// A window's start.
    Start,
    /// A window's end.
    End,
    /// It says what a row is about: a key of `GROUP BY`, or text in rows that are not grouped.
    Key,
    /// An aggregate that counts.
    Count,
    /// Anything else.
    Value,
}

impl Query {
    /// For each column of the result.
    pub fn column_roles(&self) -> Vec<ColumnRole> {
        let mut roles: Vec<Vec<ColumnRole>> = Vec::new();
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
                Operation::Project(project) => (project.outputs.iter().enumerate())
                    .map(|(at, output)| output.as_column().map_or(by_type(at), |it| input(0)[it]))
                    .collect(),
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
}

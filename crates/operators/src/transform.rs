//! The steps that keep no state.

use arrow::array::{AsArray, BooleanArray, RecordBatch, UInt64Array, new_null_array};
use arrow::compute::FilterBuilder;
use tributary_model::query::{Operation, Query};

use crate::block::Block;
use crate::column;
use crate::error::{Error, Result};
use crate::lookup::IndexedTable;
use crate::rows::Rows;
use crate::scalar::{self, Formula};
use crate::shape::{Shape, step_at};

/// A source, filter, projection, lookup, union or sink.
pub struct Transform {
    work: Work,
    output: Shape,
}

enum Work {
    Pass,
    Filter(Formula),
    /// Only the outputs that are needed.
    Project(Vec<Formula>),
    Lookup(Box<IndexedTable>),
    /// Adds NULL behind so many columns.
    Pad(usize),
}

impl Transform {
    /// For the step at this position. `tables` has the rows of the query's tables.
    pub fn with_tables(query: &Query, step: usize, tables: &[RecordBatch]) -> Result<Self, Error> {
        let own = step_at(query, step)?;
        let Operation::Lookup(lookup) = &own.operation else { return Self::new(query, step) };
        let table = tables.get(lookup.table).ok_or_else(|| Error::Mismatch("no table".into()))?;
        let work = Work::Lookup(Box::new(IndexedTable::new(lookup, own, table)?));
        Ok(Self { work, output: Shape::of(own) })
    }

    /// Without tables, a lookup keeps each row as it is, with NULL for the table's columns. That is
    /// enough to find a row's time.
    pub fn new(query: &Query, step: usize) -> Result<Self, Error> {
        let own = step_at(query, step)?;
        let output = Shape::of(own);
        let work = match &own.operation {
            Operation::Source(_) | Operation::Union | Operation::Sink => Work::Pass,
            Operation::Filter(filter) => Work::Filter(Formula::new(&filter.predicate)?),
            Operation::Project(project) => {
                let formulas = output.sent().iter().map(|&at| Formula::new(&project.outputs[at]));
                Work::Project(formulas.collect::<Result<_>>()?)
            }
            Operation::Lookup(_) => Work::Pad(query.steps[own.inputs[0]].schema.len()),
            Operation::Join(_) | Operation::Aggregate(_) => {
                return Err(Error::Mismatch(format!("step {step} has a window")));
            }
        };
        Ok(Self { work, output })
    }

    /// What the step emits for these rows, which may have more columns present than it reads.
    pub fn apply(&self, rows: &Rows) -> Result<Rows, Error> {
        let (batch, times) = (&rows.batch, rows.times.clone());
        let (block, times) = match &self.work {
            Work::Pass => (self.output.pick(batch)?, times),
            Work::Project(formulas) => (scalar::evaluate_all(formulas, batch)?, times),
            Work::Lookup(table) => return table.join(rows, &self.output),
            Work::Pad(width) => {
                let column = |&at: &usize| match self.output.data_type(at) {
                    wanted if at < *width => column::expect(batch, at, wanted).cloned(),
                    wanted => Ok(new_null_array(wanted, rows.len())),
                };
                let columns = self.output.sent().iter().map(column).collect::<Result<_>>()?;
                (Block { len: rows.len(), columns }, times)
            }
            Work::Filter(predicate) => {
                let passes = predicate.evaluate(batch)?;
                keep(self.output.pick(batch)?, times, passes.as_boolean())?
            }
        };
        self.output.rows(block, times)
    }
}

fn keep(
    block: Block,
    times: Option<UInt64Array>,
    passes: &BooleanArray,
) -> Result<(Block, Option<UInt64Array>)> {
    let mut filter = FilterBuilder::new(passes);
    if block.columns.len() > 1 {
        filter = filter.optimize();
    }
    let filter = filter.build();
    let columns = block.columns.iter().map(|it| filter.filter(it)).collect::<Result<_, _>>()?;
    let times = times.map(|times| filter.filter(&times)).transpose()?;
    Ok((Block { len: filter.count(), columns }, times.map(|it| it.as_primitive().clone())))
}

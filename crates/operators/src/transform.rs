//! The steps that keep no state.

use arrow::array::{AsArray, BooleanArray, UInt64Array};
use arrow::compute::FilterBuilder;
use tributary_model::query::{Operation, Query};

use crate::block::Block;
use crate::error::{Error, Result};
use crate::rows::Rows;
use crate::scalar::{self, Formula};
use crate::shape::{Shape, step_at};

/// A source, filter, projection, union or sink.
pub struct Transform {
    work: Work,
    output: Shape,
}

enum Work {
    Pass,
    Filter(Formula),
    /// Only the outputs that are needed.
    Project(Vec<Formula>),
}

impl Transform {
    /// For the step at this position.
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

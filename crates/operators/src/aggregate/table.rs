//! The groups of one slice or window, while they still change.

use std::ops::Range;

use arrow::array::ArrayRef;

use super::accumulator::{Accumulator, State};
use super::recipe::Recipe;
use crate::block::Block;
use crate::error::Result;
use crate::keys::{Groups, Keys};

/// What is added to a state.
#[derive(Clone, Copy)]
pub(super) enum Feed {
    Values,
    States,
}

#[derive(Default)]
pub(super) struct Table {
    groups: Groups,
    /// One for each of the recipe's states.
    accumulators: Vec<Box<dyn Accumulator>>,
}

impl Table {
    pub(super) fn new(recipe: &Recipe) -> Result<Self> {
        let accumulators = recipe.states.iter().map(State::accumulator).collect::<Result<_>>()?;
        Ok(Self { groups: Groups::default(), accumulators })
    }

    /// Adds some rows of a batch that has the columns of one state after another's.
    pub(super) fn add(
        &mut self,
        recipe: &Recipe,
        keys: &Keys,
        columns: &[ArrayRef],
        rows: Range<usize>,
        feed: Feed,
        numbers: &mut Vec<usize>,
    ) -> Result<()> {
        self.groups.number(keys, rows.clone(), numbers);
        let count = self.groups.len();
        let mut columns = columns.iter().map(|column| column.slice(rows.start, rows.len()));
        let mut next = |width| columns.by_ref().take(width).collect::<Vec<_>>();
        for (accumulator, state) in self.accumulators.iter_mut().zip(&recipe.states) {
            match feed {
                Feed::Values => accumulator.update(&next(state.inputs()), numbers, count)?,
                Feed::States => accumulator.merge(&next(state.types.len()), numbers, count)?,
            }
        }
        Ok(())
    }

    /// The keys and then the states.
    pub(super) fn finish(self, recipe: &Recipe) -> Result<Block> {
        let len = self.groups.len();
        let mut columns = recipe.encoding.decode(self.groups)?;
        for accumulator in self.accumulators {
            columns.extend(accumulator.finish(len)?);
        }
        Ok(Block { len, columns })
    }
}

//! The groups of one slice or window, while they still change.

use std::ops::Range;

use arrow::array::ArrayRef;
use datafusion_expr::{EmitTo, GroupsAccumulator};

use super::median::Values;
use super::recipe::{Recipe, State};
use crate::block::Block;
use crate::error::{Error, MAX_BYTES, Result};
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
    accumulators: Vec<Accumulator>,
}

enum Accumulator {
    Fold(Box<dyn GroupsAccumulator>),
    Values(Values),
}

impl Table {
    pub(super) fn new(recipe: &Recipe) -> Result<Self> {
        let accumulator = |state: &State| match state {
            State::Fold(fold) => Ok(Accumulator::Fold(fold.create_groups_accumulator()?)),
            State::Values => Ok(Accumulator::Values(Values::default())),
        };
        let accumulators = recipe.states.iter().map(accumulator).collect::<Result<_>>()?;
        Ok(Self { groups: Groups::default(), accumulators })
    }

    /// Adds some rows of a batch that has an input for each state.
    pub(super) fn add(
        &mut self,
        keys: &Keys,
        inputs: &[ArrayRef],
        rows: Range<usize>,
        feed: Feed,
        numbers: &mut Vec<usize>,
    ) -> Result<()> {
        self.groups.number(keys, rows.clone(), numbers);
        let count = self.groups.len();
        for (accumulator, input) in self.accumulators.iter_mut().zip(inputs) {
            let input = input.slice(rows.start, rows.len());
            match (accumulator, feed) {
                (Accumulator::Fold(fold), Feed::Values) => {
                    fold.update_batch(&[input], numbers, None, count)?;
                }
                (Accumulator::Fold(fold), Feed::States) => {
                    fold.merge_batch(&[input], numbers, count)?;
                }
                (Accumulator::Values(values), Feed::Values) => values.update(&input, numbers),
                (Accumulator::Values(values), Feed::States) => values.merge(&input, numbers),
            }
        }
        Ok(())
    }

    /// The keys and then the states.
    pub(super) fn finish(self, recipe: &Recipe) -> Result<Block> {
        let len = self.groups.len();
        let mut columns = recipe.encoding.decode(self.groups)?;
        for (accumulator, state) in self.accumulators.into_iter().zip(&recipe.states) {
            match accumulator {
                // DataFusion would panic at 2 GiB of text.
                Accumulator::Fold(fold) if fold.size() > MAX_BYTES && state.is_text() => {
                    return Err(Error::GroupsTooLarge);
                }
                Accumulator::Fold(mut fold) => columns.extend(fold.state(EmitTo::All)?),
                Accumulator::Values(values) => columns.push(values.into_lists(len)),
            }
        }
        Ok(Block { len, columns })
    }
}

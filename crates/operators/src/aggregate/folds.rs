//! Runs an aggregate that is written as a [`Fold`]. Each number of its state is a column.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Float64Array};
use arrow::datatypes::Float64Type;
use tributary_model::query::Fold;

use super::accumulator::Accumulator;
use crate::error::Result;

pub(super) struct Folding {
    pub(super) fold: &'static Fold,
    /// The groups' states, one after another.
    pub(super) states: Vec<f64>,
}

impl Folding {
    fn state(&mut self, group: usize) -> &mut [f64] {
        let width = self.fold.start.len();
        while self.states.len() <= group * width {
            self.states.extend(self.fold.start);
        }
        &mut self.states[group * width..][..width]
    }
}

impl Accumulator for Folding {
    fn update(&mut self, values: &[ArrayRef], groups: &[usize], _: usize) -> Result<()> {
        for (value, &group) in values[0].as_primitive::<Float64Type>().iter().zip(groups) {
            value.inspect(|&value| (self.fold.update)(self.state(group), value));
        }
        Ok(())
    }

    fn merge(&mut self, states: &[ArrayRef], groups: &[usize], _: usize) -> Result<()> {
        for (other, &group) in rows(self.fold, states).chunks(self.fold.start.len()).zip(groups) {
            (self.fold.merge)(self.state(group), other);
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>, count: usize) -> Result<Vec<ArrayRef>> {
        let width = self.fold.start.len();
        let column =
            |at| Float64Array::from_iter_values((0..count).map(|group| self.state(group)[at]));
        Ok((0..width).map(column).map(|it| Arc::new(it) as ArrayRef).collect())
    }
}

/// The states in some columns, one after another.
fn rows(fold: &Fold, columns: &[ArrayRef]) -> Vec<f64> {
    let columns: Vec<_> =
        columns[..fold.start.len()].iter().map(|it| it.as_primitive::<Float64Type>()).collect();
    (0..columns[0].len()).flat_map(|row| columns.iter().map(move |it| it.value(row))).collect()
}

/// Each group's result, from the columns of its state.
pub(super) fn results(fold: &Fold, columns: &[ArrayRef]) -> Float64Array {
    rows(fold, columns).chunks(fold.start.len()).map(fold.finish).collect()
}

//! `FIRST` and `LAST`. Values break a tie of times, so the order of arrival never matters.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, UInt64Array, new_null_array};
use arrow::datatypes::{DataType as ArrowType, UInt64Type};
use arrow::row::{OwnedRow, RowConverter, SortField};

use super::accumulator::Accumulator;
use crate::error::{Error, MAX_BYTES, Result};

pub(super) struct Timed {
    is_latest: bool,
    converter: RowConverter,
    null: OwnedRow,
    /// For each group, the time and the value that lead so far.
    leaders: Vec<Option<(u64, OwnedRow)>>,
}

impl Timed {
    pub(super) fn new(argument: &ArrowType, is_latest: bool) -> Result<Self> {
        let converter = RowConverter::new(vec![SortField::new(argument.clone())])?;
        let null = converter.convert_columns(&[new_null_array(argument, 1)])?.row(0).owned();
        Ok(Self { is_latest, converter, null, leaders: Vec::new() })
    }
}

impl Accumulator for Timed {
    fn update(&mut self, columns: &[ArrayRef], groups: &[usize], count: usize) -> Result<()> {
        self.leaders.resize(count, None);
        let values = self.converter.convert_columns(&columns[..1])?;
        let times = columns[1].as_primitive::<UInt64Type>().values();
        for (row, &group) in groups.iter().enumerate().filter(|&(row, _)| columns[0].is_valid(row))
        {
            let new = (times[row], values.row(row));
            let beats = |(time, value): &(u64, OwnedRow)| match self.is_latest {
                true => new > (*time, value.row()),
                false => new < (*time, value.row()),
            };
            if self.leaders[group].as_ref().is_none_or(beats) {
                self.leaders[group] = Some((new.0, new.1.owned()));
            }
        }
        Ok(())
    }

    fn merge(&mut self, states: &[ArrayRef], groups: &[usize], count: usize) -> Result<()> {
        self.update(states, groups, count)
    }

    fn finish(self: Box<Self>, _: usize) -> Result<Vec<ArrayRef>> {
        let values = self.leaders.iter().map(|it| it.as_ref().map_or(&self.null, |it| &it.1).row());
        if values.clone().map(|value| value.data().len()).sum::<usize>() > MAX_BYTES {
            return Err(Error::GroupsTooLarge);
        }
        let times = self.leaders.iter().map(|it| it.as_ref().map_or(0, |it| it.0));
        let mut columns = self.converter.convert_rows(values)?;
        columns.push(Arc::new(UInt64Array::from_iter_values(times)));
        Ok(columns)
    }
}

//! The median, whose state is all values.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Float64Array, LargeListArray};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::{DataType as ArrowType, Field, Float64Type};

use super::accumulator::Accumulator;
use crate::error::Result;
use crate::keys::Buckets;

/// Values, each after its group. DataFusion's own visits every group to tell its size.
#[derive(Default)]
pub(super) struct Values(Vec<(usize, f64)>);

impl Accumulator for Values {
    fn update(&mut self, values: &[ArrayRef], groups: &[usize], _: usize) -> Result<()> {
        let values = groups.iter().zip(values[0].as_primitive::<Float64Type>());
        self.0.extend(values.filter_map(|(&group, value)| Some((group, value?))));
        Ok(())
    }

    fn merge(&mut self, lists: &[ArrayRef], groups: &[usize], _: usize) -> Result<()> {
        for (&group, values) in groups.iter().zip(each_list(&lists[0])) {
            self.0.extend(values.iter().map(|&value| (group, value)));
        }
        Ok(())
    }

    /// A list for each group.
    fn finish(self: Box<Self>, count: usize) -> Result<Vec<ArrayRef>> {
        let Buckets { items, starts } = Buckets::new(count, self.0.iter().copied());
        let offsets = OffsetBuffer::new(starts.into_iter().map(|start| start as i64).collect());
        let field = Arc::new(Field::new_list_field(ArrowType::Float64, false));
        let values = Arc::new(Float64Array::from(items));
        Ok(vec![Arc::new(LargeListArray::new(field, offsets, values, None))])
    }
}

/// Of each list. The values are canonical.
pub(super) fn medians(lists: &dyn Array) -> Float64Array {
    let mut copy = Vec::new();
    let median = |values: &[f64]| {
        values.first()?;
        values.clone_into(&mut copy);
        let (below, &mut upper, _) = copy.select_nth_unstable_by(values.len() / 2, f64::total_cmp);
        Some(match values.len() % 2 {
            0 => below.iter().copied().max_by(f64::total_cmp)?.midpoint(upper),
            _ => upper,
        })
    };
    each_list(lists).map(median).collect()
}

fn each_list(lists: &dyn Array) -> impl Iterator<Item = &[f64]> {
    let lists = lists.as_list::<i64>();
    let values = lists.values().as_primitive::<Float64Type>().values();
    lists.value_offsets().windows(2).map(|ends| &values[ends[0] as usize..ends[1] as usize])
}

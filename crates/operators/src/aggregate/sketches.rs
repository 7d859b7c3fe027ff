//! States that travel as bytes. Each gives the same result in whatever order it is merged, so the
//! result depends neither on the tree nor on a replay.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryBuilder, Float64Array, UInt64Array};
use arrow::compute::cast;
use arrow::datatypes::DataType as ArrowType;
use datasketches::ddsketch::{DdSketch, DdSketchBuilder, StoreKind};
use datasketches::hll::{HllSketch, HllType, HllUnion};

use super::accumulator::Accumulator;
use crate::codec::{Reader, write_number};
use crate::error::{Error, MAX_BYTES, Result};

/// A percentile is within this share of the values that it lies between.
const RELATIVE_ERROR: f64 = 0.005;
/// 2 to this power registers have a standard error of 0.6%.
const REGISTER_BITS: u8 = 15;

/// One group's state.
pub(super) trait Sketch: Sized + Send + 'static {
    fn new() -> Result<Self>;
    /// A number is its little-endian bytes.
    fn add(&mut self, value: &[u8]);
    fn merge(&mut self, bytes: &[u8]) -> Result<()>;
    fn to_bytes(&self) -> Vec<u8>;
}

/// One for each group that has had a value.
pub(super) struct Sketches<S>(Vec<Option<S>>);

impl<S> Default for Sketches<S> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<S: Sketch> Sketches<S> {
    fn of(&mut self, group: usize) -> Result<&mut S> {
        match &mut self.0[group] {
            Some(sketch) => Ok(sketch),
            none => Ok(none.insert(S::new()?)),
        }
    }
}

impl<S: Sketch> Accumulator for Sketches<S> {
    fn update(&mut self, values: &[ArrayRef], groups: &[usize], count: usize) -> Result<()> {
        self.0.resize_with(count, || None);
        let values = match values[0].data_type() {
            ArrowType::Boolean => cast(&values[0], &ArrowType::UInt8)?,
            _ => values[0].clone(),
        };
        let (data, texts) = (values.to_data(), values.as_string_opt::<i32>());
        let width = values.data_type().primitive_width().unwrap_or(0);
        for (row, &group) in groups.iter().enumerate().filter(|&(row, _)| data.is_valid(row)) {
            self.of(group)?.add(match texts {
                Some(texts) => texts.value(row).as_bytes(),
                None => &data.buffers()[0][(data.offset() + row) * width..][..width],
            });
        }
        Ok(())
    }

    fn merge(&mut self, states: &[ArrayRef], groups: &[usize], count: usize) -> Result<()> {
        self.0.resize_with(count, || None);
        let states = states[0].as_binary::<i32>().iter().zip(groups);
        let mut present = states.filter_map(|(state, &group)| Some((state?, group)));
        present.try_for_each(|(state, group)| self.of(group)?.merge(state))
    }

    fn finish(self: Box<Self>, _: usize) -> Result<Vec<ArrayRef>> {
        let mut states = BinaryBuilder::new();
        for bytes in self.0.into_iter().map(|sketch| sketch.map(|it| it.to_bytes())) {
            if states.values_slice().len() + bytes.as_ref().map_or(0, Vec::len) > MAX_BYTES {
                return Err(Error::GroupsTooLarge);
            }
            states.append_option(bytes);
        }
        Ok(vec![Arc::new(states.finish())])
    }
}

fn damaged<E>(_: E) -> Error {
    Error::Damaged("a sketch cannot be read")
}

/// A DDSketch. Its store never collapses buckets, which would depend on the order.
pub(super) struct Quantiles(DdSketch);

impl Sketch for Quantiles {
    fn new() -> Result<Self> {
        DdSketchBuilder::new(RELATIVE_ERROR)
            .store(StoreKind::Sparse)
            .build()
            .map(Self)
            .map_err(damaged)
    }

    fn add(&mut self, value: &[u8]) {
        self.0.update(value.try_into().map_or(f64::NAN, f64::from_le_bytes));
    }

    fn merge(&mut self, bytes: &[u8]) -> Result<()> {
        let other = Self::read(bytes)?;
        self.0.total_weight().checked_add(other.total_weight()).ok_or_else(|| damaged(()))?;
        self.0.merge(&other).map_err(damaged)
    }

    fn to_bytes(&self) -> Vec<u8> {
        self.0.serialize_compat().unwrap_or_default()
    }
}

impl Quantiles {
    fn read(bytes: &[u8]) -> Result<DdSketch> {
        DdSketch::deserialize_compat(bytes, StoreKind::Sparse).map_err(damaged)
    }
}

/// Of each sketch. Between two values it interpolates, as `MEDIAN` does.
pub(super) fn percentiles(sketches: &dyn Array, fraction: f64) -> Result<Float64Array> {
    let percentile = |bytes: Option<&[u8]>| {
        let Some(sketch) = bytes.map(Quantiles::read).transpose()? else { return Ok(None) };
        let last = sketch.total_weight().saturating_sub(1) as f64;
        // The sketch rounds a rank down, and knows its two ends exactly.
        let nth = |rank: f64| {
            sketch.quantile(if rank == 0.0 { 0.0 } else { ((rank + 0.5) / last).min(1.0) })
        };
        let rank = fraction * last;
        let around = nth(rank.floor()).map_err(damaged)?.zip(nth(rank.ceil()).map_err(damaged)?);
        Ok(around.map(|(below, above)| match below == above {
            true => below,
            false => below * (1.0 - rank.fract()) + above * rank.fract(),
        }))
    };
    sketches.as_binary::<i32>().iter().map(percentile).collect()
}

/// A HyperLogLog. Up to 3,000 values it keeps a hash of each, and is all but exact.
pub(super) struct Cardinality(HllUnion);

/// Hashed without a length, whose width would depend on the machine.
struct Bytes<'a>(&'a [u8]);

impl Hash for Bytes<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write(self.0);
    }
}

impl Sketch for Cardinality {
    fn new() -> Result<Self> {
        HllUnion::new(REGISTER_BITS).map(Self).map_err(damaged)
    }

    fn add(&mut self, value: &[u8]) {
        self.0.update_value(Bytes(value));
    }

    fn merge(&mut self, bytes: &[u8]) -> Result<()> {
        self.0.update(&HllSketch::deserialize(bytes).map_err(damaged)?);
        Ok(())
    }

    fn to_bytes(&self) -> Vec<u8> {
        self.0.serialize(HllType::Hll4)
    }
}

/// Of each sketch. The library's usual estimate depends on the order of the values; this does not.
pub(super) fn cardinalities(sketches: &dyn Array) -> Result<UInt64Array> {
    counts(sketches, |bytes| {
        Ok(HllSketch::deserialize(bytes).map_err(damaged)?.composite_estimate().round() as u64)
    })
}

/// As bytes it is their count, and then each value after its length.
pub(super) struct Set(foldhash::HashSet<Box<[u8]>>);

impl Sketch for Set {
    fn new() -> Result<Self> {
        Ok(Self(foldhash::HashSet::default()))
    }

    fn add(&mut self, value: &[u8]) {
        if !self.0.contains(value) {
            self.0.insert(value.into());
        }
    }

    fn merge(&mut self, bytes: &[u8]) -> Result<()> {
        let mut reader = Reader { bytes };
        for _ in 0..reader.number()? {
            let length = reader.count(bytes.len())?;
            self.add(reader.take(length)?);
        }
        Ok(())
    }

    fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        write_number(&mut bytes, self.0.len() as u64);
        for value in &self.0 {
            write_number(&mut bytes, value.len() as u64);
            bytes.extend_from_slice(value);
        }
        bytes
    }
}

pub(super) fn set_sizes(sets: &dyn Array) -> Result<UInt64Array> {
    counts(sets, |bytes| Reader { bytes }.number())
}

fn counts(states: &dyn Array, count: impl Fn(&[u8]) -> Result<u64>) -> Result<UInt64Array> {
    states.as_binary::<i32>().iter().map(|state| state.map_or(Ok(0), &count).map(Some)).collect()
}

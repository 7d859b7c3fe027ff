//! A window's groups from its slices, with constant work for each slide.
//!
//! This is van Herk's, and Gil and Werman's, way: each window holds one multiple of its size, the
//! pivot. The slices after the pivot are merged as they come, into a prefix. Those before it are merged
//! once from the right, which gives every suffix. A window is one suffix and the prefix. Nothing is
//! subtracted, so it serves `MIN` and sketches too, and no rounding error outlives its window.

use std::ops::Range;

use tributary_model::query::Window;

use super::Slice;
use super::recipe::Recipe;
use super::table::{Feed, Table};
use crate::block::Block;
use crate::error::Result;
use crate::timeline::Timeline;

/// A window of no more advances than this is merged straight from its slices.
const FEW_ADVANCES: u64 = 8;
/// About the memory for the suffixes of one pass. Where all would take more, only every so many are
/// kept, and a further pass fills a gap when the window reaches it.
const SUFFIX_BYTES: usize = 32 << 20;
/// With this many, 4,096 slices take at most six passes.
const FEWEST_SUFFIXES: usize = 4;

pub(super) struct Slider {
    window: Window,
    pivot: u64,
    /// The slices from a start up to the pivot, merged. The earliest start is last.
    suffixes: Vec<(u64, Block)>,
    /// The slices from the pivot up to `prefix_end`, merged.
    prefix: Option<Block>,
    prefix_end: u64,
    /// Those of the last window, which no suffix is likely to exceed.
    bytes: usize,
    /// The group of each row at hand. It is kept for its memory.
    numbers: Vec<usize>,
}

impl Slider {
    pub(super) fn new(window: Window) -> Self {
        let (suffixes, numbers) = Default::default();
        Self {
            window,
            pivot: 0,
            suffixes,
            prefix: None,
            prefix_end: 0,
            bytes: SUFFIX_BYTES,
            numbers,
        }
    }

    /// The keys and states of a window's groups. Windows must come in their order.
    pub(super) fn window(
        &mut self,
        window: &Range<u64>,
        slices: &mut Timeline<Slice>,
        recipe: &Recipe,
    ) -> Result<Block> {
        let mut closed = |range: Range<u64>| -> Result<Vec<(u64, Block)>> {
            slices.within(range).map(|(&start, slice)| Ok((start, slice.close(recipe)?))).collect()
        };
        let Self { suffixes, prefix, numbers, .. } = self;
        let mut merge = |parts: Vec<&Block>| merged(&parts, recipe, numbers);
        if self.window.size_ms / self.window.advance_ms <= FEW_ADVANCES {
            return merge(closed(window.clone())?.iter().map(|it| &it.1).collect());
        }
        // Where the clocks change, a window may be shorter than its size.
        let pivot = window.start.next_multiple_of(self.window.size_ms).min(window.end);
        if pivot != self.pivot {
            (self.pivot, self.prefix_end, *prefix) = (pivot, pivot, None);
            suffixes.clear();
        }
        let newest = closed(std::mem::replace(&mut self.prefix_end, window.end)..window.end)?;
        if !newest.is_empty() {
            *prefix = Some(merge(prefix.iter().chain(newest.iter().map(|it| &it.1)).collect())?);
        }

        while suffixes.pop_if(|suffix| suffix.0 < window.start).is_some() {}
        let gap = closed(window.start..suffixes.last().map_or(pivot, |suffix| suffix.0))?;
        let affordable = (SUFFIX_BYTES / self.bytes.max(1)).max(FEWEST_SUFFIXES);
        for run in gap.rchunks(gap.len().div_ceil(affordable).max(1)) {
            let suffix = merge(run.iter().chain(suffixes.last()).map(|it| &it.1).collect())?;
            suffixes.push((run[0].0, suffix));
        }
        let groups = merge(suffixes.last().map(|it| &it.1).into_iter().chain(&*prefix).collect())?;
        self.bytes = groups.bytes();
        Ok(groups)
    }
}

/// The groups are in the order in which they first occur.
fn merged(parts: &[&Block], recipe: &Recipe, numbers: &mut Vec<usize>) -> Result<Block> {
    if let &[only] = parts {
        return Ok(only.clone());
    }
    let mut table = Table::new(recipe)?;
    for part in parts {
        let (keys, states) = recipe.split(part)?;
        table.add(recipe, &keys, states, 0..part.len, Feed::States, numbers)?;
    }
    table.finish(recipe)
}

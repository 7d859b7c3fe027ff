//! Windowed joins. Rows wait by slice, and are paired when their window closes.

mod layout;
mod pairing;

use tributary_model::query::{Operation, Query};

use self::pairing::Pairing;
use crate::block::{Block, Gathered};
use crate::error::{Error, Result};
use crate::rows::Rows;
use crate::shape::{Shape, step_at};
use crate::timeline::Timeline;

/// So many blocks of fewer than so many bytes are made one, since their arrays outweigh their rows.
const SMALL_BLOCKS: usize = 64;
const SMALL_BYTES: usize = 8192;

/// A join. No row may come for a slice that it has closed.
pub struct Joiner {
    pairing: Pairing,
    timestamps: Option<[usize; 2]>,
    output: Shape,
    slices: Timeline<[Pile; 2]>,
}

/// One side's rows in a slice.
#[derive(Default)]
struct Pile {
    blocks: Vec<Block>,
    /// How many of the last blocks are small.
    small: usize,
}

impl Pile {
    fn push(&mut self, block: Block) -> Result<()> {
        self.small = if block.bytes() < SMALL_BYTES { self.small + 1 } else { 0 };
        self.blocks.push(block);
        if self.small == SMALL_BLOCKS {
            let small = self.blocks.split_off(self.blocks.len() - SMALL_BLOCKS);
            self.blocks.push(Block::concat(&small)?);
            self.small = 0;
        }
        Ok(())
    }
}

impl Joiner {
    /// For the step at this position.
    pub fn new(query: &Query, step: usize) -> Result<Self, Error> {
        let own = step_at(query, step)?;
        let Operation::Join(join) = &own.operation else {
            return Err(Error::Mismatch(format!("step {step} is no join")));
        };
        let output = Shape::of(own);
        let inputs = [0, 1].map(|side| &query.steps[own.inputs[side]]);
        Ok(Self {
            pairing: Pairing::new(join, inputs, output.sent())?,
            timestamps: join.timestamps,
            output,
            slices: Timeline::new(join.window),
        })
    }

    /// Takes rows of the left input (0) or the right (1). Without timestamp columns they go by
    /// their `times`.
    pub fn add(&mut self, side: usize, rows: &Rows) -> Result<(), Error> {
        let input = self.pairing.inputs.get(side);
        let input = input.ok_or_else(|| Error::Mismatch(format!("a join has no side {side}")))?;
        if rows.is_empty() {
            return Ok(());
        }
        let times = rows.times_by(self.timestamps.map(|columns| columns[side]))?;
        let (block, runs) = self.slices.cut(input.pick(&rows.batch)?, &times)?;
        for (start, rows) in runs {
            let push = |piles: &mut [Pile; 2]| piles[side].push(block.slice(rows));
            self.slices.change(start, || Ok(Default::default()), push)?;
        }
        Ok(())
    }

    /// The results of whole windows that end by the watermark, about 8,192 rows at a time, in their
    /// order. Their `times` are their ends.
    pub fn close_windows(&mut self, watermark: u64) -> Result<Option<Rows>, Error> {
        let mut gathered = Gathered::default();
        while !gathered.is_full()
            && let Some(window) = self.slices.next_window(watermark)
        {
            let mut sides = [Vec::new(), Vec::new()];
            self.slices.close(&window, |piles| {
                (0..2).for_each(|side| sides[side].extend_from_slice(&piles[side].blocks));
                Ok(())
            })?;
            match self.pairing.join(&window, &sides)? {
                Some(result) => gathered.push(window.end, result),
                None => self.slices.skip_to_new_rows(window.end, watermark),
            }
        }
        let Some((results, ends)) = gathered.finish()? else { return Ok(None) };
        self.output.rows(results, Some(ends)).map(Some)
    }
}

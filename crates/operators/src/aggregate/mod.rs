//! Windowed aggregation, whole or in parts.

mod accumulator;
mod folds;
mod median;
mod recipe;
mod sketches;
mod slicer;
mod sliding;
mod table;
mod timed;

use arrow::array::UInt64Array;
use tributary_model::query::{Operation, Query};

use self::recipe::Recipe;
pub use self::slicer::Slicer;
use self::sliding::Slider;
use self::table::{Feed, Table};
use crate::block::{Block, Gathered};
use crate::error::{Error, Result};
use crate::rows::Rows;
use crate::shape::{Shape, step_at};
use crate::timeline::Timeline;

/// A partial aggregate, a merge or a final aggregate. No row may come for a slice that it has closed.
pub struct Aggregator {
    slices: Slices,
    timestamp: Option<usize>,
    /// Nothing if it cannot be split.
    partials: Option<Shape>,
    output: Shape,
    slider: Slider,
}

/// The groups of each slice that has rows.
struct Slices {
    recipe: Recipe,
    timeline: Timeline<Slice>,
    /// The group of each row at hand. It is kept for its memory.
    numbers: Vec<usize>,
}

enum Slice {
    Open(Table),
    /// The keys and states of its groups.
    Closed(Block),
}

impl Slice {
    fn close(&mut self, recipe: &Recipe) -> Result<Block> {
        let groups = match self {
            Self::Open(table) => std::mem::take(table).finish(recipe)?,
            Self::Closed(groups) => return Ok(groups.clone()),
        };
        *self = Self::Closed(groups.clone());
        Ok(groups)
    }
}

impl Aggregator {
    /// For the step at this position.
    pub fn new(query: &Query, step: usize) -> Result<Self, Error> {
        let own = step_at(query, step)?;
        let Operation::Aggregate(aggregate) = &own.operation else {
            return Err(Error::Mismatch(format!("step {step} is no aggregation")));
        };
        let output = Shape::of(own);
        let recipe = Recipe::new(aggregate, &query.steps[own.inputs[0]].schema, &output)?;
        Ok(Self {
            partials: aggregate.partials.map(|_| recipe.shape()),
            slices: Slices::new(recipe),
            timestamp: aggregate.timestamp,
            output,
            slider: Slider::new(aggregate.window),
        })
    }

    /// Takes rows of the step's input. Without a timestamp column they go by their `times`.
    pub fn add_rows(&mut self, rows: &Rows) -> Result<(), Error> {
        self.slices.add_rows(rows, self.timestamp)
    }

    /// Takes what [`Self::take_partials`] gave for the same step.
    pub fn add_partials(&mut self, partials: &Rows) -> Result<(), Error> {
        if partials.is_empty() {
            return Ok(());
        }
        let groups = self.partials()?.pick(&partials.batch)?;
        self.slices.add(groups, &partials.times_by(None)?, Feed::States)
    }

    /// Removes whole slices that end by the watermark, about 8,192 groups at a time, in their order.
    pub fn take_partials(&mut self, watermark: u64) -> Result<Option<Rows>, Error> {
        self.partials()?;
        let Some((groups, starts)) = self.slices.take(watermark)? else { return Ok(None) };
        self.partials()?.rows(groups, Some(starts)).map(Some)
    }

    /// The results of whole windows that end by the watermark, about 8,192 rows at a time, in their
    /// order. Their `times` are their ends.
    pub fn close_windows(&mut self, watermark: u64) -> Result<Option<Rows>, Error> {
        let (Slices { recipe, timeline, .. }, mut gathered) =
            (&mut self.slices, Gathered::default());
        while !gathered.is_full()
            && let Some(window) = timeline.next_window(watermark)
        {
            let groups = self.slider.window(&window, timeline, recipe)?;
            timeline.skip_to(window.end);
            gathered.push(window.end, groups);
        }
        let Some((groups, ends)) = gathered.finish()? else { return Ok(None) };
        self.output.rows(recipe.results(&groups, &ends)?, Some(ends)).map(Some)
    }

    fn partials(&self) -> Result<&Shape> {
        self.partials.as_ref().ok_or_else(|| Error::Mismatch("a part of a median".to_owned()))
    }
}

impl Slices {
    fn new(recipe: Recipe) -> Self {
        Self { timeline: Timeline::new(recipe.window), recipe, numbers: Vec::new() }
    }

    fn add_rows(&mut self, rows: &Rows, timestamp: Option<usize>) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        let times = rows.times_by(timestamp)?;
        self.add(self.recipe.evaluate(&rows.batch, &times)?, &times, Feed::Values)
    }

    fn add(&mut self, block: Block, times: &UInt64Array, feed: Feed) -> Result<()> {
        let (block, runs) = self.timeline.cut(block, times)?;
        let (keys, inputs) = self.recipe.split(&block)?;
        for (start, rows) in runs {
            let make = || Table::new(&self.recipe).map(Slice::Open);
            self.timeline.change(start, make, |slice| match slice {
                Slice::Open(table) => {
                    table.add(&self.recipe, &keys, inputs, rows, feed, &mut self.numbers)
                }
                Slice::Closed(_) => Ok(()),
            })?;
        }
        Ok(())
    }

    /// Removes about a batch of groups, of whole slices that end by the watermark. Each comes with its slice's start.
    fn take(&mut self, watermark: u64) -> Result<Option<(Block, UInt64Array)>> {
        let mut gathered = Gathered::default();
        while !gathered.is_full()
            && let Some((start, mut slice)) = self.timeline.pop_slice(watermark)
        {
            gathered.push(start, slice.close(&self.recipe)?);
        }
        gathered.finish()
    }
}

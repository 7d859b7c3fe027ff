//! Aggregations of the same rows by the same keys, which sum each slice up once for all of them.

use tributary_model::query::{Aggregate, Operation, Query};

use super::recipe::Recipe;
use super::table::Feed;
use super::{Aggregator, Slices};
use crate::error::{Error, Result};
use crate::rows::Rows;

/// It has every state that any of its readers needs, in slices that are cut wherever any reader's are.
pub struct Slicer {
    slices: Slices,
    timestamp: Option<usize>,
    /// For each reader, the columns of its keys and states.
    picks: Vec<Vec<usize>>,
}

impl Slicer {
    /// Whether the steps at these positions can share their slices, where they read the same rows.
    pub fn can_serve(query: &Query, one: usize, other: usize) -> bool {
        let aggregate = |step: usize| match &query.steps.get(step)?.operation {
            Operation::Aggregate(it @ Aggregate { partials: Some(_), .. }) => Some(it),
            _ => None,
        };
        aggregate(one).zip(aggregate(other)).is_some_and(|(one, other)| {
            (&one.keys, one.timestamp) == (&other.keys, other.timestamp)
                && one.window.covering(other.window).is_some()
        })
    }

    /// For aggregators that it [can serve](Self::can_serve).
    pub fn new(readers: &[&Aggregator]) -> Result<Self, Error> {
        let unfit = || Error::Mismatch("windows that share no slices".to_owned());
        let recipes: Vec<&Recipe> = readers.iter().map(|it| &it.slices.recipe).collect();
        let mut windows = recipes.iter().map(|recipe| recipe.window);
        let first = windows.next().ok_or_else(unfit)?;
        let window = windows.try_fold(first, |all, own| all.covering(own)).ok_or_else(unfit)?;
        let (recipe, picks) = Recipe::for_all(&recipes, window)?;
        Ok(Self { slices: Slices::new(recipe), timestamp: readers[0].timestamp, picks })
    }

    /// Takes rows of the readers' input.
    pub fn add_rows(&mut self, rows: &Rows) -> Result<(), Error> {
        self.slices.add_rows(rows, self.timestamp)
    }

    /// Gives the slices that end by the watermark to the readers that are still there, which are in their first order.
    ///
    /// Returns the positions of the readers that could not take them, and why.
    pub fn hand_over(
        &mut self,
        watermark: u64,
        readers: &mut [Option<&mut Aggregator>],
    ) -> Result<Vec<(usize, Error)>, Error> {
        let mut refusals = Vec::new();
        while let Some((groups, starts)) = self.slices.take(watermark)? {
            for (at, (reader, picks)) in readers.iter_mut().zip(&self.picks).enumerate() {
                let Some(own) = reader else { continue };
                if let Err(error) =
                    own.slices.add(groups.with_columns(picks), &starts, Feed::States)
                {
                    refusals.push((at, error));
                    *reader = None;
                }
            }
        }
        Ok(refusals)
    }
}

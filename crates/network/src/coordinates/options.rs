//! The settings of an embedding.

use tributary_model::MAX_DIMENSIONS;

/// How to turn measurements into coordinates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct EmbedOptions {
    pub(super) neighbours: usize,
    pub(super) dimensions: usize,
    pub(super) height: bool,
    pub(super) seed: u64,
}

impl Default for EmbedOptions {
    fn default() -> Self {
        Self { neighbours: 64, dimensions: 2, height: true, seed: 0 }
    }
}

impl EmbedOptions {
    /// 64 neighbours, two dimensions and a height, seed 0.
    pub fn new() -> Self {
        Self::default()
    }

    /// How many of its measured peers each node draws at random; at least 1.
    ///
    /// A pair serves both of its ends, so a node is fitted to about twice as many.
    #[must_use]
    pub fn neighbours(self, neighbours: usize) -> Self {
        Self { neighbours, ..self }
    }

    /// How many coordinates a node has, its height aside: 1 to 64.
    #[must_use]
    pub fn dimensions(self, dimensions: usize) -> Self {
        Self { dimensions, ..self }
    }

    /// Whether each node has a height, which models its access link (Dabek et al. 2004).
    #[must_use]
    pub fn height(self, height: bool) -> Self {
        Self { height, ..self }
    }

    /// Seeds the choice of neighbours and the starting positions.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    pub(super) fn check(&self) -> Result<(), String> {
        if self.neighbours == 0 {
            return Err("a node needs at least 1 neighbour".into());
        }
        if !(1..=MAX_DIMENSIONS).contains(&self.dimensions) {
            let given = self.dimensions;
            return Err(format!("there are 1 to {MAX_DIMENSIONS} dimensions, not {given}"));
        }
        Ok(())
    }
}

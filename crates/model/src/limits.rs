//! What a tree must respect beyond each node's own limits.

use serde::{Deserialize, Serialize};

/// Rules for a whole tree. Strategies keep them and the judge checks them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Limits {
    /// Whether every stream must stay whole.
    pub no_split: bool,
}

impl Limits {
    /// No rule beyond the nodes' own limits.
    pub fn new() -> Self {
        Self::default()
    }

    /// Refuses a placement rather than split a stream over several parents.
    #[must_use]
    pub fn no_split(mut self, no_split: bool) -> Self {
        self.no_split = no_split;
        self
    }
}

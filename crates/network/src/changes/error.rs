//! Why a batch of changes did nothing.

use tributary_model::Refusal;

/// Why a batch of changes was not applied. The network and the tree are as they were.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum RepairError {
    /// A change makes no sense for the network as the changes before it left it.
    #[error("change number {}: {problem}", index + 1)]
    #[non_exhaustive]
    BadChange {
        /// Its place in the batch, from 0.
        index: usize,
        /// What is wrong with it.
        problem: String,
    },
    /// No valid tree exists after the changes, or none was found within the limit on moves.
    #[error(transparent)]
    Refused(Refusal),
    /// An option is out of range, or the tree to start from is not one.
    #[error("{0}")]
    Unsuitable(String),
}

/// The error for the change at `index`. Other crates cannot build the variant, which may gain fields.
pub fn bad_change(index: usize, problem: String) -> RepairError {
    RepairError::BadChange { index, problem }
}

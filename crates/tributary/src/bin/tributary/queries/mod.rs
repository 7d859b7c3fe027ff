//! What the commands share when there are queries to place.

pub(crate) mod choice;
pub(crate) mod explanation;
pub(crate) mod flags;
pub(crate) mod moves;
pub(crate) mod summary;

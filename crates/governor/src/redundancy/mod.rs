//! The second copy that `replicate` makes under `all-paths`.

pub(crate) mod copies;
mod twins;

//! The flags that give queries, and that choose their policy.

pub(crate) mod choice;
pub(crate) mod flags;

//! One file per command.

pub(crate) mod bench;
pub(crate) mod check;
pub(crate) mod compare;
pub(crate) mod embed;
pub(crate) mod generate;
pub(crate) mod place;
pub(crate) mod policies;
pub(crate) mod repair;
pub(crate) mod serve;

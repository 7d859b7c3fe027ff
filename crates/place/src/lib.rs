//! Placement strategies.
//!
//! This crate knows no files and no GPU library. It is internal: programs use the `tributary` crate.

mod buckets;
pub mod nemo_sgd;
mod points;
mod problem;
mod simd;

pub use points::Points;
pub use problem::{NO_PARENT, Problem, tree_of};

/// Hears what a long placement is busy with.
pub type Progress<'a> = &'a (dyn Fn(&dyn std::fmt::Display) + Sync);

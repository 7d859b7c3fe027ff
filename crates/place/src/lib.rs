//! Placement strategies.
//!
//! This crate knows no files and no GPU library. It is internal: programs use the `tributary` crate.

#[macro_use]
mod named;

pub mod baselines;
mod buckets;
pub mod changed;
pub mod coordinates;
mod disjoint_sets;
mod generate;
pub mod governor;
mod kd_tree;
mod links;
pub mod nemo_sgd;
mod packing;
mod piece;
mod points;
mod priced;
mod problem;
mod ranges;
mod refine;
pub mod repair;
mod request;
mod simd;
mod soonest;
pub mod wedge;

pub use generate::{GenerateError, Generator, Regime, Shape, fog_scenario};
pub use named::{UnknownName, unknown_name};
pub use points::Points;
pub use problem::{NO_PARENT, Problem, tree_of};
pub use refine::{Effort, refine};
pub use request::{Failure, Placed, Progress, Refusal, Request, refusal};

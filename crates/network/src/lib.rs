//! What both planners need to know about a network: changes to it, coordinates, positions and
//! nearest neighbours. It also generates synthetic topologies.
//!
//! This crate knows no files and no strategies.

pub mod buckets;
pub mod changes;
pub mod coordinates;
pub mod disjoint_sets;
mod generate;
pub mod kd_tree;
pub mod measured;
pub mod points;
pub mod random;
pub mod simd;

pub use self::changes::RepairError;
pub use self::generate::{GenerateError, Generator, Regime, Shape, fog_scenario};

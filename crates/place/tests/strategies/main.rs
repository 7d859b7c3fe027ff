//! Baselines, policies, coordinates and changes.

mod baselines;
mod changed;
mod coordinates;
mod governor;
mod optimal;
mod size;
mod truth;

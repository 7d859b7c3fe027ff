//! The paper's baselines.

mod baselines;
mod optimal;

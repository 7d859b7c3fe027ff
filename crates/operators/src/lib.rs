//! What a query's steps compute, on Arrow and DataFusion. Internal to Tributary.
//!
//! Nothing here knows of networks, threads or clocks.

pub mod slices;

//! What a query's steps compute, on Arrow and DataFusion. Internal to Tributary.
//!
//! Nothing here knows of networks, threads or clocks. A [`Transform`] works row by row. An
//! [`Aggregator`] and a [`Joiner`] keep their state by [slice](slices) of time, until a watermark
//! closes a window. A watermark of `u64::MAX` is the end of the stream.

mod aggregate;
mod block;
mod codec;
mod column;
mod error;
mod join;
mod keys;
mod lookup;
mod partition;
mod rows;
mod scalar;
mod shape;
pub mod slices;
mod timeline;
mod transform;

pub use aggregate::{Aggregator, Slicer};
pub use column::arrow_type;
pub use error::Error;
pub use join::Joiner;
pub use partition::KeyHasher;
pub use rows::{Rows, event_times};
pub use transform::Transform;
